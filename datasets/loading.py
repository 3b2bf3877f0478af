"""Picks the reader for a file or folder."""

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from spikec.datasets.dataset import DataError, Dataset, Reading
from spikec.datasets.files import UNREADABLE, ZIP_DAMAGE, files_in, on_disk
from spikec.datasets.npz import read_npz
from spikec.datasets.ts import read_ts

# Bytes that are not UTF-8 read as surrogates in a file's name, and as UNREADABLE within a file.
_UNREADABLE = re.compile(rf"[\ud800-\udfff{UNREADABLE}]")


def load(path: str | Path, reading: Reading | None = None) -> Dataset:
    try:
        data = _read(Path(path), reading or Reading())
    except OSError as error:
        raise DataError(f"{path}: cannot read the data: {error.strerror or error}") from error
    except ZIP_DAMAGE as error:
        raise DataError(f"{path}: an archive is damaged or encrypted ({error})") from error
    labels = dict.fromkeys(data.labels or ())
    for name in filter(_UNREADABLE.search, [*(data.channel_names or ()), *labels]):
        raise DataError(f"{path}: the name {name!r} is not UTF-8 text; save it as UTF-8")
    if not all(map(str.strip, labels)):
        raise DataError(f"{path}: one of the labels is empty; name each case's class")
    return data


def _read(path: Path, reading: Reading) -> Dataset:
    if path.stat().st_size == 0 and path.is_file():
        raise DataError(f"{path}: the file is empty")
    if path.is_dir() or path.suffix.lower() not in (".npz", ".ts"):
        return _collection(path, reading)
    if reading.group is not None:
        raise DataError(f"{path}: a {path.suffix} file has no groups; leave out --group")
    if reading.columns is not None and reading.classes is None:
        raise DataError(f"{path}: a {path.suffix} file has no columns; leave out --columns")
    if path.suffix.lower() == ".npz":
        return replace(read_npz(path, reading.layout), rate=reading.rate)
    return replace(read_ts(path).laid_out(reading.layout), rate=reading.rate)


def _collection(path: Path, reading: Reading) -> Dataset:
    from spikec.datasets.collection import TABLES, read_collection  # pandas is slow to load

    if path.is_dir() or path.suffix.lower() == ".zip":
        with ExitStack() as archives:
            return read_collection(path, files_in(path, archives), reading)
    if path.suffix.lower() in (*TABLES, ".json"):
        return read_collection(path, [on_disk(path)], reading)
    raise DataError(
        f"{path}: not a kind of data file that spikec reads; use .csv, .json, .zip, .ts or .npz"
    )
