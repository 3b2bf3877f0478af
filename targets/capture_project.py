"""Putting a sensor's header and the capture sketch into a project, new or compiled."""

from dataclasses import replace
from pathlib import Path

from spikec.compiler.rendering import templates
from spikec.targets.board_table import Board
from spikec.targets.errors import ProjectError
from spikec.targets.project import APPLICATION_ELF, MANIFEST, Manifest, Project, digest
from spikec.targets.project_files import GITIGNORE
from spikec.targets.sensors import SENSOR_HEADER, require_arduino, sensor_in
from spikec.targets.transaction import exclusive, replace_paths

SENSORS = ("mpu6050",)
SKETCH = "src/main.cpp"
_USUAL_RATE = 100
_HIGHEST_RATE = 200  # beyond it, 115200 baud cannot carry the lines


def write_capture_project(folder: Path, sensor: str, board: Board, rate: float | None) -> None:
    """It replaces an example application, but not the user's own, nor their header."""
    require_arduino(board)
    if sensor not in SENSORS:
        raise ProjectError(
            f"unknown sensor {sensor!r}; choose {', '.join(SENSORS)}, and for any other edit the "
            f"{SENSOR_HEADER} that it writes"
        )
    if rate is not None and not 1 <= rate <= _HIGHEST_RATE:
        raise ProjectError(f"--rate must be from 1 to {_HIGHEST_RATE} Hz, not {rate:g}")

    def render(template: str) -> bytes:
        context = {"board": board, "arduino": True, "is_test": False, "rate": rate or _USUAL_RATE}
        return templates("spikec.targets").get_template(f"{template}.j2").render(context).encode()

    with exclusive(folder):
        header, driver = folder / SENSOR_HEADER, render(f"sensor_{sensor}.h")
        if header.exists() and not sensor_in(folder, board):
            raise ProjectError(
                f"{header}: spikec did not write this; move it, or use another folder"
            )
        if header.exists() and rate and header.read_bytes() != driver:
            raise ProjectError(f"{header}: this is yours now; set SENSOR_RATE_HZ in it, not --rate")
        manifest = _manifest(folder, board)
        usual = {".gitignore": GITIGNORE, "platformio.ini": render("platformio.ini")}
        files = {path: text for path, text in usual.items() if not (folder / path).exists()}
        files[SKETCH] = render("capture")
        written = manifest.starters | {path: digest(text) for path, text in files.items()}
        files[MANIFEST] = replace(manifest, starters=written).serialised()
        files |= {} if header.exists() else {SENSOR_HEADER: driver}
        replace_paths(folder, [*files, APPLICATION_ELF], files)


def _manifest(folder: Path, board: Board) -> Manifest:
    is_new = not (folder / MANIFEST).exists()
    manifest = Manifest("capture", board.description) if is_new else Project.open(folder).manifest
    if manifest.board != board.description:
        raise ProjectError(f"{folder}: the project is for another board; use another folder")
    strangers = [folder / "platformio.ini", folder / APPLICATION_ELF] if is_new else []
    for path in (*(folder / "src").glob("[!.]*"), *filter(Path.exists, strangers)):
        written = manifest.starters.get(path.relative_to(folder).as_posix())
        if not path.is_file() or digest(path.read_bytes()) != written:
            raise ProjectError(
                f"{path}: this is yours, and the capture sketch would take its place; use another "
                f"folder, and copy {SENSOR_HEADER} between the two"
            )
    return manifest
