"""A project's sensor: one header, which the capture sketch and the recogniser share."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model
from spikec.targets.board_table import Board
from spikec.targets.errors import ProjectError

SENSOR_HEADER = "include/sensor.h"
_NAMES = re.compile(rb'^#define SENSOR_NAMES\s+"([^"]*)"', re.MULTILINE)
_UNNAMED = re.compile(r"(channel )?\d+")


@dataclass(frozen=True)
class Sensor:
    path: Path
    header: bytes
    names: tuple[str, ...]

    def places_of(self, model: Model) -> list[int]:
        """Which reading each of the model's channels is: by name or, without names, in order."""
        if model.input_scale is None:
            raise ModelError(
                f"{self.path} gives raw counts, but the model was trained in other units; train "
                "on what `spikec record` captures, or pass `spikec train` an --input-scale"
            )
        names = [name.casefold() for name in self.names]
        wanted = [name.casefold() for name in model.channels]
        if set(wanted) <= set(names):
            return list(map(names.index, wanted))
        if len(wanted) != len(names) or not all(map(_UNNAMED.fullmatch, wanted)):
            raise ModelError(
                f"{self.path} gives {', '.join(self.names)}, but the model takes "
                f"{shorten(', '.join(model.channels), 200)}; put the data's names in SENSOR_NAMES"
            )
        return list(range(len(names)))


def sensor_in(folder: Path, board: Board) -> Sensor | None:
    """None unless the folder has a header like those that `spikec sensor` writes."""
    path = folder / SENSOR_HEADER
    header = path.read_bytes() if path.is_file() else b""
    if not (names := _NAMES.search(header)):
        return None
    require_arduino(board)
    return Sensor(path, header, tuple(map(str.strip, names[1].decode(errors="replace").split(","))))


def require_arduino(board: Board) -> None:
    if board.platform != "atmelavr":
        raise ProjectError(
            f"the sensor's driver, {SENSOR_HEADER}, is for an Arduino, which {board.id} is not; "
            "there, use a project without it, and fill in the application's sample_sensor"
        )
