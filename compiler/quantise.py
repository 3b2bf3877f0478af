"""The pass from the float form of a graph to the integer form, by a given recipe.

Each population gets one scale, in state counts a float unit, which its weights, bias, threshold
and reset all follow. `tuning.py` chooses the recipe.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import (
    DRIVE_MAX,
    NARROW_WEIGHT_MAX,
    SHORT_DRIVE_MAX,
    columns_of,
    drive_bound,
    sum_bound,
    worst_spike_sum,
)
from spikec.compiler.check import sole_spike_feed
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import DECAY_ONE, GAIN_MAX, STATE_MAX, UNIT_MAX, Array, Graph, Node, Signal
from spikec.compiler.reference import read_samples, simulate

VALUE_SCALE = 2048  # counts for a standardised value of 1
_SHORT_DRIVE = SHORT_DRIVE_MAX * 0.975  # rounding the weights may add the rest
_FEWEST_THRESHOLD_COUNTS = 16
_ENCODER_THRESHOLD_COUNTS = 256
# The voltage of a neuron that counts spans many thresholds, so each can be coarser.
_COUNTING_THRESHOLD_BITS = 6
# For a voltage that is read, on input that the calibration has not seen.
_HEADROOM = 3
# Inputs give up as many as four bits so that weights of this many counts fit a 32-bit sum.
_MAX_INPUT_SHIFT, _AMPLE_WEIGHT = 4, 2047
_NEGLIGIBLE = 1e-30


@dataclass(frozen=True)
class Recipe:
    """`thrifty` rounds decays and shifts to what is cheap on an 8-bit core. A threshold gets
    `threshold_counts`, from and to: fewer make the decays' flooring felt, and more leave the state
    less room. The populations named in `wide` take 16-bit weights."""

    thrifty: bool = True
    threshold_counts: tuple[int, int] = (2048, 8192)
    wide: frozenset[str] = frozenset()


def state_peaks(graph: Graph, cases: Sequence[Array]) -> dict[str, float]:
    """How far each population's state swings on `cases`, in the training files' units."""
    populations = graph.of_type(ir.Neurons)
    peaks = {node.name: 0.0 for node in populations}
    for moment in simulate(graph, [read_samples(graph, case) for case in cases], every_step=True):
        for node in populations:
            state = moment.simulation.states[node.name]
            swings = [state[key] for key in node.states]
            if node.max_spikes > 1:
                swings.append(state["output"] * node.threshold)
            peak = max(np.abs(swing[moment.running]).max() for swing in swings)
            peaks[node.name] = max(peaks[node.name], float(peak))
    return peaks


def quantise(graph: Graph, peaks: dict[str, float], recipe: Recipe) -> Graph:
    """The integer form, without sleep tables. `peaks` is from `state_peaks`."""
    populations = graph.of_type(ir.Neurons)
    scales = {node.name: _target(graph, node, peaks[node.name], recipe) for node in populations}
    # An input has room for twice its range, and for a sum over more if it is scaled down.
    scales[graph.input.name] = VALUE_SCALE / max(_pool_growth(graph, graph.input) / 2, 1)
    nodes = {node.name: node for node in graph.nodes}
    for neurons in populations:
        layer = _Layer(graph, neurons, recipe, scales)
        nodes |= {node.name: node for node in layer.quantised()}
        scales[neurons.name] = layer.scale
    if isinstance(graph.input, ir.ValueInput):
        scale = graph.input.scale * scales[graph.input.name]
        nodes[graph.input.name] = replace(graph.input, scale=scale)
    nodes[graph.readout.name] = _readout(graph.readout, scales)
    integers = with_bounds(Graph(tuple(nodes.values()), integer=True))
    for neurons in integers.of_type(ir.Neurons):
        if drive_bound(integers, neurons) > DRIVE_MAX:
            raise _out_of_range(neurons)
    return integers


def with_bounds(graph: Graph) -> Graph:
    """Gives each node that has weights the bound of its sums."""
    nodes = (
        replace(node, bound=sum_bound(graph, node))
        if isinstance(node, ir.Connection | ir.WeightedReadout)
        else node
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def _out_of_range(neurons: ir.Neurons) -> ModelError:
    return ModelError(
        f"node {neurons.name!r}: its weights, bias and threshold are too far apart in size "
        "for 16-bit state; retrain with weight decay"
    )


def _rounded(values: Array | float) -> Array:
    return np.asarray(np.rint(np.clip(values, -(2.0**40), 2.0**40)), np.int64)


def _largest(values: Array | float, if_zero: float = 1.0) -> float:
    """The largest magnitude, as a number to divide by."""
    return max(float(np.abs(values).max()) or if_zero, _NEGLIGIBLE)


def _weight_max(feed: ir.Connection, wide: bool) -> int:
    return STATE_MAX if wide or isinstance(feed, ir.Spread) else NARROW_WEIGHT_MAX


def _origin(graph: Graph, node: Node) -> str:
    """The input or population whose output, and so whose scale, a node hands on."""
    passes_on = isinstance(node, ir.Pool | ir.Delay | ir.Decimate)
    return _origin(graph, graph[node.source]) if passes_on else node.name


def _pool_growth(graph: Graph, node: Node) -> int:
    """By how much, at most, the pools that follow a node can multiply its output."""
    pools = graph.of_type(ir.Pool)
    return math.prod(pool.growth for pool in pools if _origin(graph, pool) == node.name)


def _target(graph: Graph, node: ir.Neurons, peak: float, recipe: Recipe) -> float:
    """The largest scale that suits the population's state, and that its weights can reach."""
    threshold = 0.0 if node.threshold is None else float(node.threshold.max())
    scale = STATE_MAX / _largest(peak + threshold)
    if node.threshold is None:
        scale /= _HEADROOM * _pool_growth(graph, node)
    else:
        fewest, most = (counts / threshold for counts in recipe.threshold_counts)
        watched = graph.reads_voltage_of(node)
        scale = min(scale / _HEADROOM if watched else max(scale, fewest), most)
        if recipe.thrifty and (short := _short_drive_scale(graph, node, threshold)) >= fewest:
            scale = min(scale, short)
    for parameter in (node.reset_drop, node.voltage_bias, node.initial):
        if parameter is not None:
            scale = min(scale, STATE_MAX / _largest(parameter))
    for feed in graph.drive_of(node):
        if isinstance(feed, ir.Connection) and graph.signal_into(feed) is not Signal.VALUES:
            heaviest = GAIN_MAX * _weight_max(feed, node.name in recipe.wide)
            scale = min(scale, heaviest / _largest(feed.weights, _NEGLIGIBLE))
    if scale < _NEGLIGIBLE:
        raise _out_of_range(node)
    return scale


def _short_drive_scale(graph: Graph, node: ir.Neurons, threshold: float) -> float:
    """Up to this scale an AVR steps the population in 16 bits; 0 where it never does."""
    feed = sole_spike_feed(graph, node)
    if feed is None or feed.bias is not None or len(node.states) > 1 or not node.is_basic:
        return 0
    return _SHORT_DRIVE / (worst_spike_sum(feed.weights) + threshold)


class _Layer:
    """A population and its connections. It lowers `scale` to where the weights fill their range,
    unless the population hands on voltages, for which others already count on that scale."""

    def __init__(
        self, graph: Graph, neurons: ir.Neurons, recipe: Recipe, scales: dict[str, float]
    ) -> None:
        self.graph, self.neurons, self.recipe, self.scales = graph, neurons, recipe, scales
        self.scale, self.wide = scales[neurons.name], neurons.name in recipe.wide
        self.chain = graph.drive_of(neurons)
        first_decay = neurons.decay if neurons.current_decay is None else neurons.current_decay
        # A decay floors away half a count on average, which a bias can return.
        self.floor_loss = 0.5 * bool(((first_decay > 0) & (first_decay < 1)).any())

    def quantised(self) -> list[Node]:
        feeds = [node for node in self.chain if isinstance(node, ir.Connection)]
        of_values = [feed for feed in feeds if self.graph.signal_into(feed) is Signal.VALUES]
        if of_values != feeds[: len(of_values)]:
            raise ModelError(f"node {self.neurons.name!r} must take values before spikes")
        nodes = self._from_values(of_values) if of_values else []
        threshold = self.neurons.threshold
        if not of_values and threshold is not None:
            exact_gain = max(map(self._exact_gain, feeds))
            self.scale *= min(max(math.floor(exact_gain + 1e-9), 1) / exact_gain, 1)
        if threshold is not None and threshold.min() * self.scale < _FEWEST_THRESHOLD_COUNTS:
            raise _out_of_range(self.neurons)
        for feed in feeds[len(of_values) :]:
            nodes.append(self._from_spikes(feed, 0 if of_values else self.floor_loss))
        return [*nodes, self._neurons()]

    def _exact_gain(self, feed: ir.Connection) -> float:
        """The gain at which the largest weight would just fill its range."""
        return _largest(feed.weights, _NEGLIGIBLE) * self.scale / _weight_max(feed, self.wide)

    def _from_spikes(self, feed: ir.Connection, floor_loss: float) -> Node:
        gain = max(math.ceil(self._exact_gain(feed) - 1e-6), 1)
        bias = None if feed.bias is None else _rounded(feed.bias * self.scale + floor_loss)
        weights = _rounded(feed.weights * self.scale / gain)
        return replace(feed, weights=weights, bias=bias, gain=gain)

    def _from_values(self, feeds: list[ir.Connection]) -> list[Node]:
        """Fills the weights' range as far as 32-bit sums allow; a shift brings sums to scale."""
        for input_shift in range(_MAX_INPUT_SHIFT + 1):
            scaled = [self._per_count(feed, input_shift) for feed in feeds]
            # Weights that are all zero fit any scale, and must not hold the others down.
            live = [feed for feed in scaled if feed.weights.any()] or scaled
            filling = min(_weight_max(feed, self.wide) / _largest(feed.weights) for feed in live)
            ample = min(filling, *(_AMPLE_WEIGHT / _largest(feed.weights) for feed in live))
            # Half is left for what rounding and other connections add.
            room = DRIVE_MAX / 2 / (sum(map(_worst_sum, scaled)) or 1)
            if room >= ample / 2:
                break
        sum_scale = min(filling, room, self.scale * 2.0**24)
        shift = self._shift(sum_scale)
        if self.neurons.threshold is None:
            sum_scale = self.scale * 2**shift
        elif self._counts_by_shifting:
            sum_scale, shift = self._power_of_two_threshold(sum_scale)
        self.scale = sum_scale / 2**shift
        nodes: list[Node] = []
        for feed in scaled:
            weights = _rounded(feed.weights * sum_scale)
            bias = None if feed.bias is None else _rounded(feed.bias * sum_scale)
            if feed is scaled[-1]:
                # Half a count makes the shift round to the nearest.
                returned = np.full(feed.size, int((0.5 + self.floor_loss) * 2**shift))
                feed, bias = replace(feed, shift=shift), returned + (0 if bias is None else bias)
            nodes.append(replace(feed, weights=weights, bias=bias))
        return nodes

    @property
    def _counts_by_shifting(self) -> bool:
        node = self.neurons
        shared = node.threshold is not None and node.threshold.ndim == 0
        return node.max_spikes > 1 and shared and len(self.chain) == 1 and not self.wide

    def _power_of_two_threshold(self, sum_scale: float) -> tuple[float, int]:
        """The sums' scale and shift, for a threshold that a shift divides by."""
        assert self.neurons.threshold is not None
        threshold = float(self.neurons.threshold)
        bits = math.floor(math.log2(sum_scale * threshold))
        shift = max(bits - math.floor(math.log2(self.scale * threshold)), 0)
        if self.recipe.thrifty and shift < 8 and bits - 8 >= _COUNTING_THRESHOLD_BITS:
            shift = 8
        return 2.0**bits / threshold, shift

    def _per_count(self, feed: ir.Connection, input_shift: int) -> ir.Connection:
        """The connection with float weights for its input's integer counts."""
        scale = self.scales[_origin(self.graph, self.graph[feed.source])]
        return replace(feed, weights=feed.weights / scale * 2**input_shift, input_shift=input_shift)

    def _shift(self, sum_scale: float) -> int:
        """The shift that brings sums of this scale to the population's, or just under it."""
        exact, threshold = math.log2(sum_scale / self.scale), self.neurons.threshold
        if threshold is None:
            if exact < 0:
                raise _out_of_range(self.neurons)
            return math.floor(exact)
        shift = max(math.ceil(exact), 0)
        # An 8-bit core shifts by whole bytes for free.
        byte_shift = math.ceil(shift / 8) * 8
        enough = threshold.max() * sum_scale / 2**byte_shift >= _ENCODER_THRESHOLD_COUNTS
        return byte_shift if enough and self.recipe.thrifty and len(self.chain) == 1 else shift

    def _decay(self, decay: Array) -> Array:
        """Takes a multiple of 1/256, which halves an 8-bit core's work, if it leaks within 2%."""
        exact = decay * DECAY_ONE
        coarse = np.rint(exact / 256) * 256
        close = (np.abs(coarse - exact) <= 0.02 * (DECAY_ONE - exact)) & self.recipe.thrifty
        return ir.collapsed(_rounded(np.maximum(np.where(close, coarse, exact), 1)))

    def _neurons(self) -> ir.Neurons:
        node, changes = self.neurons, {}
        for key, value in node.parameters():
            if key.endswith("decay"):
                changes[key] = self._decay(value)
            elif key == "threshold":
                level = value * self.scale
                first_firing = np.ceil(level - 1e-9) if node.inclusive else np.floor(level) + 1
                changes[key] = ir.collapsed(_rounded(first_firing))
            elif key == "reset_drop":
                changes[key] = ir.collapsed(_rounded(np.maximum(value * self.scale, 1)))
            elif key in ("voltage_bias", "initial"):
                changes[key] = _rounded(value * self.scale)
        return replace(node, inclusive=True, **changes)  # type: ignore[arg-type]


def _worst_sum(feed: ir.Connection) -> float:
    """The largest magnitude that values can give a sum of float weights, with its bias."""
    weights = float(np.abs(columns_of(feed)).sum(axis=0).max())
    bias = 0 if feed.bias is None else float(np.abs(feed.bias).max())
    return weights * ((STATE_MAX + 1) >> feed.input_shift) + bias


def _readout(node: ir.Readout, scales: dict[str, float]) -> ir.Readout:
    scale = scales[node.source] if isinstance(node, ir.Membrane) else 1
    if isinstance(node, ir.BinnedSum):
        scale = NARROW_WEIGHT_MAX / _largest(node.weights)
        node = replace(node, weights=_rounded(node.weights * scale))
    if isinstance(node, ir.Recogniser):
        node, scale = _recogniser(node)
    return replace(node, unit=_rounded(np.clip(node.unit * scale, 1, UNIT_MAX)))


def _recogniser(node: ir.Recogniser) -> tuple[ir.Recogniser, float]:
    """Gains let both banks fill their weights' range, and make the leaks' flooring small."""
    largest = np.array([_largest(node.weights[:, bank::2]) for bank in range(2)])
    # The floor keeps the bias in range when the weights are next to nothing.
    scale = GAIN_MAX * NARROW_WEIGHT_MAX / max(largest.max(), _largest(node.bias) / 2**12)
    fast, slow = np.ceil(largest * scale / NARROW_WEIGHT_MAX - 1e-6).clip(1).astype(int).tolist()
    weights = _rounded(node.weights * scale / np.tile([fast, slow], node.size))
    bias, silent = _rounded(node.bias * scale), _rounded(node.silent)
    gained = replace(
        node, weights=weights, bias=bias, silent=silent, fast_gain=fast, slow_gain=slow
    )
    return gained, scale
