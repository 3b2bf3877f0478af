"""From tables to a data set: which columns are channels, and where the labels come from."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from spikec.datasets.dataset import Case, DataError, Dataset, Layout, Reading, label_key
from spikec.datasets.table import Table, read_table

_NOT_A_CHANNEL = re.compile(
    r"row|index|idx|id|no|#|ppm|millis|ms|date|datetime|(time|timestamp)([ _(\[].*)?|time ?stamp",
    re.IGNORECASE,
)


def read_tables(origin: Path, paths: Sequence[Path], reading: Reading) -> Dataset:
    """`origin` is the one file, or the folder of `paths`."""
    cases: list[Case] = []
    labels: list[str] = []
    names: list[str] = []
    for table in map(read_table, paths):
        label = _label_column(table, reading)
        if not names:
            names = _channels(table, reading, label)
        elif not reading.columns and len(own := _channels(table, reading, label)) != len(names):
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
    return Dataset(str(origin), cases, labels or None, tuple(names))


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


def _channels(table: Table, reading: Reading, label: str | None) -> list[str]:
    if reading.columns:
        return [table.require(name) for name in reading.columns]
    if table.suggested:
        return table.suggested
    names = [
        name
        for name in table.rows.columns
        if name != label
        and not _NOT_A_CHANNEL.fullmatch(name)
        and _is_measurement(table.rows[table.require(name)])
    ]
    if not names:
        raise DataError(f"{table.path}: no column holds measurements; name them with --columns")
    return names


def _numbers(column: "pd.Series[str]") -> "pd.Series[float]":
    return pd.to_numeric(column, errors="coerce").astype(float)


def _is_measurement(column: "pd.Series[str]") -> bool:
    """Not text, and not a row counter."""
    steps = _numbers(column).diff().dropna()
    return bool(
        column.astype(str).str.match(r"[-+.,]?\d[\d.,eE+-]*$").head(200).mean() > 0.5
    ) and not (len(steps) > 8 and (steps == 1).all())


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
