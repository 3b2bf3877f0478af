"""A recogniser's events on endless streams, scored against what happens in them."""

import math
import statistics
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from spikec.commands.reporting import Report, Rows, facts, percent
from spikec.compiler import ir
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model
from spikec.compiler.reference import Event
from spikec.datasets import Dataset
from spikec.datasets.splicing import Stream, rejoined, spliced
from spikec.targets.host_evaluation import integer_events

_LISTED = 20
_VALIDATED_CASES = 300
_WINDOWS_A_GESTURE = 3


@dataclass(frozen=True)
class Reported:
    """`sample` counts from 0. `right` is None where the labels cannot tell."""

    stream: str
    sample: int
    label: str
    right: bool | None


@dataclass(frozen=True)
class StreamEvaluation(Report):
    """An event is right if it is the first of its class between an occurrence's start and half a
    window after its end. Latency is the median from that start. Times need a sample rate."""

    samples: int
    events: list[Reported]
    occurrences: int | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    false_alarms: int | None = None
    false_alarms_per_hour: float | None = None
    latency_samples: float | None = None
    latency_seconds: float | None = None

    def rows(self) -> Rows:
        rows: list[tuple[str, object]] = [("samples", self.samples), ("events", len(self.events))]
        if self.occurrences is None:
            first = self.events[:_LISTED]
            return rows + [(f"{each.stream}, sample {each.sample}", each.label) for each in first]
        hourly, seconds = self.false_alarms_per_hour, self.latency_seconds
        latency = None if self.latency_samples is None else f"{self.latency_samples:g} samples"
        return [
            *rows,
            ("occurrences", self.occurrences),
            ("precision", percent(self.precision)),
            ("recall", percent(self.recall)),
            ("F1", percent(self.f1)),
            ("latency", latency if seconds is None else f"{latency}, {seconds:.2f} s"),
            ("false alarms", self.false_alarms),
            ("false alarms an hour", None if hourly is None else f"{hourly:.1f}"),
        ]

    def __str__(self) -> str:
        return facts(self.rows())


def held_out_events(model: Model, held: Dataset) -> StreamEvaluation | None:
    """For validation: over a few hundred cases at most, and None for other than a recogniser."""
    if model.integers.recogniser is None:
        return None
    every = 1 if held.continuous else math.ceil(len(held.cases) / _VALIDATED_CASES)
    return evaluate_streams(model, held.subset(range(0, len(held.cases), every)))


def recogniser_of(model: Model) -> ir.Recogniser:
    if model.integers.recogniser is None:
        raise ModelError(
            "--stream needs a recogniser, and this model takes one case at a time; "
            "train it with --mode events or --mode states"
        )
    return model.integers.recogniser


def streams_of(model: Model, data: Dataset) -> list[Stream]:
    """Cut gestures get made-up rest between them; all else runs as it is."""
    recogniser = recogniser_of(model)
    if data.continuous or recogniser.lasting or data.labels is None:
        return rejoined(data)
    # Rest keeps in proportion to gestures that are far shorter or longer than a second.
    window = recogniser.window
    return spliced(data, second=min(max(round(model.rate or window), window // 2), 4 * window))


def evaluate_streams(
    model: Model, data: Dataset, streams: Sequence[Stream] = ()
) -> StreamEvaluation:
    """`streams` are the data's, for a caller that has made them already."""
    streams = streams or streams_of(model, data)
    found = integer_events(model, [stream.samples for stream in streams])
    return scored_events(model, data, streams, found)


def scored_events(
    model: Model, data: Dataset, streams: Sequence[Stream], found: list[list[Event]]
) -> StreamEvaluation:
    recogniser, rate = recogniser_of(model), model.rate
    truth = data.class_indices(model.classes).tolist() if data.labels else None
    reported, latencies, occurrences = [], list[int](), 0
    for stream, events in zip(streams, found, strict=True):
        due = _due(stream, truth or [], recogniser)
        delays = _delays(events, due, math.ceil(recogniser.window / 2))
        unjudged = _repeats(events, due, recogniser) - delays.keys()
        occurrences += len(due)
        latencies += delays.values()
        reported += [
            Reported(
                stream.name,
                stream.offset + event.sample,
                model.classes[event.class_index],
                None if truth is None or event in unjudged else event in delays,
            )
            for event in events
        ]
    samples = sum(len(stream.samples) for stream in streams)
    if truth is None:
        return StreamEvaluation(samples, reported)
    hits, alarms = len(latencies), sum(each.right is False for each in reported)
    latency = statistics.median(latencies) if latencies else None
    return StreamEvaluation(
        samples,
        reported,
        occurrences,
        precision=hits / (hits + alarms) if hits + alarms else None,
        recall=hits / occurrences if occurrences else None,
        f1=2 * hits / (occurrences + hits + alarms) if occurrences else None,
        false_alarms=alarms,
        false_alarms_per_hour=rate and alarms / (samples / rate / 3600),
        latency_samples=latency,
        latency_seconds=None if rate is None or latency is None else latency / rate,
    )


def _due(stream: Stream, truth: list[int], recogniser: ir.Recogniser) -> list[tuple[int, int, int]]:
    """The start, end and class of all that should be reported. A state that goes on is one."""
    due: list[tuple[int, int, int]] = []
    for case, start, end in stream.occurrences if truth else ():
        target = truth[case]
        if target == recogniser.size or recogniser.silent[target]:
            continue
        if recogniser.lasting and due and due[-1][1:] == (start, target):
            start = due.pop()[0]
        due.append((start, end, target))
    return due


def _repeats(
    events: list[Event], due: list[tuple[int, int, int]], recogniser: ir.Recogniser
) -> set[Event]:
    """Events of a block's own class, where the block is long enough for many of its gesture."""
    return {
        event
        for start, end, target in due
        if not recogniser.lasting and end - start > _WINDOWS_A_GESTURE * recogniser.window
        for event in events[bisect_right(events, (start, -1)) : bisect_right(events, (end, -1))]
        if event.class_index == target
    }


def _delays(events: list[Event], due: list[tuple[int, int, int]], grace: int) -> dict[Event, int]:
    """Each right event, with the samples since its occurrence began."""
    delays: dict[Event, int] = {}
    for start, end, target in due:
        for place in range(bisect_right(events, (start, -1)), len(events)):
            event = events[place]
            if event.sample >= end + grace:
                break
            if event.class_index == target and event not in delays:
                delays[event] = event.sample + 1 - start
                break
    return delays
