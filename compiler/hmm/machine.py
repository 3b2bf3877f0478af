"""The reference for a winner-take-all network's whole C API, call by call."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikec.compiler.hmm import learned, reference
from spikec.compiler.hmm.encoding import Spikes, encode, read, tables
from spikec.compiler.hmm.nodes import BIT, Mode, circuit_of
from spikec.compiler.hmm.reference import (
    AGE,
    CLASS,
    LEARNING,
    MASS,
    MOVE,
    RANDOM,
    REPLAY_FLOOR,
    SHARE,
    SURPRISE,
)
from spikec.compiler.ir import Array, Graph
from spikec.compiler.learning import Learning
from spikec.compiler.reference import UNKNOWN


@dataclass(frozen=True)
class Decoding:
    """For each step: the state, its probability, and the surprise in bits."""

    states: Array
    probability: Array
    surprise: Array


def in_order(lengths: Sequence[int]) -> Array:
    """The rows of streams laid end to end, with a reset before each."""
    return np.insert(np.arange(sum(lengths)), np.cumsum([0, *lengths[:-1]]), -1)


class HmmMachine:
    def __init__(self, graph: Graph, learning: Learning | None = None) -> None:
        self.graph, self.learning = graph, learning or Learning(enabled=True)
        self.node = node = circuit_of(graph)
        self.rule = reference.Rule(
            *tables(graph),
            samples=node.mode is Mode.SAMPLE,
            spare_bits=4 * self.learning.packed,
            homeostasis=node.homeostasis,
            settling=node.settling,
            annealing=node.annealing,
        )
        self.init()

    def init(self) -> None:
        node = self.node
        self.state = reference.State(
            now=np.zeros(AGE + 1, np.int64),
            belief=np.zeros(node.size, np.int64),
            weights=np.ascontiguousarray(node.weights << 8 | 0x80, np.uint16),
            worth=np.zeros(node.weights.shape, np.int8),
            silence=np.zeros(node.size, np.int64),
            bias=node.bias.copy(),
            unit_counts=node.unit_counts.copy(),
            transitions=node.transitions.copy(),
            row_counts=node.row_counts.copy(),
            earlier=np.zeros(node.size, np.int64),
            drive=np.zeros(node.size, np.int64),
        )
        self.state.now[[RANDOM, AGE]] = node.seed, node.age
        self.look_up()
        self.reset()

    def look_up(self) -> None:
        for unit in range(self.node.size):
            reference.look_up(self.rule, self.state, unit)

    def reset(self) -> None:
        reference.reset(self.state)

    def learned_bytes(self) -> bytes:
        return learned.to_bytes(self.state, self.learning.packed)

    def restore(self, data: bytes) -> None:
        learned.restore(self.state, self.node, data)
        self.look_up()
        self.reset()

    def set_learning(self, on: int) -> None:
        self.state.now[LEARNING] = bool(on) and self.learning.enabled

    def seed(self, seed: int) -> None:
        self.state.now[RANDOM] = seed or self.node.seed

    def move(self, move: int) -> None:
        if 0 <= move < self.node.moves:
            self.state.now[MOVE] = move

    def assume(self, unit: int) -> None:
        if 0 <= unit < self.node.size:
            reference.assume(self.state, unit)
            self.state.now[SURPRISE] = 0

    def predict(self) -> None:
        self.state.drive[:] = 0
        reference.advance(self.rule, self.state)
        self.state.now[SURPRISE] = 0

    def replay(self) -> None:
        shares = self.state.belief
        if self.decision != UNKNOWN:
            row = self.state.transitions[self.state.now[MOVE], self.decision]
            shares = row * (row >= REPLAY_FLOOR)
        self.assume(reference.draw(self.state, shares))

    def step(self, inputs: Array) -> None:
        self.run(encode(self.graph, inputs[None]), np.zeros(1, np.int64))

    def run(self, spikes: Spikes, order: Array) -> Array:
        """Many steps at once, as `reference.run`."""
        seen = np.empty((len(order), SURPRISE + 1), np.int64)
        reference.run(self.rule, self.state, *spikes, order, seen)
        return seen

    def decode(self, spikes: Spikes, order: Array) -> Decoding:
        seen = self.run(spikes, order)[order >= 0].T
        return Decoding(seen[CLASS], seen[SHARE] / seen[MASS], seen[SURPRISE] / BIT)

    def follow(self, streams: Sequence[Array]) -> Decoding:
        """Causally, from samples in the training files' units. Each stream starts with a reset."""
        spikes = encode(self.graph, read(self.graph, np.concatenate(streams)))
        return self.decode(spikes, in_order([len(stream) for stream in streams]))

    @property
    def decision(self) -> int:
        return int(self.state.now[CLASS])

    def confidence(self) -> int:
        return int(100 * self.state.now[SHARE] // self.state.now[MASS])

    def surprise(self) -> int:
        return int(self.state.now[SURPRISE])

    def trace(self) -> dict[str, Array]:
        """In the order of the generated trace; each value is a 16-bit word."""
        now = self.state.now
        parts = {
            "class": now[[CLASS]],
            "class's share or the whole belief": now[[SHARE, MASS]],
            "random number, move or learning switch": now[[RANDOM, MOVE, LEARNING]],
            "half of the surprise": now[[SURPRISE]].astype("<u4").view("<u2"),
            "belief": self.state.belief,
        }
        if self.learning.enabled:
            parts["half of a sum of silences"] = self.state.silence.astype("<u4").view("<u2")
            parts["learned word"] = np.frombuffer(self.learned_bytes(), "<u2")
        return parts
