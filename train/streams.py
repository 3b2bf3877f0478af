"""Trains a recogniser for an endless stream."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from spikec.compiler import ir
from spikec.compiler.model import Model
from spikec.compiler.passes import build_model
from spikec.datasets import Dataset
from spikec.datasets.rest import Postures, rest
from spikec.datasets.streams import StreamTask
from spikec.targets.board_table import Board
from spikec.training.design import single_spike_layers
from spikec.training.export import body_nodes
from spikec.training.fitting import Progress, minimise, reproducibly
from spikec.training.layers import Sampler, spike_trains
from spikec.training.scenes import Scenes, Span
from spikec.training.sizing import first_that_fits
from spikec.training.stream_layers import LeakyReadout, StreamNetwork
from spikec.training.stream_targets import Goal, Targets

_BATCH = 32
_SCENES_AT_ONCE = 64
_FEWEST_SCENES, _MOST_SCENES, _SCENE_NUMBERS = 512, 8192, 100_000_000
# Real life has far more rest than the scenes, so a gesture needs these log odds more.
_CAUTION = 0.75
_INPUT_LIMIT = 16  # standard deviations, at which the integer input saturates


@dataclass(frozen=True)
class StreamDesign:
    """`steps` is how many the network takes over one window. Without `hidden` neurons the readout
    takes the encoder's spikes. `jitter` changes gains and offsets, in standard deviations."""

    steps: int
    encoders: int
    hidden: int
    updates: int
    jitter: float
    weight_decay: float
    learning_rate: float = 0.025
    activity_cost: float = 0.03


def default_stream_design(data: Dataset, task: StreamTask) -> StreamDesign:
    """Chosen on the training parts of three real data sets, and on their shape alone."""
    hidden = min(math.ceil(len(data.classes()) / 8) * 16, 96)
    encoders = hidden + (8 if data.channels > 3 else 0)
    windows = sum(map(len, data.cases)) // task.window
    return StreamDesign(
        steps=12 if task.lasting else 16,
        encoders=encoders,
        hidden=hidden,
        # States' labels lag and their postures drift, which a freer network learns by heart.
        updates=2000 if task.lasting else min(3000 + windows, 6000),
        weight_decay=0.3 if task.lasting else 0.01,
        # A few cases say little about how the next may differ.
        jitter=min(max(2 / math.sqrt(windows + 1), 0.05), 0.2),
    )


def train_recogniser(
    data: Dataset,
    task: StreamTask,
    design: StreamDesign | None = None,
    board: Board | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    design = design or default_stream_design(data, task)
    if len(data.classes()) == 1:
        data, task = _with_rest(data, task)
    classes = data.classes()
    factor = max(round(task.window / design.steps), 2)
    steps = math.ceil(task.window / factor)
    silent = np.isin(classes, task.background)
    goal = Goal(task.lasting, silent, factor, steps, patience=max(round(steps / 6), 1))
    sampler = Sampler(data.channels, factor, motion=True)
    sampler.fit([torch.tensor(case) for case in data.cases])
    with reproducibly(seed):
        narrower = (replace(design, encoders=size, hidden=size) for size in (16, 8))
        networks = (_network(each, sampler, goal) for each in (design, *narrower))
        network = first_that_fits(networks, lambda each: _graph(each, goal, task), board)
        scenes = Scenes(
            data.cases,
            data.class_indices(classes),
            task.window,
            sampler.spread.numpy(),
            np.random.default_rng(seed % 2**64),
        )
        _fit(network, *_staged(scenes, sampler, goal), goal, design, progress)
    examples = [case[: 2 * task.window] for case in data.cases]
    return build_model(_graph(network, goal, task), examples, classes, data.channel_names)


def _with_rest(data: Dataset, task: StreamTask) -> tuple[Dataset, StreamTask]:
    """A sole gesture needs a class to be told from, or no case of it could be named."""
    name = "nothing" if data.class_indices(["rest"])[0] == 0 else "rest"
    postures, random = map(Postures(data.cases).final, data.cases), np.random.default_rng(0)
    resting = [rest(posture, posture, task.window, (0, 1), random) for posture in postures]
    labels = [*data.required_labels(), *[name] * len(resting)]
    both = replace(data, cases=[*data.cases, *resting], labels=labels, sources=None)
    return both, replace(task, background=(name,))


def _network(design: StreamDesign, sampler: Sampler, goal: Goal) -> StreamNetwork:
    encoder, layers = single_spike_layers(sampler.size, design.encoders, design.hidden)
    leaks = (1, max(round(math.log2(goal.window) + 0.4), 2))
    readout = LeakyReadout(design.hidden or encoder.size, len(goal.silent), leaks)
    return StreamNetwork(sampler, encoder, layers, readout)


def _staged(scenes: Scenes, sampler: Sampler, goal: Goal) -> tuple[Tensor, Targets]:
    """Many scenes as steps, which are far smaller than their samples."""
    steps = scenes.length // sampler.factor
    length = steps * sampler.factor
    affordable = _SCENE_NUMBERS // (length * len(sampler.center))
    draw = scenes.of_states if goal.lasting else scenes.of_events
    staged, spans = [], list[list[Span]]()
    while len(spans) < np.clip(affordable, _FEWEST_SCENES, _MOST_SCENES):
        drawn = [draw() for _ in range(_SCENES_AT_ONCE)]
        samples = np.stack([np.concatenate(scene.pieces)[:length] for scene in drawn])
        staged.append(sampler(torch.from_numpy(samples), torch.full((len(drawn),), length)))
        spans += [scene.spans for scene in drawn]
    return torch.cat(staged).clamp(-_INPUT_LIMIT, _INPUT_LIMIT), goal.targets(spans, steps)


def _fit(
    network: StreamNetwork,
    scenes: Tensor,
    targets: Targets,
    goal: Goal,
    design: StreamDesign,
    progress: Progress | None,
) -> None:
    channels = len(network.sampler.center)
    network.encoder.fit(scenes[:256].flatten(0, 1))

    def batch_loss() -> Tensor:
        batch = torch.randint(len(scenes), (_BATCH,))
        gain, offset = (design.jitter * torch.randn(2, _BATCH, 1, channels)).unbind()
        steps = scenes[batch] * (1 + gain).repeat(1, 1, 2)
        steps[..., :channels] += offset
        trains = spike_trains(network.encoder, network.layers, steps)
        activity = sum(train.mean() for train in trains)
        loss = goal.loss(network.readout(trains[-1]), targets[batch])
        return loss + design.activity_cost * activity

    minimise(
        network, batch_loss, design.updates, design.learning_rate, design.weight_decay, progress
    )


def _graph(network: StreamNetwork, goal: Goal, task: StreamTask) -> ir.Graph:
    nodes, readout = body_nodes(network.sampler, network.encoder, network.layers), network.readout
    weights = readout.weights().detach().double().permute(1, 2, 0).flatten(1)
    recogniser = ir.Recogniser(
        name="readout",
        source=nodes[-1].name,
        size=len(goal.silent),
        unit=np.array(1.0),
        weights=weights.numpy(),
        bias=readout.bias.detach().double().numpy() - (0 if task.lasting else _CAUTION),
        fast_leak=readout.leaks[0],
        slow_leak=readout.leaks[1],
        silent=goal.silent.astype(np.float64),
        # A state must outlast a wobble, and is not reported anew after a short doubt.
        patience=goal.window if task.lasting else goal.patience,
        # As a gesture fades it may look like another for a moment.
        takeover=goal.window if task.lasting else max(goal.window // 2, 1),
        release=min(4 * goal.window, 255) if task.lasting else max(goal.window // 3, 1),
        window=task.window,
        lasting=task.lasting,
    )
    return ir.Graph((*nodes, recogniser))
