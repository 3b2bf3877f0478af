"""Picks the reader for a file or folder."""

from pathlib import Path

from spikec.datasets.dataset import DataError, Dataset, Reading
from spikec.datasets.npz import read_npz
from spikec.datasets.ts import read_ts

_TABLES = (".csv", ".tsv", ".txt", ".dat")


def load(path: str | Path, reading: Reading | None = None) -> Dataset:
    path, reading = Path(path), reading or Reading()
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise DataError(f"{path}: the file is empty")
        if path.is_dir() or path.suffix.lower() in _TABLES:
            return _tables(path, reading)
        if path.suffix.lower() == ".npz":
            return read_npz(path, reading.layout)
        if path.suffix.lower() == ".ts":
            return read_ts(path).laid_out(reading.layout)
    except OSError as error:
        raise DataError(f"{path}: cannot read the data: {error.strerror or error}") from error
    raise DataError(f"{path}: not a kind of data file that spikec reads; use .ts, .npz or .csv")


def _tables(path: Path, reading: Reading) -> Dataset:
    from spikec.datasets.columns import read_tables  # pandas is slow to load

    inside = [*path.glob("*"), *path.glob("[!._]*/*")]
    files = [path] if path.is_file() else sorted(filter(_is_table, inside))
    if not files:
        raise DataError(f"{path}: the folder holds no {', '.join(_TABLES)} file")
    return read_tables(path, files, reading)


def _is_table(path: Path) -> bool:
    is_about = path.name.lower().startswith((".", "~", "readme", "license", "licence"))
    return path.suffix.lower() in _TABLES and not is_about
