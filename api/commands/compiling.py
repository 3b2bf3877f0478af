"""`compile`: a model becomes a PlatformIO project with built firmware, or a library to export."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path

from spikec.commands.reporting import Report, facts, table
from spikec.compiler import model_file
from spikec.compiler.c_text import checked_name, name_from
from spikec.compiler.kinds import is_network
from spikec.targets.building import build_project, export_project
from spikec.targets.errors import FitError, ProjectError
from spikec.targets.estimate import Estimate, estimate, rate_verdict
from spikec.targets.exports import arduino_files, c_files, stale_files, write_export
from spikec.targets.footprint import Footprint
from spikec.targets.library import Options, Part
from spikec.targets.project_files import project_files
from spikec.targets.sourcing import sources_for

_EXPORTS = {"arduino": arduino_files, "c": c_files}


@dataclass(frozen=True)
class Compilation(Report):
    """`firmware` is the ELF that `verify` runs, and `application` the example's.

    `model_ram_bytes` is state plus stack. What needs a build is None without one. A matcher can
    learn `capacity` prototypes, and `saveable` is how many its `store` can hold safely.
    An HMM that learns does so in weights of `learning_bits`.
    A neuron network has an `estimate` of its cost, and with a sample rate a `rate_verdict`.
    """

    board: str | None
    name: str
    project: Path
    library: Path
    capacity: int | None = None
    saveable: int | None = None
    store: str | None = None
    learning_bits: int | None = None
    firmware: Path | None = None
    application: Path | None = None
    model_flash_bytes: int | None = None
    model_ram_bytes: int | None = None
    model_stack_bytes: int | None = None
    firmware_flash_bytes: int | None = None
    firmware_ram_bytes: int | None = None
    layers: list[Part] | None = None
    estimate: Estimate | None = None
    rate_verdict: str | None = None
    stale: list[str] | None = None

    @property
    def exit_status(self) -> int:
        return 1 if self.stale else 0

    def __str__(self) -> str:
        if self.stale is not None:
            return "\n".join(f"stale: {path}" for path in self.stale) or "up to date"
        rows: list[tuple[str, object]] = [
            ("board", self.board),
            ("library", self.library),
            ("store", self.store or (self.learning_bits and "none; learning is lost at a reset")),
            ("bits a learned weight", self.learning_bits),
            ("prototypes that it can learn", self.capacity),
            ("prototypes that it can save", self.saveable),
        ]
        if self.firmware:
            rows += [
                ("test firmware", self.firmware),
                ("application", self.application or "yours; `spikec flash` builds it"),
                ("model flash", f"{self.model_flash_bytes:,} bytes"),
                ("model RAM", f"{self.model_ram_bytes:,} bytes, {self.model_stack_bytes} of stack"),
                ("firmware flash", f"{self.firmware_flash_bytes:,} bytes"),
                ("firmware RAM", f"{self.firmware_ram_bytes:,} bytes, without the stack"),
            ]
        if cost := self.estimate:
            rows += [
                ("mean sample", cost.typical and f"about {cost.typical:,.0f} {cost.unit}"),
                ("worst sample", f"up to about {cost.worst:,.0f} {cost.unit}"),
                ("sample rate", self.rate_verdict),
            ]
        text = facts(rows)
        if self.layers:
            lines = [("layer", "constants", "state", "stack"), *map(astuple, self.layers)]
            if cost:
                costs = [("mean", "worst"), *((part.typical, part.worst) for part in cost.stages)]
                lines = [line + pair for line, pair in zip(lines, costs, strict=True)]
            text += "\n\n" + table(lines)
        return text


def compile(
    model: str | Path,
    output: str | Path,
    *,
    board: str | Path | None = None,
    name: str | None = None,
    format: str = "platformio",
    check: bool = False,
    build: bool = True,
    max_flash: int | None = None,
    max_ram: int | None = None,
    store: str | None = None,
    capacity: int | None = None,
    retire: bool = False,
    log: int | None = None,
    learning: bool | None = None,
    packed: bool | None = None,
) -> Compilation:
    """Writes a project, or with `format` an export, into the folder `output`.

    `name` defaults to the model file's. With `build=False` it writes the sources only, which needs
    no compiler; with `check` it writes nothing, and lists the generated files that are stale.
    The options from `store` on are for models that learn on the device.
    """
    is_project, folder = format == "platformio", Path(output).absolute()
    if not is_project and format not in _EXPORTS:
        raise ProjectError(f"unknown format {format!r}; choose platformio, arduino or c")
    if is_project and board is None:
        raise ProjectError("a project needs --board; `spikec boards` lists them")
    if (max_flash, max_ram) != (None, None) and (check or not (is_project and build)):
        raise ProjectError("--max-flash and --max-ram need a project that is built")
    name = name_from(Path(model).stem) if name is None else checked_name(name)
    options = Options(
        capacity=capacity, retire=retire, log=log, learning=learning, packed=packed, store=store
    )
    sources = sources_for(model_file.load(model), board, name, format, options, folder)
    library, learns = sources.library, sources.library.learning
    report = Compilation(
        board=sources.board.id if board else None,
        name=name,
        project=folder,
        library=folder / {"platformio": f"lib/{name}", "arduino": f"{name}.zip", "c": ""}[format],
        capacity=learns.capacity if learns and library.kind == "rank" else None,
        learning_bits=(12 if learns.packed else 16) if learns and learns.enabled else None,
        saveable=library.saveable,
        store=str(library.store) if library.store else None,
    )
    graph, target = sources.model.integers, sources.board
    if board and is_network(graph) and (cost := estimate(graph, target, sources.model.traffic)):
        verdict = rate_verdict(cost, target, sources.model.rate)
        report = replace(report, estimate=cost, rate_verdict=verdict)
    if check:
        files = project_files(sources).generated if is_project else _EXPORTS[format](sources)
        return replace(report, stale=stale_files(folder, files))
    if not is_project:
        write_export(folder, _EXPORTS[format](sources))
        return report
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
        firmware_flash_bytes=built.image[0],
        firmware_ram_bytes=built.image[1],
        layers=[_with_stack(part, built.footprint) for part in library.parts] or None,
    )


def _with_stack(part: Part, footprint: Footprint) -> Part:
    """A layer that has no function of its own runs in its caller's frame."""
    return replace(part, stack_bytes=footprint.function_stacks.get(f"{part.name}_advance", 0))
