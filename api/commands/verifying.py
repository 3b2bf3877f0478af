"""`verify`: a project's firmware, in an emulator or on a board, against the integer reference."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from spikec.commands.devices import open_device
from spikec.commands.kinds import Trial, kind_named
from spikec.commands.reading import Data
from spikec.commands.reporting import progress
from spikec.commands.results import Verification
from spikec.commands.streaming import recogniser_of
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.targets.board_table import Board
from spikec.targets.building import checked_elf, current_test_firmware
from spikec.targets.device import Device
from spikec.targets.errors import ProjectError
from spikec.targets.footprint import compiler_of
from spikec.targets.link import Link, identity
from spikec.targets.project import Project
from spikec.targets.serial_port import serial_device


@dataclass(frozen=True)
class Rig:
    """Where a project's test firmware runs: on the board at `port`, or else in an emulator."""

    project: Project
    port: str | None = None
    firmware: str | Path | None = None
    emulate: Callable[[Board, Path], AbstractContextManager[Device]] = open_device

    def __post_init__(self) -> None:
        if self.port and self.firmware:
            raise ProjectError(
                "--firmware is for an emulator; a board runs what was flashed onto it"
            )

    def verify(
        self,
        data: Data | None = None,
        learn: Data | None = None,
        reference: Model | None = None,
        stream: bool = False,
    ) -> Verification:
        """`reference` stands in for the project's own model as what the firmware should compute."""
        project, port = self.project, self.port
        board, model = project.board, project.model()
        may_store = project.manifest.store is not None and port is None
        # The firmware has `_step_counts` by its own model's scale, whatever the reference's.
        expected = replace(reference or model, input_scale=model.input_scale)
        trial = Trial(expected, project.learning, may_store, data, learn, stream)
        if stream:
            recogniser_of(model)
        run = kind_named(kind_of(model.integers)).verifier(trial)
        facts: dict[str, Any] = {"board": board.id, "hash": model.hash, "unit": "cycles"}
        if port is None:
            elf = (
                checked_elf(Path(self.firmware), board)
                if self.firmware
                else current_test_firmware(project)
            )
            facts |= {"emulator": board.emulator, "unit": board.cost_unit}
            facts["compiler"], facts["flags"] = compiler_of(elf, project.manifest.name)
        with self.emulate(board, elf) if port is None else serial_device(port) as device:
            link = Link(device)
            if link.identity != identity(model, board, project.learning):
                remedy = "run `spikec flash --test`" if port else "compile again"
                raise ProjectError(
                    f"{port or self.firmware or project.folder}: its firmware is from another "
                    f"model, board or options than the project's; {remedy}"
                )
            with progress(f"Verifying on {board.id}") as show:
                report = run(link, show)
        if facts["unit"] is None:
            facts |= {each.name: None for each in fields(report) if each.name.startswith("cost_")}
        return replace(report, **facts)


def verify(
    project: str | Path,
    data: str | Path | None = None,
    *,
    port: str | None = None,
    learn: str | Path | None = None,
    firmware: str | Path | None = None,
    stream: bool = False,
) -> Verification:
    """Compares all state after every step, on `data` and always on generated stress input.

    With `port`, the board there must hold the test firmware; its store is left alone. `learn` is
    data that the device learns first. `firmware` is an ELF to emulate in place of the project's.
    With `stream` the data runs as in `eval`, and the device's events are scored.
    """
    return Rig(Project.open(Path(project)), port, firmware).verify(data, learn, stream=stream)
