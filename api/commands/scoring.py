"""Decisions scored against the data's labels. Each score is None for data without labels."""

from collections.abc import Sequence

import numpy as np

from spikec.compiler.ir import Array
from spikec.datasets import Dataset

Decisions = Array | Sequence[int]


def accuracy(classes: Sequence[str], data: Dataset, decisions: Decisions) -> float | None:
    """An unknown counts as wrong."""
    return None if data.labels is None else float(np.mean(_right(classes, data, decisions)))


def balanced_accuracy(classes: Sequence[str], data: Dataset, decisions: Decisions) -> float | None:
    """The mean of the accuracies of the data's own classes."""
    if data.labels is None:
        return None
    owners = data.class_indices(data.classes())
    return float(
        np.mean(np.bincount(owners, _right(classes, data, decisions)) / np.bincount(owners))
    )


def majority(data: Dataset) -> float | None:
    """The accuracy of always naming the commonest label."""
    if data.labels is None:
        return None
    return float(np.bincount(data.class_indices(data.classes())).max() / len(data.labels))


def _right(classes: Sequence[str], data: Dataset, decisions: Decisions) -> Array:
    truth = data.class_indices(classes)
    return np.asarray((truth == np.asarray(decisions)) & (truth < len(classes)))
