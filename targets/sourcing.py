"""The board, store and sensor that a model is compiled for, given what the folder holds."""

from dataclasses import replace
from pathlib import Path

from spikec.compiler.kinds import is_network
from spikec.compiler.model import Model
from spikec.targets.board_table import find_board
from spikec.targets.errors import ProjectError
from spikec.targets.kinds import library_for
from spikec.targets.library import Options
from spikec.targets.project import MANIFEST, Project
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
        store = options.store if brings_storage else "none"
        if store is None and (folder / MANIFEST).exists():
            # A store that moved would lose what is saved, and take memory that was kept for others.
            earlier = Project.open(folder)
            store = earlier.manifest.named_store if earlier.board == target else None
        options = replace(options, store=store)
    sensor = sensor_in(folder, target) if format == "platformio" else None
    library = library_for(model, target, name, options)
    return Sources(model, library, target, name, options.store, sensor)
