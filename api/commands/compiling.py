"""`compile`: a model becomes a PlatformIO project with built firmware."""

from dataclasses import dataclass
from pathlib import Path

from spikec.commands.reporting import Report, table
from spikec.compiler import model_file
from spikec.compiler.c_text import checked_name, name_from
from spikec.targets.board_table import find_board
from spikec.targets.building import build_project, export_project


@dataclass(frozen=True)
class Compilation(Report):
    """`firmware` is the ELF that `verify` runs, and `application` the example's.

    `model_ram_bytes` is state plus stack. What needs a build is None without one.
    """

    board: str
    name: str
    project: Path
    firmware: Path | None = None
    application: Path | None = None
    model_flash_bytes: int | None = None
    model_ram_bytes: int | None = None
    model_stack_bytes: int | None = None

    def __str__(self) -> str:
        rows: list[tuple[str, object]] = [
            ("board", self.board),
            ("library", self.project / "lib" / self.name),
        ]
        if self.firmware:
            rows += [
                ("test firmware", self.firmware),
                ("application", self.application or "yours; build it with `pio run`"),
                ("model flash", f"{self.model_flash_bytes:,} bytes"),
                ("model RAM", f"{self.model_ram_bytes:,} bytes, {self.model_stack_bytes} of stack"),
            ]
        return table(rows)


def compile(
    model: str | Path,
    output: str | Path,
    *,
    board: str,
    name: str | None = None,
    build: bool = True,
) -> Compilation:
    """Writes a project into the folder `output`. `name` defaults to the model file's.

    With `build=False` it writes the sources only, which needs no compiler.
    """
    target, folder = find_board(board), Path(output).absolute()
    name = name_from(Path(model).stem) if name is None else checked_name(name)
    loaded = model_file.load(model)
    if not build:
        export_project(loaded, target, name, folder)
        return Compilation(target.id, name, folder)
    built = build_project(loaded, target, name, folder)
    footprint = built.footprint
    return Compilation(
        board=target.id,
        name=name,
        project=folder,
        firmware=built.firmware,
        application=built.application,
        model_flash_bytes=footprint.flash_bytes,
        model_ram_bytes=footprint.state_bytes + footprint.stack_bytes,
        model_stack_bytes=footprint.stack_bytes,
    )
