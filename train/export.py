"""From a trained network to the float form of the IR."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from spikec.compiler import ir
from spikec.compiler.ir import Array, Graph, Node, Reset
from spikec.training.layers import (
    BinnedReadout,
    CountingEncoder,
    CountReadout,
    Encoder,
    Sampler,
    SrmClassifier,
    SrmLayer,
)


def to_graph(network: SrmClassifier) -> Graph:
    nodes = body_nodes(network.sampler, network.encoder, network.layers)
    assert isinstance(nodes[0], ir.ValueInput)
    nodes[0] = replace(nodes[0], hold=network.hold)
    return Graph((*nodes, _readout(network.readout, nodes[-1])))


def body_nodes(sampler: Sampler, encoder: Encoder, layers: nn.ModuleList) -> list[Node]:
    """All but the readout."""
    nodes = _sampler(sampler)
    nodes += _encoder(encoder, nodes[-1], sampler)
    for number, layer in enumerate(layers, 1):
        assert isinstance(layer, SrmLayer)
        nodes += lower_srm(layer, f"layer{number}", nodes[-1].name)
    return nodes


def _array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().numpy().copy()


def _sampler(sampler: Sampler) -> list[Node]:
    values = ir.ValueInput(
        name="input",
        source=ir.SAMPLES,
        size=len(sampler.center),
        center=_array(sampler.center),
        scale=1 / _array(sampler.spread),
        low=_array(sampler.low),
        high=_array(sampler.high),
    )
    if sampler.factor == 1:
        return [values]
    decimate = ir.Decimate(
        name="sampler",
        source=values.name,
        size=sampler.size,
        factor=sampler.factor,
        level_shift=(sampler.factor - 1).bit_length(),
        motion_shift=int(sampler.motion_shift) if sampler.motion else None,
        history=sampler.history,
    )
    return [values, decimate]


def _encoder(encoder: Encoder, source: Node, sampler: Sampler) -> list[Node]:
    weights, bias = map(_array, encoder.gain_and_bias())
    if isinstance(source, ir.Decimate):
        # The device shifts where the sampler divides; the weights make up the difference.
        is_motion = sampler.motion & (np.arange(source.size) // len(sampler.center) == 1)
        weights[~is_motion] *= 2**source.level_shift / source.factor
    connection = (ir.Dense if encoder.mix else ir.Spread)(
        name="encoder_weights",
        source=source.name,
        size=encoder.size,
        weights=weights,
        bias=bias,
    )
    neurons = ir.Neurons(
        name="encoder",
        source=connection.name,
        size=encoder.size,
        decay=ir.collapsed(_array(torch.as_tensor(encoder.decay))),
        threshold=np.array(1.0),
        inclusive=False,
    )
    if isinstance(encoder, CountingEncoder):
        neurons = replace(
            neurons,
            inclusive=True,
            max_spikes=encoder.max_spikes,
            reset=Reset.SUBTRACT,
            reset_drop=np.array(1.0),
        )
    return [connection, neurons]


def lower_srm(layer: SrmLayer, name: str, source: str) -> list[Node]:
    """Moves equation 9's filters from the synapses to the neurons.

    The equation resets by 1 on the step after a spike, which is 1 / gamma at once. When gamma
    is alpha the reset decays as the voltage does, and needs no state of its own.
    """
    alpha, beta, gamma = layer.decays
    connection = ir.Dense(
        name=f"{name}_weights",
        source=source,
        size=layer.size,
        weights=_array(layer.weight) * layer.current_gain,
    )
    neurons = ir.Neurons(
        name=name,
        source=connection.name,
        size=layer.size,
        decay=np.array(alpha),
        threshold=np.array(1.0),
        current_decay=np.array(beta),
        current_delayed=True,
        reset=Reset.SUBTRACT if gamma == alpha else Reset.TRACE,
        reset_drop=np.array(1 / gamma),
        trace_decay=None if gamma == alpha else np.array(gamma),
    )
    return [connection, neurons]


def _readout(readout: CountReadout | BinnedReadout, source: Node) -> Node:
    unit = np.array(1 / readout.gain)
    if isinstance(readout, CountReadout):
        return ir.SpikeCount(name="readout", source=source.name, size=source.size, unit=unit)
    return ir.BinnedSum(
        name="readout",
        source=source.name,
        size=readout.weight.shape[-1],
        unit=unit,
        weights=_array(readout.bin_weights()),
        steps_per_bin=readout.steps_per_bin,
    )
