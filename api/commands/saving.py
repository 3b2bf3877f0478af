"""Writing a new model file, for the commands that make one."""

from dataclasses import dataclass
from pathlib import Path

from spikec.commands.labelled import percent
from spikec.commands.reporting import Report, table
from spikec.commands.results import Rows
from spikec.compiler import ir, model_file
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model


@dataclass(frozen=True)
class NewModel(Report):
    """`accuracy_training` is the integer model's on the data that it learned from."""

    model: Path
    hash: str
    neurons: list[int]
    accuracy_training: float | None

    def rows(self) -> Rows:
        return [
            ("model", self.model),
            ("neurons", "-".join(map(str, self.neurons)) or None),
            ("accuracy on the training data", percent(self.accuracy_training)),
        ]

    def __str__(self) -> str:
        return table([row for row in self.rows() if row[1] is not None])


def model_path(output: str | Path) -> Path:
    """Refuses before the work what would fail, or destroy something else, after it."""
    path = Path(output)
    if path.is_dir() or (path.exists() and path.suffix.lower() != ".onnx"):
        raise ModelError(f"{path}: this exists and is not a model file; name a .onnx file")
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not folder.is_dir():
        raise ModelError(f"{path}: cannot write it, because {folder} is not a folder")
    return path


def saved(model: Model, path: Path, accuracy_training: float | None) -> NewModel:
    model_file.save(model, path)
    neurons = [node.size for node in model.integers.of_type(ir.Neurons)]
    return NewModel(path, model.hash, neurons, accuracy_training)
