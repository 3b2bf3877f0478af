"""Plans an integer graph as stages, each with its constants in flash and its fields in RAM.

A stage is one node, except that the nodes that work out a drive join the population that takes it.
"""

from dataclasses import dataclass, field

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import fits_16_bits, weight_bits
from spikec.compiler.check import sole_spike_feed
from spikec.compiler.ir import Array, Graph, Node, Reset, Signal
from spikec.compiler.layout import mixing_quads, padded, tiled_rows, zero_padded

NEURON_PARAMETERS = ("decay", "threshold", "current_decay", "reset_drop", "trace_decay")
SIGNED_PARAMETERS = ("voltage_bias", "initial")
# The least on any core: mixing weights take two bytes where there are DSP instructions.
_BYTES = {"int8_t": 1, "uint8_t": 1, "spk_mix_weight": 1, "int16_t": 2, "uint16_t": 2}
_BYTES |= {"int32_t": 4, "float": 4}
_PIECE_BYTES = 32_000
# Beyond this, two bytes a weight would take most of a large microcontroller's flash.
_MAX_MIXING_WEIGHTS = 1 << 17


@dataclass(frozen=True)
class Constant:
    name: str
    c_type: str
    values: Array

    @property
    def bytes(self) -> int:
        return _BYTES[self.c_type] * self.values.size

    @property
    def is_rows(self) -> bool:
        """Tiled rows of weights, the only constants of unsigned bytes."""
        return self.c_type == "uint8_t"

    @property
    def pieces(self) -> list[Array]:
        """Rows in pieces that an AVR's arrays can hold."""
        cuts = range(_PIECE_BYTES, self.bytes if self.is_rows else 0, _PIECE_BYTES)
        return np.split(self.values.ravel(), cuts)


@dataclass(frozen=True)
class Field:
    """A member of the state; a plain number when `count` is None."""

    name: str
    c_type: str
    count: int | None = None

    @property
    def bytes(self) -> int:
        return _BYTES[self.c_type] * (self.count or 1)

    @property
    def alignment(self) -> int:
        """Arrays of int16_t have even lengths, and the kernels read them by the word."""
        return 4 if self.c_type == "int16_t" else _BYTES[self.c_type]


@dataclass(frozen=True)
class Term:
    """One node of a drive that is gathered in the shared `drive` array, from `offset` on.

    `kind` names the template macro that wires it. `bias_run` outputs in a row share a bias.
    """

    kind: str
    node: ir.Connection | ir.Pool
    offset: int
    bias_run: int = 1

    @property
    def narrow_sums(self) -> bool:
        return isinstance(self.node, ir.Connection) and fits_16_bits(self.node)


@dataclass(frozen=True)
class Stage:
    """`kind` names the template macro that wires the stage; `source` is the stage that it reads."""

    kind: str
    node: Node
    source: Node | None = None
    feed: ir.Connection | None = None
    constants: list[Constant] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)

    @property
    def narrow_sums(self) -> bool:
        summed = self.feed or self.node
        return isinstance(summed, ir.Connection | ir.BinnedSum) and fits_16_bits(summed)

    @property
    def is_simple(self) -> bool:
        """Whether the tuned kernels cover this layer's options."""
        if self.kind != "layer" or self.feed is None or not isinstance(self.node, ir.Neurons):
            return False
        plain_neurons = self.node.is_basic and self.node.reset is not Reset.TRACE
        return plain_neurons and self.narrow_sums and self.feed.bias is None


@dataclass(frozen=True)
class Plan:
    stages: list[Stage]

    @property
    def fields(self) -> list[Field]:
        """Widest alignment first, which leaves no gaps."""
        fields = [member for stage in self.stages for member in stage.fields]
        ends = [term.offset + term.node.size for stage in self.stages for term in stage.terms]
        if ends:
            fields.append(Field("drive", "int32_t", max(ends)))
        return sorted(fields, key=lambda member: -member.alignment)

    @property
    def state_bytes(self) -> int:
        return sum(member.bytes for member in self.fields)

    @property
    def constants(self) -> list[Constant]:
        return [constant for stage in self.stages for constant in stage.constants]

    @property
    def constant_bytes(self) -> int:
        return sum(constant.bytes for constant in self.constants)

    @property
    def has_many_weights(self) -> bool:
        return self.constant_bytes > _PIECE_BYTES


def index_type(size: int) -> str:
    return "uint8_t" if size <= 256 else "uint16_t"


def plan(graph: Graph) -> Plan:
    staged = (node for node in graph.nodes if graph.signal_from(node) is not Signal.DRIVE)
    return Plan([_stage(graph, node) for node in staged])


def _stage(graph: Graph, node: Node) -> Stage:
    name = node.name
    if isinstance(node, ir.ValueInput):
        scaling = [
            Constant(f"{name}_centers", "float", node.center),
            Constant(f"{name}_scales", "float", node.scale),
        ]
        kept = [] if graph.samples_per_step > 1 else [_values(node)]
        return Stage("value_input", node, constants=scaling, fields=kept)
    if isinstance(node, ir.SpikeInput):
        return Stage("spike_input", node, fields=_spike_list(node))
    source = graph[node.source]
    if isinstance(node, ir.Decimate):
        sums = Field(f"{name}_sums", "int32_t", node.size)
        fields = [_values(node), sums, Field(f"{name}_taken", "uint16_t")]
        return Stage("decimator", node, source, fields=fields)
    if isinstance(node, ir.Neurons):
        stage = _fused(graph, node) or _gathering(graph, node)
        _add_neurons(graph, stage, node)
        return stage
    if isinstance(node, ir.Pool):
        return Stage("pool", node, source, fields=[_values(node)])
    if isinstance(node, ir.Delay):
        return _delay(graph, node)
    scores = Field(f"{name}_scores", "int32_t", node.size)
    if isinstance(node, ir.Membrane):
        started = Field(f"{name}_started", "uint8_t")
        return Stage("membrane", node, source, fields=[scores, started])
    if isinstance(node, ir.BinnedSum):
        rows = np.concatenate([tiled_rows(weights) for weights in node.weights])
        clock = [Field(f"{name}_steps_in_bin", "uint16_t"), Field(f"{name}_bin", "uint8_t")]
        weights = Constant(f"{name}_weights", "uint8_t", rows)
        return Stage("binned_sum", node, source, constants=[weights], fields=[scores, *clock])
    return Stage("spike_count", node, source, fields=[scores])


def _values(node: Node) -> Field:
    return Field(f"{node.name}_values", "int16_t", padded(node.size, 2))


def _spike_list(node: Node) -> list[Field]:
    return [
        Field(f"{node.name}_spikes", index_type(node.size), node.size),
        Field(f"{node.name}_spike_count", "uint16_t"),
    ]


def _output(graph: Graph, node: Node) -> list[Field]:
    return _spike_list(node) if graph.signal_from(node) is Signal.SPIKES else [_values(node)]


def _delay(graph: Graph, node: ir.Delay) -> Stage:
    """Each field of the output has a ring of the steps that are still waiting."""
    fields = _output(graph, node)
    if node.steps > 1:
        fields += [
            Field(f"{member.name}_ring", member.c_type, (member.count or 1) * (node.steps - 1))
            for member in fields
        ]
        fields.append(Field(f"{node.name}_slot", "uint8_t"))
    return Stage("delay", node, graph[node.source], fields=fields)


def _gathering(graph: Graph, node: ir.Neurons) -> Stage:
    """Any drive: its nodes run one after another, over 32-bit sums in RAM."""
    stage, offset = Stage("gathering_layer", node), 0
    for part in graph.drive_of(node):
        if isinstance(part, ir.Pool):
            offset += graph[part.source].size
            stage.terms.append(Term("pool_drive", part, offset))
            continue
        kind, c_type, weights = type(part).__name__, f"int{weight_bits(part)}_t", part.weights
        if (kind, c_type, graph.signal_into(part)) == ("Dense", "int8_t", Signal.SPIKES):
            kind, c_type, weights = "tiles", "uint8_t", tiled_rows(weights)
        stage.constants.append(Constant(f"{part.name}_weights", c_type, weights.ravel()))
        run = 1
        if part.bias is not None:
            run = int(np.gcd.reduce([part.size, *np.flatnonzero(np.diff(part.bias)) + 1]))
            stage.constants.append(Constant(f"{part.name}_bias", "int32_t", part.bias[::run]))
        stage.terms.append(Term(f"add_{kind.lower()}", part, offset, run))
    return stage


def _encodes(graph: Graph, feed: Node) -> bool:
    """Whether the encoder kernels cover this connection."""
    if not isinstance(feed, ir.Dense | ir.Spread) or feed.onto or feed.input_shift:
        return False
    mixes = weight_bits(feed) == 8 and feed.weights.size <= _MAX_MIXING_WEIGHTS
    fits = mixes or isinstance(feed, ir.Spread)
    return fits and graph.signal_into(feed) is Signal.VALUES


def _fused(graph: Graph, node: ir.Neurons) -> Stage | None:
    """One connection into spiking neurons, whose sums go straight from registers to the state."""
    name, feed = node.name, graph[node.source]
    if not isinstance(feed, ir.Connection) or graph.signal_from(node) is not Signal.SPIKES:
        return None
    bias = feed.bias
    if sole_spike_feed(graph, node):
        kind, weight_type, weights = "layer", "uint8_t", tiled_rows(feed.weights)
    elif not _encodes(graph, feed):
        return None
    else:
        bias = np.zeros(node.size, np.int64) if bias is None else bias
        if isinstance(feed, ir.Spread):
            kind, weight_type, weights = "spreader", "int16_t", feed.weights.ravel()
        else:
            kind, weight_type, weights = "mixer", "spk_mix_weight", mixing_quads(feed.weights)
            bias = zero_padded(bias, 4)
    constants = [Constant(f"{name}_weights", weight_type, weights)]
    if bias is not None:
        constants.append(Constant(f"{name}_bias", "int32_t", bias))
    return Stage(kind, node, graph[feed.source], feed, constants)


def _add_neurons(graph: Graph, stage: Stage, node: ir.Neurons) -> None:
    name, constants, fields = node.name, stage.constants, stage.fields
    for key, value in node.parameters():
        if key in NEURON_PARAMETERS and value.ndim:
            constants.append(Constant(f"{name}_{key}_less_one", "uint16_t", value - 1))
        elif key in SIGNED_PARAMETERS:
            constants.append(Constant(f"{name}_{key}", "int16_t", value))
    fields.append(Field(f"{name}_cells", "int16_t", padded(node.size) * len(node.states)))
    fields += _output(graph, node)
    if node.sleep_table is not None:
        has_current = node.current_decay is not None
        used = [True, has_current, node.reset is Reset.TRACE, has_current]
        constants.append(Constant(f"{name}_jumps", "uint16_t", node.sleep_table[:, used].ravel()))
        fields.append(Field(f"{name}_slept", "uint16_t"))
