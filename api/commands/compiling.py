"""`compile`: a model becomes a PlatformIO project with built firmware, or a library to export."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spikec.commands.reporting import Report, table
from spikec.compiler import model_file
from spikec.compiler.c_text import checked_name, name_from
from spikec.targets.board_table import find_board
from spikec.targets.building import build_project, export_project
from spikec.targets.errors import FitError
from spikec.targets.footprint import Footprint
from spikec.targets.kinds import library_for
from spikec.targets.library import Options
from spikec.targets.project_files import Sources


@dataclass(frozen=True)
class Compilation(Report):
    """`firmware` is the ELF that `verify` runs, and `application` the example's.

    `model_ram_bytes` is state plus stack. What needs a build is None without one. A matcher can
    learn `capacity` prototypes, and `saveable` is how many its `store` can hold safely.
    """

    board: str
    name: str
    project: Path
    capacity: int | None = None
    saveable: int | None = None
    store: str | None = None
    firmware: Path | None = None
    application: Path | None = None
    model_flash_bytes: int | None = None
    model_ram_bytes: int | None = None
    model_stack_bytes: int | None = None

    def __str__(self) -> str:
        rows: list[tuple[str, object]] = [
            ("board", self.board),
            ("library", self.project / "lib" / self.name),
            ("store", self.store),
            ("prototypes that it can learn", self.capacity),
            ("prototypes that it can save", self.saveable),
        ]
        if self.firmware:
            rows += [
                ("test firmware", self.firmware),
                ("application", self.application or "yours; `spikec flash` builds it"),
                ("model flash", f"{self.model_flash_bytes:,} bytes"),
                ("model RAM", f"{self.model_ram_bytes:,} bytes, {self.model_stack_bytes} of stack"),
            ]
        return table([row for row in rows if row[1] is not None])


def compile(
    model: str | Path,
    output: str | Path,
    *,
    board: str,
    name: str | None = None,
    build: bool = True,
    max_flash: int | None = None,
    max_ram: int | None = None,
    **options: Any,
) -> Compilation:
    """Writes a project into the folder `output`. `name` defaults to the model file's.

    With `build=False` it writes the sources only, which needs no compiler. `options` are for
    models that learn: capacity, retire, log, learning, packed and store.
    """
    target, folder = find_board(board), Path(output).absolute()
    name = name_from(Path(model).stem) if name is None else checked_name(name)
    loaded = model_file.load(model)
    library = library_for(loaded, target, name, Options(**options))
    sources = Sources(loaded, library, target, name)
    capacity = library.learning.capacity if library.learning and library.kind == "rank" else None
    store = str(library.store) if library.store else None
    report = Compilation(target.id, name, folder, capacity, library.saveable, store)
    if not build:
        export_project(sources, folder)
        return report

    def gate(footprint: Footprint) -> None:
        needs = (("flash", footprint.flash_bytes, max_flash), ("ram", footprint.ram_bytes, max_ram))
        for memory, needed, limit in needs:
            if limit is not None and needed > limit:
                raise FitError(f"the model needs {needed:,} bytes, over --max-{memory} {limit:,}")

    built = build_project(sources, folder, gate)
    return replace(
        report,
        firmware=built.firmware,
        application=built.application,
        model_flash_bytes=built.footprint.flash_bytes,
        model_ram_bytes=built.footprint.ram_bytes,
        model_stack_bytes=built.footprint.stack_bytes,
    )
