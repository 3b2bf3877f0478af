"""The graph IR: stateless connections and neuron populations, in discrete time.

One set of nodes serves the float form and the integer form. The docstrings give the equations;
docs/integer-semantics.md says how the integer form rounds and saturates them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikec.compiler.windows import Axis

Array = NDArray[Any]

DECAY_BITS = 16
DECAY_ONE = 1 << DECAY_BITS
CROSS_BITS = 8
STATE_MIN, STATE_MAX = -(1 << 15), (1 << 15) - 1
SCORE_MIN, SCORE_MAX = -(1 << 31), (1 << 31) - 1
GAIN_MAX = 255
UNIT_MAX = 1 << 23
SPIKE_LEVEL = 0.5


class Signal(StrEnum):
    """What an edge carries."""

    VALUES = "values"
    SPIKES = "spikes"
    COUNTS = "counts"
    DRIVE = "drive"
    SCORES = "scores"


class Reset(StrEnum):
    ZERO = "zero"
    SUBTRACT = "subtract"
    TRACE = "trace"
    NONE = "none"


class Timing(StrEnum):
    """When a reset acts; `Neurons` has the equations."""

    AT_ONCE = "at once"
    BEFORE_INPUT = "before the next input"
    AFTER_INPUT = "after the next input"
    TWICE = "at once and again"


class Summary(StrEnum):
    SUM = "sum"
    PEAK = "peak"
    LAST = "last"


@dataclass(frozen=True, eq=False, kw_only=True)
class Node:
    """`size` is the width of the node's output, which goes by the node's name."""

    name: str
    source: str
    size: int

    def parameters(self) -> Iterator[tuple[str, Any]]:
        """The fields that say what the node computes, without those that it lacks."""
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name not in ("name", "source") and value is not None:
                yield field.name, value

    def __str__(self) -> str:
        shown = (
            f"{key}={list(value.shape) if getattr(value, 'ndim', 0) else value}"
            for key, value in self.parameters()
        )
        return f"{self.name} = {type(self).__name__}({self.source}; {', '.join(shown)})"


@dataclass(frozen=True, eq=False, kw_only=True)
class ValueInput(Node):
    """y = (x - center) * scale, for `hold` steps. Training saw x between `low` and `high`."""

    center: Array
    scale: Array
    low: Array
    high: Array
    hold: int = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class SpikeInput(Node):
    """A channel fires when x >= SPIKE_LEVEL."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Decimate(Node):
    """Makes one step of each `factor` samples: all levels, then all motions if there are any,
    then the levels of the `history` steps before, latest first and 0 before the first step.

    level = sum(x[n]) / 2**level_shift
    motion = sum(|x[n] - x[n-1]|) / 2**motion_shift, over neighbours within the step

    When a case ends within a step, the level counts the missing samples as the mean of the others.
    """

    factor: int
    level_shift: int
    motion_shift: int | None = None
    history: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Connection(Node):
    """Weighted sums, which drive neurons. Fan-in adds each connection `onto` the one before.

    drive = (onto + gain * sum + bias) / 2**shift, with the sum over x / 2**input_shift

    In the integer form no input can take a sum's magnitude past `bound`.
    """

    weights: Array
    bias: Array | None = None
    onto: str | None = None
    gain: int = 1
    shift: int = 0
    input_shift: int = 0
    bound: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Dense(Connection):
    """sum[j] = sum over i of x[i] * weights[i, j]"""


@dataclass(frozen=True, eq=False, kw_only=True)
class Spread(Connection):
    """Gives each input E outputs of its own: sum[i * E + e] = x[i] * weights[i, e]"""


@dataclass(frozen=True, eq=False, kw_only=True)
class Conv(Connection):
    """sum[k, y, x] = sum over c, and i, j in the window at y, x, of x[c, ...] * weights[c, i, j, k]

    One dimension is one row.
    """

    rows: Axis
    columns: Axis


@dataclass(frozen=True, eq=False, kw_only=True)
class Pool(Node):
    """The sum or the maximum over each window of each channel. Spikes become counts."""

    maximum: bool
    rows: Axis
    columns: Axis

    @property
    def growth(self) -> int:
        """How many times its largest input an output can be."""
        return 1 if self.maximum else self.rows.kernel * self.columns.kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class Delay(Node):
    """y[t] = x[t - steps], and 0 at first. Every cycle passes through one.

    It comes after its source and after its readers, and prepares what they read in the next step.
    """

    steps: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Neurons(Node):
    """The one neuron family. A parameter is one number, or one a neuron.

    I[t] = current_decay * I[t-1] + drive[t]     without a current_decay, I[t] = drive[t]
    V[t] = decay * V[t-1] + I[t] + voltage_bias  I[t-1] if current_delayed; V starts at `initial`
    R[t] = trace_decay * R[t-1]                  0 unless the reset is TRACE
    fires if V[t] - R[t] >= threshold            > unless inclusive

    Without a threshold the output is V. With `max_spikes` above 1 it is how many thresholds V
    holds, up to that many.

    Firing at once sets V to 0 (ZERO), takes `reset_drop` from V (SUBTRACT) or adds it to R (TRACE).
    The other timings act if V[t-1] is at the threshold: SUBTRACT takes the drop from V[t] before
    the test; ZERO clears V[t-1] (BEFORE_INPUT) or V[t] (AFTER_INPUT). TWICE subtracts so, gives
    that back after the test, and subtracts at once as well.

    With a `sleep_table` the population sleeps through steps without input once every V is under
    threshold and every I is at most `sleep_current`. A row (a, b, c, x) of the table jumps over
    slept steps: V = a * V + x * I, I = b * I, R = c * R. Rows are for 1 to `sleep_stride` - 1
    steps, then for each multiple of the stride.
    """

    decay: Array
    threshold: Array | None = None
    inclusive: bool = True
    current_decay: Array | None = None
    current_delayed: bool = False
    reset: Reset = Reset.ZERO
    timing: Timing = Timing.AT_ONCE
    max_spikes: int = 1
    reset_drop: Array | None = None
    trace_decay: Array | None = None
    voltage_bias: Array | None = None
    initial: Array | None = None
    sleep_table: Array | None = None
    sleep_stride: int | None = None
    sleep_current: Array | None = None

    @property
    def states(self) -> tuple[str, ...]:
        return (
            "voltage",
            *(["current"] if self.current_decay is not None else []),
            *(["reset_trace"] if self.reset is Reset.TRACE else []),
        )

    @property
    def is_basic(self) -> bool:
        """Whether the neurons share every parameter, start at 0, and spike once with a reset."""
        each = (self.decay, self.threshold, self.current_decay, self.reset_drop, self.trace_decay)
        return (
            all(np.ndim(parameter) == 0 for parameter in each if parameter is not None)
            and self.reset is not Reset.NONE
            and (self.timing, self.max_spikes) == (Timing.AT_ONCE, 1)
            and self.voltage_bias is None
            and self.initial is None
        )

    @property
    def longest_sleep(self) -> int:
        """Where the sleep counter saturates; 0 for a population that never sleeps."""
        if self.sleep_table is None or self.sleep_stride is None:
            return 0
        return (len(self.sleep_table) - self.sleep_stride + 1) * self.sleep_stride


@dataclass(frozen=True, eq=False, kw_only=True)
class Readout(Node):
    """Class scores, kept from the start of a case. A score of `unit` is one logit."""

    unit: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class SpikeCount(Readout):
    """scores[t] = scores[t-1] + spikes[t]"""


@dataclass(frozen=True, eq=False, kw_only=True)
class Membrane(Readout):
    """The sum, the peak or the last of a population's V, as each step leaves it."""

    summary: Summary


@dataclass(frozen=True, eq=False, kw_only=True)
class BinnedSum(Readout):
    """scores[t] = scores[t-1] + spikes[t] @ weights[min(t // steps_per_bin, last bin)]

    The spikes may be counts.
    """

    weights: Array
    steps_per_bin: int
    bound: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Recogniser(Readout):
    """Scores that forget, for an endless stream. They are log odds against rest, which scores 0.

    traces[t] = traces[t-1] - traces[t-1] / 2**leak + gain * spikes[t] @ weights
    scores[k] = bias[k] + traces[2k] + traces[2k+1], a fast one and a slow one

    The leader is the best class if it is above 0 and not `silent`. Once a class has led for
    `patience` steps, or `takeover` while another is held, it is held, which is an event.
    `release` steps with no leader end the hold.

    A decision rests on `window` samples. `lasting` classes are states, not gestures.
    """

    weights: Array
    bias: Array
    fast_leak: int
    slow_leak: int
    fast_gain: int = 1
    slow_gain: int = 1
    silent: Array
    patience: int
    takeover: int
    release: int
    window: int
    lasting: bool
    bound: int | None = None


WeightedReadout = BinnedSum | Recogniser
NODE_TYPES: tuple[type[Node], ...] = (
    ValueInput,
    SpikeInput,
    Decimate,
    Dense,
    Spread,
    Conv,
    Pool,
    Delay,
    Neurons,
    SpikeCount,
    Membrane,
    BinnedSum,
    Recogniser,
)
SAMPLES = "samples"


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in the order of evaluation, from the edge `SAMPLES` to a readout."""

    nodes: tuple[Node, ...]
    integer: bool = False

    @cached_property
    def _by_name(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    def __getitem__(self, name: str) -> Node:
        return self._by_name[name]

    def of_type[NodeType: Node](self, kind: type[NodeType]) -> list[NodeType]:
        return [node for node in self.nodes if isinstance(node, kind)]

    @property
    def input(self) -> Node:
        return self.nodes[0]

    @property
    def readout(self) -> Readout:
        return self.of_type(Readout)[-1]

    @property
    def recogniser(self) -> Recogniser | None:
        """The readout of a model for an endless stream; None for a model of separate cases."""
        last = self.nodes[-1]
        return last if isinstance(last, Recogniser) else None

    @property
    def samples_per_step(self) -> int:
        return next((node.factor for node in self.of_type(Decimate)), 1)

    @property
    def steps_per_sample(self) -> int:
        return self.input.hold if isinstance(self.input, ValueInput) else 1

    def signal_from(self, node: Node) -> Signal:
        match node:
            case ValueInput() | Decimate() | Neurons(threshold=None):
                return Signal.VALUES
            case SpikeInput() | Neurons(max_spikes=1):
                return Signal.SPIKES
            case Neurons():
                return Signal.COUNTS
            case Connection():
                return Signal.DRIVE
            case Delay():
                return self.signal_into(node)
            case Pool():
                pooled = self.signal_into(node)
                return Signal.COUNTS if pooled is Signal.SPIKES else pooled
        return Signal.SCORES

    def signal_into(self, node: Node) -> Signal:
        return self.signal_from(self[node.source])

    def reads_voltage_of(self, neurons: Neurons) -> bool:
        """Whether the scores are this population's voltages."""
        return isinstance(self.readout, Membrane) and self.readout.source == neurons.name

    def drive_of(self, neurons: Neurons) -> list[Connection | Pool]:
        """The nodes that work out a population's drive. They come just before it."""
        chain: list[Connection | Pool] = []
        for node in reversed(self.nodes[: self.nodes.index(neurons)]):
            if not isinstance(node, Connection | Pool) or self.signal_from(node) != Signal.DRIVE:
                break
            chain.insert(0, node)
        return chain

    def __str__(self) -> str:
        return "\n".join(map(str, self.nodes))


def collapsed(parameter: Array) -> Array:
    """One number in place of a neuron parameter that is the same for all."""
    first = np.asarray(parameter.flat[0])
    return first if (parameter == first).all() else parameter
