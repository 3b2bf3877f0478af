"""A table's time or row counter: the rate that it gives, and the gaps that it shows."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spikec.datasets.recording import Names
from spikec.datasets.tables.table import Column, Numbers, Places, Table

GAP_STEPS = 5
TIME_NAME = re.compile(
    r".*time[ _]?stamp.*|(logging|date|unix|up|elapsed)?[ _]?time([mun]s|[ _(\[].*)?|date|epoch.*"
    r"|(t|ts|elapsed)?[ _(\[]*([mun]s|millis(econds)?|micros(econds)?|seconds)"
    r"([)\]]|\(\)|_elapsed)?|t[ _(\[]+s(ec)?[)\]]?|elapsed",
    re.IGNORECASE,
)
_UNITS = {
    r"ms|msec|millis|milliseconds": 1e-3,
    r"us|μs|usec|micros|microseconds": 1e-6,
    r"ns|nanos|nanoseconds": 1e-9,
    r"s|sec|secs|seconds": 1.0,
    r"min|minutes": 60.0,
}
_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d\d?):(\d\d):(\d\d)(?:[.,:](\d{1,9}))?")
_DAY = 86_400
_MONITOR_DELAY = 0.5  # seconds that a serial monitor's stamps can be late


@dataclass(frozen=True)
class Clock:
    """`ticks` is NaN where it cannot be read. `unit`, a tick in seconds, may not be known."""

    ticks: Numbers
    unit: float | None
    is_time: bool = True
    is_monitors: bool = False


@dataclass(frozen=True)
class Timing:
    """`gaps` are the rows that do not follow on, and `skips` those that come a few steps late."""

    rate: float | None
    gaps: Places
    skips: Places


def steps_of(numbers: Numbers, breaks: Places) -> Numbers:
    """From each row to the next; NaN across a break."""
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(numbers)
    steps[breaks - 1] = np.nan
    return np.where(np.isfinite(steps), steps, np.nan)


def trend(steps: Numbers) -> str | None:
    """Whether a column with these steps counts rows, or only rises."""
    steps = steps[~np.isnan(steps)]
    if len(steps) > 8 and np.mean(steps == 1) >= 0.9:
        return "counts"
    if len(steps) >= 30 and np.mean(steps >= 0) >= 0.99 and np.mean(steps > 0) > 0.5:
        return "counts" if np.mean(steps == 1) > 0.5 else "rises"
    return None


def clock_of(table: Table, unused: list[int], bare_unit: float | None) -> Clock | None:
    """The best among the `unused` columns. `bare_unit` is the format's own for `timestamp`."""
    found = [_column_clock(table, place, bare_unit) for place in unused]
    if table.stamps is not None:
        found.append(Clock(_seconds(table.stamps), 1, is_monitors=True))
    usable = [clock for clock in found if clock and np.isfinite(clock.ticks).mean() >= 0.9]
    return max(usable, key=_merit, default=None)


def _merit(clock: Clock) -> tuple[bool, bool, bool, float]:
    moves = float(np.mean(clock.ticks[1:] > clock.ticks[:-1])) if len(clock.ticks) > 1 else 0
    return clock.is_time, clock.unit is not None, not clock.is_monitors, moves


def _column_clock(table: Table, place: int, bare_unit: float | None) -> Clock | None:
    name, column = table.names[place], table.columns[place]
    if column.words is not None and is_clock_text(column):
        return Clock(_seconds(column.words), 1)
    steps = steps_of(column.numbers, table.breaks)
    course = trend(steps)
    if not (steps > 0).any() or np.sum(steps < 0) > 0.2 * len(steps):
        return None
    if TIME_NAME.fullmatch(name) or (name.casefold() in ("t", "ts") and course):
        return Clock(column.numbers, unit_of(name, column.numbers, _usual(steps), bare_unit))
    return Clock(column.numbers, None, course == "rises") if course else None


def is_clock_text(column: Column) -> bool:
    words = [column.word(row) for row in range(min(len(column.numbers), 20))]
    return 2 * sum(bool(_TIME_OF_DAY.search(word)) for word in words) > len(words)


def unit_of(name: str, ticks: Numbers, step: float, bare_unit: float | None) -> float | None:
    for spellings, unit in _UNITS.items():
        if re.search(rf"(^|[\W_]|time|stamp|^t(?=..))({spellings})($|[\W_])", name.casefold()):
            return unit
    first = ticks[np.isfinite(ticks)][0]
    for unit in (1, 1e-3, 1e-6, 1e-9):
        # The years 2008 to 2039. micros() gets as high as their seconds, but in larger steps.
        if 1.2e9 < first * unit < 2.2e9 and step * unit < 100:
            return unit
    if name.casefold() == "timestamp" and bare_unit:
        return bare_unit
    # As milliseconds, such steps would be 4 kHz or more. Spreadsheets count days, from 1900.
    return 1 if step <= 0.25 and not 30_000 < first < 60_000 else None


def _seconds(words: Names) -> Numbers:
    if re.match(r"\d{4}-\d\d-\d\d[ T]", str(words[len(words) // 2])):
        moments = pd.to_datetime(pd.Index(words), format="ISO8601", errors="coerce", utc=True)
        if np.mean(moments.notna()) >= 0.9:
            return np.asarray((moments - moments.min()) / pd.Timedelta(seconds=1), np.float64)
    # Other dates can be read in two ways, so only the time of day counts.
    codes, distinct = pd.factorize(words, use_na_sentinel=False)
    seconds = np.array([_time_of_day(str(word)) for word in distinct])[codes]
    known = ~np.isnan(seconds)
    seconds[known] = np.unwrap(seconds[known], period=_DAY)
    return np.asarray(seconds)


def _time_of_day(word: str) -> float:
    found = _TIME_OF_DAY.search(word)
    if found is None:
        return np.nan
    hours, minutes, seconds, fraction = found.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _usual(steps: Numbers) -> float:
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else np.inf


def garbled_times(clock: Clock, breaks: Places) -> NDArray[np.bool_]:
    """Rows whose time is unreadable, or far off while those around it follow each other."""
    wrong = ~np.isfinite(clock.ticks)
    steps = steps_of(clock.ticks, breaks)
    limit = GAP_STEPS * _usual(steps)
    before, after = steps[:-1], steps[1:]
    wrong[1:-1] |= (abs(before) > limit) & (abs(after) > limit) & (abs(before + after) <= limit)
    return np.asarray(wrong & (clock.is_time and not clock.is_monitors))


def timing(clock: Clock, ticks: Numbers, breaks: Places, stated: float | None) -> Timing:
    """`ticks` are those of the rows that were kept."""
    steps = steps_of(ticks, breaks)
    usual = _usual(steps)
    limit = max(GAP_STEPS * usual, _MONITOR_DELAY * clock.is_monitors)
    is_gap = (steps > limit) | (steps < -usual / 2)
    is_steady = abs(steps - usual) <= usual / 2
    steady = is_steady.sum() > 0.9 * np.sum(~np.isnan(steps)) and not clock.is_monitors
    is_skip = (steps > 1.75 * usual) & ~is_gap & steady
    if not clock.is_time:
        # Rounded as 1.035e+05, a counter stands and jumps; a packet counter wraps.
        is_counting = np.append(True, steps[:-1] != 0) & np.append(steps[1:] != 0, True)
        wraps = np.isin(ticks[:-1], (255, 65_535)) & (ticks[1:] == 0)
        is_gap, is_skip = is_gap & is_counting & ~wraps, is_skip & is_counting
    elif _comes_in_bursts(steps, is_gap, clock.unit, stated):
        is_gap = steps < -usual / 2
    counted = steps[is_steady if steady else ~is_gap & ~np.isnan(steps)]
    if not steady:
        # A coarse clock gives a rate once it has moved often, from its first move to its last.
        moves = np.flatnonzero(counted > 0)
        counted = counted[moves[0] + 1 : moves[-1] + 1] if len(moves) >= 20 else counted[:0]
    known = clock.unit and counted.sum() > 0
    rate = 1 / float(counted.mean() * (clock.unit or 1)) if known else None
    return Timing(rate, np.flatnonzero(is_gap) + 1, np.flatnonzero(is_skip) + 1)


def _comes_in_bursts(
    steps: Numbers, is_gap: NDArray[np.bool_], unit: float | None, stated: float | None
) -> bool:
    """Samples stamped on arrival, several to a packet, were taken without those gaps."""
    if is_gap.sum() < 10:
        return False
    mean = float(np.mean(steps[steps >= 0]))
    return 8 * int(is_gap.sum()) > len(steps) or bool(
        unit and stated and 0.9 < mean * unit * stated < 1.1
    )
