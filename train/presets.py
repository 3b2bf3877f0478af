"""The networks that `spikec train` builds, and how it trains them."""

from collections.abc import Callable, Iterator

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


def designed(design_for: Callable[[Task], Design]) -> Preset:
    def preset(task: Task) -> Iterator[tuple[SrmClassifier, Schedule]]:
        for design in narrower(design_for(task)):
            yield build(design, task), design.schedule

    return preset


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


PRESETS: dict[str, Preset] = {
    "small": designed(default_design),
    "layered": designed(layered_design),
    "large": designed(large_design),
    "paper": paper,
}
