"""`from_torch`: a network that was trained elsewhere becomes a model file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spikec.commands.saving import NewModel, model_path, saved
from spikec.compiler.errors import ModelError
from spikec.compiler.passes import build_model
from spikec.datasets import DataError
from spikec.datasets.dataset import checked_case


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
    path, graph = model_path(output), to_graph(module)
    cases = [np.asarray(case) for case in example]
    if {case.shape[1:] for case in cases} != {(graph.input.size,)} or not all(map(len, cases)):
        raise DataError(f"the example must be cases of samples x {graph.input.size} channel(s)")
    cases = [checked_case(case, f"example case {number}") for number, case in enumerate(cases, 1)]
    return saved(build_model(graph, cases, classes, channels, rate), path, None)
