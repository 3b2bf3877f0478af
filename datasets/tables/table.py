"""A table in memory: columns of numbers and words, and the line of each row."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spikec.datasets.dataset import label_key
from spikec.datasets.header import Header
from spikec.datasets.recording import Names

Numbers = NDArray[np.float64]
Places = NDArray[np.int64]
_MINUS = "\N{MINUS SIGN}"  # as Nordic spreadsheets write it


@dataclass(frozen=True)
class Column:
    """`numbers` is NaN where a cell is no number. `words` has that text, and None elsewhere."""

    numbers: Numbers
    words: Names | None = None

    @staticmethod
    def of_cells(cells: Names, decimal_commas: bool = False, verbatim: bool = False) -> Column:
        """`verbatim` keeps the text of numbers too."""
        written = cells
        if _MINUS in "".join(cells):
            written = np.array([cell.replace(_MINUS, "-") for cell in cells], object)
        if decimal_commas:
            written = np.array(list(map(_with_point, written)), object)
        numbers = np.asarray(pd.to_numeric(written, errors="coerce"), np.float64)
        words, is_word = np.full(len(cells), None), np.isnan(numbers) | verbatim
        words[is_word] = list(map(str.strip, cells[is_word]))
        return Column(numbers, words)

    @staticmethod
    def joined(parts: Sequence[Column]) -> Column:
        numbers = np.concatenate([part.numbers for part in parts])
        if all(part.words is None for part in parts):
            return Column(numbers)
        words = [np.full(len(p.numbers), None) if p.words is None else p.words for p in parts]
        return Column(numbers, np.concatenate(words))

    def word(self, row: int) -> str:
        if self.words is not None and self.words[row] is not None:
            return str(self.words[row])
        return _written(self.numbers[row])

    def names(self) -> Names:
        """Each cell as a label, those that mean the same in their first spelling."""
        codes, numbers = pd.factorize(self.numbers, use_na_sentinel=False)
        cells = np.array(list(map(_written, numbers)), object)[codes]
        if self.words is not None:
            cells = np.where(pd.isna(self.words), cells, self.words)
        codes, distinct = pd.factorize(cells)
        first: dict[tuple[float, str], str] = {}
        spellings = [first.setdefault(label_key(name), name) for name in distinct]
        return np.array(spellings, object)[codes]


def _written(number: float) -> str:
    return "" if np.isnan(number) else np.format_float_positional(number, trim="-")


def _with_point(word: str) -> str:
    """Among decimal commas, the point of 1.234 could part thousands, so that is no number."""
    whole, point, rest = word.lstrip("+-").partition(".")
    return "" if point and len(rest) == 3 and whole.strip("0") else word.replace(",", ".")


@dataclass
class Table(Header):
    """`lines` has each row's line in the file.

    `breaks` are the rows that an empty line, a header or a message parts from the row before.
    `garbled` are the lines that are no row, and `fault` describes the first. `suggested` names the
    channels where the format itself says which they are. `stamps` are a serial monitor's.
    """

    columns: list[Column]
    lines: Places
    breaks: Places = field(default_factory=lambda: np.zeros(0, np.int64))
    garbled: list[int] = field(default_factory=list)
    fault: str = ""
    suggested: list[str] | None = None
    stamps: Names | None = None
    notes: list[str] = field(default_factory=list)


def listed(lines: Sequence[int] | Places) -> str:
    shown = ", ".join(map(str, lines[:8]))
    more = f" and {len(lines) - 8:,} more" if len(lines) > 8 else ""
    return f"line{'s' * (len(lines) > 1)} {shown}{more}"
