"""Seeded random winner-take-all networks over every option."""

from dataclasses import replace

import numpy as np

from spikec.compiler.hmm.nodes import Mode
from spikec.training.hmm_start import assembled, fresh_circuit, place_code, spike_input


def random_case(channels, levels, states, mode=Mode.BELIEF, moves=1, seed=None):
    """A model whose weights reach both limits, and samples that take it through its schedule."""
    random = np.random.default_rng(channels if seed is None else seed)
    if levels:
        samples = random.normal(size=(150, channels))
        encoder = place_code(samples, levels)
    else:
        samples = random.random((150, channels)) < random.choice([0, 0.1, 0.5, 1], channels)
        encoder = spike_input(channels)
    shape = (states, encoder[-1].size)
    weights = random.choice([0, 0.3, 0.5, 1], shape[1]) * random.uniform(0.9, 1.1, shape)
    circuit = fresh_circuit(weights, 0, random, moves)
    circuit = replace(
        circuit,
        transitions=random.dirichlet(np.full(states, 0.5), (moves, states)) * 0.99 + 0.01 / states,
        unit_counts=random.choice([16, 250, 2040], states),
        mode=mode,
        settling=40,
        annealing=90,
    )
    return assembled(encoder, circuit), samples


def random_circuit(seed):
    """Small enough to learn on a Mega."""
    random = np.random.default_rng(seed)
    levels = int(random.choice([0, 0, 0, 2, 8, 16, 64]))
    channels = random.integers(1, 5) if levels else random.choice([1, 2, 7, 8, 9, 43, 256, 267])
    small = channels * max(levels, 1) < 20
    states = random.choice([2, 3, 4, 5, 7, *(9, 16, 32) * int(small)])
    mode, moves = list(Mode)[random.integers(2)], random.integers(1, 5 if states < 16 else 2)
    return random_case(int(channels), levels, int(states), mode, int(moves), seed)[0]
