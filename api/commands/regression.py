"""Assertions about a project's firmware, for pytest and Robot Framework alike."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from spikec.commands.golden_vectors import decisions_of, read_vectors
from spikec.commands.results import Verification
from spikec.commands.verifying import Rig
from spikec.compiler.model import Model
from spikec.targets.device import Device
from spikec.targets.project import APPLICATION_ELF, Project


def _require(holds: object, complaint: str) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(complaint)


def _shape(model: Model) -> list[tuple[str, str, int]]:
    return [(type(node).__name__, node.name, node.size) for node in model.integers.nodes]


class DeviceUnderTest:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.board = rig, rig.project.board.id
        self._last: Verification | None = None

    def assert_matches_reference(self, data: str | Path | None = None) -> Verification:
        """On `data` and on stress input, against the model that was compiled."""
        self._last = report = self.rig.verify(data)
        _require(
            not report.mismatches,
            f"{self.board} differs from the reference: {report.first_mismatch}",
        )
        return report

    def assert_matches_golden(self, vectors: str | Path) -> Verification:
        """Against the model and the cases that `spikec golden` recorded."""
        golden, model = read_vectors(Path(vectors)), self.rig.project.model()
        again = "if that is meant, record them again with `spikec golden`"
        _require(
            _shape(golden.model) == _shape(model),
            f"the model's layers are not those in {vectors}; {again}",
        )
        self._last = report = self.rig.verify(golden.data, reference=golden.model)
        cause = report.first_mismatch or "no case shows it, but the model has changed"
        is_same = not report.mismatches and golden.model.hash == model.hash
        _require(is_same, f"{self.board} differs from {vectors}: {cause}; {again}")
        is_as_recorded = decisions_of(golden.model, golden.data) == golden.decisions
        _require(
            is_as_recorded, f"this spikec decides otherwise than the one that recorded {vectors}"
        )
        return report

    def assert_within(
        self,
        *,
        accuracy: float | None = None,
        cost_per_case: float | None = None,
        cost_worst_sample: float | None = None,
        flash: float | None = None,
        ram: float | None = None,
    ) -> None:
        """The least accuracy and the most of the rest. Accuracy and costs are of the last run."""
        manifest, last = Project.open(self.rig.project.folder).manifest, self._last
        if self.rig.firmware:  # the sizes are of spikec's build, not of that one
            manifest = replace(manifest, flash_bytes=None, ram_bytes=None)
        budgets = (
            ("accuracy", last and last.accuracy, accuracy),
            ("cost a case", last and last.cost_per_case, cost_per_case),
            ("cost of the worst sample", last and last.cost_worst_sample, cost_worst_sample),
            ("flash", manifest.flash_bytes, flash),
            ("RAM", manifest.ram_bytes, ram),
        )
        for what, found, limit in budgets:
            if limit is None:
                continue
            if not isinstance(found, int | float):
                raise AssertionError(f"{self.board}: the {what} has not been measured")
            holds = found >= limit if what == "accuracy" else found <= limit
            _require(
                holds, f"{self.board}: the {what} is {found:,.7g}, past the budget of {limit:,.7g}"
            )

    def application(self, firmware: str | Path | None = None) -> AbstractContextManager[Device]:
        """The serial port of any firmware for this board; by default of the example."""
        project = self.rig.project
        return self.rig.emulate(project.board, Path(firmware or project.folder / APPLICATION_ELF))
