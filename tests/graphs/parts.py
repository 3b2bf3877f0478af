"""What the generators of graphs share."""

import numpy as np

from spikec.compiler import ir
from spikec.compiler.check import check
from spikec.compiler.ir import Reset
from spikec.compiler.quantise import with_bounds
from spikec.compiler.sleep import add_sleep_tables

SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 16, 17, 21, 24, 27, 32, 35)


def random_decay(random, shape):
    kinds = (
        random.integers(1, 250, shape) * 256,
        random.integers(1, 64_000, shape),
        random.choice([1, 256, 65_280, 65_535, 65_536], shape),
    )
    return np.asarray(kinds[random.choice(3, p=[0.45, 0.45, 0.1])])


def random_neurons(random, name, feed, uniform):
    def shape():
        return () if uniform or random.random() < 0.5 else (feed.size,)

    def level():
        return np.asarray(random.integers(1, random.choice([300, 5000, 32_768]), shape()))

    reset = list(Reset)[random.choice(3, p=[0.4, 0.45, 0.15])]
    current = random.integers(3)
    return ir.Neurons(
        name=name,
        source=feed.name,
        size=feed.size,
        decay=random_decay(random, shape()),
        threshold=level(),
        current_decay=random_decay(random, shape()) if current else None,
        current_delayed=bool(current == 2),
        reset=reset,
        reset_drop=None if reset is Reset.ZERO else level(),
        trace_decay=random_decay(random, shape()) if reset is Reset.TRACE else None,
    )


def random_weights(random, *shape):
    if random.random() < 0.2:
        return random.choice([-127, 127], shape, p=random.permutation([0.05, 0.95]))
    return random.integers(-100, 128, shape)


def finished(*nodes):
    return check(add_sleep_tables(with_bounds(ir.Graph(nodes, integer=True))))
