"""The networks that `spikec train` builds, and how it trains them.

Every setting follows from the shape of the training data, and was chosen by cross-validation
on training splits alone.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from spikec.compiler.check import MAX_FACTOR
from spikec.training.fitting import Schedule
from spikec.training.layers import (
    BinnedReadout,
    CountReadout,
    CubaEncoder,
    Sampler,
    SrmClassifier,
    SrmLayer,
    tau_of,
)


@dataclass(frozen=True)
class Task:
    """`length` is the median case's number of samples."""

    cases: int
    length: int
    channels: int
    classes: int


# Networks from the best to the smallest; the first that fits the board is trained.
Preset = Callable[[Task], Iterator[tuple[SrmClassifier, Schedule]]]

_STEPS_A_CASE = 24
_BINS = 3


def small(task: Task) -> Iterator[tuple[SrmClassifier, Schedule]]:
    """A few dozen steps a case, an encoder that mixes channels, one SRM layer, a binned readout."""
    factor = min(max(round(task.length / _STEPS_A_CASE), 2), MAX_FACTOR)
    steps = math.ceil(task.length / factor)
    updates = min(max(2000, task.cases * 2), 8000)
    schedule = Schedule(updates, learning_rate=0.015, weight_decay=0.1, activity_cost=0.03)
    hidden = min(max(32, math.ceil(task.classes / 16) * 16), 128)
    for encoders, neurons in ((hidden + 16, hidden), (32, 32), (24, 16), (16, 16), (8, 8)):
        sampler = Sampler(task.channels, factor, motion=True)
        encoder = CubaEncoder(
            sampler.size, encoders, mix=True, tau=tau_of(156), peak_rates=(0.3, 0.7)
        )
        layer = SrmLayer(encoders, neurons, tau_m=tau_of(200), tau_s=tau_of(94))
        readout = BinnedReadout(neurons, task.classes, _BINS, math.ceil(steps / _BINS), 6 / steps)
        yield SrmClassifier(sampler, encoder, [layer], readout), schedule


def paper(task: Task) -> Iterator[tuple[SrmClassifier, Schedule]]:
    """Table II of Fang, Shrestha and Qiu (2020), which gives no time constants."""
    encoders = 5 * task.channels
    tau_m = min(max(task.length / 4, 4), 40)
    layers = [
        SrmLayer(inputs, size, tau_m=tau_m, tau_s=tau_m / 10, sharpness=5, weight_scale=0.2)
        for inputs, size in ((encoders, 300), (300, 300), (300, task.classes))
    ]
    encoder = CubaEncoder(task.channels, encoders, tau=tau_of(200), sharpness=5)
    network = SrmClassifier(Sampler(task.channels), encoder, layers, CountReadout(0.5))
    yield network, Schedule(1500, learning_rate=0.002, weight_decay=0.5, activity_cost=0.3)


PRESETS: dict[str, Preset] = {"small": small, "paper": paper}
