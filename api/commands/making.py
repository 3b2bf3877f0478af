"""`train`: from data to a model file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import numpy as np

from spikec.commands.kinds import kind_named
from spikec.commands.labelled import LAYOUTS, load_aloud
from spikec.commands.reporting import note, table
from spikec.commands.results import Rows
from spikec.commands.saving import NewModel, model_path, saved
from spikec.commands.srm import settled
from spikec.commands.units import InputScale, stated_scale, with_input_scale
from spikec.commands.validating import Validation, validated, validated_by_group
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model, check_rate
from spikec.datasets import Dataset, Reading, split
from spikec.targets.board_table import find_board

if TYPE_CHECKING:
    from spikec.commands.searching import Search

_TRIALS = 30


@dataclass(frozen=True)
class TrainedModel(NewModel):
    """The validations are of models trained in the same way without the cases that they score."""

    validation: Validation | None
    validation_group: Validation | None
    search: "Search | None"

    def __str__(self) -> str:
        return (f"{self.search}\n\n" if self.search else "") + super().__str__()

    def rows(self) -> Rows:
        return [
            *super().rows(),
            ("accuracy on held-out data", self.validation),
            ("accuracy on a held-out group", self.validation_group),
        ]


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
    group: str | None = None,
    validate: bool = True,
    input_scale: InputScale | None = None,
    search: bool = False,
    trials: int | None = None,
    study: str | Path | None = None,
    max_cost: float | None = None,
    **options: Any,
) -> TrainedModel:
    """Validates on a split, then trains on all the data, quantises, and writes the model file.

    `label`, `columns` and `group` pick a table's columns. `options` are the kind's own, named as on
    the command line; None counts as not given. A `search` keeps its `trials` in `study`, by default
    a file beside the model's, and allows `max_cost` a sample.
    """
    if kind not in LAYOUTS:
        raise ModelError(f"unknown model kind {kind!r}; choose one of {', '.join(LAYOUTS)}")
    trainer = kind_named(kind)
    options = {name: value for name, value in options.items() if value is not None}
    for name in sorted(set(options) - set(trainer.OPTIONS)):
        raise ModelError(f"--{name} does not apply to --kind {kind}")
    validate = validate and kind != "hmm"
    if group is not None and not validate:
        raise ModelError("--group is for validation, which --no-validate and --kind hmm leave out")
    if not search and (trials, study, max_cost) != (None, None, None):
        raise ModelError("--trials, --study and --max-cost are for --search")
    if search and kind != "srm":
        raise ModelError(f"--search does not apply to --kind {kind}")
    check_rate(rate)
    target, path = None if board is None else find_board(board), model_path(output)
    names = columns.split(",") if isinstance(columns, str) else columns
    reading = Reading(
        LAYOUTS[kind],
        label,
        names and [str(name) for name in names],
        None if rate is None else float(rate),
        group,
        # With these encoders the order of the columns is part of the data.
        sort_channels=options.get("encoder") not in ("orders", "paper"),
    )
    dataset = load_aloud(data, reading)
    if kind != "hmm":
        dataset.required_labels()
    note(_understood(dataset))
    scale = stated_scale(input_scale, dataset)
    if kind == "srm":
        options = settled(dataset, **options)
    found = None
    if search:
        from spikec.commands.searching import searched  # PyTorch and Optuna are slow to load

        # What validates the design must have had no part in choosing it.
        seen = split(dataset, seed=seed)[0] if validate else dataset
        terms = _TRIALS if trials is None else trials, study or path.with_suffix(".study"), max_cost
        design, found = searched(seen, target, seed, *terms, **options)
        options["design"] = design

    def trained(on: Dataset) -> Model:
        return replace(trainer.train(on, target, seed, **options), rate=on.rate, label=label)

    by_group = None if group is None else validated_by_group(dataset, trained)
    validation = validated(dataset, trained, seed) if validate else None
    model = with_input_scale(trained(dataset), scale, dataset)
    report = saved(model, path, trainer.evaluate(model, dataset).accuracy_integer)
    return TrainedModel(
        **vars(report), validation=validation, validation_group=by_group, search=found
    )


def _understood(data: Dataset) -> str:
    lengths = sorted({min(map(len, data.cases)), max(map(len, data.cases))})
    span = " to ".join(f"{length:,}" for length in lengths)
    names = f": {shorten(', '.join(data.channel_names), 200)}" if data.channel_names else ""
    groups = {source.group for source in data.sources or ()} - {None}
    rows = [
        ("data", data.origin),
        ("blocks" if data.continuous else "cases", f"{len(data.cases):,} of {span} sample(s)"),
        ("classes", _classes(data) if data.labels else "no labels"),
        ("channels", f"{data.channels}{names}"),
        ("left out", f"{', '.join(data.left_out)}; see --columns" if data.left_out else None),
        ("groups", len(groups) or None),
        ("rate", f"{data.rate:g} Hz" if data.rate else "not known; --rate gives it"),
    ]
    return table([row for row in rows if row[1] is not None])


def _classes(data: Dataset) -> str:
    names = data.classes()
    sizes = list(map(len, data.cases)) if data.continuous else None
    counts = np.bincount(data.class_indices(names), sizes)
    unit = " samples" if data.continuous else ""
    listed = [f"{name} ({count:,.0f}{unit})" for name, count in zip(names, counts, strict=True)]
    return f"{len(names)}: {', '.join(listed[:30])}" + (", ..." if len(names) > 30 else "")
