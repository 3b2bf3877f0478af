"""The commands' work for neuron networks: trained SRM classifiers and imported ones."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from spikec.commands.arguments import Names, listed
from spikec.commands.kinds import DOES_NOT_LEARN, Trial
from spikec.commands.reading import in_windows, note_foreign_labels, read_for, read_whole
from spikec.commands.reporting import Progress, Rows, progress
from spikec.commands.results import Evaluation, Verification
from spikec.commands.scoring import accuracy
from spikec.commands.streaming import StreamEvaluation, scored_events, streams_of
from spikec.compiler.activity import Activity, activity
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model
from spikec.compiler.reference import decide, final_scores, stream_events
from spikec.datasets import DataError, Dataset
from spikec.datasets.streams import StreamTask, stream_task
from spikec.targets.board_table import Board
from spikec.targets.comparison import compare
from spikec.targets.host_evaluation import integer_scores
from spikec.targets.link import Link
from spikec.targets.stimuli import count_stimuli, data_stimuli, stress_stimuli

OPTIONS = ("preset", "mode", "background", "window")


def train(
    data: Dataset, board: Board | None, seed: int, design: Any = None, **options: Any
) -> Model:
    """`design` is what a search has found."""
    task = task_of(data, **options)
    with progress(f"Training for {task or 'cut cases'}") as show:
        return trained(data, task, design or options.get("preset"), board, seed, show)


def trained(
    data: Dataset,
    task: StreamTask | None,
    design: Any,
    board: Board | None,
    seed: int,
    show: Progress | None = None,
) -> Model:
    # PyTorch is slow to load.
    from spikec.training.srm import train_srm
    from spikec.training.streams import train_recogniser

    if task:
        return train_recogniser(data, task, design, board, seed, show)
    return train_srm(data, design or "small", board, seed, show)


def settled(data: Dataset, **options: Any) -> dict[str, Any]:
    """The options with the task spelled out, so that a part of the data gets the same one."""
    if (task := task_of(data, **options)) is None:
        return {**options, "mode": "cases"}
    mode = "states" if task.lasting else "events"
    return {"mode": mode, "background": task.background, "window": task.window}


def task_of(
    data: Dataset,
    preset: str | None = None,
    mode: str | None = None,
    background: Names | None = None,
    window: int | None = None,
) -> StreamTask | None:
    if isinstance(background, str) and background in data.classes():
        background = [background]  # a class may have commas in its name
    task = stream_task(data, mode, listed(background), window)
    if task and preset:
        raise ModelError(
            f"--preset shapes a classifier of cut cases, but this would be a recogniser of {task}; "
            "leave it out, or pass --mode cases"
        )
    if len(data.classes()) < 2 and (task is None or task.lasting):
        raise DataError(
            f"{data.origin}: every case is {data.classes()[0]!r}; training needs two classes"
        )
    return task


def evaluate(model: Model, data: Dataset) -> Evaluation:
    data = in_windows(model, data)
    with ThreadPoolExecutor(1) as beside:
        integers = beside.submit(integer_scores, model, data.cases)
        forms = map(decide, (final_scores(model.floats, data.cases), integers.result()))
    return Evaluation(**Evaluation.scores(model, data, *forms))


@dataclass(frozen=True, kw_only=True)
class NetworkVerification(Verification):
    layers: list[Activity] | None = None
    stream: StreamEvaluation | None = None

    def rows(self) -> Rows:
        layers = [
            (
                layer.name,
                f"{layer.spikes_per_case:,.0f} spikes and "
                f"{layer.synaptic_operations_per_case:,.0f} synaptic operations a case; "
                f"asleep for {layer.slept:.1%} of steps",
            )
            for layer in self.layers or []
        ]
        return [*super().rows(), *(self.stream.rows() if self.stream else ()), *layers]


def verifier(trial: Trial) -> Callable[[Link, Progress], Verification]:
    if trial.learn is not None:
        raise ModelError(DOES_NOT_LEARN)
    graph = trial.model.integers
    data, scored = None, None
    if trial.data is not None and trial.stream:
        data = read_whole(trial.model, trial.data)
        streams = streams_of(trial.model, data)
        samples = [stream.samples for stream in streams]
        scored = scored_events(trial.model, data, streams, stream_events(graph, samples))
        data = Dataset(data.origin, samples)
    elif trial.data is not None:
        data = read_for(trial.model, trial.data)
        note_foreign_labels(trial.model.classes, data)
    cases = data_stimuli(graph, data.cases) if data else []

    def verify(link: Link, show: Progress) -> Verification:
        stress = stress_stimuli(graph, link.capacity) + count_stimuli(trial.model)
        result = compare(link, graph, cases + stress, show)
        report = NetworkVerification(
            cases=len(cases),
            stress_cases=len(stress),
            mismatches=result.mismatches,
            first_mismatch=result.first_mismatch,
        )
        if data is None:
            return report
        outcomes = result.outcomes[: len(cases)]
        cost = sum(outcome.cost for outcome in outcomes)
        return replace(
            report,
            accuracy=accuracy(trial.model.classes, data, [each.decision for each in outcomes]),
            # Each event is in the digests, so without a mismatch these are the device's.
            stream=None if result.mismatches else scored,
            layers=activity(graph, [case.inputs for case in cases]),
            cost_per_case=cost / len(cases),
            cost_per_sample=cost / sum(map(len, data.cases)),
            cost_worst_sample=max(outcome.cost_worst_sample for outcome in outcomes),
        )

    return verify
