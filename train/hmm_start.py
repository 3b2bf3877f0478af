"""Where a winner-take-all network starts: its encoder, and weights that have learned nothing."""

from dataclasses import replace

import numpy as np

from spikec.compiler import ir
from spikec.compiler.hmm.nodes import (
    FIRST_COUNT,
    LEVEL,
    WEIGHT_ONE,
    Mode,
    PlaceCode,
    WinnerTakeAll,
    quantised,
)
from spikec.compiler.ir import Array, Graph, Node
from spikec.compiler.model import Model

# A few glitches must not take the levels away from the rest of a channel.
_TAIL_PERCENT = 0.5


def spike_input(channels: int) -> tuple[Node, ...]:
    return (ir.SpikeInput(name="input", source=ir.SAMPLES, size=channels),)


def _usual_range(channel: Array) -> Array:
    """Leaves out dropouts too: one exact value, such as -999, rare and far from the rest."""
    for extreme in (channel.min(), channel.max()):
        rest = channel[channel != extreme]
        is_rare = len(rest) > 0.9 * len(channel) and np.ptp(rest) > 0
        if is_rare and np.abs(rest - extreme).min() > 4 * np.ptp(rest):
            channel = rest
    return np.asarray(np.percentile(channel, [_TAIL_PERCENT, 100 - _TAIL_PERCENT]))


def place_code(samples: Array, levels: int) -> tuple[Node, ...]:
    """Even levels, of which the outer two are centred on the ends of a channel's usual range."""
    low, high = samples.min(0).astype(float), samples.max(0).astype(float)
    ends = np.array([_usual_range(channel) for channel in samples.astype(float).T]).T
    bottom, top = np.where(ends[1] > ends[0], ends, [low, high])
    # A constant channel sits in the middle of a level, and surprises once it moves.
    span = np.where(top > bottom, top - bottom, np.abs(top).clip(min=1)).clip(min=1e-30)
    center = (bottom + top) / 2 - (top == bottom) * span / (levels - 1) / 2
    values = ir.ValueInput(
        name="input",
        source=ir.SAMPLES,
        size=len(low),
        center=center.astype(np.float32).astype(float),
        scale=(LEVEL * (levels - 1) / span).astype(np.float32).astype(float),
        low=low,
        high=high,
    )
    return values, PlaceCode(name="code", source="input", size=len(low) * levels, levels=levels)


def fresh_circuit(
    weights: Array, stickiness: float, random: np.random.Generator, moves: int = 1
) -> WinnerTakeAll:
    """In floats, with the schedule that learns from nothing: 1/64 nat is 6/256 bit."""
    states = len(weights)
    rows = stickiness * np.eye(states) + (1 - stickiness) / states
    return WinnerTakeAll(
        name="state",
        source="input",
        size=states,
        weights=weights.clip(1 / WEIGHT_ONE, 1 - 1 / WEIGHT_ONE),
        transitions=np.tile(rows, (moves, 1, 1)),
        bias=np.zeros(states, np.int64),
        unit_counts=np.full(states, FIRST_COUNT),
        row_counts=np.full((moves, states), FIRST_COUNT if moves == 1 else 2),
        mode=Mode.BELIEF,
        homeostasis=6,
        settling=15_000,
        annealing=30_000,
        age=0,
        seed=int(random.integers(1, 1 << 16)),
        unusual=0,
    )


def near(activity: Array, states: int, random: np.random.Generator) -> Array:
    return np.asarray(activity * random.uniform(0.9, 1.1, (states, len(activity))))


def assembled(
    encoder: tuple[Node, ...], circuit: WinnerTakeAll, channels: tuple[str, ...] | None = None
) -> Model:
    circuit = replace(circuit, source=encoder[-1].name)
    return Model(
        Graph((*encoder, circuit)),
        Graph((*encoder, quantised(circuit)), integer=True),
        channels or tuple(f"channel {number}" for number in range(encoder[0].size)),
        tuple(f"state {number}" for number in range(circuit.size)),
    )


def untrained_hmm(
    activity: Array,
    states: int,
    *,
    seed: int = 0,
    mode: str = "belief",
    moves: int = 1,
    stickiness: float = 0.8,
    homeostasis: int = 6,
    settling: int = 15_000,
) -> Model:
    """A network for a device to teach from nothing. `activity` is how often each input fires.

    `stickiness` is how much of each row of transitions starts on staying; 0 suits cyclic chains.
    `moves` is the number of tables of transitions. For the first `settling` steps each win costs
    a state `homeostasis` 256ths of a bit, so that none stays unused.
    """
    random = np.random.default_rng(seed)
    circuit = fresh_circuit(near(activity, states, random), stickiness, random, moves)
    circuit = replace(circuit, mode=Mode(mode), homeostasis=homeostasis, settling=settling)
    circuit = replace(circuit, annealing=max(circuit.annealing, settling))
    return assembled(spike_input(len(activity)), circuit)
