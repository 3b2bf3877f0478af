"""The command line. Each command calls the Python function of its name and prints the report."""

import functools
import gc
import io
import signal
import sys
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

import spikec

if TYPE_CHECKING:
    from spikec.commands.reporting import Report

app = typer.Typer(
    help="Spiking neural networks on ordinary microcontrollers.",
    epilog="Exit status: 0 done, 1 a check failed, 2 bad input, 3 a tool is missing or failed.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table, .ts or .npz file, a folder or a zip.")
]
OptionalData = Annotated[Path | None, typer.Argument(metavar="[DATA]", help="Cases to run.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL.onnx")]
NewModel = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
NewProject = Annotated[Path, typer.Option("--output", "-o", help="The project's folder.")]
Project = Annotated[Path, typer.Argument(metavar="DIR", help="A compiled project.")]
Stream = Annotated[
    bool, typer.Option("--stream", help="Score a recogniser's events on unbroken streams.")
]
Port = Annotated[str | None, typer.Option(help="The serial port, if there are several.")]
Baud = Annotated[int, typer.Option(help="The serial port's speed.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def _show(report: Report, as_json: bool) -> NoReturn:
    print(report.to_json() if as_json else report)
    raise typer.Exit(report.exit_status)


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, show_default=False)


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments, which are named as those of its Python function."""
    return {name: value for name, value in arguments.items() if name != "as_json"}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"spikec {metadata.version('spikec')}")
        raise typer.Exit


@app.callback()
def _before_a_command(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


@app.command()
def train(
    data: Data,
    output: NewModel,
    kind: Annotated[str, _option("srm (the default), rank or hmm.")] = "srm",
    board: Annotated[str | None, _option("Size the model to fit this board.")] = None,
    rate: Annotated[float | None, _option("The data's sample rate in Hz.")] = None,
    seed: Annotated[int, _option("The same seed gives the same model.")] = 0,
    label: Annotated[str | None, _option("A table's label column, if not `label`.")] = None,
    columns: Annotated[str | None, _option("A table's channels: names or numbers from 1.")] = None,
    group: Annotated[
        str | None, _option("Also hold out by a column, device, file or folder.")
    ] = None,
    validate: Annotated[bool, _option("Score a model trained on a split first.")] = True,
    input_scale: Annotated[
        str | None,
        _option("Training units a sensor count, as 1/4096, or by channel: a*=1/4096,g*=1/16.4"),
    ] = None,
    mode: Annotated[
        str | None, _option("srm: events, states or cases; hmm: belief or sample.")
    ] = None,
    background: Annotated[str | None, _option("srm: classes that are never reported.")] = None,
    window: Annotated[int | None, _option("srm: the samples that a decision rests on.")] = None,
    preset: Annotated[
        str | None, _option("srm: small (the default), layered, large or paper.")
    ] = None,
    search: Annotated[
        bool, _option("srm: search for accuracy at little cost.", "--search")
    ] = False,
    trials: Annotated[int | None, _option("The search's trials in all; by default 30.")] = None,
    study: Annotated[str | None, _option("Its SQLite file, or a shared database's URL.")] = None,
    max_cost: Annotated[float | None, _option("Its most cycles or instructions a sample.")] = None,
    encoder: Annotated[str | None, _option("rank: standard, early, paper or orders.")] = None,
    constants: Annotated[str | None, _option("rank: the paper's encoder's, one a sensor.")] = None,
    references: Annotated[str | None, _option("rank: clusters, score or rce.")] = None,
    distance: Annotated[str | None, _option("rank: footrule or l1.")] = None,
    prototypes: Annotated[int | None, _option("rank: the most prototypes.")] = None,
    margin: Annotated[int | None, _option("rank: the lead that decides early.")] = None,
    states: Annotated[int | None, _option("hmm: the number of states to find.")] = None,
    as_json: Json = False,
) -> None:
    """Train a model, quantise it and write the model file."""
    _show(spikec.train(**_given(locals())), as_json)


@app.command("import")
def import_nir(
    file: Annotated[Path, typer.Argument(metavar="FILE.nir")],
    framework: Annotated[str, _option("The framework that wrote it, such as snntorch.", "--from")],
    output: NewModel,
    reset: Annotated[
        str | None, _option("zero, subtract or none, where the file cannot tell.")
    ] = None,
    reset_delay: Annotated[bool | None, _option("snnTorch's reset_delay.")] = None,
    dt: Annotated[float | None, _option("The time step in seconds.")] = None,
    data: Annotated[Path | None, _option("Typical input, for the quantiser.")] = None,
    encoding: Annotated[str | None, _option("spikes, values, constant or rate.")] = None,
    steps: Annotated[int | None, _option("Steps a sample, for constant or rate encoding.")] = None,
    readout: Annotated[
        str | None, _option("count, membrane, membrane_peak or membrane_last.")
    ] = None,
    classes: Annotated[str | None, _option("The outputs' names, with commas.")] = None,
    channels: Annotated[str | None, _option("The inputs' names, with commas.")] = None,
    rate: Annotated[float | None, _option("The sample rate in Hz.")] = None,
    min_agreement: Annotated[float, _option("Decisions to keep; by default 0.95.")] = 0.95,
    widen: Annotated[bool, _option("Allow 16-bit weights where 8 lose decisions.")] = True,
    as_json: Json = False,
) -> None:
    """Import a network from a NIR file, quantise it and write the model file."""
    _show(spikec.import_nir(**_given(locals())), as_json)


@app.command()
def eval(model: Model, data: Data, stream: Stream = False, as_json: Json = False) -> None:
    """Score the float and the integer model on the host."""
    _show(spikec.eval(model, data, stream=stream), as_json)


@app.command()
def compile(
    model: Model,
    output: NewProject,
    board: Annotated[str | None, _option("See `spikec boards`; or a .toml file.")] = None,
    format: Annotated[str, _option("platformio (the default), arduino or c.")] = "platformio",
    check: Annotated[bool, _option("Only fail if generated files are stale.", "--check")] = False,
    name: Annotated[str | None, _option("The C prefix; by default the file's.")] = None,
    build: Annotated[bool, _option("Without a build, no compiler is needed.")] = True,
    max_flash: Annotated[int | None, _option("Fail if the model takes more bytes.")] = None,
    max_ram: Annotated[int | None, _option("Fail if state and stack take more bytes.")] = None,
    store: Annotated[str | None, _option("rank, hmm: where to save: START:SIZE or none.")] = None,
    capacity: Annotated[int | None, _option("rank: prototypes that it can learn.")] = None,
    retire: Annotated[bool, _option("rank: when full, drop the stalest.", "--retire")] = False,
    log: Annotated[int | None, _option("rank: unknown cases that it keeps.")] = None,
    learning: Annotated[bool | None, _option("hmm: learn on the device.")] = None,
    packed: Annotated[bool | None, _option("hmm: learn in 12-bit weights.")] = None,
    as_json: Json = False,
) -> None:
    """Write a PlatformIO project and build its firmware."""
    _show(spikec.compile(**_given(locals())), as_json)


@app.command()
def verify(
    project: Project,
    data: OptionalData = None,
    port: Annotated[str | None, _option("A real board with the test firmware.")] = None,
    learn: Annotated[Path | None, _option("Data for the device to learn first.")] = None,
    firmware: Annotated[Path | None, _option("An ELF to run in place of the project's.")] = None,
    stream: Stream = False,
    as_json: Json = False,
) -> None:
    """Prove the firmware bit-exact in an emulator or on a board, and measure it."""
    _show(spikec.verify(**_given(locals())), as_json)


@app.command()
def flash(
    project: Project,
    port: Port = None,
    test: Annotated[
        bool, _option("Upload the test firmware, for verify --port.", "--test")
    ] = False,
    as_json: Json = False,
) -> None:
    """Upload the application to a board."""
    _show(spikec.flash(**_given(locals())), as_json)


@app.command()
def sensor(
    name: Annotated[str, typer.Argument(metavar="SENSOR", help="mpu6050")],
    output: NewProject,
    board: Annotated[str | None, _option("An Arduino; by default the project's, or uno.")] = None,
    rate: Annotated[float | None, _option("Samples a second; by default 100.")] = None,
    as_json: Json = False,
) -> None:
    """Write a sensor's driver and a capture sketch; `compile` then uses that driver."""
    _show(spikec.sensor(**_given(locals())), as_json)


@app.command()
def record(
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The class to record.")],
    output: Annotated[Path, _option("The data folder; each run adds a file.", "--output", "-o")],
    port: Port = None,
    baud: Baud = 115_200,
    count: Annotated[int | None, _option("Stop after this many cases.")] = None,
    continuous: Annotated[bool, _option("No trigger: a lasting activity.", "--continuous")] = False,
    seconds: Annotated[float | None, _option("The length of a case, or of the activity.")] = None,
    threshold: Annotated[float, _option("Motion over noise; by default 10.")] = 10,
    rate: Annotated[float | None, _option("In Hz, if the device prints no time.")] = None,
    as_json: Json = False,
) -> None:
    """Capture labelled data from a serial port, until Ctrl-C."""
    _show(spikec.record(**_given(locals())), as_json)


@app.command()
def monitor(
    model: Annotated[
        Path | None, typer.Argument(metavar="[MODEL.onnx|DIR]", help="To check the input's units.")
    ] = None,
    port: Port = None,
    baud: Baud = 115_200,
    count: Annotated[int | None, _option("Stop after this many decisions.")] = None,
    seconds: Annotated[float | None, _option("Stop after this long.")] = None,
    as_json: Json = False,
) -> None:
    """Show a device's live decisions, until Ctrl-C."""
    show = functools.partial(print, file=sys.stderr if as_json else sys.stdout, flush=True)
    _show(spikec.monitor(**_given(locals())), as_json)


@app.command()
def report(
    model: Model,
    output: Annotated[Path, _option("The page to write.", "--output", "-o")],
    data: OptionalData = None,
    board: Annotated[str, _option("For memory and cost; by default uno.")] = "uno",
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page about a model."""
    _show(spikec.report(**_given(locals())), as_json)


@app.command()
def golden(
    model: Model,
    data: Data,
    output: Annotated[Path, _option("The file to write.", "--output", "-o")],
    as_json: Json = False,
) -> None:
    """Record golden vectors for regression tests."""
    _show(spikec.golden(**_given(locals())), as_json)


@app.command()
def robot(
    suites: Annotated[list[Path], typer.Argument(help=".robot files, or compiled projects.")],
    output: Annotated[Path, _option("The folder for logs and junit.xml.", "--output", "-o")],
    as_json: Json = False,
) -> None:
    """Run Robot Framework suites with renode-test."""
    _show(spikec.robot(**_given(locals())), as_json)


@app.command()
def pull(
    model: Model,
    output: NewModel,
    port: Port = None,
    baud: Baud = 115_200,
    image: Annotated[Path | None, _option("A copy of the whole store, in place of a port.")] = None,
    classes: Annotated[str | None, _option("Names of the added classes, with commas.")] = None,
    as_json: Json = False,
) -> None:
    """Put what a device has learned into a new model file."""
    _show(spikec.pull(**_given(locals())), as_json)


@app.command()
def demo(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Keep the files.")] = None,
    as_json: Json = False,
) -> None:
    """Train, compile and verify an example for two boards."""
    _show(spikec.demo(output), as_json)


@app.command()
def inspect(model: Model, as_json: Json = False) -> None:
    """Show what a model file or a NIR file holds."""
    _show(spikec.inspect(model), as_json)


@app.command()
def boards(as_json: Json = False) -> None:
    """List the boards."""
    _show(spikec.boards(), as_json)


@app.command()
def doctor(as_json: Json = False) -> None:
    """Say which compilers and emulators are here."""
    _show(spikec.doctor(), as_json)


@app.command()
def setup(as_json: Json = False) -> None:
    """Install the compilers and emulators that are missing."""
    _show(spikec.setup(), as_json)


def _fail(cause: object, status: int) -> NoReturn:
    print("spikec:", *str(cause).splitlines(), file=sys.stderr)
    sys.exit(status)


def main() -> None:
    # By default the collector takes a third of the time that PyTorch and matplotlib need to load.
    gc.set_threshold(100_000)
    # Unwinding ends emulators and removes scratch folders.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="spikec")
    except Exception as error:  # the errors' modules load only when there is one
        if isinstance(error, OSError):
            _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 2)
        if isinstance(error, MemoryError):
            _fail("this computer is out of memory; use less data or a smaller model", 2)
        if isinstance(error, spikec.DataError | spikec.ModelError | spikec.ProjectError):
            _fail(error, 2)
        if isinstance(error, spikec.FitError | spikec.ToolError):
            _fail(error, 1 if isinstance(error, spikec.FitError) else 3)
        raise
