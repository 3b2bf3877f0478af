"""Everything that later stages assume of a graph. Model files are checked, never trusted."""

import re
from itertools import pairwise

from spikec.compiler import ir
from spikec.compiler.bounds import (
    DRIVE_MAX,
    NARROW_WEIGHT_MAX,
    drive_bound,
    score_bound,
    sum_bound,
    weight_bits,
)
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Graph, Node, Reset, Signal, Timing
from spikec.compiler.recogniser import LONGEST_RUN
from spikec.compiler.rules import Rules
from spikec.compiler.windows import unfolded_size

MAX_NODES = 256
MAX_SIZE = 32_768
MAX_HOLD = 4096
MAX_DELAY = 255
# The numbers that the reference unfolds for one case, in a delay or under sliding windows.
MAX_UNFOLDED = 1 << 22
MAX_FACTOR = 4096
MAX_HISTORY = 16
MAX_BINS = 255
MAX_SLEEP = 8192
MAX_STREAM_CLASSES = 254

_ACTIVITY = (Signal.VALUES, Signal.SPIKES, Signal.COUNTS)
_ACCEPTS: dict[type[Node], tuple[Signal, ...]] = {
    ir.Decimate: (Signal.VALUES,),
    ir.Dense: _ACTIVITY,
    ir.Spread: _ACTIVITY,
    ir.Conv: _ACTIVITY,
    ir.Pool: (*_ACTIVITY, Signal.DRIVE),
    ir.Delay: _ACTIVITY,
    ir.Neurons: (Signal.DRIVE,),
    ir.SpikeCount: (Signal.SPIKES, Signal.COUNTS),
    ir.Membrane: _ACTIVITY,
    ir.BinnedSum: (Signal.SPIKES, Signal.COUNTS),
    ir.Recogniser: (Signal.SPIKES,),
}
_STATE = (-ir.STATE_MAX, ir.STATE_MAX)
_WEIGHT = (-NARROW_WEIGHT_MAX, NARROW_WEIGHT_MAX)
_DECAY = (1, ir.DECAY_ONE)
_POSITIVE_STATE = (1, ir.STATE_MAX)


def check(graph: Graph) -> Graph:
    """Returns the graph, or raises a ModelError that names the node at fault."""
    _check_wiring(graph)
    # A connection's bound rests on its source, which may come after it.
    for node in sorted(graph.nodes, key=lambda node: isinstance(node, ir.Connection)):
        rules = _Rules(graph, node)
        match node:
            case ir.Pool():
                rules.pool(node)
            case ir.Delay():
                rules.delay(node)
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
    for node in graph.of_type(ir.Neurons) if graph.integer else ():
        fits = drive_bound(graph, node) <= DRIVE_MAX
        Rules(graph, graph[node.source]).require(fits, "could overflow 32 bits")
    return graph


def _check_wiring(graph: Graph) -> None:
    nodes = graph.nodes
    if not 2 <= len(nodes) <= MAX_NODES:
        raise ModelError(f"a graph has 2 to {MAX_NODES} nodes, not {len(nodes)}")
    if not isinstance(nodes[0], ir.ValueInput | ir.SpikeInput):
        raise ModelError("the graph does not start with an input")
    if not isinstance(nodes[-1], ir.Readout):
        raise ModelError("the graph does not end with a readout")
    places = {ir.SAMPLES: -1} | {node.name: place for place, node in enumerate(nodes)}
    delays = {node.name for node in graph.of_type(ir.Delay)}
    for place, node in enumerate(nodes):
        rules = Rules(graph, node)
        # Names become C identifiers.
        plain = re.fullmatch(r"[a-z][a-z0-9_]{0,30}", node.name) is not None
        unique = places[node.name] == place and node.name != ir.SAMPLES
        rules.require(plain and unique, "needs a short, plain, unique name")
        rules.require(1 <= node.size <= MAX_SIZE, f"must have 1 to {MAX_SIZE} outputs")
        known = node.source in places and (node.source == ir.SAMPLES) == (place == 0)
        rules.require(known, f"cannot read {node.source!r}")
        if node.source in delays:
            ordered = places[node.source] > place and node.name not in delays
        else:
            ordered = places[node.source] < place
        rules.require(ordered, "must read an earlier node or a later delay")
    for node in graph.of_type(ir.Delay):
        direct = isinstance(graph[node.source], ir.Neurons) or node.source == nodes[0].name
        Rules(graph, node).require(direct, "must read the input or a population")
    for before, node in pairwise(nodes):
        rules, signal = Rules(graph, node), graph.signal_into(node)
        rules.require(signal in _ACCEPTS.get(type(node), ()), f"cannot take {signal}")
        if isinstance(node, ir.Connection):
            taken = node.onto
        else:
            taken = node.source if signal is Signal.DRIVE else None
        offered = before.name if graph.signal_from(before) is Signal.DRIVE else None
        rules.require(taken == offered, "must take the drive of the node before it, and no other")
        decimates = isinstance(node, ir.Decimate)
        follows_input = before is nodes[0] and node.source == before.name
        rules.require(follows_input or not decimates, "must follow the input")
        raw = node.source == nodes[0].name and bool(graph.of_type(ir.Decimate))
        rules.require(decimates or not raw, "must read steps, not samples")
        rules.require(node is nodes[-1] or not isinstance(node, ir.Readout), "must come last")


class _Rules(Rules):
    def value_input(self, node: ir.ValueInput) -> None:
        self.scaling()
        longest = MAX_HOLD if self.graph.samples_per_step == 1 else 1
        self.require(1 <= node.hold <= longest, f"must hold a sample for 1 to {longest} steps")

    def decimate(self, node: ir.Decimate) -> None:
        self.require(2 <= node.factor <= MAX_FACTOR, f"must take 2 to {MAX_FACTOR} samples a step")
        self.require(node.level_shift == (node.factor - 1).bit_length(), "has a wrong level_shift")
        self.require(0 <= (node.motion_shift or 0) <= 16, "has a motion_shift outside 0 to 16")
        self.require(0 <= node.history <= MAX_HISTORY, f"has a history outside 0 to {MAX_HISTORY}")
        features = 1 + (node.motion_shift is not None) + node.history
        self.require(node.size == self.inputs * features, "does not match its input's size")

    def channels(self, node: ir.Conv | ir.Pool) -> tuple[int, int]:
        """Checks the windows, and returns how many channels go in and come out."""
        rows, columns = node.rows, node.columns
        for axis in (rows, columns):
            sound = min(axis[:4]) >= 1 and axis.padding >= 0
            self.require(sound and axis.span + axis.inputs < 1 << 16, "has a malformed window")
        into, spare = divmod(self.inputs, rows.inputs * columns.inputs)
        out_of, spare_out = divmod(node.size, rows.outputs * columns.outputs)
        self.require(spare == spare_out == 0, "does not match its input's size")
        small = unfolded_size(into, rows, columns) <= MAX_UNFOLDED
        self.require(small, "has windows too large for a microcontroller")
        return into, out_of

    def pool(self, node: ir.Pool) -> None:
        into, out_of = self.channels(node)
        self.require(into == out_of, "does not match its input's size")
        for axis in (node.rows, node.columns):
            last_start = axis.span - axis.kernel - axis.padding
            filled = axis.padding < axis.kernel and last_start < axis.inputs
            self.require(filled, "has a window with no input in it")

    def delay(self, node: ir.Delay) -> None:
        self.require(node.size == self.inputs, "does not match its input's size")
        longest = min(MAX_DELAY, MAX_UNFOLDED // node.size)
        self.require(1 <= node.steps <= longest, f"must delay by 1 to {longest} steps")

    def connection(self, node: ir.Connection) -> None:
        shape: tuple[int, ...] = (self.inputs, node.size)
        if isinstance(node, ir.Spread):
            self.require(node.size % self.inputs == 0, "does not match its input's size")
            shape = (self.inputs, node.size // self.inputs)
        elif isinstance(node, ir.Conv):
            into, out_of = self.channels(node)
            shape = (into, node.rows.kernel, node.columns.kernel, out_of)
        self.array("weights", [shape], _STATE)
        self.array("bias", [(node.size,)], (-DRIVE_MAX, DRIVE_MAX))
        alike = node.onto is None or self.graph[node.onto].size == node.size
        self.require(alike, "does not match the size of the drive that it adds to")
        from_values = self.graph.signal_into(node) is Signal.VALUES
        limits = {"gain": (1, ir.GAIN_MAX), "shift": (0, 0), "input_shift": (0, 0)}
        if from_values:
            limits = {"gain": (1, 1), "shift": (0, 30), "input_shift": (0, 8)}
        for field, (low, high) in limits.items():
            inside = low <= getattr(node, field) <= high
            self.require(inside, f"has a {field} outside {low} to {high}")
        if self.graph.integer:
            self.bound(node)

    def bound(self, node: ir.Connection | ir.WeightedReadout) -> None:
        proven = sum_bound(self.graph, node)
        self.require(node.bound == proven, f"states the bound {node.bound}, but it is {proven}")

    def neurons(self, node: ir.Neurons) -> None:
        self.require(node.size == self.inputs, "does not match its input's size")
        shapes: list[tuple[int, ...]] = [(), (node.size,)]
        for field in ("decay", "current_decay", "trace_decay"):
            self.array(field, shapes, _DECAY, (0, 1))
        for field in ("threshold", "reset_drop"):
            self.array(field, shapes, _POSITIVE_STATE, (1e-30, 1e30))
        for field in ("voltage_bias", "initial"):
            self.array(field, [(node.size,)], _STATE)
        self.require(1 <= node.max_spikes <= ir.STATE_MAX, "has max_spikes outside 1 to 32767")
        late = node.timing is not Timing.AT_ONCE
        clears_or_subtracts = node.reset in (Reset.ZERO, Reset.SUBTRACT)
        consistent = (
            (node.reset_drop is None) == (node.reset in (Reset.ZERO, Reset.NONE))
            and (node.threshold is not None or node.reset is Reset.NONE)
            and (not late or clears_or_subtracts)
            and (node.timing is not Timing.TWICE or node.reset is Reset.SUBTRACT)
            and (node.max_spikes == 1 or (clears_or_subtracts and node.inclusive and not late))
            and (node.voltage_bias is None or node.current_decay is not None)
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
        of_neurons = isinstance(self.graph[node.source], ir.Neurons)
        self.require(of_neurons or not isinstance(node, ir.Membrane), "must read a population")
        self.array("unit", [()], (1, ir.UNIT_MAX), (1e-30, 1e30))
        if isinstance(node, ir.Recogniser):
            self.recogniser(node)
            return
        if not isinstance(node, ir.BinnedSum):
            self.require(node.size == self.inputs, "needs one neuron a class")
            return
        bins = node.weights.shape[0] if node.weights.ndim else 0
        self.require(1 <= bins <= MAX_BINS, f"must have 1 to {MAX_BINS} bins")
        self.require(1 <= node.steps_per_bin <= 0xFFFF, "must have 1 to 65535 steps a bin")
        self.array("weights", [(bins, self.inputs, node.size)], _WEIGHT)
        if self.graph.integer:
            self.bound(node)
            self.require(sum_bound(self.graph, node) <= ir.SCORE_MAX, "could overflow 32 bits")

    def recogniser(self, node: ir.Recogniser) -> None:
        limits = {
            "size": MAX_STREAM_CLASSES,
            "window": MAX_SIZE,
            "fast_leak": 12,
            "slow_leak": 12,
        }
        limits |= dict.fromkeys(("patience", "takeover", "release"), LONGEST_RUN)
        limits |= dict.fromkeys(("fast_gain", "slow_gain"), ir.GAIN_MAX)
        for field, most in limits.items():
            self.require(1 <= getattr(node, field) <= most, f"has a {field} outside 1 to {most}")
        self.require(self.graph.steps_per_sample == 1, "cannot follow an input that holds samples")
        self.array("weights", [(self.inputs, 2 * node.size)], _WEIGHT)
        self.array("bias", [(node.size,)], (-DRIVE_MAX, DRIVE_MAX))
        self.array("silent", [(node.size,)], (0, 1), (0, 1))
        if self.graph.integer:
            self.bound(node)
            self.require(score_bound(node) <= DRIVE_MAX, "could overflow 32 bits")


def sole_spike_feed(graph: Graph, node: ir.Neurons) -> ir.Dense | None:
    """The population's connection, if it has just one, dense, of 8-bit weights from spikes."""
    feed = graph[node.source]
    if not isinstance(feed, ir.Dense) or feed.onto or graph.signal_into(feed) != Signal.SPIKES:
        return None
    return feed if not graph.integer or weight_bits(feed) == 8 else None


def may_sleep(graph: Graph, node: ir.Neurons) -> bool:
    """Only spikes move the population, one decay table serves all of it, and nothing reads V."""
    feed = sole_spike_feed(graph, node)
    unbiased = feed is not None and feed.bias is None
    return unbiased and node.is_basic and not graph.reads_voltage_of(node)
