"""The one in-memory form of a data set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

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
    """How to read data. `label` and `columns` name a table's columns, or number them from 1."""

    layout: Layout = Layout.CASES
    label: str | None = None
    columns: Sequence[str] | None = None
    label_is_optional: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """Cases of samples x channels, which may differ in length.

    There is a label for each case, or with Layout.STEPS for each sample of each case, or none.
    """

    origin: str
    cases: Sequence[Case]
    labels: Sequence[str] | None = None
    channel_names: tuple[str, ...] | None = None
    left_out: tuple[str, ...] = ()  # columns, each with the reason

    def laid_out(self, layout: Layout) -> "Dataset":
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
                f"{self.origin}: the cases have no labels; add y, a `label` column or --label"
            )
        return self.labels

    def classes(self) -> tuple[str, ...]:
        """The distinct labels as first written: numbers by value, then names alphabetically."""
        spellings: dict[tuple[float, str], str] = {}
        for label in self.required_labels():
            spellings.setdefault(label_key(label), label)
        return tuple(spellings[key] for key in sorted(spellings))

    def class_indices(self, classes: Sequence[str]) -> NDArray[np.int64]:
        """Each case's place in `classes`, or len(classes) for a label that is not among them."""
        places = {label_key(name): place for place, name in enumerate(classes)}
        places_of_labels = (
            places.get(label_key(label), len(classes)) for label in self.required_labels()
        )
        return np.fromiter(places_of_labels, np.int64)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def label_key(label: str) -> tuple[float, str]:
    """What makes two labels the same: `Walk` is `walk`, and `1.0` is `1`."""
    text = label.strip().casefold()
    try:
        number = float(text)
    except ValueError:
        return math.inf, text
    # Beyond 2**53 a float cannot tell neighbouring identifiers apart.
    return (number, "") if abs(number) < 2**53 else (math.inf, text)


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
