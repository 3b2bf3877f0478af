"""Graphs that branch, loop, convolve and pool, as imported networks do."""

from dataclasses import replace

import numpy as np

from graphs.parts import SIZES, finished, random_decay, random_neurons, random_weights
from spikec.compiler import ir
from spikec.compiler.ir import Reset, Signal, Summary, Timing
from spikec.compiler.windows import Axis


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


def branching_graph(seed):
    parts = Branching(seed)
    return finished(*parts.nodes, *parts.delays, parts.readout)
