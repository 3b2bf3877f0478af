"""NumPy archives: `x` is cases x samples x channels, `y` a label a case."""

import zipfile
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikec.datasets.dataset import DataError, Dataset, Layout, checked_case, without_padding
from spikec.datasets.files import MAX_UNPACKED_BYTES, ZIP_DAMAGE, open_archive

_DAMAGE = (*ZIP_DAMAGE, MemoryError)
# An array's header is a Python literal, and NumPy lets its parser's errors through.
_BAD_HEADER = (SyntaxError, TokenError, TypeError, OverflowError, IndexError)


def read_npz(path: Path, layout: Layout) -> Dataset:
    x, y = _arrays(path)
    if x.dtype.kind not in "biuf":
        raise DataError(f"{path}: x holds {x.dtype} values; it must hold real numbers")
    if x.ndim < 2 or x.size == 0:
        raise DataError(f"{path}: x has shape {x.shape}; it must be cases x samples x channels")
    if x.ndim == 2:
        x = x[:, np.newaxis] if layout is Layout.ROWS else x[np.newaxis]
    x = x.reshape(*x.shape[:2], -1)
    cases = [
        checked_case(without_padding(values), f"{path}: case {number}")
        for number, values in enumerate(x, 1)
    ]
    if layout is Layout.STEPS and y is not None and y.size == x.shape[0] * x.shape[1]:
        rows = zip(y.reshape(x.shape[:2]), cases, strict=True)
        y = np.concatenate([labels[: len(case)] for labels, case in rows])
        return Dataset(str(path), cases, _labels(path, y))
    if y is not None and y.size != len(x):
        raise DataError(
            f"{path}: y has shape {y.shape}, but x reads as {len(x)} case(s) of {x.shape[1]} "
            f"samples x {x.shape[2]} channels; give one label a case"
        )
    return Dataset(str(path), cases, None if y is None else _labels(path, y)).laid_out(layout)


def _arrays(path: Path) -> tuple[NDArray[Any], NDArray[Any] | None]:
    try:
        with open_archive(path) as archive:
            members = {Path(member.filename).stem.lower(): member for member in archive.infolist()}
            if "x" not in members:
                held = ", ".join(members) or "nothing"
                raise DataError(f"{path}: there is no array named x (it holds {held})")
            return _array(path, archive, members["x"]), (
                _array(path, archive, members["y"]) if "y" in members else None
            )
    except (*_DAMAGE, *_BAD_HEADER) as error:
        raise DataError(f"{path}: truncated, damaged or not a .npz archive ({error})") from error


def _array(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    if member.file_size > MAX_UNPACKED_BYTES:
        raise DataError(f"{path}: {member.filename} unpacks to more than the limit of 4 GiB")
    try:
        with archive.open(member) as stream:
            return np.asarray(np.lib.format.read_array(stream, allow_pickle=False))
    except ValueError as error:
        raise DataError(
            f"{path}: cannot read {member.filename} ({error}); save plain arrays, "
            "with shorter cases padded with NaN"
        ) from error


def _labels(path: Path, y: NDArray[Any]) -> list[str]:
    if y.dtype.kind not in "biufSU":
        raise DataError(f"{path}: y holds {y.dtype} values; it must hold numbers or names")
    y = y.ravel()
    if y.dtype.kind == "f":
        if not np.isfinite(y).all():
            raise DataError(f"{path}: the label of case {np.isfinite(y).argmin() + 1} is missing")
        return [np.format_float_positional(label, trim="-") for label in y]
    if y.dtype.kind == "S":
        y = np.char.decode(y, "utf-8", "replace")
    return [str(label) for label in y]
