"""The pass that lets populations sleep: it gives them a bound and a decay table."""

import math
from dataclasses import replace

import numpy as np

from spikec.compiler.check import MAX_SLEEP, may_sleep
from spikec.compiler.ir import CROSS_BITS, DECAY_ONE, Array, Graph, Neurons

# A table row holds the factors of voltage, current and reset trace, and of current into voltage.
_ROW_SCALES = np.array([DECAY_ONE, DECAY_ONE, DECAY_ONE, 1 << CROSS_BITS])


def add_sleep_tables(graph: Graph) -> Graph:
    nodes = (
        _sleeping(node, graph.integer)
        if isinstance(node, Neurons) and may_sleep(graph, node)
        else node
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def _sleeping(node: Neurons, integer: bool) -> Neurons:
    """The node with its table, or unchanged if its state outlasts any table."""
    jumps = _jumps(node, DECAY_ONE if integer else 1)
    if integer:
        jumps = np.rint(jumps * _ROW_SCALES).astype(np.int64)
    alive = np.flatnonzero((jumps > (0 if integer else 2.0**-60)).any(axis=1))
    forgotten_after = int(alive[-1]) + 1
    stride = max(2, 1 << round(math.log2(forgotten_after) / 2))
    longest = math.ceil(forgotten_after / stride) * stride
    if longest > MAX_SLEEP:
        return node
    table = jumps[[*range(1, stride), *range(stride, longest + 1, stride)]]
    if integer and table.max() > 0xFFFF:
        return node
    # A current of at most (1 - decay) * threshold cannot lift the voltage to the threshold.
    assert node.threshold is not None
    if integer:
        sleep_current = (DECAY_ONE - node.decay) * (node.threshold - 1) // DECAY_ONE
    else:
        sleep_current = (1 - node.decay) * node.threshold
    return replace(
        node, sleep_table=table, sleep_stride=stride, sleep_current=np.asarray(sleep_current)
    )


def _jumps(node: Neurons, one: int) -> Array:
    """A row for every gap from 0 to MAX_SLEEP steps.

    Only products and sums in float64 go into it, so it is the same on every machine.
    """
    decays = (node.decay, node.current_decay, node.trace_decay)
    alpha, beta, gamma = (0.0 if decay is None else float(decay) / one for decay in decays)
    rows = [(1.0, 1.0, 1.0, 0.0)]
    for _ in range(MAX_SLEEP):
        voltage, current, trace, cross = rows[-1]
        felt = current if node.current_delayed else current * beta
        rows.append((voltage * alpha, current * beta, trace * gamma, cross * alpha + felt))
    return np.array(rows)
