"""Labels against decisions, as a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spikec.datasets import Dataset
from spikec.datasets.dataset import label_key

_MOST_LABELS = 60


@dataclass(frozen=True)
class Cell:
    count: int
    share: float
    is_right: bool


@dataclass(frozen=True)
class Confusion:
    """A column of None is the unknowns. `left_out` counts the rarest labels, which have no row."""

    columns: list[str | None]
    rows: dict[str, list[Cell]]
    left_out: int


def is_right(label: str, meant: str | None) -> bool:
    return meant is not None and label_key(label) == label_key(meant)


def confusion(
    data: Dataset, decisions: Sequence[str | None], meanings: Mapping[str, str]
) -> Confusion:
    """`meanings` has each of the model's classes, in order, with the label that it stands for."""
    names = data.classes()
    labels = [names[index] for index in data.class_indices(names)]
    pairs, totals = Counter(zip(labels, decisions, strict=True)), Counter(labels)
    kept = dict(totals.most_common(_MOST_LABELS))
    seen, keys = {decision for label, decision in pairs if label in kept}, set(map(label_key, kept))
    columns: list[str | None] = [
        name for name, meant in meanings.items() if name in seen or label_key(meant) in keys
    ]
    columns += [None] * (None in seen)

    def cell(label: str, column: str | None) -> Cell:
        count = pairs[label, column]
        return Cell(count, count / totals[label], is_right(label, column and meanings[column]))

    rows = {label: [cell(label, column) for column in columns] for label in names if label in kept}
    return Confusion(columns, rows, len(names) - len(rows))
