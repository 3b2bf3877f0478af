"""Trains a rank-order matcher. Cross-validation on the same data sets its margin and fields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.ir import SAMPLES, Array, Graph, Node
from spikec.compiler.model import Model
from spikec.compiler.rank.nodes import (
    MAX_CLASSES,
    MAX_PROTOTYPES,
    MAX_SENSORS,
    USUAL_BITS,
    Distance,
    LatencyEncoder,
    OrderInput,
    RankMatcher,
)
from spikec.compiler.rank.reference import Recognition, firing_orders, quantised, recognise
from spikec.datasets import DataError, Dataset
from spikec.targets.board_table import Board
from spikec.targets.rank import most_prototypes
from spikec.training.rank_encoders import ENCODERS, fit_encoder
from spikec.training.rank_references import REFERENCES

_FOLDS = 5
_DEFAULT_BUDGET = 192
_KNOWN_SHARE = 0.94  # of held-out cases, that the fields take in
_EARLY_LOSS = 0.01  # of accuracy, that deciding early may cost


@dataclass(frozen=True)
class RankSettings:
    """`constants` are the paper's encoder's, one a sensor. None leaves a choice to training."""

    encoder: str = "standard"
    constants: Sequence[float] | None = None
    references: str = "clusters"
    distance: str = "footrule"
    prototypes: int | None = None
    margin: int | None = None

    def __post_init__(self) -> None:
        choices = {"encoder": ENCODERS, "references": REFERENCES, "distance": list(Distance)}
        for option, known in choices.items():
            if getattr(self, option) not in known:
                raise ModelError(f"--{option} must be one of {', '.join(known)}")
        if (self.constants is None) == (self.encoder == "paper"):
            raise ModelError("--encoder paper and --constants, one a sensor, go together")


def train_rank(
    data: Dataset, settings: RankSettings, board: Board | None = None, seed: int = 0
) -> Model:
    classes, rows = data.classes(), np.concatenate(data.cases).astype(np.float64)
    if not (2 <= len(classes) <= MAX_CLASSES and 2 <= data.channels <= MAX_SENSORS):
        raise DataError(
            f"{data.origin}: {len(classes)} class(es) and {data.channels} sensor(s); a matcher "
            f"takes 2 to {MAX_CLASSES} and 2 to {MAX_SENSORS}, which --label and --columns pick"
        )
    if settings.encoder == "orders":
        _require_orders(data, rows)
    # One canonical order, so that the order of the rows in the file changes nothing.
    owners = data.class_indices(classes)
    order = np.lexsort((*rows.T, owners))
    rows, owners = rows[order], owners[order]
    budget = _budget(settings, owners, data.channels, board)
    trainer = _Trainer(settings, len(classes), budget, seed % 2**32)
    first, matcher = trainer.calibrated(rows, owners)
    floats = Graph((first, matcher))
    integers = Graph((_integer_form(first), matcher), integer=True)
    names = data.channel_names if settings.encoder != "orders" else None
    return Model(floats, integers, names or tuple(map(str, range(data.channels))), classes)


def _require_orders(data: Dataset, rows: Array) -> None:
    for row in np.flatnonzero((np.sort(rows) != np.arange(data.channels)).any(1))[:1]:
        raise DataError(
            f"{data.origin}: case {row + 1} is not an order of spikes; it must name each sensor "
            f"from 0 to {data.channels - 1} once"
        )


def _budget(settings: RankSettings, owners: Array, sensors: int, board: Board | None) -> int:
    classes = int(owners.max()) + 1
    if settings.prototypes is None:
        fitting = most_prototypes(board, sensors) if board else MAX_PROTOTYPES
        return max(min(len(owners) // 4, _DEFAULT_BUDGET, fitting), classes)
    if not classes <= settings.prototypes <= MAX_PROTOTYPES:
        raise ModelError(f"--prototypes must be from {classes}, one a class, to {MAX_PROTOTYPES}")
    return settings.prototypes


def _integer_form(first: Node) -> Node:
    return quantised(first) if isinstance(first, LatencyEncoder) else first


def _orders(first: Node, rows: Array) -> Array:
    return firing_orders(Graph((_integer_form(first),), integer=True), rows)


@dataclass(frozen=True)
class _Trainer:
    settings: RankSettings
    classes: int
    budget: int
    seed: int

    def fitted(self, rows: Array, owners: Array, max_field: int | None) -> tuple[Node, RankMatcher]:
        settings, sensors = self.settings, rows.shape[1]
        first: Node = OrderInput(name="input", source=SAMPLES, size=sensors)
        if settings.encoder != "orders":
            first = fit_encoder(settings.encoder, rows, owners, settings.constants)
        matcher = RankMatcher(
            name="matcher",
            source=first.name,
            size=self.classes,
            ranks=np.argsort(_orders(first, rows)),
            owners=owners,
            fields=np.ones(0),
            distance=Distance(settings.distance),
            margin=1,
            max_field=1,
            usual=1,
        )
        matcher = replace(matcher, max_field=max_field or max(matcher.farthest // 8, 2))
        return first, REFERENCES[settings.references](matcher, self.budget, self.seed)

    def held_out(self, rows: Array, owners: Array) -> tuple[Recognition, Array]:
        """Each case as recognised by a model that has not seen it, and the cases' classes."""
        shuffled = np.random.default_rng(self.seed).permutation(len(rows))
        dealt = shuffled[np.argsort(owners[shuffled], kind="stable")]
        folds = [fold for start in range(_FOLDS) if len(fold := dealt[start::_FOLDS])]
        results = []
        for fold in folds:
            rest = np.setdiff1d(dealt, fold)
            first, matcher = self.fitted(rows[rest], owners[rest], None)
            results.append(vars(recognise(matcher, _orders(first, rows[fold]))).values())
        joined = Recognition(*map(np.concatenate, zip(*results, strict=True)))
        return joined, owners[np.concatenate(folds)]

    def calibrated(self, rows: Array, owners: Array) -> tuple[Node, RankMatcher]:
        seen, truth = self.held_out(rows, owners)
        max_field = int(np.quantile(seen.distance, _KNOWN_SHARE, method="higher")) + 1
        first, matcher = self.fitted(rows, owners, max_field)
        # A lead of less than a 32nd of the farthest distance does not survive drift.
        margins = range(max(round(matcher.farthest / 32), 1), matcher.farthest + 2)
        enough = np.mean(seen.nearest[:, -1] == truth) - _EARLY_LOSS
        margin = self.settings.margin
        if margin is None:
            margin = next(m for m in margins if np.mean(seen.causal(m)[0] == truth) >= enough)
        elif not 1 <= margin <= margins[-1]:
            raise ModelError(f"--margin must be from 1 to {margins[-1]} for these sensors")
        usual = round(max(float(seen.distance.mean()), 1) * 2**USUAL_BITS)
        return first, replace(matcher, margin=margin, usual=usual)
