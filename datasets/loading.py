"""Picks the reader for a file."""

from pathlib import Path

from spikec.datasets.dataset import DataError, Dataset
from spikec.datasets.npz import read_npz
from spikec.datasets.ts import read_ts

READERS = {".ts": read_ts, ".npz": read_npz}


def load(path: str | Path) -> Dataset:
    """Reads a `.ts` or `.npz` file."""
    path = Path(path)
    try:
        size = path.stat().st_size
        reader = READERS.get(path.suffix.lower())
        if reader is None:
            raise DataError(f"{path}: not a kind of data file that spikec reads; use .ts or .npz")
        if size == 0:
            raise DataError(f"{path}: the file is empty")
        return reader(path)
    except OSError as error:
        raise DataError(f"{path}: cannot read the data: {error.strerror or error}") from error
