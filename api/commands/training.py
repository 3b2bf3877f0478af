"""`train`: from data to a model file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import numpy as np

from spikec.commands.arguments import Names, listed, model_path, numbers
from spikec.commands.input_scale import InputScale, stated_scale, with_input_scale
from spikec.commands.kinds import kind_named
from spikec.commands.reading import LAYOUTS, load_aloud
from spikec.commands.reporting import Rows, facts, note, percent
from spikec.commands.results import NewModel
from spikec.commands.srm import settled
from spikec.commands.validating import Validation, validated, validated_by_group
from spikec.compiler import ir, model_file
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model, check_rate
from spikec.datasets import Dataset, Reading, split
from spikec.targets.board_table import find_board

if TYPE_CHECKING:
    from spikec.commands.searching import Search

_TRIALS = 30


@dataclass(frozen=True)
class TrainedModel(NewModel):
    """`accuracy_training` is the integer model's on the data that it learned from.

    The validations are of models trained in the same way without the cases that they score.
    """

    neurons: list[int]
    accuracy_training: float | None
    validation: Validation | None
    validation_group: Validation | None
    search: Search | None

    def __str__(self) -> str:
        return (f"{self.search}\n\n" if self.search else "") + super().__str__()

    def rows(self) -> Rows:
        return [
            *super().rows(),
            ("neurons", "-".join(map(str, self.neurons)) or None),
            ("accuracy on the training data", percent(self.accuracy_training)),
            ("accuracy on held-out data", self.validation),
            ("accuracy on a held-out group", self.validation_group),
        ]


def train(
    data: str | Path,
    output: str | Path,
    *,
    kind: str = "srm",
    board: str | Path | None = None,
    rate: float | None = None,
    seed: int = 0,
    label: str | int | None = None,
    columns: Names | None = None,
    group: str | int | None = None,
    validate: bool = True,
    input_scale: InputScale | None = None,
    mode: str | None = None,
    background: Names | None = None,
    window: int | None = None,
    preset: str | None = None,
    search: bool = False,
    trials: int | None = None,
    study: str | Path | None = None,
    max_cost: float | None = None,
    encoder: str | None = None,
    constants: str | Sequence[float] | None = None,
    references: str | None = None,
    distance: str | None = None,
    prototypes: int | None = None,
    margin: int | None = None,
    states: int | None = None,
) -> TrainedModel:
    """Validates on a split, then trains on all the data, quantises, and writes the model file.

    `label`, `columns` and `group` pick a table's columns. A `search` keeps its `trials` in `study`,
    by default a file beside the model's, and allows `max_cost` a sample. The others from `mode` on
    belong to some kinds only, and the rest refuse them.
    """
    if kind not in LAYOUTS:
        raise ModelError(f"unknown model kind {kind!r}; choose one of {', '.join(LAYOUTS)}")
    trainer = kind_named(kind)
    options = _given(
        mode=mode,
        background=background,
        window=window,
        preset=preset,
        encoder=encoder,
        constants=numbers("constants", constants),
        references=references,
        distance=distance,
        prototypes=prototypes,
        margin=margin,
        states=states,
    )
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
    label, group = (None if column is None else str(column) for column in (label, group))
    reading = Reading(
        LAYOUTS[kind],
        label,
        listed(columns) or None,
        None if rate is None else float(rate),
        group,
        # With these encoders the order of the columns is part of the data.
        sort_channels=encoder not in ("orders", "paper"),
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
    model_file.save(model, path)
    neurons = [node.size for node in model.integers.of_type(ir.Neurons)]
    accuracy = trainer.evaluate(model, dataset).accuracy_integer if dataset.labels else None
    return TrainedModel(path, model.hash, neurons, accuracy, validation, by_group, found)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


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
    return facts(rows)


def _classes(data: Dataset) -> str:
    names = data.classes()
    sizes = list(map(len, data.cases)) if data.continuous else None
    counts = np.bincount(data.class_indices(names), sizes)
    unit = " samples" if data.continuous else ""
    each = [f"{name} ({count:,.0f}{unit})" for name, count in zip(names, counts, strict=True)]
    return f"{len(names)}: {', '.join(each[:30])}" + (", ..." if len(names) > 30 else "")
