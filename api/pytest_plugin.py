"""The pytest plugin: a `spikec_device` fixture, once for each board.

    @pytest.mark.spikec("model.onnx", boards=["uno", "nucleo_f411re"])
    def test_firmware(spikec_device): ...

pytest loads this in every project, so it imports the rest of spikec only when the fixture is used.
"""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from spikec.commands.regression import DeviceUnderTest
    from spikec.renode.device import SharedRenode


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("spikec")
    group.addoption("--spikec-board", action="append", help="test on this board only; repeatable")
    group.addoption("--spikec-port", help="a real board that holds the test firmware")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "spikec(model, boards=[...], **options) or spikec(project=, firmware=): what spikec_device "
        "runs. Paths are relative to the test's file; options are those of spikec.compile.",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("spikec")
    if "spikec_device" in metafunc.fixturenames and marker and "project" not in marker.kwargs:
        from spikec.commands.arguments import listed

        names = boards = metafunc.config.getoption("--spikec-board")
        if not names:
            names, here = (
                listed(marker.kwargs.get("boards")) or ["native"],
                metafunc.definition.path.parent,
            )
            boards = [
                str(here / name) if name.lower().endswith(".toml") else name for name in names
            ]
        metafunc.parametrize("spikec_device", boards, ids=names, indirect=True)


@pytest.fixture(scope="session")
def _spikec_renode() -> Iterator[SharedRenode]:
    from spikec.renode.device import SharedRenode

    with closing(SharedRenode()) as renode:
        yield renode


@pytest.fixture
def spikec_device(
    request: pytest.FixtureRequest, tmp_path: Path, _spikec_renode: SharedRenode
) -> DeviceUnderTest:
    """The marked model, compiled for one board; or a project that is already compiled."""
    from spikec.commands.compiling import compile
    from spikec.commands.devices import open_device
    from spikec.commands.regression import DeviceUnderTest
    from spikec.commands.verifying import Rig
    from spikec.targets.project import Project

    marker, here = request.node.get_closest_marker("spikec"), request.path.parent
    if marker is None or not (marker.args or "project" in marker.kwargs):
        pytest.fail('spikec_device needs @pytest.mark.spikec("model.onnx")', pytrace=False)
    options = {key: value for key, value in marker.kwargs.items() if key != "boards"}
    firmware = here / options.pop("firmware") if "firmware" in options else None
    if "project" in options:
        folder = here / options["project"]
    else:
        folder = compile(
            here / marker.args[0], tmp_path / "project", board=request.param, **options
        ).project
    port = request.config.getoption("--spikec-port")
    emulate = partial(open_device, renode=_spikec_renode)
    return DeviceUnderTest(Rig(Project.open(folder), port, firmware, emulate))
