"""Windows of long recordings, and splits that keep what is alike on one side."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from spikec.datasets.dataset import DataError, Dataset

_GAP_SECONDS, _GAP_SAMPLES = 2, 100
Span = tuple[int, int, int]


def windows(data: Dataset, length: int, hop: int) -> Dataset:
    """Cut cases. A block shorter than `length` is one case. Split first: windows overlap."""
    spans = (
        (index, start, start + length)
        for index, case in enumerate(data.cases)
        for start in range(0, max(len(case) - length, 0) + 1, hop)
    )
    return replace(data.stretches(spans), continuous=False)


def split(
    data: Dataset, share: float = 0.3, seed: int = 0, gap: int | None = None
) -> tuple[Dataset, Dataset]:
    """Training and validation data, the second with about `share` of each class; it may be empty.

    Whole recordings are held out where a class has enough. Otherwise its end is, after a gap that
    goes to neither side: `gap` samples in a continuous block, by default two seconds.
    """
    if gap is None:
        gap = round(_GAP_SECONDS * data.rate) if data.rate else _GAP_SAMPLES
    owners, originals = data.class_indices(data.classes()), _originals(data)
    sizes = np.array([len(case) if data.continuous else 1 for case in data.cases])
    recordings = [[i for i in cases if originals[i] == i] for cases in data.recordings()]
    # For each case, where its training samples stop and its validation samples start.
    cuts = [(len(case), len(case)) for case in data.cases]
    held = _whole_recordings(recordings, owners, sizes, share, seed)
    for index in held:
        cuts[index] = (0, 0)
    for run in _runs(recordings, owners, set(owners[held]), data.continuous):
        if data.continuous and sizes[run].max() > share * sizes[run].sum():
            for index in run:
                stop = round((1 - share) * sizes[index])
                cuts[index] = (stop, stop + min(gap, sizes[index] // 10))
            continue
        kept = max(round((1 - share) * len(run)), 1)
        for place, index in enumerate(run[kept:]):
            cuts[index] = (0, len(data.cases[index]) if place < len(run) // 20 else 0)
    training: list[Span] = []
    validation: list[Span] = []
    for index, case in enumerate(data.cases):
        stop, start = cuts[originals[index]]
        training += [(index, 0, stop)] if stop else []
        validation += [(index, int(start), len(case))] if start < len(case) else []
    return data.stretches(training), data.stretches(validation)


def split_by_group(data: Dataset) -> tuple[Dataset, Dataset]:
    """The other groups, and the one that is held out, less its copies of their cases.

    It is the group with the most classes, then the nearest to a fair share of the samples, among
    those that leave every class to train on.
    """
    groups = np.array([data.source(index).group for index in range(len(data.cases))], str)
    owners, originals = data.class_indices(data.classes()), np.array(_originals(data))
    names, members = np.unique(groups, return_inverse=True)
    samples = np.zeros((len(names), owners.max() + 1))
    np.add.at(samples, (members, owners), list(map(len, data.cases)))
    unfairness = abs(samples.sum(1) - samples.sum() / len(names))
    for group in np.lexsort((unfairness, -np.count_nonzero(samples, axis=1))):
        if (samples[group] < samples.sum(0)).all():
            others = np.flatnonzero(members != group)
            unseen = np.flatnonzero(~np.isin(originals, originals[others]))
            if len(unseen):
                return data.subset(others), data.subset(unseen)
    raise DataError(
        f"{data.origin}: none of the {len(names)} group(s) can be held out and leave every class "
        "to train on; record each class in two groups, or leave out --group"
    )


def _originals(data: Dataset) -> list[int]:
    """For each case, the first that has the same samples."""
    first: dict[bytes, int] = {}
    digests = (hashlib.sha256(np.ascontiguousarray(case).data).digest() for case in data.cases)
    return [first.setdefault(digest, index) for index, digest in enumerate(digests)]


def _runs(
    recordings: list[list[int]], owners: NDArray[np.int64], done: set[int], continuous: bool
) -> Iterator[list[int]]:
    """The cases of each class that is not `done`, in each recording that has enough to split."""
    runs: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, cases in enumerate(recordings):
        for index in cases:
            runs[owners[index]][number].append(index)
    for owner in runs.keys() - done:
        own = list(runs[owner].values())
        yield from own if continuous or max(map(len, own)) > 1 else [[run[0] for run in own]]


def _whole_recordings(
    recordings: list[list[int]],
    owners: NDArray[np.int64],
    sizes: NDArray[np.int64],
    share: float,
    seed: int,
) -> list[int]:
    """The cases of recordings, drawn at random, that bring their classes nearer to `share`."""
    amounts = [np.bincount(owners[cases], sizes[cases], owners.max() + 1) for cases in recordings]
    totals = np.sum(amounts, axis=0)
    taken, held = np.zeros(len(totals)), []
    for number in random.Random(seed).sample(range(len(recordings)), len(recordings)):
        after = taken + amounts[number]
        nearer = abs(after - share * totals).sum() < abs(taken - share * totals).sum()
        if nearer and (after <= max(share, 0.5) * totals).all():
            taken = after
            held += recordings[number]
    # A scrap of a class tells little of it: such a class is better split by time.
    return [index for index in held if taken[owners[index]] >= share / 3 * totals[owners[index]]]
