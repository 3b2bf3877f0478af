"""A classifier's shape and schedule as plain numbers, and the network that they describe."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from spikec.training.fitting import Schedule
from spikec.training.layers import (
    BinnedReadout,
    CountingEncoder,
    CubaEncoder,
    Encoder,
    Sampler,
    SrmClassifier,
    SrmLayer,
    tau_of,
)
from spikec.training.task import Task

_FEWEST_NEURONS = 8


@dataclass(frozen=True)
class Design:
    """`factor`, `motion` and `history` are the sampler's. The readout has at most `bins` bins.

    Without a `hidden` layer of SRM neurons, the `encoders` fire several times a step. With one they
    fire once, as the tuned layers need. Sizes that are multiples of four waste nothing.
    """

    factor: int
    motion: bool
    history: int
    encoders: int
    hidden: int
    bins: int
    schedule: Schedule


def single_spike_layers(
    features: int, encoders: int, hidden: int
) -> tuple[CubaEncoder, list[SrmLayer]]:
    """An encoder, and a layer of any `hidden` neurons, with time constants tuned together."""
    encoder = CubaEncoder(features, encoders, mix=True, tau=tau_of(156), peak_rates=(0.3, 0.7))
    if not hidden:
        return encoder, []
    return encoder, [SrmLayer(encoders, hidden, tau_m=tau_of(200), tau_s=tau_of(94))]


def build(design: Design, task: Task) -> SrmClassifier:
    """An untrained network, which still needs `fit_input`."""
    sampler = Sampler(task.channels, design.factor, design.motion, design.history)
    steps = math.ceil(task.length / design.factor)
    encoder: Encoder
    if design.hidden:
        encoder, layers = single_spike_layers(sampler.size, design.encoders, design.hidden)
        gain = 6 / steps
    else:
        encoder, layers = CountingEncoder(sampler.size, design.encoders), []
        gain = 2 / steps / math.sqrt(design.encoders)
    steps_per_bin = min(math.ceil(steps / design.bins), 0xFFFF)
    bins = min(math.ceil(steps / steps_per_bin), design.bins)
    inputs = design.hidden or design.encoders
    readout = BinnedReadout(inputs, task.classes, bins, steps_per_bin, gain, smoothing=0.7)
    return SrmClassifier(sampler, encoder, layers, readout)


def narrower(design: Design) -> Iterator[Design]:
    """The design, then ever smaller ones."""
    yield design
    while max(design.encoders, design.hidden) > _FEWEST_NEURONS:
        design = replace(
            design,
            encoders=_fewer(design.encoders),
            hidden=_fewer(design.hidden),
            bins=math.ceil(design.bins * 0.75),
        )
        yield design
    yield replace(design, motion=False, history=0, bins=1)


def _fewer(neurons: int) -> int:
    return min(max(neurons * 3 // 16 * 4, _FEWEST_NEURONS), neurons)
