"""Generated models of every kind, each with its options."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from builder import sources_of
from circuits import random_circuit
from graphs import FAMILIES, as_model
from matchers import random_matcher

from spikec.compiler.errors import ModelError
from spikec.compiler.units import measured_input
from spikec.targets.library import Options


def random_model(seed):
    """With options to compile it. Every third that takes measurements takes counts as well."""
    model, options = _unscaled_model(seed)
    node = measured_input(model.integers)
    if node is not None and seed % 3 == 0:
        counts = np.random.default_rng(seed).choice([-32_000, 255, 4096, 32_000], node.size)
        with suppress(ModelError):  # a range that those counts cannot express
            model = replace(model, input_scale=tuple(np.maximum(-node.low, node.high) / counts))
    return model, options


def _unscaled_model(seed):
    """Of ten, one is a matcher and one a winner-take-all network."""
    random = np.random.default_rng(seed)
    if seed % 10 == 8:
        capacity, retire, log = random.choice([0, 1, 2, 5, 8]), *random.integers((2, 4))
        options = Options(capacity=int(capacity), retire=bool(retire), log=int(log))
        return random_matcher(seed // 10), options
    if seed % 10 == 9:
        choices = (Options(learning=False), Options(packed=True), Options(packed=False))
        return random_circuit(seed // 10), choices[random.integers(3)]
    # A generator picks options by its seed's remainders, so each is given every number in turn.
    number, family = divmod(seed // 10 * 8 + seed % 10, len(FAMILIES))
    return as_model(FAMILIES[family](number)), Options()


def random_sources(seed, board):
    return sources_of(*random_model(seed), board, f"m{seed}")
