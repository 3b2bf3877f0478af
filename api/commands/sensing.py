"""`sensor`: a project that captures a sensor's samples."""

from dataclasses import dataclass
from pathlib import Path

from spikec.commands.reporting import Report, table
from spikec.targets.board_table import find_board
from spikec.targets.capture_project import SKETCH, write_capture_project
from spikec.targets.project import MANIFEST, Project
from spikec.targets.sensors import SENSOR_HEADER


@dataclass(frozen=True)
class CaptureProject(Report):
    board: str
    project: Path
    driver: Path
    sketch: Path

    def __str__(self) -> str:
        rows = [("board", self.board), ("driver", self.driver), ("capture sketch", self.sketch)]
        return table([*rows, ("next", "`spikec flash` this project, then `spikec record`")])


def sensor(
    name: str, output: str | Path, *, board: str | Path | None = None, rate: float | None = None
) -> CaptureProject:
    """Compiling a model into the same folder gives a recogniser that shares the sensor's driver."""
    folder = Path(output).absolute()
    is_known = board is None and (folder / MANIFEST).exists()
    target = Project.open(folder).board if is_known else find_board(board or "uno")
    write_capture_project(folder, name.lower(), target, rate)
    return CaptureProject(target.id, folder, folder / SENSOR_HEADER, folder / SKETCH)
