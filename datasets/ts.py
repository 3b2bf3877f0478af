"""The `.ts` format of the UEA and UCR archives.

aeon's reader lower-cases labels and cannot say which line is at fault, so the file is read here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikec.datasets.dataset import (
    Case,
    DataError,
    Dataset,
    checked_case,
    label_key,
    without_padding,
)
from spikec.datasets.files import on_disk

_COUNT = re.compile(r"\d{1,18}")


@dataclass
class _Header:
    labels: set[tuple[float, str]] | None = None
    channels: int | None = None
    length: int | None = None


def read_ts(path: Path) -> Dataset:
    lines = _lines(path)
    header = _read_header(path, lines)
    cases, labels = [], []
    for place, line in lines:
        fields = line.split(":")
        if header.labels is not None:
            labels.append(_label(place, fields.pop().strip(), header.labels))
        header.channels = header.channels or len(fields)
        cases.append(_case(place, fields, header))
    if not cases:
        raise DataError(f"{path}: there are no cases after @data")
    return Dataset(str(path), cases, labels or None)


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that says something, after its place."""
    for number, line in enumerate(map(str.strip, on_disk(path).text().split("\n")), 1):
        if line and not line.startswith(("#", "%")):
            yield f"{path}: line {number}", line


def _read_header(path: Path, lines: Iterator[tuple[str, str]]) -> _Header:
    header, equal_length = _Header(), True
    for place, line in lines:
        match line.lower().split():
            case ["@data"]:
                header.length = header.length if equal_length else None
                return header
            case ["@classlabel", "true", *names]:
                header.labels = {label_key(name) for name in names}
            case ["@dimensions" | "@dimension", count] if _COUNT.fullmatch(count):
                header.channels = int(count)
            case ["@serieslength", count] if _COUNT.fullmatch(count):
                header.length = int(count)
            case ["@equallength", "false"]:
                equal_length = False
            case ["@timestamps", "true"]:
                raise DataError(f"{place}: time stamps are not supported; resample at a fixed rate")
            case ["@targetlabel", "true"]:
                raise DataError(f"{place}: these are regression targets; spikec needs classes")
    raise DataError(f"{path}: there is no @data line; the file is cut short, or not .ts in UTF-8")


def _label(place: str, label: str, declared: set[tuple[float, str]]) -> str:
    if not label or (declared and label_key(label) not in declared):
        raise DataError(
            f"{place}: it ends in {label[-20:]!r}, which is not a label listed in @classLabel; "
            "is the line cut short?"
        )
    return label


def _case(place: str, fields: list[str], header: _Header) -> Case:
    if not fields or len(fields) != header.channels:
        raise DataError(f"{place}: {len(fields)} channel(s), but the file has {header.channels}")
    channels = [field.replace("?", "nan").split(",") for field in fields]
    length = header.length or len(channels[0])
    for number, channel in enumerate(channels, 1):
        if len(channel) != length:
            raise DataError(f"{place}: channel {number} has {len(channel)} values, not {length}")
    try:
        values = np.array(channels, dtype=np.float64).T
    except ValueError as error:
        raise DataError(f"{place}: {str(error)[:80]}") from error
    return checked_case(without_padding(np.ascontiguousarray(values)), place)
