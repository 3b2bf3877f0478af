"""The command line. Each command calls the Python function of its name and prints the report."""

import io
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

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

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A .ts or .npz file.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL.onnx")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def _show(report: "Report", as_json: bool) -> NoReturn:
    print(report.to_json() if as_json else report)
    raise typer.Exit(report.exit_status)


@app.command()
def train(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    kind: Annotated[str, typer.Option(help="The kind of model: srm.")] = "srm",
    preset: Annotated[str, typer.Option(help="The network: small or paper.")] = "small",
    board: Annotated[str | None, typer.Option(help="Size the network to fit this board.")] = None,
    rate: Annotated[float | None, typer.Option(help="The data's sample rate in Hz.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    as_json: Json = False,
) -> None:
    """Train a network, quantise it and write the model file."""
    report = spikec.train(data, output, kind=kind, preset=preset, board=board, rate=rate, seed=seed)
    _show(report, as_json)


@app.command()
def eval(model: Model, data: Data, as_json: Json = False) -> None:
    """Score the float and the integer model on the host."""
    _show(spikec.eval(model, data), as_json)


@app.command()
def compile(
    model: Model,
    board: Annotated[str, typer.Option(help="See `spikec boards`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The project's folder.")],
    name: Annotated[str | None, typer.Option(help="The C prefix; by default the file's.")] = None,
    build: Annotated[bool, typer.Option(help="Without a build, no compiler is needed.")] = True,
    as_json: Json = False,
) -> None:
    """Write a PlatformIO project and build its firmware."""
    _show(spikec.compile(model, output, board=board, name=name, build=build), as_json)


@app.command()
def verify(
    project: Annotated[Path, typer.Argument(metavar="DIR", help="A compiled project.")],
    data: Annotated[Path | None, typer.Argument(metavar="[DATA]", help="Cases to run.")] = None,
    as_json: Json = False,
) -> None:
    """Prove the firmware bit-exact in an emulator, and measure it."""
    _show(spikec.verify(project, data), as_json)


@app.command()
def demo(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Keep the files.")] = None,
    as_json: Json = False,
) -> None:
    """Train, compile and verify an example for two boards."""
    _show(spikec.demo(output), as_json)


@app.command()
def inspect(model: Model, as_json: Json = False) -> None:
    """Show what a model file holds."""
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
    # Unwinding ends emulators and removes scratch folders.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="spikec")
    except Exception as error:  # the errors' modules load only when there is one
        if isinstance(error, OSError):
            _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 2)
        if isinstance(error, spikec.DataError | spikec.ModelError | spikec.ProjectError):
            _fail(error, 2)
        if isinstance(error, spikec.FitError | spikec.ToolError):
            _fail(error, 1 if isinstance(error, spikec.FitError) else 3)
        raise
