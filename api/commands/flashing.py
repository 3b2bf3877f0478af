"""`flash`: a project's firmware goes onto a real board."""

from dataclasses import dataclass
from pathlib import Path

from spikec.commands.reporting import Report
from spikec.targets.building import current_test_firmware
from spikec.targets.project import Project
from spikec.targets.uploading import upload, upload_application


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
    if test:
        used = upload(opened.board, current_test_firmware(opened), port)
    else:
        used = upload_application(opened, port)
    return Upload(opened.board.id, test, used)
