"""Seeded random integer graphs over every node and option, with awkward sizes and values."""

from dataclasses import replace

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import sum_bound
from spikec.compiler.check import check
from spikec.compiler.ir import Reset, Signal
from spikec.compiler.model import Model
from spikec.compiler.sleep import add_sleep_tables

SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 16, 17, 21, 24, 27, 32, 35)


def bounded(node, signal):
    return replace(node, bound=sum_bound(node, signal))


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


def random_front(random):
    channels = int(random.integers(1, 8))
    center = random.normal(0, 100, channels)
    spread = 10 ** random.uniform(-2, 2, channels)
    nodes = [
        ir.ValueInput(
            name="input",
            source=ir.SAMPLES,
            size=channels,
            center=center,
            scale=2048 / spread,
            low=center - 2 * spread,
            high=center + 2 * spread,
        )
    ]
    if random.random() < 0.7:
        factor, motion = int(random.integers(2, 6)), random.random() < 0.6
        nodes.append(
            ir.Decimate(
                name="sampler",
                source="input",
                size=channels * (1 + motion),
                factor=factor,
                level_shift=(factor - 1).bit_length(),
                motion_shift=int(random.integers(3)) if motion else None,
            )
        )
    values = nodes[-1]
    if random.random() < 0.5:
        kind, size, shift = ir.Dense, int(random.choice(SIZES)), random.choice([0, 5, 8])
        weights = random_weights(random, values.size, size)
    else:
        weights = random.integers(-32_767, 32_768, (values.size, random.integers(1, 4)))
        kind, size, shift = ir.Spread, weights.size, random.choice([11, 16])
    bias = random.integers(-(10**5), 10**5, size) if random.random() < 0.6 else None
    feed = kind(
        name="mix", source=values.name, size=size, weights=weights, bias=bias, shift=int(shift)
    )
    encoder = random_neurons(random, "encoder", feed, uniform=random.random() < 0.5)
    return [*nodes, bounded(feed, Signal.VALUES), encoder]


def random_graph(seed):
    """Every seventh graph has over 256 inputs, for wide indices and 32-bit sums."""
    random = np.random.default_rng(seed)
    if seed % 7 == 0 or random.random() < 0.4:
        size = 270 if seed % 7 == 0 else int(random.choice(SIZES))
        nodes = [ir.SpikeInput(name="input", source=ir.SAMPLES, size=size)]
    else:
        nodes = random_front(random)
    for number in range(random.integers(0 if seed % 2 else 1, 3)):
        source = nodes[-1]
        size = int(random.choice(SIZES[:10] if source.size > 256 else SIZES))
        feed = ir.Dense(
            name=f"weights{number}",
            source=source.name,
            size=size,
            weights=random_weights(random, source.size, size),
            bias=random.integers(-500, 500, size) if random.random() < 0.15 else None,
            gain=int(random.choice([1, 2, 17, 40, 128, 255])),
        )
        neurons = random_neurons(random, f"layer{number}", feed, uniform=random.random() < 0.85)
        nodes += [bounded(feed, Signal.SPIKES), neurons]
    source, unit = nodes[-1], np.asarray(random.integers(1, 500))
    if 2 <= source.size <= 256 and random.random() < 0.4:
        readout = ir.SpikeCount(name="readout", source=source.name, size=source.size, unit=unit)
    else:
        size = int(random.choice(SIZES[1:5] if source.size > 256 else SIZES[1:]))
        weights = random_weights(random, random.integers(1, 4), source.size, size)
        readout = ir.BinnedSum(
            name="readout",
            source=source.name,
            size=size,
            unit=unit,
            weights=weights,
            steps_per_bin=int(random.integers(1, 9)),
        )
        readout = bounded(readout, Signal.SPIKES)
    return check(add_sleep_tables(ir.Graph((*nodes, readout), integer=True)))


def float_twin(node):
    """Stands in for the float form, which firmware never sees."""
    changes = {
        key: value / (ir.DECAY_ONE if key.endswith("decay") else 1)
        for key, value in node.parameters()
        if isinstance(value, np.ndarray)
    }
    return replace(node, **changes)


def as_model(graph, classes=None):
    floats = ir.Graph(tuple(map(float_twin, graph.nodes)))
    channels = tuple(f"channel {number}" for number in range(graph.input.size))
    classes = classes or tuple(map(str, range(graph.readout.size)))
    return Model(floats, graph, channels, classes)
