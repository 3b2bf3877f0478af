"""Chains of the shapes that spikec trains, with awkward sizes and values."""

import numpy as np

from graphs.parts import SIZES, finished, random_decay, random_neurons, random_weights
from spikec.compiler import ir
from spikec.compiler.ir import Reset


def random_input(random, channels):
    center = random.normal(0, 100, channels)
    spread = 10 ** random.uniform(-2, 2, channels)
    return ir.ValueInput(
        name="input",
        source=ir.SAMPLES,
        size=channels,
        center=center,
        scale=2048 / spread,
        low=center - 2 * spread,
        high=center + 2 * spread,
    )


def random_sampler(random, channels, motion, history=0, factor=None):
    factor = factor or int(random.integers(2, 6))
    return ir.Decimate(
        name="sampler",
        source="input",
        size=channels * (1 + motion + history),
        factor=factor,
        level_shift=(factor - 1).bit_length(),
        motion_shift=int(random.integers(3)) if motion else None,
        history=history,
    )


def random_front(random):
    channels = int(random.integers(1, 8))
    nodes = [random_input(random, channels)]
    if random.random() < 0.7:
        factor, motion = int(random.integers(2, 6)), random.random() < 0.6
        nodes.append(random_sampler(random, channels, motion, factor=factor))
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
    return [*nodes, feed, encoder]


def chain_graph(seed):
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
        nodes += [feed, neurons]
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
    return finished(*nodes, readout)


def counting_graph(seed):
    """The default classifier's shape. Every fourth has more mixing weights than get a word each,
    every fifth has sums past 16 bits, and every seventh a threshold that no shift divides by."""
    random = np.random.default_rng(seed)
    channels = 17 if seed % 4 == 3 else int(random.integers(1, 12))
    first = random_input(random, channels)
    motion, history = seed % 2 == 0 or seed % 4 == 3, int(random.integers(3))
    sampler = random_sampler(random, channels, motion, history)
    size = 35 if seed % 4 == 3 else int(random.choice(SIZES[2:]))
    feed = ir.Dense(
        name="mix",
        source=sampler.name,
        size=size,
        weights=random_weights(random, sampler.size, size),
        bias=random.integers(-(10**5), 10**5, size),
        shift=int(random.choice([2, 8])),
    )
    wide = seed % 5 == 4
    threshold = np.array(2 ** int(random.integers(0, 6 if wide else 15)) + 2 * (seed % 7 == 6))
    encoder = ir.Neurons(
        name="encoder",
        source=feed.name,
        size=size,
        decay=random_decay(random, (size,) if seed % 3 == 2 else ()),
        threshold=threshold,
        reset=Reset.SUBTRACT,
        reset_drop=threshold,
        max_spikes=999 if wide else int(random.choice([2, 7, 15])),
    )
    classes = int(random.choice(SIZES[1:]))
    readout = ir.BinnedSum(
        name="readout",
        source=encoder.name,
        size=classes,
        unit=np.array(300),
        weights=random_weights(random, random.integers(1, 4), size, classes),
        steps_per_bin=int(random.integers(1, 4)),
    )
    return finished(first, sampler, feed, encoder, readout)


def stream_graph(seed):
    """A chain that ends in a recogniser, whose scores keep crossing 0."""
    *body, last = chain_graph(seed).nodes
    random, source = np.random.default_rng(seed), body[-1]
    size = int(random.choice([1, 2, 3] if source.size > 256 else [1, 2, 3, 5, 8, 9, 17]))
    counts = ("fast_leak", "patience", "takeover", "release")
    small = {key: int(random.integers(1, 5)) for key in counts}
    gains = {key: int(random.choice([1, 9, 255])) for key in ("fast_gain", "slow_gain")}
    readout = ir.Recogniser(
        name="readout",
        source=source.name,
        size=size,
        unit=last.unit,
        weights=random_weights(random, source.size, 2 * size),
        bias=random.integers(-9000, 300, size),
        slow_leak=int(random.integers(1, 7)),
        silent=random.binomial(1, 0.2, size),
        window=20,
        lasting=bool(seed % 2),
        **small,
        **gains,
    )
    return finished(*body, readout)
