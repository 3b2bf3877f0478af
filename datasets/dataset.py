"""The one in-memory form of a data set."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Case = NDArray[np.float32]


class DataError(ValueError):
    """Data that cannot be used. The message names the file, the place and the cause."""


class Layout(Enum):
    """What has a label: a series of samples, a row that is a whole case, or each step."""

    CASES = auto()
    ROWS = auto()
    STEPS = auto()


@dataclass(frozen=True)
class Reading:
    """How to read data. `label`, `columns` and `group` name a table's columns, or number them.

    `classes` are those of the model that the data is read for, and None in training. With them,
    the label column may be absent. `part` is what to take of data with training and testing parts.
    With `sort_channels`, the order of a file's columns changes nothing.
    """

    layout: Layout = Layout.CASES
    label: str | None = None
    columns: Sequence[str] | None = None
    rate: float | None = None
    group: str | None = None
    classes: Sequence[str] | None = None
    part: str = "training"
    sort_channels: bool = False


class Source(NamedTuple):
    """A case's recording, the place there of its first sample, and its person or device."""

    recording: str
    start: int = 0
    group: str | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Cases of samples x channels, which may differ in length.

    There is a label for each case, or with Layout.STEPS for each sample of each case, or none.
    In `continuous` data a case is a block of a long recording, with one label and no gap in time.
    """

    origin: str
    cases: Sequence[Case]
    labels: Sequence[str] | None = None
    channel_names: tuple[str, ...] | None = None
    left_out: tuple[str, ...] = ()  # columns, each with the reason
    rate: float | None = None
    continuous: bool = False
    is_recorded: bool = False  # by a sensor into tables or an export, and not an archive of arrays
    sources: Sequence[Source] | None = None
    is_reordered: bool = False  # the channels are not in the order of the files' columns
    notes: tuple[str, ...] = ()  # what the user should know of how it was read

    def source(self, index: int) -> Source:
        """Where the format does not say, each case is a recording of its own."""
        return self.sources[index] if self.sources else Source(f"case {index + 1}")

    def recordings(self) -> list[list[int]]:
        """For each recording, its cases in the order of time."""
        found: dict[str, list[int]] = {}
        for index in sorted(range(len(self.cases)), key=lambda index: self.source(index).start):
            found.setdefault(self.source(index).recording, []).append(index)
        return sorted(found.values())

    def subset(self, indices: Iterable[int]) -> Dataset:
        return self.stretches((index, 0, len(self.cases[index])) for index in indices)

    def stretches(self, spans: Iterable[tuple[int, int, int]]) -> Dataset:
        """New cases, each a case's index and the start and stop of its samples. Not for STEPS."""
        cases, labels, sources = [], [], []
        for index, start, stop in spans:
            recording, offset, group = self.source(index)
            cases.append(self.cases[index][start:stop])
            labels += [self.labels[index]] if self.labels else []
            sources.append(Source(recording, offset + start, group))
        return replace(self, cases=cases, labels=labels if self.labels else None, sources=sources)

    def laid_out(self, layout: Layout) -> Dataset:
        """From a label a series. As a row, a series of one channel is that many sensors."""
        if layout is Layout.STEPS and self.labels is not None:
            pairs = zip(self.labels, self.cases, strict=True)
            return replace(self, labels=[label for label, case in pairs for _ in case])
        if layout is not Layout.ROWS:
            return self
        shapes = {case.shape for case in self.cases}
        if len(shapes) > 1 or 1 not in next(iter(shapes)):
            raise DataError(f"{self.origin}: the cases are time series, not one reading a sensor")
        return replace(self, cases=[case.reshape(1, -1) for case in self.cases])

    @property
    def channels(self) -> int:
        return int(self.cases[0].shape[1])

    def required_labels(self) -> Sequence[str]:
        if self.labels is None:
            raise DataError(
                f"{self.origin}: the cases have no labels; add a `label` column, or y in an .npz; "
                "--label names another column, and --label file takes a table's own name"
            )
        return self.labels

    def classes(self) -> tuple[str, ...]:
        """The distinct labels as first written: numbers by value, then names alphabetically."""
        spellings: dict[tuple[float, str], str] = {}
        for label in dict.fromkeys(self.required_labels()):
            spellings.setdefault(label_key(label), label)
        return tuple(spellings[key] for key in sorted(spellings))

    def class_indices(self, classes: Sequence[str]) -> NDArray[np.int64]:
        """Each case's place in `classes`, or len(classes) for a label that is not among them."""
        places = {label_key(name): place for place, name in enumerate(classes)}
        labels = self.required_labels()
        of_label = {label: places.get(label_key(label), len(classes)) for label in set(labels)}
        return np.fromiter(map(of_label.__getitem__, labels), np.int64)


def label_key(label: str) -> tuple[float, str]:
    """What makes two labels the same: `Walk` is `walk`, and `1.0` is `1`."""
    text = " ".join(unicodedata.normalize("NFC", label).casefold().split())
    try:
        number = float(text)
    except ValueError:
        return math.inf, text
    # Python reads 1_2 as 12, and beyond 2**53 a float cannot tell neighbouring identifiers apart.
    return (number, "") if "_" not in text and abs(number) < 2**53 else (math.inf, text)


def checked_case(values: NDArray[np.generic], place: str) -> Case:
    """The values as a device would get them, refused unless all are finite."""
    with np.errstate(over="ignore"):
        case = values.astype(np.float32)
    finite = np.isfinite(case)
    if not finite.all():
        sample, channel = np.argwhere(~finite)[0]
        raise DataError(
            f"{place}, sample {sample + 1}, channel {channel + 1}: the value is "
            f"{values[sample, channel]}, not a finite 32-bit number; fill it in or drop the case"
        )
    return case


def without_padding(values: NDArray[np.generic]) -> NDArray[np.generic]:
    """Drops final samples that are NaN in every channel: arrays hold unequal lengths so."""
    present = np.flatnonzero(~np.isnan(values).all(axis=1))
    return values[: present[-1] + 1] if len(present) else values
