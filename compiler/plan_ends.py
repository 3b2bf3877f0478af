"""Plans the two ends of a network: from samples to spikes, and from spikes to scores."""

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import weight_bits
from spikec.compiler.ir import Array, Graph, Node, Signal
from spikec.compiler.layout import tiled_rows, zero_padded
from spikec.compiler.stages import Constant, Field, Stage, spike_fields, values_field

# Beyond this, two bytes a weight would take most of a large microcontroller's flash.
_MAX_MIXING_WEIGHTS = 1 << 17


def input_stage(graph: Graph, node: ir.ValueInput | ir.SpikeInput) -> Stage:
    if isinstance(node, ir.SpikeInput):
        return Stage("spike_input", node, fields=spike_fields(node))
    scaling = [
        Constant(f"{node.name}_centers", "float", node.center),
        Constant(f"{node.name}_scales", "float", node.scale),
    ]
    kept = [] if graph.samples_per_step > 1 else [values_field(node)]
    return Stage("value_input", node, constants=scaling, fields=kept)


def decimator_stage(graph: Graph, node: ir.Decimate) -> Stage:
    words_a_channel = 1 if node.motion_shift is None else 3
    sums = Field(f"{node.name}_sums", "int32_t", graph[node.source].size * words_a_channel)
    fields = [values_field(node), sums, Field(f"{node.name}_taken", "uint16_t")]
    return Stage("decimator", node, graph[node.source], fields=fields)


def encoder_stage(graph: Graph, node: ir.Neurons) -> Stage | None:
    """Spiking neurons that one connection from values drives; None for any others."""
    name, feed = node.name, graph[node.source]
    if not isinstance(feed, ir.Connection) or not _encodes(graph, feed):
        return None
    if graph.signal_from(node) is not Signal.SPIKES and not _counts_by_shifting(node, feed):
        return None
    bias = np.zeros(node.size, np.int64) if feed.bias is None else feed.bias
    if isinstance(feed, ir.Spread):
        kind, weight_type, weights = "spreader", "int16_t", feed.weights.ravel()
    else:
        kind, weight_type, weights = "mixer", "spk_mix_weight", _mixing_quads(feed.weights)
        bias = zero_padded(bias, 4)
    constants = [
        Constant(f"{name}_weights", weight_type, weights),
        Constant(f"{name}_bias", "int32_t", bias),
    ]
    return Stage(kind, node, graph[feed.source], feed, constants)


def _encodes(graph: Graph, feed: Node) -> bool:
    """Whether the encoder kernels cover this connection."""
    if not isinstance(feed, ir.Dense | ir.Spread) or feed.onto or feed.input_shift:
        return False
    mixes = weight_bits(feed) == 8 and feed.weights.size <= _MAX_MIXING_WEIGHTS
    fits = mixes or isinstance(feed, ir.Spread)
    return fits and graph.signal_into(feed) is Signal.VALUES


def _counts_by_shifting(node: ir.Neurons, feed: ir.Connection) -> bool:
    """Whether spk_step_counting_mixer covers these neurons, which fire several times a step."""
    return (
        isinstance(feed, ir.Dense)
        and node.current_decay is None
        and node.threshold is not None
        and node.threshold.ndim == 0
        and int(node.threshold).bit_count() == 1
        and node.reset_drop is not None
        and np.array_equal(node.reset_drop, node.threshold)
    )


def _mixing_quads(weights: Array) -> Array:
    """Values x neurons, in the order that spk_encoder.h wants."""
    weights = zero_padded(weights, 2, 4)
    return weights.reshape(len(weights) // 2, 2, -1, 4).transpose(2, 0, 3, 1).ravel()


def readout_stage(graph: Graph, node: ir.Readout) -> Stage:
    name, source = node.name, graph[node.source]
    if isinstance(node, ir.Recogniser):
        return _recogniser_stage(node, source)
    scores = Field(f"{name}_scores", "int32_t", node.size)
    if isinstance(node, ir.Membrane):
        started = Field(f"{name}_started", "uint8_t")
        return Stage("membrane", node, source, fields=[scores, started])
    if isinstance(node, ir.BinnedSum):
        if graph.signal_from(source) is Signal.COUNTS:
            rows = zero_padded(node.weights, 1, 1, 4).ravel() + 128
        else:
            rows = np.concatenate([tiled_rows(weights) for weights in node.weights])
        clock = [Field(f"{name}_steps_in_bin", "uint16_t"), Field(f"{name}_bin", "uint8_t")]
        weights = Constant(f"{name}_weights", "uint8_t", rows)
        return Stage("binned_sum", node, source, constants=[weights], fields=[scores, *clock])
    return Stage("spike_count", node, source, fields=[scores])


def _recogniser_stage(node: ir.Recogniser, source: Node) -> Stage:
    name = node.name
    constants = [
        Constant(f"{name}_weights", "uint8_t", tiled_rows(node.weights)),
        Constant(f"{name}_bias", "int32_t", node.bias),
        Constant(f"{name}_silent", "int8_t", node.silent),
    ]
    fields = [
        Field(f"{name}_traces", "int32_t", 2 * node.size),
        Field(f"{name}_scores", "int32_t", node.size + 1),
        *(Field(f"{name}_{key}", "uint8_t") for key in ("leader", "run", "held")),
    ]
    return Stage("recogniser", node, source, constants=constants, fields=fields)
