"""Trains an SRM classifier on a data set."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model
from spikec.compiler.passes import build_model
from spikec.datasets import DataError, Dataset
from spikec.targets.board_table import Board
from spikec.targets.budget import require_room_for_firmware
from spikec.targets.errors import FitError
from spikec.targets.kinds import library_for
from spikec.targets.library import Options
from spikec.targets.project_files import Sources
from spikec.training.export import to_graph
from spikec.training.fitting import Progress, Schedule, fit
from spikec.training.layers import SrmClassifier
from spikec.training.presets import PRESETS, Preset, Task

# Below this many parameters more threads only wait for each other.
_THREADED_FROM = 50_000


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
    if len(classes) < 2:
        raise DataError(f"{data.origin}: every case is {classes[0]!r}; training needs two classes")
    cases = [torch.tensor(case, dtype=torch.float32) for case in data.cases]
    task = Task(len(cases), statistics.median_high(map(len, cases)), data.channels, len(classes))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed % 2**64)
        network, schedule = _first_that_fits(PRESETS[preset], task, cases, board)
        with _tuned_for(network):
            fit(network, cases, torch.from_numpy(data.class_indices(classes)), schedule, progress)
    return build_model(to_graph(network), data.cases, classes, data.channel_names)


def _first_that_fits(
    preset: Preset, task: Task, cases: list[Tensor], board: Board | None
) -> tuple[SrmClassifier, Schedule]:
    """Training changes no size, so what cannot be compiled is refused before it starts."""
    refusals = []
    for network, schedule in preset(task):
        network.fit_input(cases)
        untrained = build_model(to_graph(network), [cases[0][:1].numpy()])
        try:
            if board:
                library = library_for(untrained, board, "model", Options())
                require_room_for_firmware(Sources(untrained, library, board, "model"))
        except FitError as refusal:
            refusals.append(refusal)
        else:
            return network, schedule
    raise refusals[-1]


@contextmanager
def _tuned_for(network: SrmClassifier) -> Iterator[None]:
    threads = torch.get_num_threads()
    if sum(parameter.numel() for parameter in network.parameters()) < _THREADED_FROM:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
