"""What an integer accumulator can hold at worst, over every possible input."""

import numpy as np

from spikec.compiler import ir
from spikec.compiler.ir import STATE_MAX, STATE_MIN, Array, Graph, Node, Signal

# A drive leaves room in 32 bits for the decayed state and the late reset that are added to it.
DRIVE_MAX = (1 << 31) - (1 << 16)
NARROW_WEIGHT_MAX = 127
# The largest drive for the 16-bit path of spk_lif_avr.h.
SHORT_DRIVE_MAX = 32_255


def reach(graph: Graph, node: Node) -> int:
    """The largest magnitude among spikes, counts or values that a node can hand on."""
    if graph.signal_from(node) is Signal.VALUES:
        return -STATE_MIN
    match node:
        case ir.Neurons(threshold=threshold) if threshold is not None:
            return min(node.max_spikes, STATE_MAX // int(threshold.min()))
        case ir.Pool():
            return min(reach(graph, graph[node.source]) * node.growth, STATE_MAX)
        case ir.Delay():
            return reach(graph, graph[node.source])
    return 1


def columns_of(node: ir.Connection) -> Array:
    """The weights with a column for each output, or each output channel."""
    width = node.weights.size if isinstance(node, ir.Spread) else node.weights.shape[-1]
    return node.weights.reshape(-1, width)


def spike_sum_bound(weights: Array) -> int:
    return int(worst_spike_sum(weights))


def worst_spike_sum(weights: Array) -> float:
    """The worst sum over any set of rows: all of a column's positive or all its negative ones."""
    rising, falling = weights.clip(min=0).sum(axis=-2), weights.clip(max=0).sum(axis=-2)
    return float(max(rising.max(), -falling.min()))


def sum_bound(graph: Graph, node: ir.Connection | ir.WeightedReadout) -> int:
    """Holds for every partial sum too, so the order of the additions is free."""
    largest = reach(graph, graph[node.source])
    if isinstance(node, ir.WeightedReadout):
        return spike_sum_bound(node.weights) * largest
    if graph.signal_into(node) is Signal.VALUES:
        return int(np.abs(columns_of(node)).sum(axis=0).max()) * (largest >> node.input_shift)
    return spike_sum_bound(columns_of(node)) * largest


def drive_bound(graph: Graph, neurons: ir.Neurons) -> int:
    """The worst magnitude anywhere on the way from a population's inputs to its drive."""
    worst = total = 0
    for node in graph.drive_of(neurons):
        if isinstance(node, ir.Pool):
            total *= node.growth
            worst = max(worst, total)
        else:
            bias = 0 if node.bias is None else int(np.abs(node.bias).max())
            total += sum_bound(graph, node) * node.gain + bias
            worst, total = max(worst, total), -(-total >> node.shift)
    return worst


def score_bound(node: ir.Recogniser) -> int:
    """A trace settles where its leak takes away as much as a step can add."""
    most_added = max(node.fast_gain, node.slow_gain) * spike_sum_bound(node.weights) + 1
    return (
        (most_added << node.fast_leak)
        + (most_added << node.slow_leak)
        + int(np.abs(node.bias).max())
    )


def fits_16_bits(node: ir.Connection | ir.WeightedReadout) -> bool:
    return node.bound is not None and node.bound <= STATE_MAX


def weight_bits(node: ir.Connection) -> int:
    narrow = not isinstance(node, ir.Spread) and np.abs(node.weights).max() <= NARROW_WEIGHT_MAX
    return 8 if narrow else 16
