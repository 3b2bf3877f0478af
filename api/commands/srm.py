"""The commands' work for neuron networks: trained SRM classifiers and imported ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from spikec.commands.kinds import Progress, Trial
from spikec.commands.labelled import accuracy, load_for
from spikec.commands.reporting import progress
from spikec.commands.results import Evaluation, Rows, Verification
from spikec.compiler.activity import Activity, activity
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model
from spikec.compiler.reference import decide, final_scores
from spikec.datasets import Dataset
from spikec.targets.board_table import Board
from spikec.targets.comparison import compare
from spikec.targets.link import Link
from spikec.targets.stimuli import data_stimuli, stress_stimuli

OPTIONS = ("preset",)
_DOES_NOT_LEARN = "this model does not learn on the device; --kind rank and hmm do"


def train(data: Dataset, board: Board | None, seed: int, preset: str = "small") -> Model:
    data.required_labels()
    from spikec.training.srm import train_srm  # PyTorch is slow to load

    with progress("Training") as show:
        return train_srm(data, preset, board, seed, show)


def evaluate(model: Model, data: Dataset) -> Evaluation:
    forms = (decide(final_scores(graph, data.cases)) for graph in (model.floats, model.integers))
    return Evaluation(**Evaluation.scores(model, data, *forms))


@dataclass(frozen=True, kw_only=True)
class NetworkVerification(Verification):
    layers: list[Activity] | None = None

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
        return [*super().rows(), *layers]


def verifier(trial: Trial) -> Callable[[Link, Progress], Verification]:
    if trial.learn is not None:
        raise ModelError(_DOES_NOT_LEARN)
    graph = trial.model.integers
    data = None if trial.data is None else load_for(trial.model, trial.data)
    cases = data_stimuli(graph, data.cases) if data else []

    def verify(link: Link, show: Progress) -> Verification:
        stress = stress_stimuli(graph, link.capacity)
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
            layers=activity(graph, [case.inputs for case in cases]),
            cost_per_case=cost / len(cases),
            cost_per_sample=cost / sum(map(len, data.cases)),
            cost_worst_sample=max(outcome.cost_worst_sample for outcome in outcomes),
        )

    return verify


def with_learned(model: Model, learned: bytes, new_classes: list[str]) -> Model:
    raise ModelError(_DOES_NOT_LEARN)
