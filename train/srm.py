"""Trains an SRM classifier on a data set."""

from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Graph
from spikec.compiler.model import Model
from spikec.compiler.passes import build_model
from spikec.datasets import Dataset
from spikec.targets.board_table import Board
from spikec.training.design import Design
from spikec.training.export import to_graph
from spikec.training.fitting import Progress, Schedule, fit, reproducibly
from spikec.training.layers import SrmClassifier
from spikec.training.presets import PRESETS, designed
from spikec.training.sizing import first_that_fits
from spikec.training.task import Task


def train_srm(
    data: Dataset,
    preset: str | Design = "small",
    board: Board | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    """`preset` is a preset's name, or a design, which narrows if it does not fit the board."""
    if isinstance(preset, Design):
        candidates = designed(lambda _: preset)
    elif preset in PRESETS:
        candidates = PRESETS[preset]
    else:
        raise ModelError(f"unknown preset {preset!r}; choose one of {', '.join(PRESETS)}")
    task = Task.of(data)

    def graph_of(candidate: tuple[SrmClassifier, Schedule]) -> Graph:
        candidate[0].fit_input(task.cases)
        return to_graph(candidate[0])

    with reproducibly(seed):
        network, schedule = first_that_fits(candidates(task), graph_of, board)
        fit(network, task.cases, task.targets, schedule, progress)
    return build_model(to_graph(network), data.cases, data.classes(), data.channel_names)
