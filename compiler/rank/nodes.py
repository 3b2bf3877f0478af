"""The nodes of a rank-order matcher, and what later stages assume of them."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Array, Graph, Node
from spikec.compiler.rules import Rules

MAX_SENSORS = 64
MAX_PROTOTYPES = 1024
MAX_CLASSES = 255
LOG_BITS = 8
GAIN_BITS = 8
USUAL_BITS = 4


class Distance(StrEnum):
    FOOTRULE = "footrule"
    L1 = "l1"


@dataclass(frozen=True, eq=False, kw_only=True)
class LatencyEncoder(Node):
    """Sensors fire once each, the smallest latency first and ties by index.

    d[i] = log2(max(x[i] * scale[i], 1)) - offset[i]
    latency[i] = (d[i] - mean(d)) * gain[i]      without the mean unless `centred`

    Training saw x between `low` and `high`.
    """

    scale: Array
    low: Array
    high: Array
    offset: Array
    gain: Array
    centred: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderInput(Node):
    """A case is the sensors' numbers, from 0, in the order in which they fired."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RankMatcher(Node):
    """Compares the growing order of spikes with prototypes. It is integer in both forms.

    When sensor s fires at place k, a prototype's distance grows by

        max(ranks[p, s] - k, 0)                  FOOTRULE: in the end, half of Spearman's footrule
        |the sensor that p has at k - s|         L1, as in the NeuroMem chip

    The causal decision is the nearest class once it leads by `margin`. A prototype fires while its
    distance is under its field; one learned on the device starts with at most `max_field`.
    `owners` holds each prototype's class, ascending. `usual` is the mean nearest distance.
    """

    ranks: Array
    owners: Array
    fields: Array
    distance: Distance
    margin: int
    max_field: int
    usual: int

    @property
    def sensors(self) -> int:
        return int(self.ranks.shape[1])

    @property
    def farthest(self) -> int:
        return self.sensors**2 // (4 if self.distance is Distance.FOOTRULE else 2)


NODE_TYPES = (LatencyEncoder, OrderInput, RankMatcher)


def matcher_of(graph: Graph) -> RankMatcher:
    return graph.of_type(RankMatcher)[-1]


def check(graph: Graph) -> Graph:
    first, matcher = graph.input, matcher_of(graph)
    if len(graph.nodes) != 2 or not isinstance(first, LatencyEncoder | OrderInput):
        raise ModelError("a rank-order matcher must follow its input directly")
    sensors, rules = first.size, Rules(graph, first)
    rules.require(2 <= sensors <= MAX_SENSORS, f"needs 2 to {MAX_SENSORS} sensors, not {sensors}")
    if isinstance(first, LatencyEncoder):
        rules.array("scale", [(sensors,)], None, (2.0**-100, 2.0**100))
        rules.array("low", [(sensors,)], None)
        rules.array("high", [(sensors,)], None)
        rules.array("offset", [(sensors,)], (0, 32 << LOG_BITS))
        rules.array("gain", [(sensors,)], (-32_767, 32_767))

    rules = Rules(replace(graph, integer=True), matcher)
    count = len(np.atleast_1d(matcher.owners))
    rules.require(1 <= count <= MAX_PROTOTYPES, f"needs 1 to {MAX_PROTOTYPES} prototypes")
    rules.require(1 <= matcher.size <= MAX_CLASSES, f"needs 1 to {MAX_CLASSES} classes")
    rules.array("ranks", [(count, sensors)], (0, sensors - 1))
    rules.array("owners", [(count,)], (0, matcher.size - 1))
    rules.array("fields", [(count,)], (1, matcher.farthest + 1))
    orders = (np.sort(matcher.ranks) == np.arange(sensors)).all()
    rules.require(orders and (np.diff(matcher.owners) >= 0).all(), "has malformed prototypes")
    for setting in ("margin", "max_field"):
        limit = matcher.farthest + 1
        rules.require(1 <= getattr(matcher, setting) <= limit, f"needs a {setting} of 1 to {limit}")
    rules.require(
        1 <= matcher.usual <= matcher.farthest << USUAL_BITS, "has a wrong usual distance"
    )
    return graph
