"""What an integer accumulator can hold at worst, over every possible input."""

import numpy as np

from spikec.compiler.ir import STATE_MAX, STATE_MIN, Array, BinnedSum, Connection, Signal, Spread

# A drive leaves room in 32 bits for the decayed state that is added to it.
DRIVE_MAX = (1 << 31) - (1 << 16)


def spike_sum_bound(weights: Array) -> int:
    """The worst sum over any set of rows: all of a column's positive or all its negative ones."""
    rising, falling = weights.clip(min=0).sum(axis=-2), weights.clip(max=0).sum(axis=-2)
    return int(max(rising.max(), -falling.min()))


def sum_bound(node: Connection | BinnedSum, signal: Signal) -> int:
    """Holds for every partial sum too, so the order of the additions is free."""
    if isinstance(node, BinnedSum) or signal is Signal.SPIKES:
        return spike_sum_bound(node.weights)
    magnitudes = np.abs(node.weights)
    reach = magnitudes.ravel() if isinstance(node, Spread) else magnitudes.sum(axis=0)
    return int((reach * -STATE_MIN + (0 if node.bias is None else np.abs(node.bias))).max())


def drive_bound(node: Connection, signal: Signal) -> int:
    """The worst magnitude on the way from a connection's input to its drive."""
    if signal is Signal.VALUES:
        return sum_bound(node, signal)
    bias = 0 if node.bias is None else int(np.abs(node.bias).max())
    return sum_bound(node, signal) * node.gain + bias


def fits_16_bits(node: Connection | BinnedSum) -> bool:
    return node.bound is not None and node.bound <= STATE_MAX
