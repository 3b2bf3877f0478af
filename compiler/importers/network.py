"""A network as an importer has read it, in no framework's terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.importers.flows import Flow, Shape
from spikec.compiler.ir import Array, Reset, Timing

# As a source of a flow. No population has this name.
INPUT = "<input>"
Parameter = Array | float


class Encoding(StrEnum):
    """What a sample is: a step's spikes or values, or values to hold or to turn into rates."""

    SPIKES = "spikes"
    VALUES = "values"
    CONSTANT = "constant"
    RATE = "rate"

    @property
    def is_static(self) -> bool:
        return self in (Encoding.CONSTANT, Encoding.RATE)


class Scoring(StrEnum):
    COUNT = "count"
    MEMBRANE = "membrane"
    MEMBRANE_PEAK = "membrane_peak"
    MEMBRANE_LAST = "membrane_last"


def chosen[Choice: StrEnum](kind: type[Choice], value: str, what: str) -> Choice:
    try:
        return kind(value.lower())
    except ValueError:
        raise ModelError(f"unknown {what} {value!r}; choose from {', '.join(kind)}") from None


@dataclass(frozen=True, eq=False, kw_only=True)
class Dynamics:
    """As `ir.Neurons`, except that the drive is multiplied by `gain`, a ZERO reset goes to
    `reset_level`, and SUBTRACT takes the threshold."""

    decay: Parameter
    gain: Parameter = 1.0
    current_decay: Parameter | None = None
    threshold: Parameter | None = None
    inclusive: bool = False
    reset: Reset = Reset.NONE
    timing: Timing = Timing.AT_ONCE
    max_spikes: int = 1
    reset_level: Parameter = 0.0
    voltage_bias: Parameter = 0.0
    initial: Parameter = 0.0

    @property
    def can_fire(self) -> bool:
        return self.threshold is not None and not is_unreachable(self.threshold)


def is_unreachable(threshold: Parameter) -> bool:
    """An infinite threshold is how users of SpikingJelly write an integrator."""
    return bool(np.isposinf(threshold).all())


@dataclass(frozen=True, eq=False)
class Population:
    dynamics: Dynamics
    drive: Flow


@dataclass(frozen=True, eq=False)
class Network:
    """The edge that closes a cycle carries the previous step, unless it has a delay already.

    With `timeless_input` the input is one tensor that every step reads, so it has no delays.
    """

    input_shape: Shape
    populations: dict[str, Population]
    output: Flow
    timeless_input: bool = False

    @property
    def output_population(self) -> str | None:
        """The population whose output is the network's, if no weights or delays follow it."""
        if self.output.sole_factor is None or self.output.terms[0].delay:
            return None
        source = self.output.terms[0].source
        return source if isinstance(source, str) and source != INPUT else None

    @property
    def default_scoring(self) -> Scoring:
        name = self.output_population
        is_silent = name is not None and not self.populations[name].dynamics.can_fire
        return Scoring.MEMBRANE if is_silent else Scoring.COUNT


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Puts a name before the complaints of flows, which do not know whom they work for."""
    try:
        yield
    except NamedError:
        raise
    except ModelError as error:
        raise NamedError(f"{culprit} {error}") from None


class NamedError(ModelError):
    """A complaint that already says which node it is about."""
