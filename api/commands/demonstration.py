"""`demo`: the whole way from data to verified firmware, on data that aeon ships."""

import tempfile
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from spikec.commands.compiling import Compilation, compile
from spikec.commands.environment import EMULATING
from spikec.commands.evaluating import eval
from spikec.commands.reporting import Report, note, percent, table
from spikec.commands.results import Evaluation, Verification
from spikec.commands.training import train
from spikec.commands.verifying import verify

_BOARDS = ("nucleo_f411re", "uno")


@dataclass(frozen=True)
class Demonstration(Report):
    evaluation: Evaluation
    compilations: list[Compilation]
    verifications: list[Verification]

    @property
    def exit_status(self) -> int:
        return max(verification.exit_status for verification in self.verifications)

    def __str__(self) -> str:
        rows = [
            (
                f"{checked.board} in {checked.emulator}",
                checked.mismatches,
                percent(checked.accuracy),
                f"{checked.cost_per_case:,.0f} {checked.unit}",
                built.model_flash_bytes,
                built.model_ram_bytes,
            )
            for built, checked in zip(self.compilations, self.verifications, strict=True)
        ]
        head = ("emulated board", "mismatches", "accuracy", "cost a case", "flash (B)", "RAM (B)")
        title = (
            f"BasicMotions, {self.evaluation.cases} test cases; "
            f"float accuracy {percent(self.evaluation.accuracy_float)}"
        )
        mismatches = [str(each.first_mismatch) for each in self.verifications if each.mismatches]
        return "\n".join([title, table([head, *rows]), *mismatches])


def bundled_data(name: str, split: str) -> Path:
    """A split of a data set inside aeon, found without the seconds that importing aeon takes."""
    return Path(
        str(distribution("aeon").locate_file(f"aeon/datasets/data/{name}/{name}_{split}.ts"))
    )


def demo(output: str | Path | None = None) -> Demonstration:
    """Trains on BasicMotions, then compiles and verifies for two boards.

    The model and the projects are kept only if `output` names a folder for them.
    """
    for tool in EMULATING:
        tool.require()
    training, test = (bundled_data("BasicMotions", split) for split in ("TRAIN", "TEST"))
    with tempfile.TemporaryDirectory(prefix="spikec-demo-") as scratch:
        folder = Path(output or scratch)
        model = train(training, folder / "motion.onnx", board="uno", rate=10, validate=False).model
        note(f"Compiling for {' and '.join(_BOARDS)}")
        compilations = [compile(model, folder / board, board=board) for board in _BOARDS]
        verifications = [verify(compiled.project, test) for compiled in compilations]
        return Demonstration(eval(model, test), compilations, verifications)
