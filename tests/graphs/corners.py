"""Graphs for the kernels that only some widths and options reach."""

from dataclasses import replace

import numpy as np

from graphs.network import OPTIONS, Network
from graphs.parts import SIZES, finished, random_weights
from spikec.compiler.bounds import spike_sum_bound
from spikec.compiler.ir import Reset

DECAYS = (1, 256, 51_200, 59_000, 65_280, 65_535, 65_536)
LEVELS = (1, 255, 256, 3000, 15_000, 32_767)


def lif_graph(seed):
    """For the AVR's shortest path, with a drive and a threshold that reach the state's limits."""
    random = np.random.default_rng(seed)
    size, subtracts = int(random.integers(1, 45)), seed % 2
    options = {"decay": int(random.choice(DECAYS)), "threshold": int(random.choice(LEVELS))}
    if subtracts:
        options |= {"reset": Reset.SUBTRACT, "reset_drop": int(random.choice([1, 900, 32_767]))}
    network = Network(int(random.integers(1, 30))).dense(size, **options)
    feed = network.nodes[1]
    weights = random.integers(-60, 61, feed.weights.shape) + random.choice([-67, 0, 67], size)
    gain = min(int(random.choice([16_000, 32_250])) // spike_sum_bound(weights), 255)
    network.nodes[1] = replace(feed, weights=weights, gain=gain)
    return network.bins(2)


def option_graph(seed):
    """Each option in turn, with one value for all neurons, as the tuned layers want it."""
    random, options = np.random.default_rng(seed), list(OPTIONS.values())
    network = Network(int(random.choice(SIZES)), values=random.random() < 0.15, seed=seed)
    for number in (seed, seed + 11):
        shared = {"decay": int(random.choice(DECAYS))} | options[number % len(options)]
        network.dense(int(random.choice(SIZES[1:])), **shared)
        if network.nodes[-1].threshold is None:
            break
        if shared.keys().isdisjoint({"loop", "bits"}) and network.is_spiking(-3):
            reweigh(network, random, gain=int(random.choice([1, 2, 40, 255])))
    return network.count()


def scatter_graph(seed):
    """A convolution of spikes or counts that sums in 16 bits, with weights of both signs.
    Every third pools its drive."""
    random = np.random.default_rng(seed)
    network = Network(*random.integers((2, 6, 6), (4, 8, 9)).tolist(), seed=seed)
    if seed % 2:
        network.pool(2, maximum=seed % 4 == 3)
    stride = 2 if seed % 2 == 0 else int(random.integers(1, 3))
    network.conv(int(random.integers(3, 11)), 3, stride, int(random.integers(2 + (stride > 1))))
    reweigh(network.neurons(), random, gain=int(random.choice([1, 3, 20])))
    if seed % 3 == 1:
        del network.nodes[-1]
        kernel = int(random.integers(min(*network.image[1:], 4))) + 1
        network.pool(kernel, maximum=random.random() < 0.5).neurons()
    return network.bins(2)


def wide_graph(seed):
    """Over 256 inputs whose sums pass 16 bits, or over 256 neurons, or more weights than an
    AVR's pointers reach."""
    random, options = np.random.default_rng(seed), list(OPTIONS.values())[:-2]
    few, many = int(random.choice(SIZES[1:14])), int(random.integers(255, 310))
    inputs, size = (many, 120) if seed % 8 == 7 else (few, many) if seed % 2 else (many, few)
    option = random.choice([each for each in options if "loop" not in each])
    network = Network(inputs, seed=seed).dense(size, **option)
    if seed % 2 == 0 and "bits" not in option:
        reweigh(network, random, gain=int(random.choice([1, 2])), heavy=True)
    graph = network.recognise(2) if seed % 3 == 2 else network.bins(int(random.integers(2, 7)), 2)
    if seed % 4 != 1:
        return graph
    *body, readout = graph.nodes
    return finished(*body, replace(readout, weights=one_sided(readout.weights * 2, random)))


def one_sided(weights, random):
    """Nearly all as large as can be, and of one sign for each output."""
    return np.where(weights > -110, 127, weights) * random.choice([-1, 1], weights.shape[-1])


def reweigh(network, random, gain, heavy=False):
    """Gives the last layer extreme weights."""
    feed = network.nodes[-2]
    weights = random_weights(random, *feed.weights.shape)
    if heavy:
        weights = one_sided(weights, random)
    network.nodes[-2] = replace(feed, weights=weights, gain=gain)
