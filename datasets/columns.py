"""From tables to a data set: which columns are channels, and where the labels come from."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from spikec.datasets.dataset import Case, DataError, Dataset, Layout, Reading
from spikec.datasets.table import Table, read_table

_NOT_A_CHANNEL = re.compile(
    r"row|index|idx|id|no|#|ppm|millis|ms|date|datetime|(time|timestamp)([ _(\[].*)?|time ?stamp",
    re.IGNORECASE,
)


def read_tables(origin: Path, paths: Sequence[Path], reading: Reading) -> Dataset:
    """In a folder, a file without a label column is a class, named as the file is."""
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
        cases += list(values[:, np.newaxis]) if reading.layout is Layout.ROWS else [values]
        if label is not None:
            labels += _labels(table, label)
        elif origin.is_dir():
            labels += [table.path.stem] * len(values)
    return Dataset(str(origin), cases, labels or None, tuple(names))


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
