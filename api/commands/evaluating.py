"""`eval`: a model's accuracy on the host, in floats and in the integers that firmware computes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikec.commands.labelled import accuracy, load_for, percent
from spikec.commands.reporting import Report, table
from spikec.compiler import model_file
from spikec.compiler.reference import UNKNOWN, decide, final_scores


@dataclass(frozen=True)
class Evaluation(Report):
    """Shares from 0 to 1. Accuracies are None for data without labels.

    `agreement` is how often both forms decide alike; `decisions` has None for an unknown.
    """

    cases: int
    accuracy_float: float | None
    accuracy_integer: float | None
    unknown: float
    agreement: float
    decisions: list[str | None]

    def __str__(self) -> str:
        return table(
            [
                ("cases", self.cases),
                ("accuracy, float", percent(self.accuracy_float)),
                ("accuracy, integer", percent(self.accuracy_integer)),
                ("same decision in both", percent(self.agreement)),
                ("unknown", percent(self.unknown)),
            ]
        )


def eval(model: str | Path, data: str | Path) -> Evaluation:
    """Runs both forms of a model over the cases. It needs no compiler and no emulator."""
    loaded = model_file.load(model)
    dataset = load_for(loaded, data)
    floats, integers = (
        decide(final_scores(graph, dataset.cases)) for graph in (loaded.floats, loaded.integers)
    )
    return Evaluation(
        cases=len(dataset.cases),
        accuracy_float=accuracy(loaded, dataset, floats),
        accuracy_integer=accuracy(loaded, dataset, integers),
        unknown=float(np.mean(integers == UNKNOWN)),
        agreement=float(np.mean(floats == integers)),
        decisions=[None if index == UNKNOWN else loaded.classes[index] for index in integers],
    )
