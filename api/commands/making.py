"""Making a model file: `train`, and `from_torch` for a network trained in one's own loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spikec.commands.labelled import accuracy, percent
from spikec.commands.reporting import Report, note, progress, table
from spikec.compiler import ir, model_file
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model, build_model, check_rate
from spikec.compiler.reference import decide, final_scores
from spikec.datasets import DataError, load
from spikec.datasets.dataset import checked_case
from spikec.targets.board_table import find_board


@dataclass(frozen=True)
class NewModel(Report):
    """`accuracy_training` is the integer model's on the data that it learned from."""

    model: Path
    hash: str
    neurons: list[int]
    accuracy_training: float | None

    def __str__(self) -> str:
        return table(
            [
                ("model", self.model),
                ("neurons", "-".join(map(str, self.neurons))),
                ("accuracy on the training data", percent(self.accuracy_training)),
            ]
        )


def train(
    data: str | Path,
    output: str | Path,
    *,
    kind: str = "srm",
    preset: str = "small",
    board: str | None = None,
    rate: float | None = None,
    seed: int = 0,
) -> NewModel:
    """Trains a network on labelled cases, quantises it, and writes the model file."""
    if kind != "srm":
        raise ModelError(f"unknown model kind {kind!r}; choose srm")
    check_rate(rate)
    target, path = None if board is None else find_board(board), _model_path(output)
    dataset = load(data)
    dataset.required_labels()
    shortest, longest = (extreme(map(len, dataset.cases)) for extreme in (min, max))
    note(
        f"{data}: {len(dataset.cases)} cases of {shortest if shortest < longest else ''}"
        f"{' to ' if shortest < longest else ''}{longest} samples, {dataset.channels} channel(s), "
        f"{len(dataset.classes())} class(es)"
    )
    from spikec.training.srm import train_srm  # PyTorch is slow to load; bad input is refused first

    with progress("Training") as show:
        model = train_srm(dataset, preset, target, rate, seed, show)
    decisions = decide(final_scores(model.integers, dataset.cases))
    return _saved(model, path, accuracy(model, dataset, decisions))


def from_torch(
    module: Any,
    example: Any,
    output: str | Path,
    *,
    classes: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    rate: float | None = None,
) -> NewModel:
    """Quantises a `spikec.training.SrmClassifier` and writes the model file.

    `example` is some typical cases, each samples x channels; they set the integer scales.
    """
    from spikec.training import SrmClassifier
    from spikec.training.export import to_graph

    if not isinstance(module, SrmClassifier):
        raise ModelError(f"cannot import a {type(module).__name__}; pass an SrmClassifier")
    path, graph = _model_path(output), to_graph(module)
    cases = [np.asarray(case) for case in example]
    if {case.shape[1:] for case in cases} != {(graph.input.size,)} or not all(map(len, cases)):
        raise DataError(f"the example must be cases of samples x {graph.input.size} channel(s)")
    cases = [checked_case(case, f"example case {number}") for number, case in enumerate(cases, 1)]
    return _saved(build_model(graph, cases, classes, channels, rate), path, None)


def _model_path(output: str | Path) -> Path:
    """Refuses before the work what would fail, or destroy something else, after it."""
    path = Path(output)
    if path.is_dir() or (path.exists() and path.suffix.lower() != ".onnx"):
        raise ModelError(f"{path}: this exists and is not a model file; name a .onnx file")
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not folder.is_dir():
        raise ModelError(f"{path}: cannot write it, because {folder} is not a folder")
    return path


def _saved(model: Model, path: Path, accuracy_training: float | None) -> NewModel:
    model_file.save(model, path)
    neurons = [node.size for node in model.integers.of_type(ir.Neurons)]
    return NewModel(path, model.hash, neurons, accuracy_training)
