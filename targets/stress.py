"""Awkward input that the verification of every kind of model draws on."""

import numpy as np

from spikec.compiler.ir import STATE_MAX, STATE_MIN, Array
from spikec.compiler.model import Model
from spikec.compiler.stages import index_type
from spikec.compiler.units import measured_input

_ODD_FLOATS = (np.nan, np.inf, -np.inf, 3e38, -3e38, -1, 0, 0.5)
_COUNT_SAMPLES = 12


def index_dtype(channels: int) -> np.dtype[np.unsignedinteger]:
    """A model's `_index`, as it crosses the link."""
    return np.dtype(index_type(channels).removesuffix("_t")).newbyteorder("<")


def odd_indices(random: np.random.Generator, channels: int, shape: int | tuple[int, int]) -> Array:
    """In no order, some repeated, and where an index has room some past the last channel."""
    return random.integers(0, min(channels + 8, np.iinfo(index_dtype(channels)).max + 1), shape)


def odd_floats(random: np.random.Generator, plausible: Array) -> Array:
    """`plausible`, with a fifth of it replaced by NaN, infinity and the like."""
    odd = random.choice(_ODD_FLOATS, plausible.shape)
    return np.where(random.random(odd.shape) < 0.2, odd, plausible).astype("<f4")


def odd_counts(model: Model) -> list[tuple[bytes, Array]]:
    """Samples for `_step_counts`, each with the input that it must become.

    Half are in the training range, and the rest of any size. A model without that call gets none.
    """
    node, scaling = measured_input(model.integers), model.count_scaling()
    if node is None or scaling is None:
        return []
    random, shape = np.random.default_rng(0), (_COUNT_SAMPLES, node.size)
    plausible = random.uniform(node.low, node.high, shape) / np.array(model.input_scale)
    spread = random.integers(STATE_MIN, STATE_MAX, shape) >> random.integers(0, 16, shape)
    extremes = np.repeat([[STATE_MIN], [STATE_MAX]], node.size, axis=1)
    counts = np.vstack([plausible, spread, extremes]).clip(STATE_MIN, STATE_MAX).astype("<i2")
    return list(zip((sample.tobytes() for sample in counts), scaling.read(counts), strict=True))
