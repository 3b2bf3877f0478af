"""`flash`: a project's firmware goes onto a real board."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from spikec.commands.reporting import Report
from spikec.targets.building import current_test_firmware, staged
from spikec.targets.pio import pio_run
from spikec.targets.project import Project
from spikec.targets.uploading import upload


@dataclass(frozen=True)
class Upload(Report):
    board: str
    test: bool
    port: str | None

    def __str__(self) -> str:
        what = "test firmware" if self.test else "application"
        return f"uploaded the {what} to {self.board}" + (f" on {self.port}" if self.port else "")


def flash(project: str | Path, *, port: str | None = None, test: bool = False) -> Upload:
    """Builds and uploads the application as it is now; with `test`, the ELF that `verify` runs."""
    opened = Project.open(Path(project))
    board = opened.board
    if test:
        return Upload(board.id, test, upload(board, current_test_firmware(opened), port))
    with staged({}) as stage:
        shutil.copytree(
            opened.folder, stage, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True
        )
        return Upload(board.id, test, upload(board, pio_run(stage, board), port))
