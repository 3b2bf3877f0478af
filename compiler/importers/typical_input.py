"""The input that an import is tuned on: the interface that it implies, and a made-up stand-in."""

from collections.abc import Sequence

import numpy as np

from spikec.compiler.check import MAX_HOLD
from spikec.compiler.errors import ModelError
from spikec.compiler.importers.lowering import Interface
from spikec.compiler.importers.network import Encoding, Scoring, chosen
from spikec.compiler.ir import Array

_GENERATED_CASES, _GENERATED_STEPS = 96, 64


def interface_for(
    coding: Encoding, steps: int | None, readout: str | None, cases: Sequence[Array]
) -> Interface:
    if coding.is_static and not 1 <= (steps or 0) <= MAX_HOLD:
        raise ModelError(f"the {coding} encoding needs the number of steps, from 1 to {MAX_HOLD}")
    scoring = None if readout is None else chosen(Scoring, readout, "readout")
    low = np.min([case.min(axis=0) for case in cases], axis=0).astype(np.float64)
    high = np.max([case.max(axis=0) for case in cases], axis=0).astype(np.float64)
    return Interface(coding, steps or 1, scoring, low, high)


def generated_cases(coding: Encoding, size: int) -> list[Array]:
    """Cases from sparse to busy, each with its own favourite channels. Values are 0 to 1."""
    random = np.random.default_rng(0)
    shape = (1 if coding.is_static else _GENERATED_STEPS, size)
    cases = []
    for level in np.geomspace(0.02, 0.5, _GENERATED_CASES):
        means = (level * random.exponential(size=size)).clip(max=1)
        noise = random.random(shape, np.float32)
        values = (2 * noise * means).clip(max=1).astype(np.float32)
        cases.append(noise < means if coding is Encoding.SPIKES else values)
    return cases
