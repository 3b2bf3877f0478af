"""`golden`: a model, cases and its decisions on them, kept in one file for regression tests.

The file holds the model itself, so that a later difference can be traced to its first value.
"""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spikec.commands.arguments import writable
from spikec.commands.kinds import evaluate
from spikec.commands.reading import LAYOUTS, read_for
from spikec.commands.reporting import Report
from spikec.compiler import model_file
from spikec.compiler.files import write_atomically
from spikec.compiler.ir import Array
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.datasets import DataError, Dataset, Layout
from spikec.datasets.dataset import checked_case

FORMAT_VERSION = 1
_MAX_BYTES = {
    "vectors.json": 16 << 20,
    "model.onnx": model_file.MAX_FILE_BYTES,
    "samples.f32": 256 << 20,
}


@dataclass(frozen=True)
class GoldenFile(Report):
    file: Path
    cases: int

    def __str__(self) -> str:
        return f"recorded {self.cases} case(s) in {self.file}"


@dataclass(frozen=True)
class Vectors:
    model: Model
    data: Dataset
    decisions: list[str | None]


def decisions_of(model: Model, data: Dataset) -> list[str | None]:
    return evaluate(model, data).decisions


def golden(model: str | Path, data: str | Path, output: str | Path) -> GoldenFile:
    """Records golden vectors. It needs no compiler and no emulator."""
    loaded, path = model_file.load(model), writable(Path(output))
    if path.exists():
        try:
            read_vectors(path)
        except DataError as error:
            raise DataError(f"{error}, and so it is not replaced; name another file") from error
    dataset = read_for(loaded, data)
    index = {
        "format_version": FORMAT_VERSION,
        "lengths": [len(case) for case in dataset.cases],
        "labels": dataset.labels,
        "decisions": decisions_of(loaded, dataset),
    }
    members = {
        "vectors.json": json.dumps(index).encode(),
        "model.onnx": model_file.serialise(loaded),
        "samples.f32": np.concatenate(dataset.cases).astype("<f4").tobytes(),
    }
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        for name, member in members.items():
            _require_room(name, len(member))
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    write_atomically(path, contents.getvalue())
    return GoldenFile(path, len(dataset.cases))


def read_vectors(path: Path) -> Vectors:
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(_member(archive, "vectors.json"))
            if index["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format version is {index['format_version']}; upgrade spikec")
            model = model_file.parse(_member(archive, "model.onnx"))
            samples = np.frombuffer(_member(archive, "samples.f32"), "<f4")
        data = _dataset(str(path), model, samples, index["lengths"], index["labels"])
        return Vectors(model, data, index["decisions"])
    except Exception as error:  # zipfile and protobuf turn damage into nearly every kind
        raise DataError(f"{path}: not readable as golden vectors ({error})") from error


def _require_room(name: str, size: int) -> None:
    if size > _MAX_BYTES[name]:
        raise DataError(f"{name} may take at most {_MAX_BYTES[name] >> 20} MiB; record fewer cases")


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    _require_room(name, member.file_size)
    # Only these unpack no further than they are asked to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not packed with deflate")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _dataset(origin: str, model: Model, samples: Array, lengths: Any, labels: Any) -> Dataset:
    layout = LAYOUTS[kind_of(model.integers)]
    longest = 1 if layout is Layout.ROWS else len(samples)
    if not lengths or not all(type(length) is int and 1 <= length <= longest for length in lengths):
        raise ValueError("the lengths of its cases are wrong")
    rows = checked_case(samples.reshape(sum(lengths), len(model.channels)), "samples.f32")
    if labels is not None:
        count = len(rows if layout is Layout.STEPS else lengths)
        if len(labels) != count or not all(isinstance(label, str) for label in labels):
            raise ValueError("its labels do not fit its cases")
    return Dataset(origin, np.split(rows, np.cumsum(lengths)[:-1]), labels and list(labels))
