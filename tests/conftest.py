import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from sharing import shared_builds, shared_renode  # noqa: F401

import spikec
from spikec.commands.demonstration import bundled_data

# A background job ignores Ctrl-C, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("SPIKEC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SPIKEC_DATA to the folder of public data sets")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def motions():
    """BasicMotions' test split."""
    return bundled_data("BasicMotions", "TEST")


@pytest.fixture(scope="session")
def motion_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "motion.onnx"
    data = bundled_data("BasicMotions", "TRAIN")
    return spikec.train(data, path, preset="layered", rate=10, validate=False).model
