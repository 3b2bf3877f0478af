"""What a matcher has learned on a device, as the bytes that it keeps and saves.

They are the number of prototypes, a flag for each trained class that was forgotten, and then each
prototype, newest first: its pattern, class, idle count and 16-bit field.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.compiler.rank.nodes import Distance, RankMatcher, matcher_of
from spikec.compiler.rank.reference import distances_between

MAX_CAPACITY = 255


def learned_bytes(node: RankMatcher, prototypes: int) -> int:
    return 1 + node.size + prototypes * (node.sensors + 4)


def patterns(node: RankMatcher, ranks: Array) -> Array:
    """Ranks as the kernel holds them: L1 wants the sensor at each place. Its own inverse."""
    return ranks if node.distance is Distance.FOOTRULE else np.argsort(ranks)


@dataclass
class Prototype:
    """`owner` is its class, and `idle` counts the cases since it was last the nearest."""

    ranks: Array
    owner: int
    field: int
    idle: int = 0


@dataclass
class Learned:
    node: RankMatcher
    forgotten: set[int] = field(default_factory=set)
    prototypes: list[Prototype] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        flags = [owner in self.forgotten for owner in range(self.node.size)]
        records = (
            bytes([*patterns(self.node, each.ranks), each.owner, each.idle])
            + each.field.to_bytes(2, "little")
            for each in self.prototypes
        )
        return bytes([len(self.prototypes), *flags]) + b"".join(records)

    @classmethod
    def from_bytes(cls, node: RankMatcher, data: bytes) -> Learned:
        if not data or len(data) != learned_bytes(node, data[0]):
            raise ModelError("what the device has learned does not fit this model")
        records = np.frombuffer(data[1 + node.size :], np.uint8).reshape(-1, node.sensors + 4)
        prototypes = [
            Prototype(patterns(node, np.array(pattern)), owner, low + 256 * high, idle)
            for *pattern, owner, idle, low, high in records.tolist()
        ]
        return cls(node, set(np.flatnonzero(list(data[1:][: node.size])).tolist()), prototypes)

    def with_trained(self) -> tuple[Array, Array, Array]:
        """Ranks, classes and fields of all prototypes: the learned, then the trained.

        A trained prototype's field ends at the nearest learned prototype of another class.
        """
        node = self.node
        ranks = np.array([each.ranks for each in self.prototypes], int).reshape(-1, node.sensors)
        owners = np.array([each.owner for each in self.prototypes], int)
        apart = distances_between(node.distance, ranks, node.ranks)
        rivals = np.where(owners[:, None] != node.owners, apart.clip(min=1), node.fields)
        fields = [each.field for each in self.prototypes]
        fields += np.vstack([node.fields, rivals]).min(0).tolist()
        return np.vstack([ranks, node.ranks]), np.append(owners, node.owners), np.array(fields)

    def in_use(self) -> Array:
        """For each of `with_trained`, whether it takes part."""
        kept = ~np.isin(self.node.owners, list(self.forgotten))
        return np.append(np.ones(len(self.prototypes), bool), kept)


def with_learned(model: Model, data: bytes, new_classes: list[str]) -> Model:
    """With the learned prototypes as trained ones. New classes follow the old, in order."""
    node = matcher_of(model.integers)
    learned = Learned.from_bytes(node, data)
    ranks, owners, fields = (part[learned.in_use()] for part in learned.with_trained())
    added = np.unique(owners[owners >= node.size])
    names = [*model.classes, *(new_classes or (f"class {number}" for number in added))]
    distinct = {name.strip().casefold() for name in names}
    if not len(distinct) == len(names) == node.size + len(added):
        raise ModelError(
            f"the device added {len(added)} class(es); --classes must give that many new names"
        )
    owners = np.where(owners < node.size, owners, node.size + np.searchsorted(added, owners))
    order = np.argsort(owners, kind="stable")
    merged = replace(
        node, size=len(names), ranks=ranks[order], owners=owners[order], fields=fields[order]
    )
    return replace(
        model,
        floats=replace(model.floats, nodes=(model.floats.input, merged)),
        integers=replace(model.integers, nodes=(model.integers.input, merged)),
        classes=tuple(names),
    )
