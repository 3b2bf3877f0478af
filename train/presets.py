"""The networks that `spikec train` builds, and how it trains them."""

import math
from collections.abc import Callable, Iterator

from spikec.training.augmentation import Augmentation
from spikec.training.design import Design, build, narrower
from spikec.training.fitting import Schedule
from spikec.training.layers import (
    CountReadout,
    CubaEncoder,
    Sampler,
    SrmClassifier,
    SrmLayer,
    tau_of,
)
from spikec.training.rules import default_design, large_design, layered_design
from spikec.training.task import Task

# Networks from the best to the smallest; the first that fits the board is trained.
Preset = Callable[[Task], Iterator[tuple[SrmClassifier, Schedule]]]

_PAPER = Schedule(1500, learning_rate=0.002, weight_decay=0.5, activity_cost=0.3)
_PAPER_HELD = Schedule(
    2000,
    learning_rate=0.001,
    weight_decay=0.1,
    activity_cost=0.03,
    mixup=0.5,
    batch_size=16,
    augmentation=Augmentation(shift=0.025, stretch=0.025, warp=0.025, offset=0.1, noise=0.35),
)


def designed(design_for: Callable[[Task], Design]) -> Preset:
    def preset(task: Task) -> Iterator[tuple[SrmClassifier, Schedule]]:
        for design in narrower(design_for(task)):
            yield build(design, task), design.schedule

    return preset


def paper(task: Task) -> Iterator[tuple[SrmClassifier, Schedule]]:
    """Table II of Fang, Shrestha and Qiu (2020), which gives no time constants.

    A short case has too few steps for sparse spikes: its samples are held, and its encoder is busy.
    """
    encoders, hold = 5 * task.channels, min(math.ceil(64 / task.length), 4)
    tau_m = min(max(task.length * hold / 4, 4), 40)
    layers = [
        SrmLayer(inputs, size, tau_m=tau_m, tau_s=tau_m / 10, sharpness=5, weight_scale=8 / tau_m)
        for inputs, size in ((encoders, 300), (300, 300), (300, task.classes))
    ]
    decay, peak_rates, gain = (128, (0.5, 0.9), 0.15) if hold > 1 else (200, (0.2, 0.5), 0.5)
    encoder = CubaEncoder(
        task.channels, encoders, tau=tau_of(decay), peak_rates=peak_rates, sharpness=5
    )
    network = SrmClassifier(Sampler(task.channels), encoder, layers, CountReadout(gain), hold)
    yield network, _PAPER_HELD if hold > 1 else _PAPER


PRESETS: dict[str, Preset] = {
    "small": designed(default_design),
    "layered": designed(layered_design),
    "large": designed(large_design),
    "paper": paper,
}
