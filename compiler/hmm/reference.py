"""The integer reference for a step: inference, and learning by STDP. Training runs it too.

Each step needs the one before, so these are plain loops, which Numba compiles. No narrow type here
ever wraps a sum: they only let it use SIMD.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numba
import numpy as np

from spikec.compiler.hmm.encoding import FIRING_UNIT, FIRING_ZERO, HALVINGS
from spikec.compiler.hmm.nodes import BIT, EARLY_COUNT, LAST_COUNT, ROW_TOTAL, TRANSITION_FLOOR
from spikec.compiler.ir import Array
from spikec.compiler.reference import UNKNOWN

REPLAY_FLOOR = 256
DITHER_STRIDE = 157
# The places in `State.now`. The class holds SHARE of the belief, whose sum is MASS.
CLASS, SHARE, MASS, SURPRISE, RANDOM, MOVE, LEARNING, AGE = range(8)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Calls and reference counts would take most of the time; these functions allocate nothing."""
    return cast(Function, numba.njit(cache=True, _nrt=False, forceinline=True)(function))


class Rule(NamedTuple):
    """What never changes. `firing` and `silence` are the `tables` of encoding.py, `samples` is
    true in SAMPLE mode, and `spare_bits` is how many of a weight's 16 are not kept."""

    firing: Array
    silence: Array
    samples: bool
    spare_bits: int
    homeostasis: int
    settling: int
    annealing: int


class State(NamedTuple):
    """`now` holds the single numbers. `worth`, what each input's spike adds to a drive, and
    `silence`, what every step takes from it, follow from the weights by `look_up`. `earlier`, the
    belief before the step, and `drive` are scratch."""

    now: Array
    belief: Array
    weights: Array
    worth: Array
    silence: Array
    bias: Array
    unit_counts: Array
    transitions: Array
    row_counts: Array
    earlier: Array
    drive: Array


@compiled
def random(state: State) -> int:
    """xorshift16 (7, 9, 8)."""
    bits = int(state.now[RANDOM])
    bits ^= bits << 7 & 0xFFFF
    bits ^= bits >> 9
    bits ^= bits << 8 & 0xFFFF
    state.now[RANDOM] = bits
    return bits


@compiled
def draw(state: State, shares: Array) -> int:
    """A random unit, each as likely as its share."""
    left = random(state) * shares.sum() >> 16
    for unit in range(len(shares) - 1):
        left -= shares[unit]
        if left < 0:
            return unit
    return len(shares) - 1


@compiled
def depth(mass: int) -> int:
    """-log2(mass / 65536), in steps of 1/32 bit."""
    result = 0
    while mass < 0x8000:
        mass, result = mass << 1, result + BIT
    for halving in HALVINGS[1:]:
        result += BIT // 32 * (halving > mass >> 1)
    return result


@compiled
def reset(state: State) -> None:
    state.belief[:] = ROW_TOTAL // len(state.belief)
    state.now[CLASS], state.now[SHARE], state.now[SURPRISE] = UNKNOWN, 0, 0
    state.now[MASS] = state.belief.sum()


@compiled
def assume(state: State, unit: int) -> None:
    """Gives one unit all the belief."""
    state.belief[:] = 0
    state.belief[unit] = state.now[SHARE] = state.now[MASS]
    state.now[CLASS] = unit


@compiled
def look_up(rule: Rule, state: State, unit: int) -> None:
    weights, worth, silence = state.weights[unit], state.worth[unit], 0
    for index in range(len(weights)):
        high = np.uint8(weights[index] >> 8)
        worth[index] = rule.firing[high] - FIRING_ZERO
        silence += rule.silence[high]
    state.silence[unit] = silence


@compiled
def sense(state: State, fired: Array) -> None:
    """Works out each unit's drive from a step's spikes."""
    for unit in range(len(state.drive)):
        total, worth = np.int32(0), state.worth[unit]
        for index in range(len(fired)):
            total = np.int32(total + worth[index] * fired[index])
        state.drive[unit] = total * (BIT // FIRING_UNIT) - state.silence[unit] + state.bias[unit]


@compiled
def advance(rule: Rule, state: State) -> int:
    """Moves the belief on, and weighs it by the drive. Returns the surprise."""
    now, belief, rows = state.now, state.belief, state.transitions[state.now[MOVE]]
    strongest, before = state.drive.argmax(), now[MASS]
    for unit in range(len(belief)):
        state.earlier[unit] = belief[unit]
    for unit in range(len(belief)):
        prior, lag = 0, state.drive[strongest] - state.drive[unit]
        for source in range(len(belief)):
            prior += state.earlier[source] * rows[source, unit]
        belief[unit] = (prior >> 16) * (HALVINGS[lag >> 3 & 31] >> min(lag >> 8, 16))
    shift, total = 0, belief.sum()
    while total << shift < 1 << 31:
        shift += 1
    for unit in range(len(belief)):
        belief[unit] = belief[unit] << shift >> 16
    winner = draw(state, belief) if rule.samples else int(belief.argmax())
    share, now[MASS] = belief[winner], belief.sum()
    if rule.samples:
        assume(state, winner)
    now[CLASS], now[SHARE] = winner, share
    evidence = state.drive[strongest] - state.bias[strongest] + BIT * (1 - shift)
    return int(depth(now[MASS]) - depth(before) - evidence)


@compiled
def next_rate(counts: Array, index: int, most: int) -> int:
    """2**-floor(log2(count)), in 65536ths. Counts the update."""
    rate = 0x10000
    while rate * counts[index] >= 0x20000:
        rate >>= 1
    counts[index] += counts[index] < most
    return rate


@compiled
def learn_weights(rule: Rule, state: State, unit: int, fired: Array, rate: int) -> None:
    weights, dither, factor = state.weights[unit], random(state), rate >> 5
    quantum = 1 << rule.spare_bits
    for index in range(len(weights)):
        weight = weights[index]
        gap = np.uint8(~weight >> 8 if fired[index] else weight >> 8)
        noise = (dither + DITHER_STRIDE * index) & (8 * quantum - 1)
        change = np.uint16(gap * factor + noise) >> 3 & -quantum
        moved = np.uint16(weight + change if fired[index] else weight - change)
        weights[index] = min(max(moved, np.uint16(0x100)), np.uint16(0xFF00 - quantum))
    look_up(rule, state, unit)


@compiled
def learn_row(state: State, row: Array, unit: int, rate: int) -> None:
    """The winner gains what all lose, so the row's sum never changes."""
    dither, lost = random(state), 0
    for target in range(len(row)):
        loss = min(row[target] * rate + dither >> 16, row[target] - TRANSITION_FLOOR)
        row[target] -= loss
        lost += loss
    row[unit] += lost


@compiled
def learn(rule: Rule, state: State, fired: Array, follows: bool) -> None:
    """`follows` is false in the first step after a reset, which has no transition to learn."""
    now, move = state.now, state.now[MOVE]
    most = EARLY_COUNT if now[AGE] < rule.annealing else LAST_COUNT
    winner = draw(state, state.belief)
    learn_weights(rule, state, winner, fired, next_rate(state.unit_counts, winner, most))
    if now[AGE] < rule.settling:
        state.bias[winner] -= rule.homeostasis
        if now[AGE] + 1 == rule.settling:
            state.bias[:] = 0
    elif follows:
        for unit in range(len(state.earlier)):
            state.earlier[unit] = state.earlier[unit] * state.transitions[move, unit, winner] >> 16
        source = draw(state, state.earlier)
        rate = next_rate(state.row_counts[move], source, most)
        learn_row(state, state.transitions[move, source], winner, rate)
    now[AGE] += now[AGE] < rule.annealing


@compiled
def run(rule: Rule, state: State, fired: Array, extra: Array, order: Array, seen: Array) -> None:
    """A step for each row that `order` names; -1 resets. `seen` gets the first places of `now`."""
    for at in range(len(order)):
        row = order[at]
        if row < 0:
            reset(state)
            continue
        follows = state.now[CLASS] != UNKNOWN
        sense(state, fired[row])
        state.now[SURPRISE] = max(advance(rule, state) + extra[row], 0)
        if state.now[LEARNING]:
            learn(rule, state, fired[row], follows)
        for place in range(SURPRISE + 1):
            seen[at, place] = state.now[place]
