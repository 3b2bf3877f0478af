"""Everything that later stages assume of a graph. Model files are checked, never trusted."""

import re

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import DRIVE_MAX, drive_bound, sum_bound
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Graph, Node, Reset, Signal
from spikec.compiler.rules import Rules

MAX_NODES = 256
MAX_SIZE = 16_384
MAX_FACTOR = 4096
MAX_BINS = 255
MAX_SLEEP = 8192

_ACCEPTS: dict[type[Node], tuple[Signal, ...]] = {
    ir.Decimate: (Signal.VALUES,),
    ir.Dense: (Signal.VALUES, Signal.SPIKES),
    ir.Spread: (Signal.VALUES,),
    ir.Neurons: (Signal.DRIVE,),
    ir.SpikeCount: (Signal.SPIKES,),
    ir.BinnedSum: (Signal.SPIKES,),
}
_WEIGHT = (-127, 127)
_DECAY = (1, ir.DECAY_ONE)
_POSITIVE_STATE = (1, ir.STATE_MAX)


def check(graph: Graph) -> Graph:
    """Returns the graph, or raises a ModelError that names the node at fault."""
    _check_wiring(graph)
    for node in graph.nodes:
        rules = _Rules(graph, node)
        match node:
            case ir.ValueInput():
                rules.value_input(node)
            case ir.Decimate():
                rules.decimate(node)
            case ir.Connection():
                rules.connection(node)
            case ir.Neurons():
                rules.neurons(node)
            case ir.Readout():
                rules.readout(node)
    return graph


def _check_wiring(graph: Graph) -> None:
    nodes = graph.nodes
    if not 2 <= len(nodes) <= MAX_NODES:
        raise ModelError(f"a graph has 2 to {MAX_NODES} nodes, not {len(nodes)}")
    if not isinstance(nodes[0], ir.ValueInput | ir.SpikeInput):
        raise ModelError("the graph does not start with an input")
    if not isinstance(nodes[-1], ir.Readout):
        raise ModelError("the graph does not end with a readout")
    names = [ir.SAMPLES]
    for place, node in enumerate(nodes):
        rules = _Rules(graph, node)
        # Names become C identifiers.
        plain = re.fullmatch(r"[a-z][a-z0-9_]{0,30}", node.name) is not None
        rules.require(plain and node.name not in names, "needs a short, plain, unique name")
        rules.require(node.source == names[-1], "must read the node before it")
        rules.require(1 <= node.size <= MAX_SIZE, f"must have 1 to {MAX_SIZE} outputs")
        if place:
            signal = graph.signal_into(node)
            rules.require(signal in _ACCEPTS.get(type(node), ()), f"cannot take {signal}")
        rules.require(place == 1 or not isinstance(node, ir.Decimate), "must follow the input")
        names.append(node.name)


class _Rules(Rules):
    def value_input(self, node: ir.ValueInput) -> None:
        single = np.finfo(np.float32)
        largest = float(single.max)
        for field in ("center", "low", "high"):
            self.array(field, [(node.size,)], None, (-largest, largest))
        self.array("scale", [(node.size,)], None, (float(single.tiny), largest))

    def decimate(self, node: ir.Decimate) -> None:
        self.require(2 <= node.factor <= MAX_FACTOR, f"must take 2 to {MAX_FACTOR} samples a step")
        self.require(node.level_shift == (node.factor - 1).bit_length(), "has a wrong level_shift")
        self.require(0 <= (node.motion_shift or 0) <= 16, "has a motion_shift outside 0 to 16")
        features = 1 if node.motion_shift is None else 2
        self.require(node.size == self.inputs * features, "does not match its input's size")

    def connection(self, node: ir.Connection) -> None:
        signal = self.graph.signal_into(node)
        if isinstance(node, ir.Spread):
            self.require(node.size % self.inputs == 0, "does not match its input's size")
            shape = (self.inputs, node.size // self.inputs)
            self.array("weights", [shape], (-ir.STATE_MAX, ir.STATE_MAX))
        else:
            self.array("weights", [(self.inputs, node.size)], _WEIGHT)
        self.array("bias", [(node.size,)], (-DRIVE_MAX, DRIVE_MAX))
        max_gain, max_shift = (255, 0) if signal is Signal.SPIKES else (1, 30)
        self.require(1 <= node.gain <= max_gain, f"has a gain outside 1 to {max_gain}")
        self.require(0 <= node.shift <= max_shift, f"has a shift outside 0 to {max_shift}")
        if self.graph.integer:
            self.bound(node)
            self.require(drive_bound(node, signal) <= DRIVE_MAX, "could overflow 32 bits")

    def bound(self, node: ir.Connection | ir.BinnedSum) -> None:
        proven = sum_bound(node, self.graph.signal_into(node))
        self.require(node.bound == proven, f"states the bound {node.bound}, but it is {proven}")

    def neurons(self, node: ir.Neurons) -> None:
        self.require(node.size == self.inputs, "does not match its input's size")
        shapes: list[tuple[int, ...]] = [(), (node.size,)]
        for field in ("decay", "current_decay", "trace_decay"):
            self.array(field, shapes, _DECAY, (0, 1))
        for field in ("threshold", "reset_drop"):
            self.array(field, shapes, _POSITIVE_STATE, (1e-30, 1e30))
        consistent = (
            (node.reset_drop is None) == (node.reset is Reset.ZERO)
            and (node.trace_decay is not None) == (node.reset is Reset.TRACE)
            and (node.current_decay is not None or not node.current_delayed)
            and (node.inclusive or not self.graph.integer)
        )
        self.require(consistent, "has options that contradict each other")
        self.sleep(node)

    def sleep(self, node: ir.Neurons) -> None:
        table, stride = node.sleep_table, node.sleep_stride
        if table is None and stride is None and node.sleep_current is None:
            return
        self.require(may_sleep(self.graph, node), "cannot sleep")
        rows = 0 if table is None or table.ndim != 2 else len(table)
        sound = stride is not None and 2 <= stride <= rows and stride.bit_count() == 1
        self.require(sound and node.sleep_current is not None, "has a malformed sleep table")
        self.require(node.longest_sleep <= MAX_SLEEP, "has too long a sleep table")
        self.array("sleep_table", [(rows, 4)], (0, 0xFFFF))
        self.array("sleep_current", [()], (0, ir.STATE_MAX))

    def readout(self, node: ir.Readout) -> None:
        self.require(node.size >= 2, "needs at least two classes")
        self.array("unit", [()], (1, 1 << 23), (1e-30, 1e30))
        if not isinstance(node, ir.BinnedSum):
            self.require(node.size == self.inputs, "needs one neuron a class")
            return
        bins = node.weights.shape[0] if node.weights.ndim else 0
        self.require(1 <= bins <= MAX_BINS, f"must have 1 to {MAX_BINS} bins")
        self.require(1 <= node.steps_per_bin <= 0xFFFF, "must have 1 to 65535 steps a bin")
        self.array("weights", [(bins, self.inputs, node.size)], _WEIGHT)
        if self.graph.integer:
            self.bound(node)


def may_sleep(graph: Graph, node: ir.Neurons) -> bool:
    """Only spikes move the population, and one decay table serves all of it."""
    feed = graph[node.source]
    from_spikes = isinstance(feed, ir.Dense) and graph.signal_into(feed) is Signal.SPIKES
    return from_spikes and isinstance(feed, ir.Dense) and feed.bias is None and node.is_uniform
