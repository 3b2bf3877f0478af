"""`verify`: the project's firmware, in an emulator, against the integer reference."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from spikec.commands.labelled import accuracy, load_for, percent
from spikec.commands.reporting import Report, progress, table
from spikec.compiler.activity import Activity, activity
from spikec.renode.device import renode_device
from spikec.targets.board_table import Board
from spikec.targets.building import current_test_firmware
from spikec.targets.comparison import Mismatch, compare
from spikec.targets.device import Device, piped_device
from spikec.targets.errors import ProjectError
from spikec.targets.link import Link, short_hash
from spikec.targets.project import Project
from spikec.targets.simavr import simavr_device
from spikec.targets.stimuli import data_stimuli, stress_stimuli


@dataclass(frozen=True)
class Verification(Report):
    """`mismatches` counts cases and stress cases; all that follows it is over the data alone."""

    board: str
    emulator: str | None
    unit: str | None
    cases: int
    stress_cases: int
    mismatches: int
    first_mismatch: Mismatch | None
    accuracy: float | None = None
    cost_per_case: float | None = None
    cost_per_sample: float | None = None
    cost_worst_sample: int | None = None
    layers: list[Activity] | None = None

    @property
    def exit_status(self) -> int:
        return 1 if self.mismatches else 0

    def __str__(self) -> str:
        rows: list[tuple[str, object]] = [
            ("board", self.board + (f", emulated in {self.emulator}" if self.emulator else "")),
            ("cases", f"{self.cases}, and {self.stress_cases} of stress input"),
            ("mismatches", self.mismatches),
            ("first mismatch", self.first_mismatch),
            ("accuracy", percent(self.accuracy)),
            (f"{self.unit} a case", self.cost_per_case),
            (f"{self.unit} a sample", self.cost_per_sample),
            (f"{self.unit}, worst sample", self.cost_worst_sample),
        ]
        rows += [
            (layer.name, f"fires at {layer.firing:.1%}, sleeps through {layer.slept:.1%} of steps")
            for layer in self.layers or []
        ]
        return table([row for row in rows if row[1] is not None])


def open_device(board: Board, firmware: Path) -> AbstractContextManager[Device]:
    if board.emulator == "renode":
        return renode_device(board, firmware)
    if board.emulator == "simavr":
        return simavr_device(board, firmware)
    return piped_device("the firmware", [firmware.absolute()])


def verify(project: str | Path, data: str | Path | None = None) -> Verification:
    """Compares every step's state and spikes, on `data` and always on generated stress input."""
    opened = Project.open(Path(project))
    board, model = opened.board, opened.model()
    graph = model.integers
    dataset = None if data is None else load_for(model, data)
    cases = data_stimuli(graph, dataset.cases) if dataset else []
    with open_device(board, current_test_firmware(opened)) as device:
        link = Link(device)
        if link.short_hash != short_hash(model):
            raise ProjectError(f"{project}: its firmware is from another model; compile again")
        stress = stress_stimuli(graph, link.capacity)
        with progress(f"Verifying on {board.id}") as show:
            result = compare(link, graph, cases + stress, show)
    report = Verification(
        board=board.id,
        emulator=board.emulator,
        unit=board.cost_unit,
        cases=len(cases),
        stress_cases=len(stress),
        mismatches=result.mismatches,
        first_mismatch=result.first_mismatch,
    )
    if dataset is None:
        return report
    outcomes = result.outcomes[: len(cases)]
    report = replace(
        report,
        accuracy=accuracy(model, dataset, [outcome.decision for outcome in outcomes]),
        layers=activity(graph, [case.inputs for case in cases]),
    )
    if board.cost_unit is None:
        return report
    cost = sum(outcome.cost for outcome in outcomes)
    return replace(
        report,
        cost_per_case=cost / len(cases),
        cost_per_sample=cost / sum(map(len, dataset.cases)),
        cost_worst_sample=max(outcome.cost_worst_sample for outcome in outcomes),
    )
