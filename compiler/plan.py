"""Plans an integer graph as stages, each with its constants in flash and its fields in RAM.

A stage is one node, except that the nodes that work out a drive join the population that takes it.
"""

from dataclasses import dataclass

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import weight_bits
from spikec.compiler.check import sole_spike_feed
from spikec.compiler.ir import Graph, Node, Signal
from spikec.compiler.layout import tiled_rows
from spikec.compiler.plan_ends import decimator_stage, encoder_stage, input_stage, readout_stage
from spikec.compiler.stages import (
    PIECE_BYTES,
    Constant,
    Field,
    Stage,
    Term,
    add_neurons,
    output_fields,
    values_field,
)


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
        fields.append(Field("event", "uint8_t"))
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
        return self.constant_bytes > PIECE_BYTES


def plan(graph: Graph) -> Plan:
    staged = (node for node in graph.nodes if graph.signal_from(node) is not Signal.DRIVE)
    return Plan([_stage(graph, node) for node in staged])


def _stage(graph: Graph, node: Node) -> Stage:
    match node:
        case ir.ValueInput() | ir.SpikeInput():
            return input_stage(graph, node)
        case ir.Decimate():
            return decimator_stage(graph, node)
        case ir.Neurons():
            stage = _fused(graph, node) or encoder_stage(graph, node) or _gathering(graph, node)
            add_neurons(graph, stage, node)
            return stage
        case ir.Delay():
            return _delay(graph, node)
        case ir.Readout():
            return readout_stage(graph, node)
    return Stage("pool", node, graph[node.source], fields=[values_field(node)])


def _delay(graph: Graph, node: ir.Delay) -> Stage:
    """Each field of the output has a ring of the steps that are still waiting."""
    fields = output_fields(graph, node)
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


def _fused(graph: Graph, node: ir.Neurons) -> Stage | None:
    """One connection from spikes to spikes, whose sums go straight from registers to the state."""
    feed = graph[node.source]
    if (
        not isinstance(feed, ir.Connection)
        or graph.signal_from(node) is not Signal.SPIKES
        or not sole_spike_feed(graph, node)
    ):
        return None
    constants = [Constant(f"{node.name}_weights", "uint8_t", tiled_rows(feed.weights))]
    if feed.bias is not None:
        constants.append(Constant(f"{node.name}_bias", "int32_t", feed.bias))
    return Stage("layer", node, graph[feed.source], feed, constants)
