"""The float form: the forward algorithm, which the integer form approximates."""

from collections.abc import Sequence

import numpy as np

from spikec.compiler.hmm.encoding import encode, log_terms, read
from spikec.compiler.hmm.nodes import BIT, Mode, circuit_of
from spikec.compiler.hmm.reference import compiled
from spikec.compiler.ir import Array, Graph

_STEPS_AT_ONCE = 4096


def float_states(graph: Graph, stream: Array) -> Array:
    node = circuit_of(graph)
    firing, silence = log_terms(graph, node.weights)
    parts: Sequence[Array] = np.array_split(stream, 1 + len(stream) // _STEPS_AT_ONCE)
    drive = np.concatenate([encode(graph, read(graph, part)).fired @ firing.T for part in parts])
    drive += silence.sum(1) + node.bias / BIT
    draws = np.random.default_rng(node.seed).random(len(stream) * (node.mode is Mode.SAMPLE))
    return filtered(drive, node.transitions[0], draws)


def filtered(drive: Array, transitions: Array, draws: Array | None = None) -> Array:
    """Causal decisions from log2-likelihoods, steps x states. With `draws`, as in sample mode."""
    beliefs = np.vstack([np.ones(len(transitions)), np.exp2(drive - drive.max(1, keepdims=True))])
    _forward(beliefs, transitions, np.empty(0) if draws is None else draws)
    return np.asarray(beliefs[1:].argmax(1))


@compiled
def _forward(beliefs: Array, transitions: Array, draws: Array) -> None:
    for step in range(1, len(beliefs)):
        belief, mass = beliefs[step], beliefs[step - 1].sum()
        for unit in range(len(belief)):
            prior = 0.0
            for source in range(len(belief)):
                prior += beliefs[step - 1, source] * transitions[source, unit]
            belief[unit] *= prior / mass
        if len(draws):
            left = draws[step - 1] * belief.sum()
            for unit in range(len(belief)):
                left, belief[unit] = left - belief[unit], 0 <= left < belief[unit]
