"""From tables to recordings: faulty rows are dropped or refused, and gaps in time found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from spikec.datasets.dataset import Case, DataError, Layout, Reading
from spikec.datasets.files import UNREADABLE, File
from spikec.datasets.recording import Names, Recording, Recordings, changes, usual_length
from spikec.datasets.tables.clock import GAP_STEPS, Clock, clock_of, garbled_times, timing
from spikec.datasets.tables.columns import IDENTIFIER, channels_of, group_column, label_column
from spikec.datasets.tables.dialect import NoNumbersError
from spikec.datasets.tables.parsing import read_table
from spikec.datasets.tables.table import Places, Table, listed

_MOST_DROPPED = 0.05
_WILD_RANGES = 20
_FAILED_READINGS = (-1, -127, -999, -9999)
Mask = NDArray[np.bool_]


def read_tables(files: Sequence[File], reading: Reading, time_unit: float | None) -> Recordings:
    """`time_unit` is that of a column `timestamp`, where the format says."""
    found = Recordings()
    tables = _with_shared_header(_tables(files, reading, found.notes), found.notes)
    found.channels, found.left_out = channels_of(tables, reading)
    for table in tables:
        found.each.append(_recording(table, found, reading, time_unit))
    found.notes += [note for table in tables for note in table.notes]
    return found


def _tables(files: Sequence[File], reading: Reading, notes: list[str]) -> list[Table]:
    [(usual, _)] = Counter(file.suffix for file in files).most_common(1)
    text_columns = [name for name in ("label", reading.label, reading.group) if name]
    tables = []
    for file in files:
        try:
            tables.append(read_table(file, text_columns))
        except NoNumbersError:
            if file.suffix == usual:
                raise
            notes.append(f"{file}: it holds no numbers, and is left out")
    return tables


def _with_shared_header(tables: list[Table], notes: list[str]) -> list[Table]:
    """A sketch prints its header once, so later captures lack it."""
    named = [table for table in tables if table.named]
    bare = [table for table in tables if not table.named]
    if not named or not bare:
        return tables
    headers = {tuple(map(str.casefold, table.names)) for table in named}
    if len(headers) > 1 or any(len(table.names) != len(named[0].names) for table in bare):
        raise DataError(f"{bare[0].file}: it has no header, unlike {named[0].file}; add one")
    notes.append(f"{bare[0].file}: it has no header, so that of {named[0].file} is used")
    return [
        each if each.named else replace(each, names=named[0].names, named=True) for each in tables
    ]


def _recording(
    table: Table, found: Recordings, reading: Reading, time_unit: float | None
) -> Recording:
    channels = [table.require(name) for name in found.channels]
    label, group = label_column(table, reading), group_column(table, reading)
    if label is not None and label in channels:
        raise DataError(
            f"{table.file}: the column {table.names[label]!r} cannot be both label and channel"
        )
    unused = sorted(set(range(len(table.names))) - {*channels, label, group})
    clock = None if reading.layout is Layout.ROWS else clock_of(table, unused, time_unit)
    values = np.empty((len(table.lines), len(channels)), np.float32)
    with np.errstate(over="ignore"):
        for channel, place in enumerate(channels):
            values[:, channel] = table.columns[place].numbers
    labels, groups = (None if at is None else table.columns[at].names() for at in (label, group))
    kept = _kept(table, channels, values, {"label": labels, "group": groups}, clock, found.notes)
    recording = Recording(
        table.file,
        values if kept.all() else values[kept],
        labels=None if labels is None else labels[kept],
        groups=None if groups is None else groups[kept],
    )
    lines = table.lines[kept]
    _note_failed_readings(recording, lines, found.notes)
    _note_wild_values(recording, lines, found)
    if reading.layout is not Layout.ROWS:
        breaks = _breaks(table, unused, kept)
        if clock:
            gaps = _time(recording, clock, kept, breaks, lines, reading, found)
            breaks = np.union1d(breaks, gaps)
        recording.breaks = breaks.tolist()
    if reading.layout is Layout.CASES:
        _note_short_cases(recording, lines, found.notes)
    return recording


def _kept(
    table: Table,
    channels: list[int],
    values: Case,
    named: dict[str, Names | None],
    clock: Clock | None,
    notes: list[str],
) -> Mask:
    """The rows without a fault. A log's first and last line are often cut, so they do not count."""
    faulty: dict[str, Mask] = {"value": np.asarray(~np.isfinite(values).all(axis=1))}
    for what, names in named.items():
        if names is not None:
            unusable = {name for name in set(names) if not name or UNREADABLE in name}
            faulty[what] = np.fromiter(map(unusable.__contains__, names), bool, len(names))
    if clock:
        faulty["time"] = garbled_times(clock, table.breaks)
    wrong = np.asarray(np.any(list(faulty.values()), axis=0))
    dropped = np.union1d(table.lines[wrong], np.array(table.garbled, np.int64))
    if not len(dropped):
        return ~wrong
    fault, row = table.fault, int(wrong.argmax())
    if wrong.any() and table.lines[row] == dropped[0]:
        what = next(what for what in faulty if faulty[what][row])
        names = named.get(what)
        if what == "value":
            place = channels[np.isfinite(values[row]).argmin()]
            word = table.columns[place].word(row)[:30]
            found = f"holds {word!r}, not a finite number" if word else "is empty"
            fault = f"line {dropped[0]}, column {table.names[place]!r} {found}"
        elif names is not None and names[row]:
            fault = f"line {dropped[0]}: the {what} is not UTF-8 text"
        else:
            fault = f"line {dropped[0]} has no {'readable ' * (what == 'time')}{what}"
    good, total = table.lines[~wrong], len(table.lines) + len(table.garbled)
    counted = len(dropped)
    if len(good) >= 10:
        counted -= int(dropped[0] < good[0]) + int(dropped[-1] > good[-1])
    if counted > _MOST_DROPPED * total:
        raise DataError(
            f"{table.file}: {fault}; {len(dropped):,} of {total:,} rows have faults "
            f"({listed(dropped)}), too many to drop; correct or delete them"
        )
    notes.append(f"{table.file}: dropped {len(dropped):,} row(s), {listed(dropped)}; {fault}")
    return ~wrong


def _breaks(table: Table, unused: list[int], kept: Mask) -> Places:
    """Among the kept rows: the table's own, after a run of lost rows, and at a new identifier."""
    rows, lines = np.flatnonzero(kept), table.lines[kept]
    lost = np.diff(rows) - 1 + np.diff(np.searchsorted(table.garbled, lines))
    breaks = [*np.searchsorted(rows, table.breaks), *(np.flatnonzero(lost >= GAP_STEPS) + 1)]
    for place in unused:
        if IDENTIFIER.fullmatch(table.names[place]):
            column = table.columns[place]
            starts = changes((column.numbers if column.words is None else column.names())[kept])
            breaks += starts if 4 * len(starts) < len(rows) else []
    found = np.unique(np.array(breaks, np.int64))
    return found[(found > 0) & (found < len(rows))]


def _time(
    recording: Recording,
    clock: Clock,
    kept: Mask,
    breaks: Places,
    lines: Places,
    reading: Reading,
    found: Recordings,
) -> Places:
    """Sets the recording's rate, and gives its gaps."""
    timed = timing(clock, clock.ticks[kept], breaks, reading.rate)
    recording.rate, recording.timed = timed.rate, clock.is_time
    what = "time" if clock.is_time else "row counter"
    if len(timed.gaps):
        cut = "; no case reaches across" if reading.layout is Layout.CASES else ""
        found.notes.append(
            f"{recording.file}: the {what} jumps at {listed(lines[timed.gaps])}{cut}"
        )
    # A row that was dropped has been reported already.
    skips = timed.skips[np.diff(np.flatnonzero(kept))[timed.skips - 1] == 1]
    if len(skips):
        found.notes.append(
            f"{recording.file}: by the {what}, a few samples are missing before "
            f"{listed(lines[skips])}"
        )
    return timed.gaps


def _note_short_cases(recording: Recording, lines: Places, notes: list[str]) -> None:
    starts = np.array([0, *recording.breaks])
    lengths = np.diff(starts, append=len(lines))
    usual = usual_length(lengths.tolist())
    if usual and len(short := starts[lengths < 0.9 * usual]):
        notes.append(
            f"{recording.file}: the case at {listed(lines[short])} is shorter than the {usual} "
            "samples of the others; it is kept"
        )


def _note_failed_readings(recording: Recording, lines: Places, notes: list[str]) -> None:
    """Drivers give such numbers for a failed reading. A device will see them too, so they stay."""
    values = recording.values
    lowest = values.min(axis=0)
    for sign in set(_FAILED_READINGS) & set(lowest.tolist()):
        suspect = values[:, lowest == sign]
        is_sign = suspect == sign
        stands_out = ((suspect > 1) | is_sign).all(axis=0) & (is_sign.mean(axis=0) <= 0.1)
        if len(rows := np.flatnonzero(is_sign[:, stands_out].any(axis=1))):
            notes.append(
                f"{recording.file}: {sign:g} among positive values, at {listed(lines[rows])}, may "
                "be a failed reading; it is kept"
            )


def _note_wild_values(recording: Recording, lines: Places, found: Recordings) -> None:
    """A lost decimal point leaves a valid number. So does a real knock, so it stays."""
    if len(lines) < 100:
        return
    for name, values in zip(found.channels, recording.values.T, strict=True):
        ends = [1 + len(lines) // 200, -2 - len(lines) // 200]
        low, high = np.partition(values, ends)[ends].astype(np.float64)
        reach = _WILD_RANGES * (high - low)
        rows = np.flatnonzero((values < low - reach) | (values > high + reach))
        if reach and len(rows):
            found.notes.append(
                f"{recording.file}: {values[rows[0]]:g} in column {name!r} is far outside the "
                f"rest, {low:g} to {high:g}; it is kept, so check {listed(lines[rows])}"
            )
