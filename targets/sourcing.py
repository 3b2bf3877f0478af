"""The board, store and sensor that a model is compiled for, given what the folder holds."""

from dataclasses import replace
from pathlib import Path

from spikec.compiler.kinds import is_network, kind_of
from spikec.compiler.model import Model
from spikec.targets.board_table import find_board
from spikec.targets.errors import ProjectError
from spikec.targets.kinds import library_for
from spikec.targets.library import Options
from spikec.targets.project import MANIFEST, Manifest, Project
from spikec.targets.project_files import Sources
from spikec.targets.sensors import sensor_in


def sources_for(
    model: Model, board: str | Path | None, name: str, format: str, options: Options, folder: Path
) -> Sources:
    """An export for no board in particular is sized for an Uno, so that it runs on any."""
    target = find_board(board or "uno")
    brings_storage = format == "platformio" or (
        format == "arduino" and board and target.platform == "atmelavr"
    )
    if not is_network(model.integers):
        if not brings_storage and (options.store or "none").lower() != "none":
            raise ProjectError(
                "--store needs a project, or --format arduino with an AVR --board; this export "
                "saves to whatever spikec_storage your program passes"
            )
        if not brings_storage:
            options = replace(options, store="none")
        elif (folder / MANIFEST).exists() and (earlier := Project.open(folder)).board == target:
            options = _as_before(options, earlier.manifest, model)
    sensor = sensor_in(folder, target) if format == "platformio" else None
    if sensor and name.lower() in ("sensor", "wire"):
        raise ProjectError(
            f"the name {name!r} is taken by the sensor's driver; pass another --name"
        )
    library = library_for(model, target, name, options)
    return Sources(model, library, target, name, options.store, options.packed, sensor)


def _as_before(options: Options, earlier: Manifest, model: Model) -> Options:
    """A store that moved, or weights of another width, would lose what the device has saved."""
    if options.store is None:
        options = replace(options, store=earlier.named_store)
    if (
        kind_of(model.integers) == "hmm"
        and options.packed is None
        and options.learning is not False
    ):
        options = replace(options, packed=earlier.named_packed)
    return options
