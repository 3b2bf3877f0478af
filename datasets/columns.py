"""From tables to a data set: which columns are channels, and where the labels come from."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spikec.datasets.dataset import Case, DataError, Reading
from spikec.datasets.files import File
from spikec.datasets.recording import Recording, Recordings
from spikec.datasets.table import Table, read_table

_BOOKKEEPING = re.compile(
    r"row|index|idx|id|#|ppm|date|datetime|epoch|uptime|elapsed|seconds|(millis|micros)(\(\))?"
    r"|t?_?ms|time(stamp| stamp|ms|[ _(\[].*)?",
    re.IGNORECASE,
)


def read_tables(files: Sequence[File], reading: Reading) -> Recordings:
    found = Recordings()
    known = [name for name in ("label", reading.label) if name and not name.isdecimal()]
    for file in files:
        table = read_table(file, known)
        label = _label_column(table, reading)
        own, unused = _channels(table, reading, label)
        if not found.channels:
            found.channels, found.left_out = reading.ordered(own), unused
        elif len(own) > len(found.channels):
            raise DataError(f"{file}: {len(own)} channel(s), but {files[0]} has fewer")
        values = _values(table, [table.require(name) for name in found.channels], label)
        breaks = np.flatnonzero(np.diff(table.rows.index) > 1) + 1
        labels = np.array(_labels(table, label), object) if label else None
        breaks = breaks[:0] if len(breaks) == len(values) - 1 else breaks
        found.each.append(Recording(file, values, breaks.tolist(), labels))
    return found


def _label_column(table: Table, reading: Reading) -> str | None:
    if reading.label is not None and reading.classes is None:
        return table.require(reading.label)
    return table.find(reading.label or "label") or table.find("label")


def _channels(table: Table, reading: Reading, label: str | None) -> tuple[list[str], list[str]]:
    """The channels, and the columns that are left out unasked, each with its reason."""
    if reading.columns or table.suggested:
        return [table.require(name) for name in reading.columns or table.suggested or ()], []
    others = (table.require(name) for name in table.rows.columns if name != label)
    reasons = {name: _why_no_channel(name, table.rows[name].dropna()) for name in others}
    names = [name for name, reason in reasons.items() if reason is None]
    if not names:
        raise DataError(f"{table.path}: no column holds measurements; name them with --columns")
    return names, [f"{name} ({why})" for name, why in reasons.items() if why not in (None, "empty")]


def _numbers(column: "pd.Series[str]") -> "pd.Series[float]":
    return pd.to_numeric(column, errors="coerce").astype(float)


def _why_no_channel(name: str, cells: "pd.Series[str]") -> str | None:
    if cells.empty:
        return "empty"
    if cells.head(200).astype(str).str.match(r"[-+.,]?\d[\d.,eE+-]*$").mean() <= 0.5:
        return "text"
    steps = _numbers(cells).diff().dropna()
    only_rises = (len(steps) >= 30 and (steps >= 0).all() and (steps > 0).mean() > 0.5) or (
        len(steps) > 8 and (steps == 1).all()
    )
    return "a time or a counter" if only_rises or _BOOKKEEPING.fullmatch(name) else None


def _values(table: Table, names: list[str], label: str | None) -> Case:
    if label in names:
        raise DataError(f"{table.path}: the column {label!r} cannot be both label and channel")
    with np.errstate(over="ignore"):
        values = np.column_stack([_numbers(table.rows[name]) for name in names]).astype(np.float32)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        cells = table.rows[names[column]]
        # One cell of text leaves a column's decimal commas unread; that cell is the fault.
        faults = np.flatnonzero(_numbers(cells.astype(str).str.replace(",", ".")).isna())
        row = faults[0] if len(faults) else row
        found = "is empty" if pd.isna(cells.iloc[row]) else f"holds {str(cells.iloc[row])[:30]!r}"
        raise DataError(
            f"{table.path}: line {cells.index[row]}, column {names[column]!r} {found}, "
            "not a finite number; correct or delete the line"
        )
    return values


def _labels(table: Table, label: str) -> list[str]:
    column = table.rows[label]
    if column.isna().any():
        raise DataError(f"{table.path}: line {column.isna().idxmax()} has no label")
    if pd.api.types.is_float_dtype(column):  # as blank lines make of whole numbers
        return [np.format_float_positional(value, trim="-") for value in column]
    return [str(value).strip() for value in column]
