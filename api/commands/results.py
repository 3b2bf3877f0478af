"""The results that every kind of model gives, and that each may extend."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from spikec.commands.reporting import Report, Rows, facts, percent
from spikec.commands.scoring import accuracy, balanced_accuracy, majority
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.compiler.reference import UNKNOWN
from spikec.datasets import Dataset
from spikec.targets.calls import Session
from spikec.targets.comparison import Mismatch


@dataclass(frozen=True)
class NewModel(Report):
    """A model file that was written. `hash` identifies its integer graph."""

    model: Path
    hash: str

    def rows(self) -> Rows:
        return [("model", self.model)]

    def __str__(self) -> str:
        return facts(self.rows())


@dataclass(frozen=True)
class Evaluation(Report):
    """Shares from 0 to 1. Accuracies are None for data without labels.

    `accuracy_balanced` is the integer form's mean over the classes, and `accuracy_majority` what
    always naming the commonest label would score.
    `agreement` is how often both forms decide alike; `decisions` has None for an unknown.
    """

    cases: int
    accuracy_float: float | None
    accuracy_integer: float | None
    accuracy_balanced: float | None
    accuracy_majority: float | None
    unknown: float
    agreement: float
    decisions: list[str | None]

    @staticmethod
    def scores(model: Model, data: Dataset, floats: Array, integers: Array) -> dict[str, Any]:
        """The fields above, from the decisions of both forms."""
        return {
            "cases": len(data.cases),
            "accuracy_float": accuracy(model.classes, data, floats),
            "accuracy_integer": accuracy(model.classes, data, integers),
            "accuracy_balanced": balanced_accuracy(model.classes, data, integers),
            "accuracy_majority": majority(data),
            "unknown": float(np.mean(integers == UNKNOWN)),
            "agreement": float(np.mean(floats == integers)),
            "decisions": [None if k == UNKNOWN else model.classes[k] for k in integers],
        }

    def rows(self) -> Rows:
        return [
            ("cases", self.cases),
            ("accuracy, float", percent(self.accuracy_float)),
            ("accuracy, integer", percent(self.accuracy_integer)),
            ("balanced accuracy, integer", percent(self.accuracy_balanced)),
            ("always the commonest class", percent(self.accuracy_majority)),
            ("same decision in both", percent(self.agreement)),
            ("unknown", percent(self.unknown)),
        ]

    def __str__(self) -> str:
        return facts(self.rows())


@dataclass(frozen=True, kw_only=True)
class Verification(Report):
    """`mismatches` counts cases and stress cases; accuracy and costs are over the data alone."""

    board: str = ""
    emulator: str | None = None
    unit: str | None = None
    hash: str = ""
    compiler: str | None = None
    flags: str | None = None
    cases: int
    stress_cases: int
    mismatches: int
    first_mismatch: Mismatch | None
    accuracy: float | None = None
    cost_per_case: float | None = None
    cost_per_sample: float | None = None
    cost_worst_sample: int | None = None

    @classmethod
    def of_calls(cls, session: Session, data: Dataset | None) -> Self:
        """The comparison's outcome, for a kind that is verified call by call."""
        return cls(
            cases=len(data.cases) if data else 0,
            stress_cases=session.stress_cases,
            mismatches=session.mismatches,
            first_mismatch=session.first_mismatch,
        )

    @property
    def exit_status(self) -> int:
        return 1 if self.mismatches else 0

    def rows(self) -> Rows:
        return [
            ("board", self.board + (f", emulated in {self.emulator}" if self.emulator else "")),
            ("model", self.hash[:12]),
            ("compiler", self.compiler and f"{self.compiler} {self.flags}"),
            ("cases", f"{self.cases}, and {self.stress_cases} of stress input"),
            ("mismatches", self.mismatches),
            ("first mismatch", self.first_mismatch),
            ("accuracy", percent(self.accuracy)),
            (f"{self.unit} a case", self.cost_per_case),
            (f"{self.unit} a sample", self.cost_per_sample),
            (f"{self.unit}, worst sample", self.cost_worst_sample),
        ]

    def __str__(self) -> str:
        return facts(self.rows())
