"""Comparing a device with the integer reference, step by step."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spikec.compiler.ir import Array, Graph
from spikec.compiler.reference import Moment, confidence, decide, events_at, simulate
from spikec.compiler.trace import first_difference, trace_words
from spikec.targets.errors import ToolError
from spikec.targets.link import Link, Outcome
from spikec.targets.stimuli import Stimulus

NO_EVENT = -1


@dataclass(frozen=True)
class Mismatch:
    """The first value that differs. Cases and steps count from 1, neurons from 0."""

    case: str
    step: int
    layer: str
    neuron: int | None
    what: str
    device: int
    reference: int

    def __str__(self) -> str:
        return f"{self.case}, {self.place}: {self.values}"

    @property
    def place(self) -> str:
        neuron = "" if self.neuron is None else f", neuron {self.neuron}"
        return f"step {self.step}, layer {self.layer}{neuron}"

    @property
    def values(self) -> str:
        return (
            f"the {self.what} is {self.device} on the device and {self.reference} in the reference"
        )


@dataclass(frozen=True)
class Comparison:
    """`outcomes` has one a stimulus; `mismatches` counts the stimuli on which anything differed."""

    outcomes: list[Outcome]
    mismatches: int
    first_mismatch: Mismatch | None


def compare(
    link: Link, graph: Graph, stimuli: Sequence[Stimulus], progress: Callable[[int, int], None]
) -> Comparison:
    outcomes, differing = [], []
    for stimulus, expected in zip(stimuli, _expectations(graph, stimuli), strict=True):
        outcome = link.retrying(partial(_run, link, stimulus))
        if (outcome.digest, outcome.decision, outcome.confidence) != expected:
            differing.append(stimulus)
        outcomes.append(outcome)
        progress(len(outcomes), len(stimuli))
    first = link.retrying(partial(_replay, link, graph, differing[0])) if differing else None
    return Comparison(outcomes, len(differing), first)


def _run(link: Link, stimulus: Stimulus) -> Outcome:
    link.begin()
    link.feed(stimulus.command, stimulus.encoded)
    return link.finish()


def _answers(graph: Graph, scores: Array) -> tuple[list[int], list[int]]:
    return decide(scores).tolist(), confidence(graph.readout, scores).tolist()


def _chain(digests: list[int], moment: Moment) -> None:
    """Continues each running case's digest over the step's event, if any, and its state."""
    for case, class_index in events_at(moment):
        digests[case] = zlib.crc32(class_index.to_bytes(2, "little"), digests[case])
    words = trace_words(moment.simulation)
    for row, case in zip(moment.running, moment.cases, strict=True):
        digests[case] = zlib.crc32(words[row].tobytes(), digests[case])


def _expectations(graph: Graph, stimuli: Sequence[Stimulus]) -> Iterator[tuple[int, int, int]]:
    """The digest, decision and confidence of each stimulus."""
    digests = [0] * len(stimuli)
    scores = np.zeros((len(stimuli), graph.readout.size), np.int64)
    for moment in simulate(graph, [stimulus.inputs for stimulus in stimuli]):
        _chain(digests, moment)
        scores[moment.cases] = moment.simulation.scores[moment.running]
    return zip(digests, *_answers(graph, scores), strict=True)


def _event_behind(graph: Graph, before: int, state: Array, digest: int) -> int | None:
    """The event that takes a digest from `before` to `digest`, with this state."""
    for raised in range(NO_EVENT, graph.readout.size):
        word = b"" if raised == NO_EVENT else raised.to_bytes(2, "little")
        if zlib.crc32(word + state.tobytes(), before) == digest:
            return raised
    return None


def _replay(link: Link, graph: Graph, stimulus: Stimulus) -> Mismatch:
    """Runs a stimulus again a step at a time, and fetches the state where the digests part."""
    link.begin()
    digests, factor = [0], graph.samples_per_step
    for step, moment in enumerate(simulate(graph, [stimulus.inputs]), 1):
        samples = stimulus.encoded[(step - 1) * factor : step * factor]
        found = link.feed(stimulus.command, samples)
        if len(samples) < factor:
            found = link.finish().digest
        before, wanted = digests[0], trace_words(moment.simulation)[0]
        _chain(digests, moment)
        if found == digests[0]:
            continue
        if cause := first_difference(graph, link.trace(), wanted):
            values = cause.device, cause.reference
            return Mismatch(stimulus.title, step, cause.layer, cause.neuron, cause.what, *values)
        if (raised := _event_behind(graph, before, wanted, found)) is not None:
            due = next((class_index for _, class_index in events_at(moment)), NO_EVENT)
            return Mismatch(stimulus.title, step, graph.readout.name, None, "event", raised, due)
    outcome = link.finish()
    (decision,), (certainty,) = _answers(graph, moment.simulation.scores)
    for what, *pair in (
        ("class", outcome.decision, decision),
        ("confidence", outcome.confidence, certainty),
        ("digest", outcome.digest, digests[0]),
    ):
        if pair[0] != pair[1]:
            return Mismatch(stimulus.title, step, graph.readout.name, None, what, *pair)
    raise ToolError(f"{stimulus.title} differed once but not when replayed; the device is unstable")
