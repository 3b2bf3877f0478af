"""Seeded random integer graphs over every node and option, with awkward sizes and values."""

from dataclasses import replace

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import spike_sum_bound
from spikec.compiler.check import check
from spikec.compiler.ir import Reset, Signal, Summary, Timing
from spikec.compiler.model import Model
from spikec.compiler.quantise import with_bounds
from spikec.compiler.sleep import add_sleep_tables
from spikec.compiler.windows import Axis

SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 16, 17, 21, 24, 27, 32, 35)
# Seeds from here on give graphs that branch and loop, as imported networks do.
BRANCHING = 100
# These give classifiers whose encoders fire several times a step.
COUNTING = range(60, BRANCHING)

STREAMS = 10_000


def bounded(node, signal):
    """For a connection from spikes, whose bound needs no graph around it."""
    assert signal is Signal.SPIKES
    return replace(node, bound=spike_sum_bound(node.weights))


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


def random_graph(seed):
    if seed in COUNTING:
        return counting_graph(seed)

    if seed >= STREAMS:
        return stream_graph(seed)
    return (branching_graph if seed >= BRANCHING else chain_graph)(seed)


def branching_graph(seed):
    parts = Branching(seed)
    return finished(*parts.nodes, *parts.delays, parts.readout)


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


def finished(*nodes):
    return check(add_sleep_tables(with_bounds(ir.Graph(nodes, integer=True))))


def random_window(random, image, pooling):
    axes = []
    for inputs in image:
        kernel = int(random.integers(1, min(inputs + 1, 4) + 1))
        padding = int(random.integers(kernel > inputs, kernel if pooling else kernel + 2))
        stride = int(random.integers(1, 4))
        outputs = (inputs + 2 * padding - kernel) // stride + 1
        axes.append(Axis(inputs, outputs, kernel, stride, padding))
    return dict(zip(("rows", "columns"), axes, strict=True))


# Resets and timings, then how many spikes a step; 0 is none.
FIRING = (
    *((reset, Timing.AT_ONCE, 1) for reset in Reset),
    *((Reset.SUBTRACT, timing, 1) for timing in list(Timing)[1:]),
    (Reset.ZERO, Timing.BEFORE_INPUT, 1),
    (Reset.ZERO, Timing.AFTER_INPUT, 1),
    (Reset.SUBTRACT, Timing.AT_ONCE, 3),
    (Reset.SUBTRACT, Timing.AT_ONCE, ir.STATE_MAX),
    (Reset.ZERO, Timing.AT_ONCE, 5),
    (Reset.NONE, Timing.AT_ONCE, 0),
)


class Branching:
    """Two layers, whose kinds of firing go round with the seed. `images` has rows and columns."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        # A plain chain takes the neurons' options through the fused kernels.
        self.plain = seed % 3 == 2
        image = (9, 15) if seed % 5 == 0 else (int(random.integers(1, 5)), 5)
        common = {"name": "input", "source": ir.SAMPLES, "size": 2 * image[0] * image[1]}
        ones = np.ones(common["size"])
        scaling = {"center": 0 * ones, "scale": 2048 * ones, "low": -ones, "high": ones}
        hold = int(random.choice([1, 3]))
        first = (
            ir.SpikeInput(**common)
            if seed % 5 < 3
            else ir.ValueInput(**common, **scaling, hold=hold)
        )
        self.nodes, self.delays, self.images = [first], [], {"input": image}
        last = first
        for number in range(2):
            last = self.layer(f"layer{number}", last, FIRING[(seed + 6 * number) % len(FIRING)])
        common = {"name": "readout", "source": last.name, "size": last.size, "unit": np.array(7)}
        if last.threshold is None or seed % 2:
            self.readout = ir.Membrane(**common, summary=list(Summary)[seed % 3])
        else:
            self.readout = ir.SpikeCount(**common)

    def signal(self, node):
        return ir.Graph((*self.nodes, *self.delays, node)).signal_from(node)

    def add(self, node):
        self.nodes.append(node)
        if isinstance(node, ir.Conv | ir.Pool):
            self.images[node.name] = node.rows.outputs, node.columns.outputs
        return node

    def pool(self, source):
        image = self.images.get(source.name, (1, source.size))
        window = random_window(self.random, image, pooling=True)
        size = source.size // np.prod(image) * np.prod([a.outputs for a in window.values()])
        maximum = bool(self.random.random() < 0.5)
        common = {"name": f"{source.name}_pool", "source": source.name, "size": int(size)}
        return self.add(ir.Pool(**common, **window, maximum=maximum))

    def delayed(self, source):
        name, steps = f"delay{len(self.delays)}", int(self.random.choice([1, 1, 2, 5]))
        self.delays.append(ir.Delay(name=name, source=source.name, size=source.size, steps=steps))
        return self.delays[-1]

    def connect(self, kind, source, signal, shape, size, **options):
        random = self.random
        wide = kind is ir.Spread or (random.random() < 0.35 and not self.plain)
        weights = random_weights(random, *shape) * (int(random.integers(2, 9)) if wide else 1)
        if signal is Signal.VALUES:
            options |= {
                "input_shift": 0 if self.plain else int(random.choice([3, 6])),
                "shift": int(random.choice([0, 4])),
            }
        else:
            options["gain"] = int(random.choice([1, 3, 20] if signal is Signal.SPIKES else [1, 2]))
        if random.random() < 0.6:
            runs = random.choice([size, shape[-1]])
            options["bias"] = random.integers(-300, 300, runs).repeat(size // runs)
        name = f"weights{len(self.nodes)}"
        return self.add(kind(name=name, source=source.name, size=size, weights=weights, **options))

    def first_connection(self, source):
        random, signal = self.random, self.signal(source)
        flat = self.plain or source.name not in self.images
        if flat or (source.size < 100 and random.random() < 0.3):
            size = int(random.choice(SIZES[1:13]))
            return self.connect(ir.Dense, source, signal, (source.size, size), size)
        image, channels = self.images[source.name], int(random.integers(1, 3))
        window = random_window(random, image, pooling=False)
        shape = (source.size // np.prod(image), *(a.kernel for a in window.values()), channels)
        size = channels * window["rows"].outputs * window["columns"].outputs
        if size > 60:
            return self.first_connection(source)
        return self.connect(ir.Conv, source, signal, shape, size, **window)

    def neurons(self, name, drive, firing):
        random, (reset, timing, most) = self.random, firing
        node = random_neurons(random, name, drive, uniform=random.random() < 0.5)
        level = np.asarray(random.integers(200, 2000, node.threshold.shape))
        signed = [
            random.integers(-400, 400, node.size) if random.random() < 0.5 else None for _ in "ab"
        ]
        return replace(
            node,
            threshold=level if most else None,
            reset=reset,
            timing=timing,
            max_spikes=most or 1,
            reset_drop=level + 9 if reset in (Reset.SUBTRACT, Reset.TRACE) else None,
            trace_decay=random_decay(random, ()) if reset is Reset.TRACE else None,
            voltage_bias=None if node.current_decay is None else signed[0],
            initial=signed[1],
        )

    def layer(self, name, source, firing):
        random, first = self.random, self.nodes[0]
        if self.plain:
            return self.add(self.neurons(name, self.first_connection(source), firing))
        drive = self.first_connection(self.pool(source) if random.random() < 0.45 else source)
        if isinstance(drive, ir.Conv) and random.random() < 0.5:
            drive = self.pool(drive)
        if drive.name in self.images:
            self.images[name] = self.images[drive.name]
        node = self.neurons(name, drive, firing)
        for origin in (first, node):
            if random.random() < 0.45 and origin.size * node.size < 2500:
                one_to_one = origin is node and random.random() < 0.4
                kind, width = (ir.Spread, 1) if one_to_one else (ir.Dense, node.size)
                feed = self.delayed(origin), self.signal(origin), (origin.size, width), node.size
                drive = self.connect(kind, *feed, onto=drive.name)
        return self.add(replace(node, source=drive.name))


def float_twin(node):
    """Stands in for the float form, which firmware never sees."""
    changes = {
        key: value / (ir.DECAY_ONE if key.endswith("decay") else 1)
        for key, value in node.parameters()
        if isinstance(value, np.ndarray | np.generic)
    }
    if isinstance(node, ir.Connection):
        changes["weights"] *= node.gain / 2 ** (node.shift + node.input_shift)
        changes |= {"gain": 1, "shift": 0, "input_shift": 0}
    if isinstance(node, ir.Recogniser):
        changes["weights"] *= np.tile([node.fast_gain, node.slow_gain], node.size)
        changes |= {"fast_gain": 1, "slow_gain": 1}
    return replace(node, **changes)


def as_model(graph, classes=None):
    floats = ir.Graph(tuple(map(float_twin, graph.nodes)))
    channels = tuple(f"channel {number}" for number in range(graph.input.size))
    classes = classes or tuple(map(str, range(graph.readout.size)))
    return Model(floats, graph, channels, classes)


# Each makes a graph from any seed. The soak test and the fuzzers draw on them all.
FAMILIES = (chain_graph, counting_graph, stream_graph, branching_graph)
