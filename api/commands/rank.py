"""The commands' work for rank-order matchers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import mean
from typing import Any

import numpy as np

from spikec.commands.kinds import Trial
from spikec.commands.reading import note_foreign_labels, read_for
from spikec.commands.reporting import Progress, Rows, percent
from spikec.commands.results import Evaluation, Verification
from spikec.commands.scoring import accuracy
from spikec.compiler.model import Model
from spikec.compiler.rank.learned import with_learned as with_learned
from spikec.compiler.rank.machine import Lesson, RankMachine
from spikec.compiler.rank.nodes import matcher_of
from spikec.compiler.rank.reference import recognise_rows
from spikec.datasets import Dataset
from spikec.datasets.dataset import label_key
from spikec.targets import calls
from spikec.targets.board_table import Board
from spikec.targets.link import Link
from spikec.targets.rank_script import Calls, Operation, count_stress, inputs_of, stress

OPTIONS = ("encoder", "constants", "references", "distance", "prototypes", "margin")


def train(data: Dataset, board: Board | None, seed: int, **options: Any) -> Model:
    from spikec.training.rank import RankSettings, train_rank  # scikit-learn is slow to load

    return train_rank(data, RankSettings(**options), board, seed)


@dataclass(frozen=True)
class RankEvaluation(Evaluation):
    """`accuracy_forced` and `spikes_to_decision` are of the causal decision, fields ignored."""

    accuracy_forced: float | None
    spikes_to_decision: float
    prototypes: int

    def rows(self) -> Rows:
        return [
            *super().rows(),
            ("accuracy, early and forced", percent(self.accuracy_forced)),
            ("spikes to that decision", f"{self.spikes_to_decision:.2f}"),
            ("prototypes", self.prototypes),
        ]


def evaluate(model: Model, data: Dataset) -> RankEvaluation:
    node, rows = matcher_of(model.integers), np.concatenate(data.cases)
    floats, integers = (recognise_rows(graph, rows) for graph in (model.floats, model.integers))
    forced, spikes = integers.causal(node.margin)
    return RankEvaluation(
        **Evaluation.scores(model, data, floats.verdict, integers.verdict),
        accuracy_forced=accuracy(model.classes, data, forced),
        spikes_to_decision=float(spikes.mean()),
        prototypes=len(node.ranks),
    )


@dataclass(frozen=True, kw_only=True)
class RankVerification(Verification):
    """A case's cost runs to the final answer, and `cost_to_decision` to the early one.

    `lessons` counts the outcomes of learning on the device.
    """

    accuracy_forced: float | None = None
    cost_to_decision: float | None = None
    cost_per_spike: float | None = None
    cost_worst_spike: int | None = None
    lessons: dict[str, int] | None = None

    def rows(self) -> Rows:
        lessons = ", ".join(f"{count} {name}" for name, count in (self.lessons or {}).items())
        return [
            *super().rows(),
            ("accuracy, early and forced", percent(self.accuracy_forced)),
            (f"{self.unit} to that decision", self.cost_to_decision),
            (f"{self.unit} a spike", self.cost_per_spike),
            ("lessons", lessons or None),
        ]


def verifier(trial: Trial) -> Callable[[Link, Progress], Verification]:
    model, graph, classes = trial.model, trial.model.integers, list(trial.model.classes)
    lessons = None if trial.learn is None else read_for(model, trial.learn, "training")
    if lessons:
        known = set(map(label_key, classes))
        classes += [name for name in lessons.classes() if label_key(name) not in known]
    data = None if trial.data is None else read_for(model, trial.data)
    if data:
        note_foreign_labels(classes, data)

    def all_calls(making: Calls) -> Iterator[calls.Call]:
        yield from making.begin("start")
        if lessons:
            inputs = inputs_of(graph, np.concatenate(lessons.cases))
            yield from making.lessons(inputs, lessons.class_indices(classes).tolist())
        if data:
            yield from making.cases(inputs_of(graph, np.concatenate(data.cases)))
        yield from stress(making, trial.learning)
        yield from count_stress(making, model)

    def script() -> tuple[RankMachine, Iterator[calls.Call]]:
        machine = RankMachine(graph, trial.learning)
        return machine, all_calls(Calls(machine, trial.may_store))

    def verify(link: Link, show: Progress) -> Verification:
        session = calls.run(link, script, show)
        # Not as Lessons: a faulty device may answer anything.
        taught = [answer.result for answer in session.of("lesson", Operation.LEARN)]
        outcomes = {each.name.lower(): taught.count(each) for each in Lesson if each in taught}
        report = replace(RankVerification.of_calls(session, data), lessons=outcomes or None)
        if data is None:
            return report
        steps, ends = (session.of("case", call) for call in (Operation.STEP, Operation.FINISH))
        costs = [step.cost + end.cost for step, end in zip(steps, ends, strict=True)]
        spikes = [answer.cost for answer in session.of("case", Operation.SPIKE)] or [0]
        return replace(
            report,
            accuracy=accuracy(classes, data, [end.result for end in ends]),
            accuracy_forced=accuracy(classes, data, [step.result for step in steps]),
            cost_per_case=mean(costs),
            cost_per_sample=mean(costs),
            cost_worst_sample=max(costs),
            cost_to_decision=mean(step.cost for step in steps),
            cost_per_spike=mean(spikes),
            cost_worst_spike=max(spikes),
        )

    return verify
