"""The pass from the float form of a graph to the integer form.

Each population gets one scale, in state counts a float unit, which its weights, bias, threshold
and reset all follow.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import DRIVE_MAX, drive_bound, sum_bound
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import DECAY_ONE, STATE_MAX, Array, Graph, Node, Signal
from spikec.compiler.reference import read_samples, simulate

VALUE_SCALE = 2048  # counts for a standardised value of 1
_WEIGHT_MAX = 127
# Fewer counts to a threshold make the decays' flooring felt; more leave no room for surprises.
_THRESHOLD_COUNTS = (2048, 8192)
_ENCODER_THRESHOLD_COUNTS = 256
_CALIBRATION_CASES = 128


def quantise(graph: Graph, cases: Sequence[Array]) -> Graph:
    """`cases`, in the training files' units, show how far each population's state swings."""
    peaks = _state_peaks(graph, cases[:: 1 + len(cases) // _CALIBRATION_CASES])
    nodes: list[Node] = []
    for node in graph.nodes:
        match node:
            case ir.ValueInput():
                nodes.append(replace(node, scale=node.scale * VALUE_SCALE))
            case ir.Connection():
                pass  # quantised with the population that it drives
            case ir.Neurons():
                nodes += _layer(graph, node, peaks[node.name])
            case ir.Readout():
                nodes.append(_readout(node))
            case _:
                nodes.append(node)
    return Graph(tuple(nodes), integer=True)


def _state_peaks(graph: Graph, cases: Sequence[Array]) -> dict[str, float]:
    populations = graph.of_type(ir.Neurons)
    peaks = {node.name: 0.0 for node in populations}
    for moment in simulate(graph, [read_samples(graph, case) for case in cases]):
        for node in populations:
            state = moment.simulation.states[node.name]
            peak = max(np.abs(state[key][moment.running]).max() for key in node.states)
            peaks[node.name] = max(peaks[node.name], float(peak))
    return peaks


def _rounded(values: Array | float) -> Array:
    return np.asarray(np.rint(np.clip(values, -(2.0**40), 2.0**40)), np.int64)


def _largest(weights: Array) -> float:
    return float(np.abs(weights).max()) or 1.0


def _layer(graph: Graph, neurons: ir.Neurons, peak: float) -> list[Node]:
    feed = graph[neurons.source]
    assert isinstance(feed, ir.Connection)
    threshold = float(neurons.threshold.max())
    fewest, most = (counts / threshold for counts in _THRESHOLD_COUNTS)
    scale = min(max(STATE_MAX / (peak + threshold), fewest), most)
    if neurons.reset_drop is not None:
        scale = min(scale, STATE_MAX / float(neurons.reset_drop.max()))
    signal = graph.signal_into(feed)
    if signal is Signal.SPIKES:
        feed, scale = _from_spikes(feed, scale)
    else:
        feed, scale = _from_values(feed, scale, threshold)
    if drive_bound(feed, signal) > DRIVE_MAX or neurons.threshold.min() * scale < 16:
        raise ModelError(
            f"node {neurons.name!r}: its weights, bias and threshold are too far apart in size "
            "for 16-bit state; retrain with weight decay"
        )
    return [replace(feed, bound=sum_bound(feed, signal)), _neurons(neurons, scale)]


def _from_spikes(node: ir.Connection, scale: float) -> tuple[ir.Connection, float]:
    """Lowers the scale until the largest weight is 127 times a whole gain."""
    exact_gain = _largest(node.weights) * scale / _WEIGHT_MAX
    gain = min(max(math.floor(exact_gain), 1), 255)
    scale *= min(gain / exact_gain, 1)
    bias = None if node.bias is None else _rounded(node.bias * scale)
    return replace(node, weights=_rounded(node.weights * scale / gain), bias=bias, gain=gain), scale


def _from_values(
    node: ir.Connection, scale: float, threshold: float
) -> tuple[ir.Connection, float]:
    """Fills the weights' range as far as 32-bit sums allow; a shift brings sums to the scale."""
    weights = node.weights / VALUE_SCALE
    bias = np.zeros(node.size) if node.bias is None else node.bias
    spread = isinstance(node, ir.Spread)
    reach = np.abs(weights).ravel() if spread else np.abs(weights).sum(axis=0)
    sum_scale = min(
        (STATE_MAX if spread else _WEIGHT_MAX) / _largest(weights),
        # Half is left for what rounding adds.
        DRIVE_MAX / 2 / _largest(reach * (STATE_MAX + 1) + np.abs(bias)),
        scale * 2.0**24,
    )
    shift = max(math.ceil(math.log2(sum_scale / scale)), 0)
    # An 8-bit core shifts by whole bytes for free.
    byte_shift = math.ceil(shift / 8) * 8
    if threshold * sum_scale / 2**byte_shift >= _ENCODER_THRESHOLD_COUNTS:
        shift = byte_shift
    # The shift and the decay each floor away half a count on average; the bias returns both.
    integer_bias = _rounded(bias * sum_scale) + (1 << shift)
    quantised = replace(node, weights=_rounded(weights * sum_scale), bias=integer_bias, shift=shift)
    return quantised, sum_scale / 2**shift


def _decay(decay: Array) -> Array:
    """Takes a multiple of 1/256, which halves an 8-bit core's work, if it leaks within 2%."""
    exact = decay * DECAY_ONE
    coarse = np.rint(exact / 256) * 256
    close = np.abs(coarse - exact) <= 0.02 * (DECAY_ONE - exact)
    return ir.collapsed(_rounded(np.maximum(np.where(close, coarse, exact), 1)))


def _neurons(node: ir.Neurons, scale: float) -> ir.Neurons:
    level = node.threshold * scale
    drop = None if node.reset_drop is None else np.maximum(node.reset_drop * scale, 1)
    return replace(
        node,
        decay=_decay(node.decay),
        current_decay=None if node.current_decay is None else _decay(node.current_decay),
        trace_decay=None if node.trace_decay is None else _decay(node.trace_decay),
        threshold=ir.collapsed(_rounded(np.ceil(level) if node.inclusive else np.floor(level) + 1)),
        inclusive=True,
        reset_drop=None if drop is None else ir.collapsed(_rounded(drop)),
    )


def _readout(node: ir.Readout) -> ir.Readout:
    scale = _WEIGHT_MAX / _largest(node.weights) if isinstance(node, ir.BinnedSum) else 1
    node = replace(node, unit=_rounded(np.clip(node.unit * scale, 1, 1 << 23)))
    if isinstance(node, ir.BinnedSum):
        node = replace(node, weights=_rounded(node.weights * scale))
        node = replace(node, bound=sum_bound(node, Signal.SPIKES))
    return node
