"""What the tests share to save time: builds of the very same sources, and a running Renode."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from spikec.commands import devices
from spikec.renode.device import SharedRenode
from spikec.targets import building
from spikec.targets.pio import pio_run
from spikec.targets.project import sources_digest
from spikec.targets.project_files import TEST_FIRMWARE


def all_that_a_build_reads(project, board):
    stage = project.parent if project.name == TEST_FIRMWARE else project
    tools = [os.getenv(name) for name in ("PATH", "SPIKEC_ARDUINO_CORE")]
    read = {"": repr((board, project == stage, tools)).encode()}
    unread = {".pio", TEST_FIRMWARE} if project == stage else {".pio"}
    for folder, below, names in os.walk(stage):
        below[:] = [name for name in below if name not in unread]
        for path in (Path(folder, name) for name in names):
            read[str(path.relative_to(stage))] = path.read_bytes()
    return read


@pytest.fixture(scope="session", autouse=True)
def shared_builds(tmp_path_factory):
    """For this run of the tests alone, and among all its workers."""
    own = tmp_path_factory.getbasetemp()
    shelf = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "builds"

    def build_once(project, board):
        kept = shelf / sources_digest(all_that_a_build_reads(project, board))
        with FileLock(kept.with_suffix(".lock")):
            if not kept.exists():
                shutil.copytree(pio_run(project, board).parent, kept)
        return kept / "firmware.elf"

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(building, "pio_run", build_once)
        yield


@pytest.fixture(scope="session", autouse=True)
def shared_renode():
    with closing(SharedRenode()) as renode, pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "renode_device", renode.device)
        yield renode
