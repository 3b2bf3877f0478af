"""Data read for a model, and decisions scored against its labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spikec.commands.reporting import note
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.datasets import DataError, Dataset, load


def load_for(model: Model, path: str | Path) -> Dataset:
    data = load(path)
    if data.channels != len(model.channels):
        raise DataError(
            f"{path}: the data has {data.channels} channel(s), but the model takes "
            f"{len(model.channels)}; use data like that which it was trained on"
        )
    if data.labels is not None:
        foreign = np.flatnonzero(data.class_indices(model.classes) == len(model.classes))
        if len(foreign):
            note(
                f"{len(foreign)} case(s) have a label that the model lacks, such as "
                f"{data.labels[foreign[0]]!r}; they count as wrong"
            )
    return data


def accuracy(model: Model, data: Dataset, decisions: Array | Sequence[int]) -> float | None:
    """An unknown counts as wrong. None for data without labels."""
    if data.labels is None:
        return None
    return float(np.mean(data.class_indices(model.classes) == np.asarray(decisions)))


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"
