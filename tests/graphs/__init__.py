"""Seeded random integer graphs over every node and option."""

from dataclasses import replace

import numpy as np

from graphs.branching import branching_graph
from graphs.chains import chain_graph, counting_graph, stream_graph
from graphs.corners import lif_graph, option_graph, scatter_graph, wide_graph
from spikec.compiler import ir
from spikec.compiler.bounds import spike_sum_bound
from spikec.compiler.ir import Signal
from spikec.compiler.model import Model

# Each makes a graph from any seed. The soak test and the fuzzers draw on them all.
FAMILIES = (
    chain_graph,
    counting_graph,
    stream_graph,
    branching_graph,
    lif_graph,
    option_graph,
    scatter_graph,
    wide_graph,
)
# The seeds for which `random_graph` gives classifiers whose encoders fire several times a step,
# and the first for which it gives graphs that branch, and recognisers.
COUNTING, BRANCHING, STREAMS = range(60, 100), 100, 10_000


def random_graph(seed):
    if seed in COUNTING:
        return counting_graph(seed)
    if seed >= STREAMS:
        return stream_graph(seed)
    return (branching_graph if seed >= BRANCHING else chain_graph)(seed)


def bounded(node, signal):
    """For a connection from spikes, whose bound needs no graph around it."""
    assert signal is Signal.SPIKES
    return replace(node, bound=spike_sum_bound(node.weights))


def float_twin(node):
    """Stands in for the float form, which firmware never sees."""
    changes = {
        key: value / (ir.DECAY_ONE if key.endswith("decay") else 1)
        for key, value in node.parameters()
        if isinstance(value, np.ndarray | np.generic)
    }
    if isinstance(node, ir.Connection):
        changes["weights"] *= node.gain / 2 ** (node.shift + node.input_shift)
        changes |= {"gain": 1, "shift": 0, "input_shift": 0}
    if isinstance(node, ir.Recogniser):
        changes["weights"] *= np.tile([node.fast_gain, node.slow_gain], node.size)
        changes |= {"fast_gain": 1, "slow_gain": 1}
    return replace(node, **changes)


def as_model(graph, classes=None):
    floats = ir.Graph(tuple(map(float_twin, graph.nodes)))
    channels = tuple(f"channel {number}" for number in range(graph.input.size))
    classes = classes or tuple(map(str, range(graph.readout.size)))
    return Model(floats, graph, channels, classes)
