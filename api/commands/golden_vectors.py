"""`golden`: a model, cases and its decisions on them, kept in one file for regression tests.

The file holds the model itself, so that a later difference can be traced to its first value.
"""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikec.commands.kinds import kind_named
from spikec.commands.labelled import read_for
from spikec.commands.reporting import Report
from spikec.compiler import model_file
from spikec.compiler.files import write_atomically
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.datasets import DataError, Dataset

FORMAT_VERSION = 1
_MAX_MEMBER_BYTES = 1 << 30


@dataclass(frozen=True)
class Recording(Report):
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
    return kind_named(kind_of(model.integers)).evaluate(model, data).decisions


def golden(model: str | Path, data: str | Path, output: str | Path) -> Recording:
    """Records golden vectors. It needs no compiler and no emulator."""
    loaded, path = model_file.load(model), Path(output)
    if path.exists():
        read_vectors(path)  # only golden vectors are replaced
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
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    write_atomically(path, contents.getvalue())
    return Recording(path, len(dataset.cases))


def read_vectors(path: Path) -> Vectors:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.file_size > _MAX_MEMBER_BYTES for member in archive.infolist()):
                raise ValueError("it unpacks to more than 1 GiB")
            index = json.loads(archive.read("vectors.json"))
            if index["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format version is {index['format_version']}; upgrade spikec")
            model = model_file.parse(archive.read("model.onnx"))
            samples = np.frombuffer(archive.read("samples.f32"), "<f4")
        samples = samples.reshape(sum(index["lengths"]), len(model.channels))
        cases = np.split(samples, np.cumsum(index["lengths"])[:-1])
        return Vectors(model, Dataset(str(path), cases, index["labels"]), index["decisions"])
    except (OSError, zipfile.BadZipFile, zlib.error, ValueError, TypeError, LookupError) as error:
        raise DataError(f"{path}: not readable as golden vectors ({error})") from error
