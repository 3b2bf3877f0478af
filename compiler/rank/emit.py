"""The C emitter for a rank-order matcher."""

from dataclasses import dataclass

import numpy as np

from spikec.compiler.ir import Graph
from spikec.compiler.journal import model_id
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.compiler.rank.learned import learned_bytes, patterns
from spikec.compiler.rank.nodes import LatencyEncoder, matcher_of
from spikec.compiler.rank.reference import LOG_TABLE
from spikec.compiler.rendering import render_library


@dataclass(frozen=True)
class RankPlan:
    """Sizes in bytes are those on an 8-bit core, which are the least."""

    graph: Graph
    learning: Learning

    @property
    def has_encoder(self) -> bool:
        return isinstance(self.graph.input, LatencyEncoder)

    @property
    def byte_distances(self) -> bool:
        """Whether every distance, and one more for a field, fits a byte."""
        return matcher_of(self.graph).farthest < 255

    @property
    def class_sizes(self) -> list[int]:
        node = matcher_of(self.graph)
        return [int(size) for size in np.bincount(node.owners, minlength=node.size)]

    @property
    def few_sizes(self) -> int:
        """The class sizes as the bytes of one constant, or 0 if they do not fit 64 bits."""
        sizes = self.class_sizes
        return int.from_bytes(bytes(sizes), "little") if len(sizes) <= 8 and max(sizes) < 256 else 0

    @property
    def distance_slots(self) -> int:
        """With SIMD each class starts on a word."""
        return sum(size + size % 2 for size in self.class_sizes)

    @property
    def constant_bytes(self) -> int:
        node = matcher_of(self.graph)
        return node.ranks.size + 2 * len(node.ranks) + (256 + 8 * node.sensors) * self.has_encoder

    @property
    def state_bytes(self) -> int:
        node, capacity = matcher_of(self.graph), self.learning.capacity
        distances = (self.distance_slots + capacity) * (1 if self.byte_distances else 2)
        per_sensor = 1 + 2 * self.has_encoder + self.learning.log
        return distances + learned_bytes(node, capacity) + per_sensor * node.sensors + 16


def emit(model: Model, name: str, learning: Learning) -> dict[str, str]:
    node = matcher_of(model.integers)
    plan = RankPlan(model.integers, learning)
    return render_library(
        "rank",
        model,
        name,
        node=node,
        plan=plan,
        learning=learning,
        table=patterns(node, node.ranks).T,
        class_sizes=np.array(plan.class_sizes),
        log_table=LOG_TABLE,
        learned_size=learned_bytes(node, learning.capacity),
        model_id=model_id(model),
    )
