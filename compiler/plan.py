"""Plans an integer graph as stages, each with its constants in flash and its fields in RAM.

A stage is one node, except that the nodes that work out a drive join the population that takes it.
"""

from dataclasses import dataclass, replace

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import fits_16_bits, weight_bits
from spikec.compiler.ir import Graph, Node, Signal
from spikec.compiler.layout import channel_words, tiled_rows, zero_padded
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

_SCATTER_FAN_IN = 18
_FEW_MIXING_WEIGHTS = 1024


@dataclass(frozen=True)
class Plan:
    stages: list[Stage]

    @property
    def terms(self) -> list[Term]:
        return [term for stage in self.stages for term in stage.terms]

    @property
    def fields(self) -> list[Field]:
        """Plain numbers first, where small cores reach them in one instruction; then arrays, in
        an order that leaves few gaps."""
        fields = [member for stage in self.stages for member in stage.fields]
        if self.terms:
            fields.append(Field("drive", "int32_t", max(term.end for term in self.terms)))
        fields.append(Field("event", "uint8_t"))
        laid_out, offset = [], 0
        for member in sorted(fields, key=_place_in_state):
            if gap := -offset % member.alignment:
                laid_out.append(Field(f"gap{offset}", "uint8_t", gap))
            laid_out.append(member)
            offset += gap + member.bytes
        return laid_out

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
    def has_few_mixing_weights(self) -> bool:
        """Few enough to take a word each, where that is faster."""
        mixing = (each.bytes for each in self.constants if each.c_type == "spk_mix_weight")
        return 0 < sum(mixing) <= _FEW_MIXING_WEIGHTS

    @property
    def has_many_weights(self) -> bool:
        return self.constant_bytes > PIECE_BYTES


def _place_in_state(member: Field) -> tuple[int, int]:
    return (0, -member.alignment) if member.count is None else (1, member.alignment)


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
            stage = encoder_stage(graph, node) or _layer(graph, node)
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


def _layer(graph: Graph, node: ir.Neurons) -> Stage:
    """The nodes of the drive run one after another, over 32-bit sums in RAM.

    Spiking neurons are fused with the last, if it is dense and from spikes with 8-bit weights: its
    sums go straight from registers to the state.
    """
    parts = _with_biases_first(graph.drive_of(node))
    last, spiking = parts[-1], graph.signal_from(node) is Signal.SPIKES
    tiled = isinstance(last, ir.Dense) and _is_tiled(graph, last) and weight_bits(last) == 8
    if isinstance(last, ir.Dense) and spiking and tiled and (last.bias is None or len(parts) == 1):
        constants = [Constant(f"{node.name}_weights", "uint8_t", tiled_rows(last.weights))]
        if last.bias is not None:
            constants.append(Constant(f"{node.name}_bias", "int32_t", zero_padded(last.bias, 2)))
        stage = Stage("layer", node, graph[last.source], last, constants)
        parts.pop()
    else:
        stage = Stage("gathering_layer", node)
    offset = 0
    for part in parts:
        if isinstance(part, ir.Pool):
            offset += graph[part.source].size
            stage.terms.append(Term("pool_drive", part, offset))
        else:
            _add_term(graph, stage, part, offset)
    return stage


def _is_tiled(graph: Graph, part: Node) -> bool:
    return isinstance(part, ir.Dense) and graph.signal_into(part) is Signal.SPIKES


def _scatters(graph: Graph, part: ir.Connection) -> bool:
    """Whether spk_scatter.h covers a connection, and has enough work to repay its extra pass."""
    channels = part.weights.shape[-1]
    fan_in = _SCATTER_FAN_IN if isinstance(part, ir.Conv) else 4
    worthwhile = channels > 2 and part.weights.size // channels >= fan_in
    covered = weight_bits(part) == 8 and fits_16_bits(part) and not _is_tiled(graph, part)
    return worthwhile and covered and graph.signal_into(part) is not Signal.VALUES


def _with_biases_first(parts: list[ir.Connection | ir.Pool]) -> list[ir.Connection | ir.Pool]:
    """The drive starts as the sum of all biases up to the first shift or pool."""
    leading: list[ir.Connection] = []
    for part in parts:
        if isinstance(part, ir.Pool) or (leading and leading[-1].shift):
            break
        leading.append(part)
    biases = [part.bias for part in leading if part.bias is not None]
    first = replace(leading[0], bias=np.sum(biases, axis=0) if biases else None)
    return [first, *(replace(part, bias=None) for part in leading[1:]), *parts[len(leading) :]]


def _add_term(graph: Graph, stage: Stage, part: ir.Connection, offset: int) -> None:
    kind, name, bits = type(part).__name__.lower(), f"{part.name}_weights", weight_bits(part)
    if _scatters(graph, part):
        kind = "scatter"
        stage.constants.append(Constant(name, "int32_t", channel_words(part.weights)))
    elif not _is_tiled(graph, part):
        stage.constants.append(Constant(name, f"int{bits}_t", part.weights.ravel()))
    elif bits == 8:
        kind = "tiles"
        stage.constants.append(Constant(name, "uint8_t", tiled_rows(part.weights)))
    else:
        kind, (high, low) = "tiles", np.divmod(part.weights, 256)
        stage.constants.append(Constant(name, "uint8_t", tiled_rows(low - 128)))
        stage.constants.append(Constant(f"{name}_high", "uint8_t", tiled_rows(high)))
    run = 1
    if part.bias is not None:
        run = int(np.gcd.reduce([part.size, *np.flatnonzero(np.diff(part.bias)) + 1]))
        stage.constants.append(Constant(f"{part.name}_bias", "int32_t", part.bias[::run]))
    stage.terms.append(Term(f"add_{kind}", part, offset, run))
