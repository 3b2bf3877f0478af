"""The reference for recognising: from readings to an order of spikes, distances and decisions."""

from dataclasses import dataclass, replace

import numpy as np

from spikec.compiler.ir import Array, Graph
from spikec.compiler.rank.nodes import (
    GAIN_BITS,
    LOG_BITS,
    Distance,
    LatencyEncoder,
    RankMatcher,
    matcher_of,
)
from spikec.compiler.reference import UNKNOWN

NO_DISTANCE = 0xFFFF
LATEST = 32_766
# log2(1 + i / 256), in 256ths, for the eight bits after a reading's leading one.
LOG_TABLE = np.rint(256 * np.log2(1 + np.arange(256) / 256)).astype(np.int64)
_CASES_AT_ONCE = 64


def quantised(node: LatencyEncoder) -> LatencyEncoder:
    """The largest gain is 16, which leaves 16 bits room for a latency of eight octaves."""
    gain = node.gain / np.abs(node.gain).max() * (16 if node.centred else 3) * 2**GAIN_BITS
    offset = (node.offset * 2**LOG_BITS).clip(0, 32 << LOG_BITS)
    return replace(node, offset=np.rint(offset).astype(int), gain=np.rint(gain).astype(int))


def read_readings(node: LatencyEncoder, values: Array) -> Array:
    """As `_step_float`: scaled in float32, truncated, and held to 1 to 2**32 - 1. NaN is 1."""
    with np.errstate(over="ignore"):
        scaled = (values.astype(np.float32) * node.scale.astype(np.float32)).astype(np.float64)
    return np.asarray(np.nan_to_num(scaled).clip(1, 2**32 - 1), np.int64)


def latencies(node: LatencyEncoder, readings: Array) -> Array:
    """Cases x sensors, in the integer form."""
    fraction, exponent = np.frexp(np.maximum(readings, 1))
    logarithm = (exponent - 1 << LOG_BITS) + LOG_TABLE[(fraction * 512).astype(int) - 256]
    deviation = logarithm - node.offset
    if node.centred:
        deviation -= deviation.sum(-1, keepdims=True) * round(2**16 / node.size) >> 16
    return np.asarray((deviation * node.gain >> GAIN_BITS).clip(-32_768, LATEST))


def firing_orders(graph: Graph, rows: Array) -> Array:
    """Cases x places. For order data, ignored spikes are dropped, and -1 fills a short frame."""
    node = graph.input
    if not isinstance(node, LatencyEncoder):
        frames = [[int(s) for s in dict.fromkeys(row) if s in range(node.size)] for row in rows]
        return np.array([frame + [-1] * (node.size - len(frame)) for frame in frames])
    if graph.integer:
        return np.argsort(latencies(node, read_readings(node, rows)), axis=1, kind="stable")
    deviation = np.log2(np.maximum(rows * node.scale, 1)) - node.offset
    deviation -= deviation.mean(1, keepdims=True) * node.centred
    return np.argsort(deviation * node.gain, axis=1, kind="stable")


def growth(distance: Distance, ranks: Array, orders: Array) -> Array:
    """Cases x places x prototypes: what each spike adds to each prototype's distance."""
    if distance is Distance.FOOTRULE:
        added = (ranks.T[orders] - np.arange(orders.shape[1])[:, None]).clip(min=0)
    else:
        added = np.abs(np.argsort(ranks).T[: orders.shape[1]] - orders[:, :, None])
    return np.asarray(added * (orders >= 0)[:, :, None])


def distances_between(distance: Distance, some: Array, others: Array) -> Array:
    """Some x others, for two sets of ranks."""
    parts = np.array_split(np.argsort(some), 1 + len(some) // _CASES_AT_ONCE)
    return np.concatenate([growth(distance, others, part).sum(1) for part in parts])


def two_nearest(distances: Array, owners: Array) -> tuple[Array, Array, Array, Array]:
    """Over the last axis: the nearest class and its distance, then the next class and its.

    Of equally near prototypes the earlier counts. A class that is not there is UNKNOWN.
    """
    nobody = np.full((*distances.shape[:-1], 1), NO_DISTANCE)
    distances, owners = np.concatenate([nobody, distances], axis=-1), np.append(UNKNOWN, owners)
    first = owners[distances.argmin(-1)]
    others = np.where(owners == first[..., None], NO_DISTANCE, distances)
    return first, distances.min(-1), owners[others.argmin(-1)], others.min(-1)


@dataclass(frozen=True)
class Recognition:
    """`nearest`, a class, and its `lead` are cases x places. The others have a number a case: how
    many `spikes` came, the nearest prototype's last `distance`, and the class that is named."""

    nearest: Array
    lead: Array
    spikes: Array
    distance: Array
    verdict: Array

    def causal(self, margin: int) -> tuple[Array, Array]:
        """The class at the first spike that leads by `margin`, or the last; and the spikes used."""
        used = np.where(
            (self.lead >= margin).any(1), (self.lead >= margin).argmax(1) + 1, self.spikes
        )
        used = np.minimum(used, self.spikes)
        return np.where(used > 0, self.nearest[np.arange(len(used)), used - 1], UNKNOWN), used


def recognise(node: RankMatcher, orders: Array) -> Recognition:
    """With the trained prototypes alone. A short frame keeps its causal decision."""
    parts = []
    for part in np.array_split(orders, 1 + len(orders) // _CASES_AT_ONCE):
        distances = growth(node.distance, node.ranks, part).cumsum(1)
        first, nearest, _, next_nearest = two_nearest(distances, node.owners)
        firing = np.where(distances[:, -1] < node.fields, distances[:, -1], NO_DISTANCE)
        verdict = two_nearest(firing, node.owners)[0]
        parts.append((first, next_nearest - nearest, (part >= 0).sum(1), nearest[:, -1], verdict))
    whole = Recognition(*map(np.concatenate, zip(*parts, strict=True)))
    short = whole.spikes < node.sensors
    return replace(whole, verdict=np.where(short, whole.causal(node.margin)[0], whole.verdict))


def recognise_rows(graph: Graph, rows: Array) -> Recognition:
    return recognise(matcher_of(graph), firing_orders(graph, rows))
