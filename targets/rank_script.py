"""The calls that verify a rank-order matcher: the user's cases, then generated stress."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from spikec.compiler.ir import Array, Graph
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.compiler.rank.machine import EVERYTHING, RankMachine
from spikec.compiler.rank.nodes import LatencyEncoder
from spikec.compiler.rank.reference import read_readings
from spikec.targets.calls import FIRST_OF_KIND, Call, StoreCalls
from spikec.targets.stress import odd_counts, odd_floats


class Operation(IntEnum):
    """As in firmware/test/rank.c."""

    RESET = FIRST_OF_KIND
    SPIKE = auto()
    STEP = auto()
    STEP_FLOAT = auto()
    FINISH = auto()
    ANSWER = auto()
    DRIFT = auto()
    LEARN = auto()
    LEARN_LOGGED = auto()
    FORGET = auto()
    STEP_COUNTS = auto()


def inputs_of(graph: Graph, rows: Array) -> Array:
    """Rows in the training files' units, as `_step` takes them. 255 is no sensor."""
    if isinstance(graph.input, LatencyEncoder):
        return read_readings(graph.input, rows)
    return np.where(np.isin(rows, np.arange(255)), rows, 255).astype(np.int64)


@dataclass
class Calls(StoreCalls):
    """Each method makes calls of the reference, and yields them for the device."""

    machine: RankMachine

    def numbers(self, operation: Operation, *numbers: int) -> Call:
        result = getattr(self.machine, operation.name.lower())(*numbers)
        return Call(
            self.case, operation, int(result or 0), struct.pack(f"<{len(numbers)}h", *numbers)
        )

    def step(self, sample: Array) -> Call:
        self.machine.step(sample)
        width = "<u4" if isinstance(self.machine.graph.input, LatencyEncoder) else "u1"
        return Call(
            self.case, Operation.STEP, self.machine.decision, sample.astype(width).tobytes()
        )

    def finish(self) -> Call:
        self.machine.finish()
        return Call(self.case, Operation.FINISH, self.machine.decision)

    def answer(self) -> Call:
        machine = self.machine
        first, _, second, _ = machine.nearest()
        small = machine.judge()[0] + 4 * (not machine.is_complete) + 8 * machine.confidence()
        return Call(self.case, Operation.ANSWER, small + (first + 1 << 10) + (second + 1 << 18))

    def lessons(self, inputs: Array, labels: Sequence[int]) -> Iterator[Call]:
        for number, (sample, label) in enumerate(zip(inputs, labels, strict=True), 1):
            self.case = f"lesson {number}"
            yield self.step(sample)
            yield self.numbers(Operation.LEARN, label)
        yield from self.power_cycle()

    def cases(self, inputs: Array, by_spikes: int = 32) -> Iterator[Call]:
        """The first few go through `_spike` as well, for the state and cost after each spike."""
        for number, sample in enumerate(inputs, 1):
            self.case = f"case {number}"
            yield self.step(sample)
            yield self.finish()
            if number <= by_spikes:
                yield from self.spikes(list(self.machine.order))

    def spikes(self, sensors: Sequence[int]) -> Iterator[Call]:
        yield self.numbers(Operation.RESET)
        for sensor in sensors:
            yield self.numbers(Operation.SPIKE, sensor)


def stress(calls: Calls, learning: Learning) -> Iterator[Call]:
    random, node = np.random.default_rng(0), calls.machine.node
    yield from calls.begin("stress (readings)")
    yield from _odd_samples(calls, random)

    calls.case = "stress (repeated, foreign and missing spikes)"
    for length in (0, 1, node.sensors // 2, 3 * node.sensors):
        yield from calls.spikes(random.integers(0, node.sensors + 3, length).tolist())
        yield calls.answer()
        yield calls.numbers(Operation.SPIKE, 255)
        yield calls.finish()
        yield calls.numbers(Operation.LEARN, 0)

    calls.case = "stress (learning)"
    for lesson in range(min(learning.capacity, 70) * 3 // 2 + 12):
        yield from calls.spikes(_near_a_prototype(calls.machine, random))
        yield calls.answer()
        yield calls.finish()
        yield calls.answer()
        yield calls.numbers(Operation.DRIFT)
        label = int(random.integers(-1, min(node.size + 2, 256)))
        if lesson % 5 == 4:
            yield calls.numbers(Operation.LEARN_LOGGED, int(random.integers(2)), label)
        else:
            yield calls.numbers(Operation.LEARN, label)
        if lesson % 29 == 8:
            yield calls.numbers(Operation.FORGET, label)
        if lesson % 7 == 6:
            yield from calls.power_cycle()
    yield calls.numbers(Operation.FORGET, EVERYTHING)


def count_stress(calls: Calls, model: Model) -> Iterator[Call]:
    calls.case = "stress (counts)"
    for counts, readings in odd_counts(model):
        calls.machine.step(readings)
        yield Call(calls.case, Operation.STEP_COUNTS, calls.machine.decision, counts)
        yield calls.finish()


def _odd_samples(calls: Calls, random: np.random.Generator) -> Iterator[Call]:
    machine, encoder = calls.machine, calls.machine.graph.input
    shape = (6, encoder.size)
    if not isinstance(encoder, LatencyEncoder):
        for sample in random.integers(0, encoder.size + 2, shape):
            yield calls.step(sample)
            yield calls.finish()
        return
    extremes = np.array([0, 1, 2**32 - 1])
    constant = np.repeat(extremes[:, None], encoder.size, axis=1)
    spread = random.integers(0, 2**32, shape) >> random.integers(0, 32, shape)
    for sample in (*constant, *random.choice(extremes, shape), *spread):
        yield calls.step(sample)
        yield calls.finish()
    for values in odd_floats(random, random.uniform(encoder.low, encoder.high, shape)):
        machine.step_float(values)
        yield Call(calls.case, Operation.STEP_FLOAT, machine.decision, values.tobytes())
        yield calls.finish()


def _near_a_prototype(machine: RankMachine, random: np.random.Generator) -> list[int]:
    """From a prototype exactly, to nowhere near any."""
    ranks = machine.ranks[random.integers(len(machine.ranks))]
    blur = random.choice([0, 0.05, 0.15, 1]) * len(ranks)
    return [int(sensor) for sensor in np.argsort(ranks + random.normal(0, blur, len(ranks)))]
