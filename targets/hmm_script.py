"""The calls that verify a winner-take-all network: the user's streams, then generated stress."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from spikec.compiler.hmm.encoding import read
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.ir import STATE_MAX, STATE_MIN, Array, ValueInput
from spikec.compiler.model import Model
from spikec.targets.calls import FIRST_OF_KIND, Call, StoreCalls
from spikec.targets.stress import index_dtype, odd_counts, odd_floats, odd_indices

_STRESS_STEPS = 12
_SPIKE_RATES = (0, 1, 0.05, 0.2, 0.5)


class Operation(IntEnum):
    """As in firmware/test/hmm.c."""

    RESET = FIRST_OF_KIND
    STEP = auto()
    STEP_FLOAT = auto()
    STEP_EVENTS = auto()
    STEP_BITS = auto()
    ANSWER = auto()
    SET_LEARNING = auto()
    SEED = auto()
    MOVE = auto()
    PREDICT = auto()
    ASSUME = auto()
    REPLAY = auto()
    STEP_COUNTS = auto()


STEPS = (Operation.STEP, Operation.STEP_EVENTS, Operation.STEP_BITS)


@dataclass
class Calls(StoreCalls):
    """Each method makes calls of the reference, and yields them for the device.

    `capacity` is the size of the device's buffer. Most calls answer with the class after them.
    """

    machine: HmmMachine
    capacity: int

    @property
    def takes_values(self) -> bool:
        return isinstance(self.machine.graph.input, ValueInput)

    def numbers(self, operation: Operation, *numbers: int) -> Call:
        getattr(self.machine, operation.name.lower())(*numbers)
        arguments = struct.pack(f"<{len(numbers)}i", *numbers)
        return Call(self.case, operation, self.machine.decision, arguments)

    def step(self, inputs: Array, *ways: tuple[Operation, bytes]) -> Call:
        """In the first of these `ways`, and then of an application's, that the buffer holds."""
        self.machine.step(inputs)
        if self.takes_values:
            ways += ((Operation.STEP, inputs.astype("<i2").tobytes()),)
        else:
            ways += (self.as_events(np.flatnonzero(inputs)), self.as_bits(inputs))
        calls = (Call(self.case, way, self.machine.decision, data) for way, data in ways)
        return next(call for call in calls if len(call.encoded) <= self.capacity)

    def as_events(self, indices: Array) -> tuple[Operation, bytes]:
        width = index_dtype(self.machine.node.inputs)
        return Operation.STEP_EVENTS, indices.astype(width).tobytes()

    @staticmethod
    def as_bits(inputs: Array) -> tuple[Operation, bytes]:
        """With the spare bits set, which the model must ignore."""
        bits = np.append(inputs != 0, np.ones(-len(inputs) % 8, bool))
        return Operation.STEP_BITS, np.packbits(bits, bitorder="little").tobytes()

    def answer(self) -> Call:
        surprise = self.machine.surprise() & 0xFF_FFFF
        return Call(self.case, Operation.ANSWER, self.machine.confidence() + 128 * surprise)

    def streams(self, title: str, streams: Sequence[Array]) -> Iterator[Call]:
        """The first few steps are asked for their answer as well, for its cost."""
        for number, stream in enumerate(streams, 1):
            self.case = f"{title} {number}"
            yield self.numbers(Operation.RESET)
            for step, inputs in enumerate(read(self.machine.graph, stream)):
                yield self.step(inputs)
                if step < 32:
                    yield self.answer()

    def lessons(self, streams: Sequence[Array]) -> Iterator[Call]:
        yield self.numbers(Operation.SET_LEARNING, True)
        yield from self.streams("lesson", streams)
        yield self.numbers(Operation.SET_LEARNING, False)
        yield from self.power_cycle()


def stress(calls: Calls) -> Iterator[Call]:
    random, node = np.random.default_rng(0), calls.machine.node
    for learns in range(1 + calls.machine.learning.enabled):
        yield from calls.begin(f"stress (samples{', learning' * learns})")
        yield calls.answer()
        yield calls.numbers(Operation.SET_LEARNING, learns)
        for call in (_odd_values if calls.takes_values else _odd_spikes)(calls, random):
            yield call
            yield calls.answer()
        yield from calls.power_cycle()

    calls.case = "stress (moves and replay)"
    yield calls.numbers(Operation.SET_LEARNING, True)
    for seed in (0, 1, 0xFFFF):
        yield calls.numbers(Operation.SEED, seed)
        yield calls.numbers(Operation.RESET)
        for _ in range(_STRESS_STEPS):
            yield calls.numbers(Operation.MOVE, int(random.integers(-1, node.moves + 1)))
            yield calls.numbers(Operation.REPLAY)
            yield calls.step(random.integers(0, 2, calls.machine.graph.input.size))
            yield calls.numbers(Operation.ASSUME, int(random.integers(-1, node.size + 1)))
            yield calls.numbers(Operation.PREDICT)
            yield calls.answer()
    if calls.has_store:
        yield from calls.begin(calls.case)


def count_stress(calls: Calls, model: Model) -> Iterator[Call]:
    calls.case = "stress (counts)"
    for counts, inputs in odd_counts(model):
        yield calls.step(inputs, (Operation.STEP_COUNTS, counts))


def _odd_floats(calls: Calls, random: np.random.Generator, plausible: Array) -> Iterator[Call]:
    for values in odd_floats(random, plausible):
        inputs = read(calls.machine.graph, values)
        yield calls.step(inputs, (Operation.STEP_FLOAT, values.tobytes()))


def _odd_values(calls: Calls, random: np.random.Generator) -> Iterator[Call]:
    node = calls.machine.graph.input
    assert isinstance(node, ValueInput)
    shape = (_STRESS_STEPS, node.size)
    extremes = random.choice([STATE_MIN, -1, 0, STATE_MAX], shape)
    spread = random.integers(STATE_MIN, STATE_MAX, shape) >> random.integers(0, 8, shape)
    yield from map(calls.step, (*extremes, *spread))
    yield from _odd_floats(calls, random, random.uniform(node.low, node.high, shape))


def _odd_spikes(calls: Calls, random: np.random.Generator) -> Iterator[Call]:
    channels = calls.machine.node.inputs
    for rate in _SPIKE_RATES * 2:
        inputs = random.random(channels) < rate
        yield calls.step(inputs, calls.as_bits(inputs))
        flags = inputs * random.integers(1, 256, channels)
        yield calls.step(inputs, (Operation.STEP, flags.astype("u1").tobytes()))
        indices = odd_indices(random, channels, int(rate * 48))
        yield calls.step(np.isin(np.arange(channels), indices), calls.as_events(indices))
    yield from _odd_floats(calls, random, random.random((_STRESS_STEPS, channels)))
