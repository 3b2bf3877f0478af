"""Which columns of a data set's tables are channels, and which is the label."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spikec.datasets.dataset import DataError, Layout, Reading
from spikec.datasets.places import BY_PLACE
from spikec.datasets.tables.clock import TIME_NAME, is_clock_text, steps_of, trend
from spikec.datasets.tables.table import Table

IDENTIFIER = re.compile(
    r"(subject|user|person|participant|session|device|trial|case|recording|series|take|rep)"
    r"([ _]?(id|no|number|name))?|.+[ _]id|id",
    re.IGNORECASE,
)
_COUNTER = re.compile(r"row|index|idx|#|seq|sample([ _]?(no|number|index))?|unnamed: 0", re.I)
_LIKE_A_LABEL = re.compile(
    r"(class|activity|gesture|target|category|label)(e?s|[ _]?(id|name))?", re.I
)
# Numbers with units, brackets or thousands separators are a channel to correct, not one to ignore.
_ALMOST_A_NUMBER = re.compile(r"[-+\u2212.,$(]?\d[\d.,'\u2019\s]*\D{0,4}")


def label_column(table: Table, reading: Reading) -> int | None:
    if reading.label in BY_PLACE:
        return table.find(reading.label)
    if reading.label is not None and reading.classes is None:
        return table.require(reading.label)
    if table.named and _are_stale_places(table, reading.columns) and reading.classes is not None:
        return table.find("label")
    place = table.find(reading.label or "label")
    return table.find("label") if place is None else place


def group_column(table: Table, reading: Reading) -> int | None:
    if reading.group is None:
        return None
    return table.find(reading.group) if reading.group in BY_PLACE else table.require(reading.group)


def channels_of(tables: Sequence[Table], reading: Reading) -> tuple[list[str], list[str]]:
    """The channels, and the columns that are left out unasked, each with its reason."""
    first = tables[0]
    if reading.classes is not None and _are_stale_places(first, reading.columns):
        names, left_out = channels_of(tables, replace(reading, columns=None))
        if len(names) == len(reading.columns or ()):
            return names, left_out
    if reading.columns or first.suggested:
        wanted = reading.columns or first.suggested or ()
        return [first.names[first.require(name)] for name in wanted], []
    # By the name in lower case: each table that has the column, and its place there.
    found: dict[str, list[tuple[Table, int]]] = {}
    for table in tables:
        taken = (label_column(table, reading), group_column(table, reading))
        for place, name in enumerate(table.names):
            if place not in taken:
                found.setdefault(name.casefold(), []).append((table, table.require(name)))
    names, left_out = [], []
    for holders in found.values():
        table, place = holders[0]
        name, why = table.names[place], _why_no_channel(holders)
        if _may_be_the_label(holders, reading):
            raise DataError(
                f"{table.file}: column {name} looks like the label; pass --label {name}, "
                "or name the channels with --columns"
            )
        if why is None:
            names.append(name)
        elif why != "empty":
            left_out.append(f"{name} ({why})")
    if not names:
        raise DataError(f"{first.file}: no column holds measurements; name them with --columns")
    return names, left_out


def _are_stale_places(table: Table, columns: Sequence[str] | None) -> bool:
    """A model from files without a header has places for names, which fit only such files."""
    if not columns or not all(name.isdecimal() for name in columns):
        return False
    is_like = set(columns) <= set(table.names)
    return not is_like and list(columns) == sorted(columns, key=float)


def _why_no_channel(holders: list[tuple[Table, int]]) -> str | None:
    """Judged on all files together: within one, a real signal may only rise."""
    table, place = holders[0]
    name, columns = table.names[place], [table.columns[place] for table, place in holders]
    numbers = sum(np.count_nonzero(~np.isnan(column.numbers)) for column in columns)
    words = [
        word
        for column in columns
        if column.words is not None
        for word in column.words[np.isnan(column.numbers)]
        if word
    ]
    if not numbers and not words:
        return "empty"
    almost = sum(map(bool, map(_ALMOST_A_NUMBER.fullmatch, words[:200])))
    if len(words) >= numbers and 2 * almost <= len(words[:200]):
        return "a time" if is_clock_text(columns[0]) else "text"
    if IDENTIFIER.fullmatch(name):
        return "an identifier"
    if TIME_NAME.fullmatch(name) or _COUNTER.fullmatch(name):
        return "a time or a counter"
    steps = [steps_of(table.columns[place].numbers, table.breaks) for table, place in holders]
    return "a time or a counter" if trend(np.concatenate(steps)) else None


def _may_be_the_label(holders: list[tuple[Table, int]], reading: Reading) -> bool:
    """Taken for a channel, a label would give a perfect score and a useless model."""
    table, place = holders[0]
    is_needed = reading.layout is not Layout.STEPS and reading.classes is None
    if not is_needed or reading.label or label_column(table, reading) is not None:
        return False
    if table.named:
        if not _LIKE_A_LABEL.fullmatch(table.names[place]):
            return False
        is_text = np.isnan(table.columns[place].numbers).all()
        return not is_text or any(len(set(each.columns[at].names())) > 1 for each, at in holders)
    if place not in (0, len(table.names) - 1):
        return False
    numbers = np.concatenate([each.columns[at].numbers for each, at in holders])
    numbers = numbers[~np.isnan(numbers)]
    changes = np.count_nonzero(numbers[1:] != numbers[:-1])
    in_blocks = 0 < 20 * changes <= len(numbers)
    return bool(in_blocks and numbers.min() <= 1 and np.isin(numbers, range(50)).all())
