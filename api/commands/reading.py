"""Data read for a model as `train` read it, with notes of what the user should know."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spikec.commands.reporting import note
from spikec.compiler.ir import SpikeInput
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.compiler.rank.nodes import OrderInput
from spikec.datasets import DataError, Dataset, Layout, Reading, load, windows

Data = str | Path | Dataset
LAYOUTS = {"srm": Layout.CASES, "rank": Layout.ROWS, "hmm": Layout.STEPS}
_MOST_NOTES = 30


def load_aloud(path: str | Path, reading: Reading) -> Dataset:
    """Says what was dropped, and what else the user should know of how the files were read."""
    data = load(path, reading)
    for text in data.notes[:_MOST_NOTES]:
        note(text)
    if len(data.notes) > _MOST_NOTES:
        note(f"and {len(data.notes) - _MOST_NOTES:,} more such notes")
    return data


def in_windows(model: Model, data: Dataset) -> Dataset:
    """A recogniser's cases in long recordings. A gesture stays whole unless it is far too long."""
    recogniser = model.integers.recogniser
    if recogniser is None or not data.continuous:
        return data
    length = recogniser.window * (1 if recogniser.lasting else 2)
    return windows(data, length, length // 2 or 1)


def read_for(model: Model, path: Data, part: str = "testing") -> Dataset:
    """The cases that the model decides on one at a time."""
    return in_windows(model, read_whole(model, path, part))


def read_whole(model: Model, path: Data, part: str = "testing") -> Dataset:
    """Long recordings stay uncut. A table's columns go by the names that they had in training."""
    unnamed = model.channels[0] == "channel 0" or isinstance(model.integers.input, OrderInput)
    layout, columns = LAYOUTS[kind_of(model.integers)], None if unnamed else model.channels
    reading = Reading(layout, model.label, columns, model.rate, classes=model.classes, part=part)
    data = path if isinstance(path, Dataset) else load_aloud(path, reading)
    if data.channels != len(model.channels):
        raise DataError(
            f"{data.origin}: the data has {data.channels} channel(s), but the model takes "
            f"{len(model.channels)}; use data like that which it was trained on"
        )
    if isinstance(model.integers.input, SpikeInput):
        for number, case in enumerate(data.cases, 1):
            if case.min() < 0 or case.max() > 1:
                raise DataError(
                    f"{data.origin}: case {number} has values from {case.min():g} to "
                    f"{case.max():g}, but the model takes spikes, 0 or 1"
                )
    return data


def note_foreign_labels(classes: Sequence[str], data: Dataset) -> None:
    if data.labels is None:
        return
    foreign = np.flatnonzero(data.class_indices(classes) == len(classes))
    if len(foreign):
        note(
            f"{len(foreign)} case(s) have a label that the model lacks, such as "
            f"{data.labels[foreign[0]]!r}; they count as wrong"
        )
