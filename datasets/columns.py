"""From tables to a data set: which columns are channels, and where the labels come from."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from spikec.datasets.dataset import Case, DataError, Dataset, Layout, Reading, label_key
from spikec.datasets.table import Table, read_table

_BOOKKEEPING = re.compile(
    r"row|index|idx|id|#|ppm|date|datetime|epoch|uptime|elapsed|seconds|(millis|micros)(\(\))?"
    r"|t?_?ms|time(stamp| stamp|ms|[ _(\[].*)?",
    re.IGNORECASE,
)


def read_tables(origin: Path, paths: Sequence[Path], reading: Reading) -> Dataset:
    """`origin` is the one file, or the folder of `paths`."""
    cases: list[Case] = []
    labels: list[str] = []
    names: list[str] = []
    known = [name for name in ("label", reading.label) if name and not name.isdecimal()]
    for table in (read_table(path, known) for path in paths):
        label = _label_column(table, reading)
        own, unused = _channels(table, reading, label)
        if not names:
            names, left_out = own, unused
        elif len(own) > len(names):
            raise DataError(f"{table.path}: {len(own)} channel(s), but {paths[0]} has {len(names)}")
        values = _values(table, [table.require(name) for name in names], label)
        row_labels = _labels(table, label) if label else _class_by_place(origin, table)
        if reading.layout is Layout.CASES:
            starts = _case_starts(origin, table, row_labels)
            cases += np.split(values, starts[1:])
            labels += [row_labels[start] for start in starts] if row_labels else []
        else:
            cases += list(values[:, np.newaxis]) if reading.layout is Layout.ROWS else [values]
            labels += row_labels
    return Dataset(str(origin), cases, labels or None, tuple(names), tuple(left_out))


def _class_by_place(origin: Path, table: Table) -> list[str]:
    """For each row: the name of the subfolder that the file is in, or else of the file."""
    if origin == table.path:
        return []
    return [table.path.stem if table.path.parent == origin else table.path.parent.name] * len(
        table.rows
    )


def _case_starts(origin: Path, table: Table, row_labels: list[str]) -> list[int]:
    """Empty lines part the cases of a file. A file in a class's folder may be one case."""
    starts = [0, *(np.flatnonzero(np.diff(table.rows.index) > 1) + 1).tolist()]
    if len(starts) == len(table.rows):  # merely double-spaced
        starts = [0]
    if len(starts) == 1 and origin in (table.path, table.path.parent):
        raise DataError(
            f"{table.path}: this could be one long recording or a case a row. For time series, put "
            "an empty line between cases, or a file a case in a folder a class; for a case a row, "
            "pass --kind rank"
        )
    keys = list(map(label_key, row_labels))
    for row in sorted(
        {row for row in range(1, len(keys)) if keys[row] != keys[row - 1]} - set(starts)
    ):
        raise DataError(
            f"{table.path}: line {table.rows.index[row]}: the label changes within a case; "
            "put an empty line between cases"
        )
    return starts


def _label_column(table: Table, reading: Reading) -> str | None:
    if reading.label is not None and not reading.label_is_optional:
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
    only_rises = (len(steps) >= 30 and (steps > 0).all()) or (len(steps) > 8 and (steps == 1).all())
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
