"""Trains an SRM classifier on a data set."""

import statistics

import torch

from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Graph
from spikec.compiler.model import Model
from spikec.compiler.passes import build_model
from spikec.datasets import Dataset
from spikec.targets.board_table import Board
from spikec.training.export import to_graph
from spikec.training.fitting import Progress, Schedule, fit, reproducibly
from spikec.training.layers import SrmClassifier
from spikec.training.presets import PRESETS, Task
from spikec.training.sizing import first_that_fits


def train_srm(
    data: Dataset,
    preset: str = "small",
    board: Board | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    if preset not in PRESETS:
        raise ModelError(f"unknown preset {preset!r}; choose {' or '.join(PRESETS)}")
    classes = data.classes()
    cases = [torch.tensor(case, dtype=torch.float32) for case in data.cases]
    task = Task(len(cases), statistics.median_high(map(len, cases)), data.channels, len(classes))

    def graph_of(candidate: tuple[SrmClassifier, Schedule]) -> Graph:
        candidate[0].fit_input(cases)
        return to_graph(candidate[0])

    with reproducibly(seed):
        network, schedule = first_that_fits(PRESETS[preset](task), graph_of, board)
        fit(network, cases, torch.from_numpy(data.class_indices(classes)), schedule, progress)
    return build_model(to_graph(network), data.cases, classes, data.channel_names)
