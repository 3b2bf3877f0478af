"""Networks that each stress one width, option or kind of stage, and input of a given activity."""

from dataclasses import replace

import numpy as np
from graphs.network import COUNTING, CURRENT, FINE, LATE, OPTIONS, SUBTRACT, TRACE, Network

from spikec.compiler import ir


def networks():
    """By title, the sweep's own."""
    found, leaky = {}, OPTIONS["snnTorch's Leaky"]
    shapes = ((8, 8), (13, 9), (32, 64), (64, 33), (100, 255), (24, 1000), (1000, 21), (300, 50))
    for inputs, size in shapes:
        found[f"{inputs}-{size}"] = Network(inputs).dense(size).count()
        found[f"{inputs}-{size}, snnTorch's Leaky"] = Network(inputs).dense(size, **leaky).count()
    for number, (title, options) in enumerate(list(OPTIONS.items())[1:]):
        inputs, size = ((40, 50), (20, 97), (70, 27))[number % 3]
        found[f"{inputs}-{size}, {title}"] = Network(inputs).dense(size, **options).count()
    found |= {
        "400-18, wide sums": _heavy(Network(400).dense(18)),
        "300-16, 16-bit weights": Network(300).dense(16, bits=16).count(),
        "16-100, recurrence": Network(16).dense(100, loop=ir.Dense).count(),
        "12-9-8-11": Network(12).dense(9).dense(8, **SUBTRACT).dense(11, **CURRENT).count(),
        "30-20-30, from counts": Network(30).dense(20, **COUNTING).dense(30).count(),
        "20-40, own everything": Network(20).dense(40, **_own()).bins(20),
        "conv 2x8x8 to 8": Network(2, 8, 8).conv(8).neurons(**LATE).count(),
        "conv 8x6x6 to 6, padded": Network(8, 6, 6).conv(6, padding=1).neurons().count(),
        "conv 3x11x11 to 16, stride 2": Network(3, 11, 11).conv(16, 5, 2).neurons().count(),
        "conv 4x1x30 to 3": Network(4, 1, 30).conv(3, 5).neurons(**LATE).count(),
        "conv, 16-bit weights": Network(4, 7, 7).conv(4, bits=16).neurons().count(),
        "conv, then pool": Network(2, 10, 10).conv(4).pool().neurons(**LATE).count(),
        "conv 1x9x9 to 7": Network(1, 9, 9).conv(7, 3, 2).neurons(**LATE).count(),
        "conv 6x5x5 to 2": Network(6, 5, 5).conv(2).neurons().count(),
        "conv 12x4x4 to 32": Network(12, 4, 4).conv(32).neurons().count(),
        "pool, then thin conv": Network(1, 16, 16).pool().conv(5).neurons().count(),
        "pool, then conv": Network(4, 12, 12).pool(2, False).conv(8).neurons().count(),
        "3-30 from counts": Network(20).dense(3, **COUNTING).dense(30).count(),
        "20-17 from counts, 16-bit": Network(9).dense(20, **COUNTING).dense(17, bits=16).count(),
        "300-20, wide sums and options": _heavy(Network(300).dense(20, **leaky, **CURRENT)),
        "300-9, wide sums, own everything": _heavy(Network(300).dense(9, **_own())),
        "50-30, subtracting reset and bias": Network(50).dense(30, bias=True, **SUBTRACT).count(),
        "mixer 24-60": _values(24).dense(60, decay=FINE).bins(5),
        "mixer 30-37, recogniser of 5": _values(30).dense(37).recognise(5),
        "mixer 7-20, voltage bias": _values(7).dense(20, **OPTIONS["voltage bias"]).count(),
        "mixer 5-26, own thresholds": _values(5).dense(26, **OPTIONS["own thresholds"]).count(),
        "mixer 64-40": _values(64).dense(40).count(),
        "pool with a remainder": Network(3, 7, 7).pool(2).dense(10).count(),
        "delayed counts": Network(10).dense(24, loop=ir.Dense, delay=3, **COUNTING).count(),
        "pool, then dense": Network(2, 9, 9).pool(3).dense(24).count(),
        "conv of values": _values(2, 7, 7).conv(8).neurons(**LATE).count(),
        "conv of values, 16-bit weights": _values(1, 9, 9).conv(3, bits=16).neurons().count(),
        "pool of values": _values(1, 12, 12).pool(3, False).dense(12).count(),
        "values, 16-bit weights": _values(20).dense(30, bits=16, **LATE).count(),
        "mixer 4-16": _values(4).dense(16).bins(4),
        "mixer 40-30, snnTorch's Leaky": _values(40).dense(30, **leaky).count(),
        "mixer 6-48, decimated": _values(6).decimate(4, True).dense(48, **CURRENT).bins(25),
        "mixer 9-24, own everything": _values(9).decimate(2).dense(24, **_own()).bins(9),
        "mixer, recogniser of 3": _values(3).decimate(3, True).dense(32).recognise(3),
        "mixer, recogniser of 12": _values(12).decimate(8).dense(16).recognise(12),
        "spreader 9x5": _values(9).spread(5, **CURRENT, **TRACE).bins(6),
        "spreader 3x12": _values(3).spread(12).count(),
        "counting 6-8": _values(6).decimate(5, True).dense(8, **COUNTING).bins(4),
        "counting 9-16": _values(9).decimate(6, False, 2).dense(16, **COUNTING).bins(25),
        "counting 12-12": _values(12).decimate(2, True, 1).dense(12, **COUNTING).bins(9),
        "counting 3-40": _values(3).decimate(2, False, 4).dense(40, **COUNTING).bins(4),
        "counting 24-32": _values(24).dense(32, **COUNTING).bins(14),
    }
    return found


def _values(*image):
    return Network(*image, values=True)


def _heavy(network):
    """With sums that do not fit 16 bits."""
    network.nodes[1] = replace(network.nodes[1], weights=network.nodes[1].weights.clip(120), gain=1)
    return network.count()


def _own():
    decays = range(30_000, 60_000)
    return {**TRACE, "decay": decays, "current_decay": decays, "trace_decay": decays}


def random_networks(count, seed):
    """Chains of the same parts, a third of them shaped as the classifiers that spikec trains."""
    random, found = np.random.default_rng(seed), {}
    spiking = [title for title in OPTIONS if title not in ("several spikes", "no spikes")]

    def pick(low, high):
        return int(random.integers(low, high + 1))

    def options():
        return OPTIONS[spiking[pick(0, len(spiking) - 1)]]

    for number in range(count):
        kind = ("counting", "image", "encoder", "counting", "spikes", "encoder")[number % 6]
        if kind == "image":
            network = Network(pick(1, 4), 8, 8, seed=number)
            network = network.pool(2, bool(pick(0, 1))) if pick(0, 2) == 0 else network
            network.conv(pick(2, 9), pick(2, 3), pick(1, 2)).neurons(**LATE)
        elif kind == "spikes":
            network = Network(pick(8, 90), seed=number).dense(pick(8, 90), **options())
        else:
            network = Network(pick(1, 14), values=True, seed=number)
            if pick(0, 4):
                network.decimate(pick(2, 8), bool(pick(0, 1)), pick(0, 1) * pick(1, 3))
            plain = {} if pick(0, 1) else options()
            network.dense(pick(6, 48), **(COUNTING if kind == "counting" else plain))
        if kind in ("image", "spikes") or pick(0, 3) == 0:
            network.dense(pick(4, 45), **options())
        recognises = kind == "encoder" and pick(0, 1)
        graph = network.recognise(pick(1, 10)) if recognises else network.bins(pick(2, 26))
        found[f"random {seed}.{number}, {kind}"] = graph
    return found


def samples(graph, activity, steps, seed=0):
    """Each input fires with the chance `activity`; a value is about that share of its range."""
    random = np.random.default_rng(seed)
    shape = (steps * graph.samples_per_step, graph.input.size)
    if isinstance(graph.input, ir.SpikeInput):
        return (random.random(shape) < activity).astype(np.int64)
    level = 8192 if activity == 1 else 2048 * activity
    return np.rint(level + random.normal(0, 1500 * np.sqrt(activity), shape)).astype(np.int64)
