"""Seeded random rank-order matchers over every option."""

import numpy as np

from spikec.compiler.ir import SAMPLES, Graph
from spikec.compiler.model import Model
from spikec.compiler.rank.nodes import Distance, LatencyEncoder, OrderInput, RankMatcher
from spikec.compiler.rank.reference import quantised


def random_matcher(seed, sensors=None, prototypes=None, classes=None, distance=None):
    random = np.random.default_rng(seed)
    sensors = sensors or (2, 16, 35, 7, 22, 3)[seed % 6]
    classes = classes or int(random.choice([2, 3, 6, 11]))
    prototypes = prototypes or int(random.integers(2, 45))
    first = integer_first = OrderInput(name="input", source=SAMPLES, size=sensors)
    if seed % 3 != 2:
        first = LatencyEncoder(
            name="input",
            source=SAMPLES,
            size=sensors,
            scale=2.0 ** random.integers(0, 9, sensors),
            low=np.ones(sensors),
            high=np.full(sensors, 1e5),
            offset=random.uniform(10, 20, sensors),
            gain=random.uniform(0.1, 1, sensors),
            centred=seed % 4 != 3,
        )
        integer_first = quantised(first)
    # Prototypes near each other, so that fields overlap and distances tie.
    blur = random.normal(0, 0.2 * sensors, (prototypes, sensors))
    reach = max(sensors**2 // 16, 1)
    matcher = RankMatcher(
        name="matcher",
        source="input",
        size=classes,
        ranks=np.argsort(np.argsort(np.arange(sensors) + blur)),
        owners=np.sort(random.integers(0, classes, prototypes)),
        fields=random.integers(1, 2 * reach + 1, prototypes),
        distance=distance or list(Distance)[seed // 2 % 2],
        margin=int(random.integers(1, reach + 1)),
        max_field=2 * reach,
        usual=16,
    )
    names = (tuple(map(str, range(count))) for count in (sensors, classes))
    return Model(Graph((first, matcher)), Graph((integer_first, matcher), integer=True), *names)
