"""From a neuron network's float graph to a model."""

from collections.abc import Sequence

from spikec.compiler.activity import typical_traffic
from spikec.compiler.check import check
from spikec.compiler.ir import Array, Graph
from spikec.compiler.model import Model
from spikec.compiler.tuning import tune


def build_model(
    floats: Graph,
    cases: Sequence[Array],
    classes: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    rate: float | None = None,
) -> Model:
    """Takes a float graph through every pass, with 8-bit weights. `cases` tune the quantiser."""
    return named_model(floats, tune(check(floats), cases).integers, cases, classes, channels, rate)


def named_model(
    floats: Graph,
    integers: Graph,
    cases: Sequence[Array],
    classes: Sequence[str] | None,
    channels: Sequence[str] | None,
    rate: float | None,
) -> Model:
    """Classes and channels that have no names go by their numbers."""
    if channels is None:
        channels = [f"channel {number}" for number in range(floats.input.size)]
    if classes is None:
        classes = [str(number) for number in range(floats.readout.size)]
    names, flows = (tuple(channels), tuple(classes)), typical_traffic(integers, cases)
    return Model(floats, integers, *names, rate and float(rate), traffic=flows)
