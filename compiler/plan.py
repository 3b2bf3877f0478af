"""Plans an integer graph as stages, each with its constants in flash and its fields in RAM.

A stage is one node, except that a connection is fused with the population that it drives.
"""

from dataclasses import dataclass, field

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import fits_16_bits
from spikec.compiler.ir import Array, Graph, Node, Reset, Signal
from spikec.compiler.layout import mixing_quads, padded, tiled_rows, zero_padded

NEURON_PARAMETERS = ("decay", "threshold", "current_decay", "reset_drop", "trace_decay")
# The least on any core: mixing weights take two bytes where there are DSP instructions.
_BYTES = {"uint8_t": 1, "spk_mix_weight": 1, "int16_t": 2, "uint16_t": 2, "int32_t": 4, "float": 4}


@dataclass(frozen=True)
class Constant:
    name: str
    c_type: str
    values: Array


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
class Stage:
    """`kind` names the template macro that wires the stage; `source` is the stage that it reads."""

    kind: str
    node: Node
    source: Node | None = None
    feed: ir.Connection | None = None
    constants: list[Constant] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)

    @property
    def narrow_sums(self) -> bool:
        summed = self.feed or self.node
        return isinstance(summed, ir.Connection | ir.BinnedSum) and fits_16_bits(summed)

    @property
    def is_simple(self) -> bool:
        """Whether the tuned kernels cover this layer's options."""
        if self.kind != "layer" or self.feed is None or not isinstance(self.node, ir.Neurons):
            return False
        plain_neurons = self.node.is_uniform and self.node.reset is not Reset.TRACE
        return plain_neurons and self.narrow_sums and self.feed.bias is None


@dataclass(frozen=True)
class Plan:
    stages: list[Stage]

    @property
    def fields(self) -> list[Field]:
        """Widest alignment first, which leaves no gaps."""
        fields = [member for stage in self.stages for member in stage.fields]
        return sorted(fields, key=lambda member: -member.alignment)

    @property
    def state_bytes(self) -> int:
        return sum(member.bytes for member in self.fields)

    @property
    def constant_bytes(self) -> int:
        constants = (constant for stage in self.stages for constant in stage.constants)
        return sum(_BYTES[constant.c_type] * constant.values.size for constant in constants)


def index_type(size: int) -> str:
    return "uint8_t" if size <= 256 else "uint16_t"


def plan(graph: Graph) -> Plan:
    return Plan(
        [_stage(graph, node) for node in graph.nodes if not isinstance(node, ir.Connection)]
    )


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
        assert isinstance(source, ir.Connection)
        return _population(graph, source, node)
    scores = Field(f"{name}_scores", "int32_t", node.size)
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


def _population(graph: Graph, feed: ir.Connection, node: ir.Neurons) -> Stage:
    name, bias = node.name, feed.bias
    if graph.signal_into(feed) is Signal.SPIKES:
        kind, weight_type, weights = "layer", "uint8_t", tiled_rows(feed.weights)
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
    constants += [
        Constant(f"{name}_{key}_less_one", "uint16_t", value - 1)
        for key, value in node.parameters()
        if key in NEURON_PARAMETERS and value.ndim
    ]
    cells = Field(f"{name}_cells", "int16_t", padded(node.size) * len(node.states))
    fields = [cells, *_spike_list(node)]
    if node.sleep_table is not None:
        has_current = node.current_decay is not None
        used = [True, has_current, node.reset is Reset.TRACE, has_current]
        constants.append(Constant(f"{name}_jumps", "uint16_t", node.sleep_table[:, used].ravel()))
        fields.append(Field(f"{name}_slept", "uint16_t"))
    return Stage(kind, node, graph[feed.source], feed, constants, fields)
