"""`verify`: a project's firmware, in an emulator or on a board, against the integer reference."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from spikec.commands.devices import open_device
from spikec.commands.kinds import Trial, kind_named
from spikec.commands.reporting import progress
from spikec.commands.results import Verification
from spikec.compiler.kinds import kind_of
from spikec.targets.building import checked_elf, current_test_firmware
from spikec.targets.errors import ProjectError
from spikec.targets.footprint import compiler_of
from spikec.targets.link import Link, short_hash
from spikec.targets.project import Project
from spikec.targets.serial_port import serial_device


def verify(
    project: str | Path,
    data: str | Path | None = None,
    *,
    port: str | None = None,
    learn: str | Path | None = None,
    firmware: str | Path | None = None,
) -> Verification:
    """Compares all state after every step, on `data` and always on generated stress input.

    With `port`, the board there must hold the test firmware; its store is left alone. `learn` is
    data that the device learns first. `firmware` is an ELF to emulate in place of the project's.
    """
    opened = Project.open(Path(project))
    board, model = opened.board, opened.model()
    may_store = opened.manifest.store is not None and port is None
    trial = Trial(model, opened.learning, may_store, data, learn)
    run = kind_named(kind_of(model.integers)).verifier(trial)
    facts: dict[str, Any] = {"board": board.id, "hash": model.hash}
    if port is None:
        elf = checked_elf(Path(firmware)) if firmware else current_test_firmware(opened)
        opening = open_device(board, elf)
        facts |= {"emulator": board.emulator, "unit": board.cost_unit}
        facts["compiler"], facts["flags"] = compiler_of(elf, opened.manifest.name)
    else:
        opening = serial_device(port)
        facts["unit"] = "cycles"
    with opening as device:
        link = Link(device)
        if link.short_hash != short_hash(model):
            remedy = "run `spikec flash --test`" if port else "compile again"
            raise ProjectError(f"{port or project}: its firmware is from another model; {remedy}")
        with progress(f"Verifying on {board.id}") as show:
            report = run(link, show)
    if facts["unit"] is None:
        facts |= {field.name: None for field in fields(report) if field.name.startswith("cost_")}
    return replace(report, **facts)
