"""The commands' work for winner-take-all networks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import mean
from typing import Any

import numpy as np

from spikec.commands.kinds import Trial
from spikec.commands.reading import read_for
from spikec.commands.reporting import Progress, Rows, note, percent
from spikec.commands.results import Evaluation, Verification
from spikec.compiler.errors import ModelError
from spikec.compiler.hmm.floats import float_states
from spikec.compiler.hmm.learned import with_learned as with_learned
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.hmm.nodes import BIT, ROW_TOTAL, Mode, circuit_of
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.datasets import Dataset
from spikec.targets import calls
from spikec.targets.board_table import Board
from spikec.targets.errors import ProjectError
from spikec.targets.hmm_script import STEPS, Calls, Operation, count_stress, stress
from spikec.targets.link import Link

OPTIONS = ("states", "mode")


def train(data: Dataset, board: Board | None, seed: int, **options: Any) -> Model:
    from spikec.training.hmm import train_hmm  # SciPy is slow to load

    mode = options.get("mode", Mode.BELIEF)
    if "states" not in options:
        raise ModelError("--kind hmm needs --states, the number of hidden states to find")
    if mode not in list(Mode):
        raise ModelError(f"unknown mode {mode!r}; choose one of {', '.join(Mode)}")
    model = train_hmm(data, options["states"], Mode(mode), board, seed)
    found = HmmMachine(model.integers).follow(data.cases).states
    shares = np.bincount(found, minlength=len(model.classes)) / len(found)
    note(f"the states take {', '.join(f'{share:.1%}' for share in shares)} of the steps")
    if shares.min() < 0.001:
        note(
            "a state is unused: there are fewer modes, or they lie closer together than a 16th of "
            "a channel's range; remove dropouts, or take the logarithm of such a channel"
        )
    return model


def matched(found: Array, truth: Array, states: int) -> Array:
    """Each state's label: the best pairing, and for a state left over its commonest label."""
    from scipy.optimize import linear_sum_assignment  # SciPy is slow to load

    together = np.zeros((states, truth.max() + 1), np.int64)
    np.add.at(together, (found, truth), 1)
    labels = np.asarray(together.argmax(1))
    paired, partners = linear_sum_assignment(together, maximize=True)
    labels[paired] = partners
    return labels


def _scored(model: Model, data: Dataset, found: Array) -> tuple[float | None, list[str] | None]:
    """The accuracy, and each state's label."""
    if data.labels is None:
        return None, None
    names = data.classes()
    truth = data.class_indices(names)
    labels = matched(found, truth, len(model.classes))
    return float(np.mean(labels[found] == truth)), [names[label] for label in labels]


@dataclass(frozen=True)
class HmmEvaluation(Evaluation):
    """A case is a stream; `decisions`, `probability` and `surprise` (in bits) are each step's.

    `matching` is each state's label, as paired on this data. `unusual` is the share of steps over
    the model's limit of surprise. `transitions` is moves x from x to.
    """

    steps: int
    states: list[str]
    matching: list[str] | None
    transitions: list[list[list[float]]]
    unusual: float
    probability: list[float]
    surprise: list[float]

    def rows(self) -> Rows:
        rows = [row for row in super().rows() if row[0] != "unknown"]
        rows += [("steps", self.steps), ("unusual steps", percent(self.unusual))]
        rows += [("mean surprise", f"{mean(self.surprise):.2f} bits")]
        for number, state in enumerate(self.states):
            share = percent(self.decisions.count(state) / self.steps)
            label = f", as {self.matching[number]!r}" if self.matching else ""
            onward = " ".join(f"{entry:.3f}" for entry in self.transitions[0][number])
            rows.append((state, f"goes to {onward}; {share} of steps{label}"))
        return rows


def evaluate(model: Model, data: Dataset) -> HmmEvaluation:
    node, decoding = circuit_of(model.integers), HmmMachine(model.integers).follow(data.cases)
    floats = np.concatenate([float_states(model.floats, stream) for stream in data.cases])
    accuracy, matching = _scored(model, data, decoding.states)
    scores = Evaluation.scores(model, replace(data, labels=None), floats, decoding.states)
    scores |= {"accuracy_float": _scored(model, data, floats)[0], "accuracy_integer": accuracy}
    return HmmEvaluation(
        **scores,
        steps=len(floats),
        states=list(model.classes),
        matching=matching,
        transitions=(node.transitions / ROW_TOTAL).round(5).tolist(),
        unusual=float(np.mean(decoding.surprise > node.unusual / BIT)),
        probability=decoding.probability.round(4).tolist(),
        surprise=decoding.surprise.round(3).tolist(),
    )


@dataclass(frozen=True, kw_only=True)
class HmmVerification(Verification):
    """A sample's cost runs to the class; `cost_per_answer` adds its probability and surprise."""

    steps: int = 0
    learning_steps: int = 0
    cost_per_answer: float | None = None
    cost_per_learning_step: float | None = None
    cost_worst_learning_step: int | None = None

    def rows(self) -> Rows:
        return [
            *super().rows(),
            (f"{self.unit} for probability and surprise", self.cost_per_answer),
            ("steps learned", self.learning_steps or None),
            (f"{self.unit} a learning step", self.cost_per_learning_step),
            (f"{self.unit}, worst learning step", self.cost_worst_learning_step),
        ]


def verifier(trial: Trial) -> Callable[[Link, Progress], Verification]:
    model, learning = trial.model, trial.learning
    if trial.learn is not None and not learning.enabled:
        raise ProjectError("this firmware cannot learn; compile it with --learning")
    lessons = read_for(model, trial.learn, "training") if trial.learn else None
    data = read_for(model, trial.data) if trial.data else None

    def all_calls(making: Calls) -> Iterator[calls.Call]:
        yield from making.begin("start")
        if lessons:
            yield from making.lessons(lessons.cases)
        if data:
            yield from making.streams("case", data.cases)
        yield from stress(making)
        yield from count_stress(making, model)

    def verify(link: Link, show: Progress) -> Verification:
        def script() -> tuple[HmmMachine, Iterator[calls.Call]]:
            machine = HmmMachine(model.integers, learning)
            return machine, all_calls(Calls(machine, trial.may_store, link.capacity))

        session = calls.run(link, script, show)
        taught = [answer.cost for answer in _steps(session, "lesson")]
        report = replace(
            HmmVerification.of_calls(session, data),
            learning_steps=len(taught),
            cost_per_learning_step=mean(taught) if taught else None,
            cost_worst_learning_step=max(taught, default=None),
        )
        if data is None:
            return report
        steps = _steps(session, "case")
        costs = [answer.cost for answer in steps]
        # A faulty device may answer anything.
        found = np.clip([answer.result for answer in steps], 0, len(model.classes) - 1)
        return replace(
            report,
            steps=len(steps),
            accuracy=_scored(model, data, found)[0],
            cost_per_case=sum(costs) / len(data.cases),
            cost_per_sample=mean(costs),
            cost_worst_sample=max(costs),
            cost_per_answer=mean(answer.cost for answer in session.of("case", Operation.ANSWER)),
        )

    return verify


def _steps(session: calls.Session, kind_of_case: str) -> list[calls.Answer]:
    return [
        answer
        for answer in session.answers
        if answer.call.case.startswith(kind_of_case) and answer.call.operation in STEPS
    ]
