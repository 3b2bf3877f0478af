"""From a neuron network's float graph to a model."""

from collections.abc import Sequence

from spikec.compiler.check import check
from spikec.compiler.ir import Array, Graph
from spikec.compiler.model import Model
from spikec.compiler.quantise import quantise
from spikec.compiler.sleep import add_sleep_tables


def build_model(
    floats: Graph,
    cases: Sequence[Array],
    classes: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    rate: float | None = None,
) -> Model:
    """Takes a float graph through every pass. `cases` calibrate the quantiser."""
    integers = check(quantise(check(floats), cases))
    integers = add_sleep_tables(integers)
    if channels is None:
        channels = [f"channel {number}" for number in range(floats.input.size)]
    if classes is None:
        classes = [str(number) for number in range(floats.readout.size)]
    return Model(floats, integers, tuple(channels), tuple(classes), rate and float(rate))
