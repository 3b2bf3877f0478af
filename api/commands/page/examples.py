"""Which of the data the page shows and measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikec.commands.page.confusion import is_right
from spikec.compiler.ir import Array
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.compiler.rank.nodes import OrderInput
from spikec.compiler.units import measured_input
from spikec.datasets import Dataset
from spikec.datasets.splicing import Stream

_MOST_SHOWN, _MOST_STEPS_SHOWN, _MOST_LABELS = 5, 1000, 20
_MOST_MEASURED, _MOST_STEPS_MEASURED = 40, 4000


@dataclass(frozen=True)
class Example:
    """`samples` may be only the first `of` so many."""

    title: str
    samples: Array
    of: int
    label: str | None = None
    decision: str | None = None


def _first_steps(model: Model, case: Array, steps: int) -> Array:
    graph = model.integers
    return case[: max(steps * min(graph.samples_per_step, 4) // graph.steps_per_sample, 1)]


def shown(model: Model, data: Dataset, decisions: Sequence[str | None]) -> list[Example]:
    """A case of each of the first classes, and the first that is decided wrongly."""
    if kind_of(model.integers) == "hmm":
        stream = data.cases[0]
        return [Example("Stream 1", _first_steps(model, stream, _MOST_STEPS_SHOWN), len(stream))]
    kinds = np.array(list(map(repr, decisions)) if data.labels is None else data.labels)
    chosen = sorted(np.unique(kinds, return_index=True)[1].tolist())[: _MOST_SHOWN - 1]
    wrong = (at for at, label in enumerate(data.labels or ()) if not is_right(label, decisions[at]))
    return [
        Example(
            f"Case {at + 1}",
            _first_steps(model, data.cases[at], _MOST_STEPS_SHOWN),
            len(data.cases[at]),
            data.labels[at] if data.labels else None,
            decisions[at] or "unknown",
        )
        for at in dict.fromkeys([*chosen, next(wrong, chosen[0])])
    ]


def of_stream(model: Model, data: Dataset, stream: Stream) -> Example:
    samples = _first_steps(model, stream.samples, _MOST_STEPS_SHOWN // 4)
    begun = [case for case, start, _ in stream.occurrences if start < len(samples)]
    labels = ", ".join(data.labels[case] for case in begun[:_MOST_LABELS]) if data.labels else None
    return Example("An unbroken stream", samples, len(stream.samples), labels)


def measured(model: Model, given: Sequence[Array]) -> Dataset:
    """Cases from all over the data, few and short enough to emulate in seconds."""
    cases = [_first_steps(model, case, _MOST_STEPS_MEASURED) for case in given]
    whole = len(_first_steps(model, np.empty(1 << 16), _MOST_STEPS_MEASURED))
    count = min(len(cases), _MOST_MEASURED, max(whole * len(cases) // sum(map(len, cases)), 1))
    places = np.linspace(0, len(cases) - 1, count).round().astype(int)
    return Dataset("the measured cases", [cases[place] for place in places])


def made_up(model: Model) -> Dataset:
    """Without data: noise about the training range, sparse spikes, or orders at random."""
    random, graph = np.random.default_rng(0), model.integers
    node, steps = measured_input(graph), 1 if graph.steps_per_sample > 1 else 30
    length = 1 if kind_of(graph) == "rank" else steps * graph.samples_per_step
    noise = random.random((8, length, graph.input.size))
    cases: Array
    if isinstance(graph.input, OrderInput):
        cases = noise.argsort(-1)
    else:
        cases = node.low + noise * (node.high - node.low) if node else noise < 0.1
    return Dataset("made-up input", list(cases.astype(np.float32)))
