"""Designs that follow from the training data.

The constants were chosen by cross-validation on training splits alone.
"""

import itertools
import math
from dataclasses import replace

import torch

from spikec.compiler.check import MAX_FACTOR
from spikec.training.augmentation import Augmentation, RunningSums
from spikec.training.design import Design
from spikec.training.fitting import Schedule, reproducibly
from spikec.training.layers import Sampler
from spikec.training.probe import error_of
from spikec.training.task import Task

_STEPS_A_CASE = 10
_MOST_BINS = 12
# A signal is smooth if the means of this many samples, or of a step, lose under this share of it.
_SMOOTH_FACTOR, _SMOOTH_LOSS = 4, 0.25
# With so few channels, motion, history and neurons cost little, and the class is in fine detail.
_FEW_CHANNELS = 4
_GENTLE = Augmentation(shift=0.025, stretch=0.025, warp=0.025, gain=0.05, noise=0.1)
_HISTORY = 2
# A dearer sampler must divide the probe's error by this, and by the next for twice the steps.
_WORTH_A_CHANGE, _WORTH_TWICE_THE_STEPS = 1.25, 1.1
_NEGLIGIBLE_ERROR = 0.02
_PROBED_CASES, _PROBED_STEPS = 300, 1 << 16


def default_design(task: Task) -> Design:
    """About ten steps a case, neurons that count, and no hidden layer."""
    neurons = 4 * round(max(6 * math.log2(len(task.cases) / 10), task.classes, 12) / 4)
    updates = min(max(1500, 4 * len(task.cases)), 8000)
    schedule = Schedule(updates, learning_rate=0.02, weight_decay=0.15, activity_cost=0, mixup=0.2)
    usual = Design(2, True, _HISTORY, min(neurons, 64), 0, _MOST_BINS, schedule)
    with reproducibly(0):
        some = task.part(torch.randperm(len(task.cases))[:_PROBED_CASES])
        return _probed(_usual_sampling(usual, some), some)


def layered_design(task: Task) -> Design:
    """Single spikes, and so more steps, through a hidden layer of SRM neurons."""
    design = default_design(task)
    hidden = min(max(32, math.ceil(task.classes / 16) * 16), 128)
    factor = max(design.factor // 2, 2)
    return replace(
        design,
        factor=factor,
        encoders=hidden + 16,
        hidden=hidden,
        bins=min(design.bins, math.ceil(task.length / factor / 3)),
        schedule=replace(
            design.schedule, learning_rate=0.015, weight_decay=0.1, activity_cost=0.03
        ),
    )


def large_design(task: Task) -> Design:
    """For accuracy at any cost."""
    design = default_design(task)
    return replace(
        design,
        factor=max(design.factor // 2, 2),
        history=_HISTORY,
        encoders=256,
        schedule=replace(design.schedule, dropout=0.2),
    )


def _usual_sampling(design: Design, task: Task) -> Design:
    """Smooth signals take longer steps, and the step before in place of motion."""
    factor = min(max(round(task.length / _STEPS_A_CASE), 2), MAX_FACTOR)
    if task.channels <= _FEW_CHANNELS:
        gentle = replace(design.schedule, mixup=0, augmentation=_GENTLE)
        return replace(design, factor=factor, encoders=max(design.encoders, 24), schedule=gentle)
    longer = max(factor, _SMOOTH_FACTOR)
    if _lost_by_averaging(task, longer) < _SMOOTH_LOSS:
        return replace(design, factor=longer, motion=False, history=int(task.length > longer))
    return replace(design, factor=factor, history=0)


def _lost_by_averaging(task: Task, factor: int) -> float:
    """The share of the standardised samples' power that the steps' means lack."""
    sampler = Sampler(task.channels, factor)
    sampler.fit(task.cases)
    lost = power = 0.0
    for case in task.cases:
        standard = (case - sampler.center) / sampler.spread
        means = sampler(case[None], torch.tensor([len(case)]))[0]
        lost += float((standard - means.repeat_interleave(factor, 0)[: len(case)]).square().sum())
        power += float(standard.square().sum())
    return lost / (power or 1)


def _probed(usual: Design, task: Task) -> Design:
    """Takes one bin if time does not matter, and a dearer sampler if that clearly does better."""
    standard = Sampler(task.channels)
    standard.fit(task.cases)
    sums = RunningSums(task.cases, standard)
    shortest = min(math.ceil(len(task.cases) * int(sums.lengths.max()) / _PROBED_STEPS), MAX_FACTOR)
    if usual.factor < shortest:
        return usual
    factors = {max(round(usual.factor / 2**halvings), shortest, 2) for halvings in range(5)}
    extras = {(usual.motion, usual.history), (True, usual.history), (True, _HISTORY)}

    def handicapped_error(design: Design) -> float:
        with reproducibly(0):
            error = error_of(design, task, sums)
        changed = replace(design, bins=usual.bins) != usual
        handicap = math.pow(_WORTH_TWICE_THE_STEPS, math.log2(usual.factor / design.factor))
        return (error + _NEGLIGIBLE_ERROR) * handicap * (_WORTH_A_CHANGE if changed else 1)

    options = itertools.product(sorted(factors), sorted(extras), (1, usual.bins))
    designs = (
        replace(usual, factor=factor, motion=motion, history=history, bins=bins)
        for factor, (motion, history), bins in options
    )
    return min(designs, key=handicapped_error)
