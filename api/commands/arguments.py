"""Arguments that several commands take, parsed and checked before any work starts."""

import math
from collections.abc import Iterable
from pathlib import Path

from spikec.compiler.errors import ModelError
from spikec.datasets import DataError

# As on the command line, with commas between the items; or as a list.
Names = str | Iterable[object]


def listed(names: Names | None) -> list[str] | None:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return None if names is None else [str(name) for name in names]


def numbers(option: str, given: str | Iterable[float] | None) -> list[float] | None:
    try:
        return None if given is None else list(map(float, listed(given) or ()))
    except ValueError as error:
        raise DataError(f"--{option} takes numbers with commas between them: {error}") from error


def require_positive(**options: float | None) -> None:
    for name, number in options.items():
        if number is not None and not 0 < number < math.inf:
            raise DataError(f"--{name} must be a positive number, not {number}")


def output_path(output: str | Path, what: str, *suffixes: str) -> Path:
    """Refuses before the work what would fail, or destroy something else, after it."""
    path = Path(output)
    if path.is_dir() or (path.exists() and path.suffix.lower() not in suffixes):
        raise ModelError(f"{path}: this exists and is not a {what}; name a {suffixes[0]} file")
    return writable(path)


def writable(path: Path) -> Path:
    """Missing folders above it will be made, but not through a file."""
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not folder.is_dir():
        raise ModelError(f"{path}: cannot write it, because {folder} is not a folder")
    return path


def model_path(output: str | Path) -> Path:
    return output_path(output, "model file", ".onnx")
