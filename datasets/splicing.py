"""Data as a device would meet it: unbroken streams, with what happens in them and when."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spikec.datasets.dataset import Case, Dataset
from spikec.datasets.rest import Postures, rest

_CASES_A_STREAM = 50


class Occurrence(NamedTuple):
    """`case` is its index in the data set; it runs from the sample `start` to before `end`."""

    case: int
    start: int
    end: int


@dataclass(frozen=True)
class Stream:
    """`offset` is the place of its first sample in the recording called `name`."""

    name: str
    offset: int
    samples: Case
    occurrences: list[Occurrence]


def rejoined(data: Dataset) -> list[Stream]:
    """The recordings of continuous data, each in one piece."""
    streams = []
    for indices in data.recordings():
        ends = np.cumsum([len(data.cases[index]) for index in indices]).tolist()
        occurrences = list(map(Occurrence, indices, [0, *ends[:-1]], ends, strict=True))
        samples = np.concatenate([data.cases[index] for index in indices])
        streams.append(Stream(*data.source(indices[0])[:2], samples, occurrences))
    return streams


def spliced(data: Dataset, second: int) -> list[Stream]:
    """Cut cases in a random order, with two to four times `second` samples of made-up rest between.

    Rest starts in the final posture of the case before, and in its first second turns to that of
    any case, so that a posture tells nothing of the next one.
    """
    random = np.random.default_rng(0)
    postures = list(map(Postures(data.cases).final, data.cases))
    order = random.permutation(len(data.cases))

    def rest_after(case: int) -> Case:
        length, posture = random.integers(2 * second, 4 * second), random.integers(len(postures))
        return rest(postures[case], postures[posture], int(length), (0, second), random)

    streams = []
    for number, cases in enumerate(np.array_split(order, math.ceil(len(order) / _CASES_A_STREAM))):
        pieces, occurrences = [rest_after(int(random.integers(len(postures))))], []
        for case in cases.tolist():
            start = sum(map(len, pieces))
            occurrences.append(Occurrence(case, start, start + len(data.cases[case])))
            pieces += [data.cases[case], rest_after(case)]
        streams.append(Stream(f"stream {number + 1}", 0, np.concatenate(pieces), occurrences))
    return streams
