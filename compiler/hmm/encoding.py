"""From samples to the spikes that the network sees, and what a spike or a silence is worth."""

from typing import NamedTuple

import numpy as np

from spikec.compiler.hmm.nodes import BIT, LEVEL, WEIGHT_ONE, levels_of
from spikec.compiler.ir import SPIKE_LEVEL, Array, Graph, ValueInput
from spikec.compiler.reference import read_samples

# A spike's worth is a byte: sixteenths of a bit, from minus eight bits.
FIRING_UNIT, FIRING_ZERO = 16, 128
# 2**(15 - i / 32), for the way back from bits to probabilities.
HALVINGS = np.rint(2 ** (15 - np.arange(32) / 32)).astype(np.int64)
# A place code's probabilities are taken times 2**8, to use all of that byte. This takes it back,
# with the log2(e) that the second of `log_terms` charges each channel.
_CODE_GAIN = 256
_CHANNEL_SURPRISE = round(BIT * np.log2(_CODE_GAIN / np.e))
# The lowest weight stands for a level that a state never has. The channels share these bits more
# against it, so that even a single one can overrule the transitions in one step.
_NEVER_BITS = 4


class Spikes(NamedTuple):
    """`fired` is steps x inputs, as bytes. `extra` is the encoder's share of each surprise."""

    fired: Array
    extra: Array


def read(graph: Graph, samples: Array) -> Array:
    """As `read_samples`, but a spike takes one byte, since a stream can be long."""
    if isinstance(graph.input, ValueInput):
        return read_samples(graph, samples)
    return np.asarray(samples >= SPIKE_LEVEL).view(np.uint8)


def encode(graph: Graph, inputs: Array) -> Spikes:
    levels = levels_of(graph)
    if not levels:
        return Spikes(np.ascontiguousarray(inputs != 0).view(np.uint8), np.zeros(len(inputs), int))
    unbounded = inputs // LEVEL + levels // 2
    level = unbounded.clip(0, levels - 1).astype(np.int64)
    fired = np.eye(levels, dtype=np.uint8)[level].reshape(len(inputs), -1)
    beyond = np.abs(unbounded - level).clip(max=128).sum(1).astype(np.int64)
    return Spikes(fired, BIT * beyond + inputs.shape[1] * _CHANNEL_SURPRISE)


def log_terms(graph: Graph, weights: Array) -> tuple[Array, Array]:
    """In bits: what an input adds to the drive when it fires, and what it adds in every step.

    Spike inputs are independent. A place code's neurons exclude each other, so that there a
    silence says nothing more, and the second term only keeps the weights normalised.
    """
    if levels_of(graph):
        never = 2 ** (-_NEVER_BITS / graph.input.size) / WEIGHT_ONE
        chances = np.where(weights * WEIGHT_ONE < 1.5, never, weights)
        return np.log2(chances * _CODE_GAIN), -weights * np.log2(np.e)
    return np.log2(weights / (1 - weights)), np.log2(1 - weights)


def tables(graph: Graph) -> tuple[Array, Array]:
    """`log_terms` by a weight's high byte; the second negated, and of the first as rounded."""
    weights = np.arange(256).clip(1, WEIGHT_ONE - 1) / WEIGHT_ONE
    firing = np.rint(log_terms(graph, weights)[0] * FIRING_UNIT).clip(-128, 127)
    odds = 2 ** (firing / FIRING_UNIT)
    rounded = odds / _CODE_GAIN if levels_of(graph) else odds / (1 + odds)
    silence = log_terms(graph, rounded)[1]
    return firing.astype(np.int64) + FIRING_ZERO, np.rint(-BIT * silence).astype(np.int64)
