"""Samples from the lines that a running device prints."""

import itertools
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spikec.datasets.dataset import DataError
from spikec.datasets.tables.clock import GAP_STEPS, TIME_NAME, trend, unit_of
from spikec.datasets.tables.table import Numbers

_NUMBER = r"[-+]?(?:\d{1,40}+(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,2})?"
# With a name as for Arduino's serial plotter, or without.
_CELL = re.compile(rf"(?:([^\W\d][^:=]*)[:=])?({_NUMBER})", re.ASCII)
_NAME = re.compile(r'[^",;|]+')
_SEPARATOR = re.compile(r"(?:(?<!\s)\s*)?[,;\t]\s*")  # trying each space would take quadratic time
_NO_HEADER = re.compile(r"(^|[,;\t]) *+[-+.]?\d|\ufffd")
_FEWEST_ROWS = 10
_SETTLING_SECONDS, _PATIENCE_SECONDS = 1, 12


class Sample(NamedTuple):
    """`cells` is the row as printed, and `values` its channels, which leave out clocks."""

    cells: list[str]
    values: list[float]
    after_gap: bool


@dataclass(frozen=True)
class Format:
    """`clock` is the place of a column that only rises, and `tick` its usual step."""

    names: list[str]
    clock: int | None
    tick: float
    rate: float
    rate_is_rough: bool
    resolution: list[float]


def _cells(line: str) -> list[str]:
    line = re.sub(r"([:=])\s+", r"\1", line.strip().strip(",;"))
    return _SEPARATOR.split(line) if _SEPARATOR.search(line) else line.split()


def _row(line: str) -> tuple[list[str], list[str]] | None:
    """Its names, where it has them, and its numbers as text."""
    cells = _cells(line)
    matches = [match for cell in cells if (match := _CELL.fullmatch(cell))]
    if not matches or len(matches) < len(cells):
        return None
    return [match[1] or "" for match in matches], [match[2] for match in matches]


class LiveSamples:
    """It first listens for a second, to learn the format. None among `lines` is a silence."""

    def __init__(self, origin: str, lines: Iterator[str | None], rate: float | None) -> None:
        self.origin, self.dropped = origin, 0
        self.last_remark: str | None = None
        heard, seconds = self._listen(lines)
        self._lines = itertools.chain(heard, lines)
        self.format = _format(heard, seconds, rate)

    def _listen(self, lines: Iterator[str | None]) -> tuple[list[str], float]:
        """The lines so far, and the time from row to row."""
        heard: list[str] = []
        times: list[float] = []
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for line in lines:
            now = time.monotonic()
            if line is not None:
                heard.append(line)
                times += [now] if _row(line) else []
            if len(times) >= _FEWEST_ROWS and now - times[0] > _SETTLING_SECONDS:
                # The port may have opened within the first line.
                return heard[bool(_row(heard[0])) :], (now - times[0]) / (len(times) - 1)
            if now > (times[-1] + _PATIENCE_SECONDS if times else deadline):
                break
        said = f"says {heard[-1][:80]!r}" if heard else "is silent"
        raise DataError(
            f"{self.origin}: the device {said}, where lines of numbers should come; flash the "
            "sketch of `spikec sensor`, and check the wiring and --baud"
        )

    def __iter__(self) -> Iterator[Sample | None]:
        """None comes for a silence, or a line that is no sample."""
        names, clock, tick = self.format.names, self.format.clock, self.format.tick
        before, after_gap = None, False
        for line in self._lines:
            row = _row(line) if line else None
            if row is None or len(row[1]) != len(names):
                after_gap |= self._is_break(line)
                yield None
                continue
            values = list(map(float, row[1]))
            if clock is not None:
                now = values.pop(clock)
                after_gap |= before is not None and not 0 <= now - before < GAP_STEPS * tick
                before = now
            yield Sample(row[1], values, after_gap)
            after_gap = False

    def _is_break(self, line: str | None) -> bool:
        """A sketch with a trigger of its own puts an empty line between cases."""
        if line is None or _cells(line) == self.format.names:
            return False
        if re.match(r"[A-Za-z]{2,}:? ", line) and line.isprintable() and not _row(line):
            self.last_remark = line
        elif line.strip():
            self.dropped += 1
        return not line.strip()


def _format(lines: list[str], seconds_a_row: float, rate: float | None) -> Format:
    rows = [row for line in lines if (row := _row(line))]
    [(width, _)] = Counter(len(cells) for _, cells in rows).most_common(1)
    rows = [row for row in rows if len(row[1]) == width]
    headers = [_cells(line) for line in lines if not _NO_HEADER.search(line)]
    headers = [names for names in (rows[-1][0], *headers[::-1]) if _can_name(names, width)]
    names = headers[0] if headers else [f"c{place + 1}" for place in range(width)]
    numbers = np.array([cells for _, cells in rows], float)
    steps = np.diff(numbers, axis=0)
    clock = _clock(names, steps)
    tick, unit = 0.0, None
    if clock is not None:
        usual = statistics.median_high(steps[:, clock])
        tick = float(steps[np.abs(steps[:, clock] - usual) <= usual, clock].mean())
        unit = unit_of(names[clock], numbers[:, clock], tick, None)
    decimals = [[len(cell.partition(".")[2]) for cell in cells] for _, cells in rows]
    resolution = [10.0**-most for place, most in enumerate(np.max(decimals, 0)) if place != clock]
    rate = rate or (1 / (tick * unit) if unit else None)
    return Format(names, clock, tick, rate or 1 / seconds_a_row, rate is None, resolution)


def _can_name(names: list[str], width: int) -> bool:
    return len(set(names)) == len(names) == width and all(map(_NAME.fullmatch, names))


def _clock(names: list[str], steps: Numbers) -> int | None:
    """A column that rises from row to row, and is named as a time or does little else."""
    for place, name in enumerate(names if len(names) > 1 and len(steps) else ()):
        if np.median(steps[:, place]) > 0 and (TIME_NAME.fullmatch(name) or trend(steps[:, place])):
            return place
    return None
