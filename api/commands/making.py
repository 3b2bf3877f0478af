"""`train`: from data to a model file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any

from spikec.commands.kinds import kind_named
from spikec.commands.labelled import LAYOUTS
from spikec.commands.reporting import note
from spikec.commands.saving import NewModel, model_path, saved
from spikec.compiler.errors import ModelError
from spikec.compiler.model import check_rate
from spikec.datasets import Dataset, Reading, load
from spikec.targets.board_table import find_board


def train(
    data: str | Path,
    output: str | Path,
    *,
    kind: str = "srm",
    board: str | None = None,
    rate: float | None = None,
    seed: int = 0,
    label: str | None = None,
    columns: str | Sequence[str] | None = None,
    **options: Any,
) -> NewModel:
    """Trains a model, quantises it, and writes the model file.

    `label` and `columns` pick a table's columns. `options` are the kind's own, named as on the
    command line; None counts as not given.
    """
    if kind not in LAYOUTS:
        raise ModelError(f"unknown model kind {kind!r}; choose one of {', '.join(LAYOUTS)}")
    trainer = kind_named(kind)
    options = {name: value for name, value in options.items() if value is not None}
    for name in sorted(set(options) - set(trainer.OPTIONS)):
        raise ModelError(f"--{name} does not apply to --kind {kind}")
    check_rate(rate)
    target, path = None if board is None else find_board(board), model_path(output)
    names = columns.split(",") if isinstance(columns, str) else columns
    dataset = load(
        data, Reading(LAYOUTS[kind], label, names and [str(name) for name in names], rate)
    )
    if kind != "hmm":
        dataset.required_labels()
    note(_understood(dataset))
    model = trainer.train(dataset, target, seed, **options)
    model = replace(model, rate=dataset.rate, label=label)
    return saved(model, path, trainer.evaluate(model, dataset).accuracy_integer)


def _understood(data: Dataset) -> str:
    lengths = sorted({min(map(len, data.cases)), max(map(len, data.cases))})
    names = f" ({shorten(', '.join(data.channel_names), 120)})" if data.channel_names else ""
    classes = f"{len(data.classes())} class(es)" if data.labels else "no labels"
    return (
        f"{data.origin}: {len(data.cases)} case(s) of {' to '.join(map(str, lengths))} sample(s), "
        f"{data.channels} channel(s){names}, {classes}"
        + (f"; left out {', '.join(data.left_out)}; see --columns" if data.left_out else "")
    )
