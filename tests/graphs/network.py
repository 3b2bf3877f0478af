"""Networks built to order, whose layers fire about as often as their input does."""

import numpy as np

from graphs.parts import finished
from spikec.compiler import ir
from spikec.compiler.ir import Reset, Signal, Summary, Timing
from spikec.compiler.windows import Axis

THRESHOLD, COARSE, FINE = 4096, 230 * 256, 59_000
SUBTRACT = {"reset": Reset.SUBTRACT, "reset_drop": THRESHOLD}
LATE = {**SUBTRACT, "timing": Timing.BEFORE_INPUT}
CURRENT = {"current_decay": 128 * 256}
TRACE = {"reset": Reset.TRACE, "reset_drop": 300, "trace_decay": COARSE}
COUNTING = {**SUBTRACT, "max_spikes": 7}
# A range is a value for each neuron.
OPTIONS = {
    "zero reset": {},
    "subtracting reset": SUBTRACT,
    "bias": {"bias": True},
    "snnTorch's Leaky": {**LATE, "bias": True},
    "late reset": {**SUBTRACT, "timing": Timing.AFTER_INPUT},
    "late zero reset": {"timing": Timing.BEFORE_INPUT},
    "zero reset after input": {"timing": Timing.AFTER_INPUT},
    "reset twice": {**SUBTRACT, "timing": Timing.TWICE},
    "no reset": {"reset": Reset.NONE, "decay": 100 * 256},
    "no leak": {"decay": ir.DECAY_ONE},
    "fine decay": {"decay": FINE},
    "current": CURRENT,
    "snnTorch's Synaptic": {**CURRENT, **LATE, "bias": True, "current_decay": 33_000},
    "delayed current": {**CURRENT, "current_delayed": True},
    "reset trace": TRACE,
    "current and reset trace": {**CURRENT, **TRACE},
    "voltage bias": {**CURRENT, "voltage_bias": range(-20, 20)},
    "own decays": {"decay": range(50_000, 62_000)},
    "own thresholds": {**LATE, "threshold": range(3500, THRESHOLD), "bias": True},
    "initial voltages": {"initial": range(-500, 500)},
    "16-bit weights": {"bits": 16},
    "recurrence": {**LATE, "bias": True, "loop": ir.Dense},
    "own recurrence, delayed": {"loop": ir.Spread, "delay": 4},
    "several spikes": COUNTING,
    "no spikes": {"threshold": None, "reset": Reset.NONE, "bias": True},
}


class Network:
    """Grows a node at a time. `image` is the last node's channels, rows and columns."""

    def __init__(self, *image, values=False, seed=0):
        self.random, self.image, self.delays = np.random.default_rng(seed), image, []
        common = {"name": "input", "source": ir.SAMPLES, "size": int(np.prod(image))}
        ones = np.ones(common["size"])
        scaling = {"center": 0 * ones, "scale": 2048 * ones, "low": -ones, "high": ones}
        self.nodes = [ir.ValueInput(**common, **scaling) if values else ir.SpikeInput(**common)]

    def add(self, kind, size, **fields):
        fields = {"name": f"n{len(self.nodes)}", "source": self.nodes[-1].name} | fields
        self.nodes.append(kind(size=size, **fields))
        return self

    def is_spiking(self, place):
        graph = ir.Graph((*self.nodes, *self.delays))
        return graph.signal_from(self.nodes[place]) is Signal.SPIKES

    def connect(self, kind, size, shape, bits=8, bias=False, **fields):
        random, fan_in = self.random, 1 if kind is ir.Spread else int(np.prod(shape[:-1]))
        source = next(
            n
            for n in [*self.nodes, *self.delays]
            if n.name == fields.get("source", self.nodes[-1].name)
        )
        graph = ir.Graph((*self.nodes, *self.delays))
        noise = random.normal(0, 25, shape).clip(-55, 55)
        noise -= noise.reshape(-1, shape[-1]).mean(axis=0) * (fan_in > 1)
        gain = int(np.clip(THRESHOLD / 80 / np.sqrt(fan_in) * 2, 2, 255))
        if graph.signal_from(source) is Signal.VALUES:
            mean, fields["shift"] = 30, int(np.log2(fan_in * 30)) - 1
            fields["shift"] += 4 * (bits == 16)
            gain = 16 if bits == 16 else 1
        else:
            mean = (0.1 if "onto" in fields else 1.1) * THRESHOLD / gain / fan_in
            fields["gain"] = gain if bits == 8 else 1
        weights = (noise + mean).clip(-127, 127) * (gain if bits == 16 else 1)
        if bias:
            runs = size if kind is not ir.Conv else shape[-1]
            fields["bias"] = random.integers(-40, 40, runs).repeat(size // runs)
        return self.add(kind, size, weights=np.rint(weights).astype(np.int64), **fields)

    def neurons(self, loop=None, delay=1, **options):
        size, name = self.nodes[-1].size, f"layer{len(self.nodes)}"
        fields = {"decay": COARSE, "threshold": THRESHOLD} | options
        for key, value in fields.items():
            if isinstance(value, range):
                fields[key] = self.random.integers(value.start, value.stop, size)
            elif type(value) is int and key != "max_spikes":
                fields[key] = np.array(value)
        if loop:
            self.delays.append(ir.Delay(name=f"{name}_ago", source=name, size=size, steps=delay))
            drive = self.nodes[-1].name
            self.add(ir.Neurons, size, name=name, **fields)
            shape = (size, size if loop is ir.Dense else 1)
            self.connect(loop, size, shape, source=f"{name}_ago", onto=drive)
            del self.nodes[-2]
        return self.add(ir.Neurons, size, name=name, **fields)

    def dense(self, size, bits=8, bias=False, **options):
        shape, self.image = (self.nodes[-1].size, size), (size,)
        return self.connect(ir.Dense, size, shape, bits, bias).neurons(**options)

    def spread(self, each, **options):
        inputs = self.nodes[-1].size
        return self.connect(ir.Spread, inputs * each, (inputs, each), bias=True).neurons(**options)

    def window(self, channels, kernel, stride, padding):
        axes = [
            Axis(n, (n + 2 * pad - k) // stride + 1, k, stride, pad)
            for n in self.image[1:]
            for k, pad in [(kernel, padding) if n > 1 else (1, 0)]
        ]
        self.image = (channels, axes[0].outputs, axes[1].outputs)
        return int(np.prod(self.image)), {"rows": axes[0], "columns": axes[1]}

    def conv(self, channels, kernel=3, stride=1, padding=0, bits=8):
        into = self.image[0]
        size, axes = self.window(channels, kernel, stride, padding)
        shape = (into, axes["rows"].kernel, axes["columns"].kernel, channels)
        return self.connect(ir.Conv, size, shape, bits, True, **axes)

    def pool(self, kernel=2, maximum=True):
        size, axes = self.window(self.image[0], kernel, kernel, 0)
        return self.add(ir.Pool, size, maximum=maximum, **axes)

    def decimate(self, factor, motion=False, history=0):
        fields = {"factor": factor, "level_shift": (factor - 1).bit_length(), "history": history}
        size = self.nodes[0].size * (1 + motion + history)
        return self.add(ir.Decimate, size, motion_shift=2 if motion else None, **fields)

    def end(self, kind, size, **fields):
        readout = self.add(kind, size, name="readout", unit=np.array(1), **fields).nodes.pop()
        return finished(*self.nodes, *self.delays, readout)

    def count(self):
        last = self.nodes[-1]
        if last.threshold is None:
            return self.end(ir.Membrane, last.size, summary=Summary.SUM)
        return self.end(ir.SpikeCount, last.size) if last.size <= 200 else self.bins(3, 1)

    def bins(self, classes, bins=3):
        weights = self.random.integers(-60, 60, (bins, self.nodes[-1].size, classes))
        return self.end(ir.BinnedSum, classes, weights=weights, steps_per_bin=2)

    def recognise(self, classes):
        weights = self.random.integers(-60, 60, (self.nodes[-1].size, 2 * classes))
        zeros = np.zeros(classes, np.int64)
        timing = {"patience": 2, "takeover": 2, "release": 2, "window": 16, "lasting": False}
        leaks = {"fast_leak": 2, "slow_leak": 4, "fast_gain": 20, "slow_gain": 5}
        fields = {"weights": weights, "bias": zeros, "silent": zeros}
        return self.end(ir.Recogniser, classes, **fields, **timing, **leaks)
