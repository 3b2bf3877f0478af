"""Labelled cases, as the trainers of classifiers take them."""

import statistics
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from spikec.datasets import Dataset


@dataclass(frozen=True)
class Task:
    """Each case is samples x channels, and its target a number below `classes`."""

    cases: list[Tensor]
    targets: Tensor
    classes: int

    @classmethod
    def of(cls, data: Dataset) -> Task:
        names = data.classes()
        cases = [torch.tensor(case, dtype=torch.float32) for case in data.cases]
        return cls(cases, torch.from_numpy(data.class_indices(names)).long(), len(names))

    @property
    def channels(self) -> int:
        return self.cases[0].shape[1]

    @property
    def length(self) -> int:
        """The median case's number of samples."""
        return statistics.median_high(map(len, self.cases))

    def part(self, chosen: Tensor) -> Task:
        cases = [self.cases[index] for index in chosen.tolist()]
        return replace(self, cases=cases, targets=self.targets[chosen])
