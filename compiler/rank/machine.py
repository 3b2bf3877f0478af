"""The reference for a matcher's whole C API, call by call, learning included."""

from enum import IntEnum

import numpy as np

from spikec.compiler.ir import Array, Graph
from spikec.compiler.learning import Learning
from spikec.compiler.rank.learned import Learned, Prototype
from spikec.compiler.rank.nodes import MAX_CLASSES, USUAL_BITS, LatencyEncoder, matcher_of
from spikec.compiler.rank.reference import (
    NO_DISTANCE,
    growth,
    latencies,
    read_readings,
    two_nearest,
)
from spikec.compiler.reference import UNKNOWN

EVERYTHING = 255


class Status(IntEnum):
    UNFAMILIAR = 0
    IDENTIFIED = 1
    UNCERTAIN = 2


class Lesson(IntEnum):
    LEARNED = 0
    ALREADY_KNOWN = 1
    FULL = 2
    INCOMPLETE = 3
    BAD_ARGUMENT = 4


class RankMachine:
    def __init__(self, graph: Graph, learning: Learning) -> None:
        self.graph, self.node, self.learning = graph, matcher_of(graph), learning
        self.init()

    def init(self) -> None:
        self.log: list[list[int]] = []
        self.drift_level = self.node.usual
        self._adopt(Learned(self.node))

    def _adopt(self, learned: Learned) -> None:
        """Distances belong to the prototypes as they were, so a change starts a new case."""
        self.learned = learned
        self.ranks, self.owners, self.fields = learned.with_trained()
        self.in_use = learned.in_use()
        self.reset()

    def learned_bytes(self) -> bytes:
        return self.learned.to_bytes()

    def restore(self, data: bytes) -> None:
        self._adopt(Learned.from_bytes(self.node, data))

    def reset(self) -> None:
        self.order: list[int] = []
        self.waiting: list[int] = []
        self.distances = np.zeros(len(self.owners), np.int64)
        self.decided = self.finished = False
        self.decision = UNKNOWN

    def nearest(self, among: Array | bool = True) -> list[int]:
        counted = self.in_use & among & bool(self.order)
        distances = np.where(counted, self.distances, NO_DISTANCE)
        return [int(value) for value in two_nearest(distances, self.owners)]

    def spike(self, sensor: int) -> bool:
        if sensor < self.node.sensors and sensor not in self.order:
            self.order.append(sensor)
            added = growth(self.node.distance, self.ranks, np.array([self.order]))[0, -1]
            self.distances += added * self.in_use
            if not self.decided:
                self.decision, distance, _, next_distance = self.nearest()
                self.decided = next_distance - distance >= self.node.margin or self.is_complete
        return self.decided

    @property
    def is_complete(self) -> bool:
        return len(self.order) == self.node.sensors

    def step(self, sample: Array) -> None:
        self.reset()
        if not isinstance(self.graph.input, LatencyEncoder):
            for sensor in sample.tolist():
                self.spike(sensor)
            return
        self.waiting = np.argsort(latencies(self.graph.input, sample), kind="stable").tolist()
        while not self.spike(self.waiting.pop(0)):
            pass

    def step_float(self, values: Array) -> None:
        assert isinstance(self.graph.input, LatencyEncoder)
        self.step(read_readings(self.graph.input, values))

    def judge(self) -> tuple[Status, int]:
        """Whether none, one or several classes fire, and the nearest that does."""
        first, _, second, _ = self.nearest(self.distances < self.fields)
        return Status((first != UNKNOWN) + (second != UNKNOWN)), first

    def _drain(self) -> None:
        while self.waiting:
            self.spike(self.waiting.pop(0))

    def finish(self) -> None:
        self._drain()
        if self.finished or not self.is_complete:
            return
        self.finished, self.decision = True, self.judge()[1]
        nearest = self.nearest()[1]
        self.drift_level += (min(nearest, self.node.farthest) << USUAL_BITS) - self.drift_level >> 3
        for prototype, distance in zip(self.learned.prototypes, self.distances, strict=False):
            prototype.idle = 0 if distance == nearest else min(prototype.idle + 1, 255)
        if self.decision == UNKNOWN and self.learning.log:
            self.log = [*self.log, self.order][-self.learning.log :]

    def confidence(self) -> int:
        first, distance, _, next_distance = self.nearest()
        lead = next_distance - distance if self.decision == first != UNKNOWN else 0
        return 100 * lead // (lead + self.node.margin)

    def drift(self) -> int:
        return min(100 * self.drift_level // self.node.usual, 0xFFFF)

    def learn(self, label: int) -> Lesson:
        self._drain()
        if not 0 <= label < MAX_CLASSES:
            return Lesson.BAD_ARGUMENT
        if not self.is_complete:
            return Lesson.INCOMPLETE
        if self.judge() == (Status.IDENTIFIED, label) and self.nearest()[0] == label:
            return Lesson.ALREADY_KNOWN
        prototypes = self.learned.prototypes
        is_full = len(prototypes) == self.learning.capacity
        if is_full and not (self.learning.retire and prototypes):
            return Lesson.FULL
        rival = self.nearest(self.owners != label)[1]
        for prototype, distance in zip(prototypes, self.distances.tolist(), strict=False):
            if prototype.owner != label:
                prototype.field = min(prototype.field, max(distance, 1))
        if is_full:
            del prototypes[max(range(len(prototypes)), key=lambda at: (prototypes[at].idle, at))]
        field = max(min(rival, self.node.max_field), 1)
        prototypes.insert(0, Prototype(np.argsort(self.order), label, field))
        self._adopt(self.learned)
        return Lesson.LEARNED

    def learn_logged(self, index: int, label: int) -> Lesson:
        if index >= len(self.log):
            return Lesson.BAD_ARGUMENT
        self.reset()
        for sensor in self.log[index]:
            self.spike(sensor)
        lesson = self.learn(label)
        if lesson in (Lesson.LEARNED, Lesson.ALREADY_KNOWN):
            del self.log[index]
        return lesson

    def forget(self, label: int) -> None:
        kept = [each for each in self.learned.prototypes if each.owner != label]
        forgotten = self.learned.forgotten | {label}
        self._adopt(
            Learned(self.node) if label == EVERYTHING else Learned(self.node, forgotten, kept)
        )

    def trace(self) -> dict[str, Array]:
        """In the order of the generated trace; each value is a 16-bit word."""
        count, sensors = len(self.learned.prototypes), self.node.sensors
        parts = {
            "number of spikes": [len(self.order)],
            "flag for decided or finished": [self.decided, self.finished],
            "class": [self.decision],
            "nearest class or its distance": self.nearest(),
            "drift": [self.drift_level],
            "number learned or logged": [count, len(self.log)],
            "learned distance": self.distances[:count],
            "distance": self.distances[count:],
            "learned byte": list(self.learned_bytes()),
            "logged spike": np.reshape(self.log, len(self.log) * sensors),
        }
        return {name: np.array(values, np.int64) for name, values in parts.items()}
