"""A stage of a plan: its constants in flash and its fields in RAM."""

from dataclasses import dataclass, field

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import fits_16_bits
from spikec.compiler.ir import Array, Graph, Node, Reset, Signal
from spikec.compiler.layout import padded, zero_padded

NEURON_PARAMETERS = ("decay", "threshold", "current_decay", "reset_drop", "trace_decay")
SIGNED_PARAMETERS = ("voltage_bias", "initial")
# The least on any core: mixing weights take two bytes where there are DSP instructions.
_BYTES = {"int8_t": 1, "uint8_t": 1, "spk_mix_weight": 1, "int16_t": 2, "uint16_t": 2}
_BYTES |= {"int32_t": 4, "float": 4}
PIECE_BYTES = 32_000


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
        cuts = range(PIECE_BYTES, self.bytes if self.is_rows else 0, PIECE_BYTES)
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
    def end(self) -> int:
        """How many words it needs. A scattering connection has 16-bit sums behind its drive."""
        size = self.node.size
        if self.kind != "add_scatter" or not isinstance(self.node, ir.Connection):
            return self.offset + padded(size, 2)
        channels = self.node.weights.shape[-1]
        return self.offset + size + int(size // channels * padded(channels) // 2)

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
        return isinstance(summed, ir.Connection | ir.WeightedReadout) and fits_16_bits(summed)


def index_type(size: int) -> str:
    return "uint8_t" if size <= 256 else "uint16_t"


def values_field(node: Node) -> Field:
    return Field(f"{node.name}_values", "int16_t", padded(node.size, 2))


def spike_fields(node: Node) -> list[Field]:
    return [
        Field(f"{node.name}_spikes", index_type(node.size), node.size),
        Field(f"{node.name}_spike_count", "uint16_t"),
    ]


def output_fields(graph: Graph, node: Node) -> list[Field]:
    return spike_fields(node) if graph.signal_from(node) is Signal.SPIKES else [values_field(node)]


def _jumps(node: ir.Neurons) -> Array:
    """The columns of a sleep table that the neurons' states use."""
    assert node.sleep_table is not None
    has_current = node.current_decay is not None
    return node.sleep_table[:, [True, has_current, node.reset is Reset.TRACE, has_current]].ravel()


def jumps_owner(graph: Graph, node: ir.Neurons) -> ir.Neurons:
    """Layers with the same decays share the first one's table."""
    sleepers = (other for other in graph.of_type(ir.Neurons) if other.sleep_table is not None)
    return next(other for other in sleepers if np.array_equal(_jumps(other), _jumps(node)))


def add_neurons(graph: Graph, stage: Stage, node: ir.Neurons) -> None:
    name, constants, fields = node.name, stage.constants, stage.fields
    for key, value in node.parameters():
        if key in NEURON_PARAMETERS and value.ndim:
            less_one = zero_padded(value - 1, 2)
            constants.append(Constant(f"{name}_{key}_less_one", "uint16_t", less_one))
        elif key in SIGNED_PARAMETERS:
            constants.append(Constant(f"{name}_{key}", "int16_t", zero_padded(value, 2)))
    fields.append(Field(f"{name}_cells", "int16_t", padded(node.size, 2) * len(node.states)))
    fields += output_fields(graph, node)
    if node.sleep_table is not None:
        if jumps_owner(graph, node) is node:
            constants.append(Constant(f"{name}_jumps", "uint16_t", _jumps(node)))
        fields.append(Field(f"{name}_slept", index_type(node.longest_sleep + 1)))
