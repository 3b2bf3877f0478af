"""Chooses how to quantise a graph, by measuring which decisions the integer form keeps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spikec.compiler import ir
from spikec.compiler.check import check
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Array, Graph
from spikec.compiler.quantise import Recipe, quantise, state_peaks
from spikec.compiler.reference import UNKNOWN, decide, final_scores
from spikec.compiler.sleep import add_sleep_tables

# A cheaper recipe may lose this share of decisions more than a dearer one.
_TOLERANCE = 0.005
# A clear lead is more than one spike, and more than this share of the range of the scores.
_CLEAR_LEAD = 0.05
# Cheapest first.
_NARROW_RECIPES = (
    Recipe(),
    Recipe(thrifty=False),
    Recipe(thrifty=False, threshold_counts=(256, 16_384)),
)
_WIDE_THRESHOLD_COUNTS = ((2048, 8192), (256, 16_384), (32, 16_384))
_FEWEST_CASES, _MOST_CASES = 16, 1024
_NEURON_STEPS = 20_000_000  # for one run over the cases


@dataclass(frozen=True)
class Tuned:
    """An integer graph, and the shares of `cases` in which it keeps the float decision.

    Any class that ties for first in float counts as kept. `clear_agreement` also forgives a class
    that is a close second. `decided` is the share in which the float form names a class at all.
    """

    integers: Graph
    cases: int
    decided: float
    agreement: float
    clear_agreement: float


class _Trials:
    def __init__(self, floats: Graph, cases: Sequence[Array], generated: bool) -> None:
        steps = np.mean([len(case) for case in cases]) / floats.samples_per_step
        work = steps * floats.steps_per_sample * sum(n.size for n in floats.of_type(ir.Neurons))
        most = int(np.clip(_NEURON_STEPS / max(work, 1), _FEWEST_CASES, _MOST_CASES))
        places = np.linspace(0, len(cases) - 1, min(most, len(cases))).round().astype(int)
        self.floats, self.cases, self.generated = floats, [cases[at] for at in places], generated
        with np.errstate(over="ignore", invalid="ignore"):
            self.scores = final_scores(floats, self.cases)
            self.peaks = state_peaks(floats, self.cases[:: 1 + len(self.cases) // 256])
        if not np.isfinite([*self.peaks.values(), self.scores.sum()]).all():
            raise ModelError("the network's voltages grow without limit")
        self.refusal: ModelError | None = None

    def run(self, recipe: Recipe) -> Tuned | None:
        """None if the recipe cannot hold the network's numbers."""
        try:
            integers = add_sleep_tables(check(quantise(self.floats, self.peaks, recipe)))
        except ModelError as refusal:
            self.refusal = refusal
            return None
        found = final_scores(integers, self.cases)
        if found.shape[1] == 1:
            return _by_value(integers, self.scores[:, 0], found[:, 0])
        scores, chosen = self.scores, decide(found)
        of_chosen = scores[np.arange(len(scores)), chosen]
        lead = scores.max(axis=1) - np.where(chosen == UNKNOWN, scores.min(axis=1), of_chosen)
        one_spike = isinstance(self.floats.readout, ir.SpikeCount)
        close = np.maximum(_CLEAR_LEAD * np.ptp(scores, axis=1), one_spike)
        shares = (decide(scores) != UNKNOWN, lead <= 0, lead <= close)
        return Tuned(integers, len(scores), *(float(share.mean()) for share in shares))

    def loss(self, tuned: Tuned | None) -> float:
        """Generated input is full of near ties, which say nothing about real input."""
        if tuned is None:
            return np.inf
        return 1 - (tuned.clear_agreement if self.generated else tuned.agreement)


def _by_value(integers: Graph, wanted: Array, found: Array) -> Tuned:
    """One output decides nothing, so a case counts as kept if its value is, at the best scale."""
    found = found.astype(float)
    error = np.abs(found * (found @ wanted) / max(found @ found, 1) - wanted)
    one_spike = isinstance(integers.readout, ir.SpikeCount)
    close = max(_CLEAR_LEAD * (np.ptp(wanted) or np.abs(wanted).max()), 1.5 * one_spike)
    return Tuned(
        integers, len(wanted), 0, float(np.mean(error <= close / 2)), float(np.mean(error <= close))
    )


def _recipes(floats: Graph, widen: bool) -> Iterator[Recipe]:
    yield from _NARROW_RECIPES
    everything = frozenset(node.name for node in floats.of_type(ir.Neurons))
    for counts in _WIDE_THRESHOLD_COUNTS if widen else ():
        yield Recipe(thrifty=False, threshold_counts=counts, wide=everything)


def tune(
    floats: Graph, cases: Sequence[Array], *, widen: bool = False, generated: bool = False
) -> Tuned:
    """The cheapest integer form that keeps about as many decisions as any.

    Without `widen` every weight keeps 8 bits, so the model's size does not depend on its values.
    """
    trials, tried = _Trials(floats, cases, generated), {}
    for recipe in _recipes(floats, widen):
        tried[recipe] = trials.run(recipe)
        if trials.loss(tried[recipe]) <= _TOLERANCE:
            break
    least = min(map(trials.loss, tried.values()))
    allowed = _TOLERANCE + (least if least > _TOLERANCE else 0)
    recipe, best = next(pair for pair in tried.items() if trials.loss(pair[1]) <= allowed)
    if best is None:
        assert trials.refusal is not None
        raise trials.refusal
    for name in sorted(recipe.wide, key=lambda name: (-_weight_count(floats, name), name)):
        narrower = replace(recipe, wide=recipe.wide - {name})
        found = trials.run(narrower) if narrower.wide else None
        if found is not None and trials.loss(found) <= allowed:
            recipe, best = narrower, found
    return best


def _weight_count(graph: Graph, population: str) -> int:
    neurons = graph[population]
    assert isinstance(neurons, ir.Neurons)
    feeds = (node for node in graph.drive_of(neurons) if isinstance(node, ir.Connection))
    return sum(feed.weights.size for feed in feeds)
