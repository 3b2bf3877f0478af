"""Training a winner-take-all network, without labels, by the STDP rule that the device runs."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.cluster.vq import kmeans2

from spikec.compiler.errors import ModelError
from spikec.compiler.hmm.emit import HmmPlan
from spikec.compiler.hmm.encoding import FIRING_UNIT, Spikes, encode, read, tables
from spikec.compiler.hmm.machine import HmmMachine, in_order
from spikec.compiler.hmm.nodes import (
    BIT,
    EARLY_COUNT,
    LEVEL,
    MAX_INPUTS,
    MAX_LEVELS,
    MAX_STATES,
    ROW_TOTAL,
    WEIGHT_ONE,
    Mode,
    WinnerTakeAll,
    circuit_of,
    levels_of,
)
from spikec.compiler.ir import Array, Graph, Node
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.datasets import DataError, Dataset
from spikec.targets.board_table import Board
from spikec.targets.errors import FitError
from spikec.targets.hmm import fits
from spikec.training.hmm_start import assembled, fresh_circuit, near, place_code, spike_input

# Streams are taught in shuffled pieces, so that a long stay in one state erases no other.
_PIECE_STEPS = 128
_SCORED_STEPS = 8000
_CLUSTERED_STEPS = 1000
_MERGED_STEPS = 500
# The steps averaged; whether of the code, which also tells apart states that differ only in their
# spread; and whether by Ward's merging, which less often than k-means misses a distinct cluster.
_CLUSTERINGS = (
    (1, False, True),
    (4, False, True),
    (1, False, False),
    (4, False, False),
    (16, True, False),
    (1, True, False),
)
# So that no glitch gets a cluster to itself.
_FARTHEST = LEVEL * MAX_LEVELS // 2
_SNAPSHOTS = 16


def train_hmm(data: Dataset, states: int, mode: Mode, board: Board | None, seed: int) -> Model:
    """Several starts learn, the likeliest third going on each round. The last one is averaged."""
    if not 2 <= states <= MAX_STATES:
        raise ModelError(f"--states must be from 2 to {MAX_STATES}, not {states}")
    samples, random = np.concatenate(data.cases), np.random.default_rng(abs(seed))
    if len(samples) < 4 * states:
        raise DataError(f"{data.origin}: {len(samples)} step(s) are too few for {states} states")
    if (samples == samples[0]).all():
        raise DataError(f"{data.origin}: no channel ever changes, so there are no states to find")
    encoder = _fitting_encoder(data, samples, states, board)
    graph = Graph(encoder, integer=True)
    inputs = read(graph, samples)
    order = in_order([len(case) for case in data.cases])
    school = _School(encoder, mode, encode(graph, inputs), order, random)

    scored = school.pieces(_SCORED_STEPS)
    pupils = [school.taught(start) for start in school.starts(inputs, states)]
    while len(pupils) > 1:
        pupils.sort(key=lambda pupil: school.surprises(pupil, scored).mean())
        del pupils[(len(pupils) + 2) // 3 :]
        for pupil in pupils:
            school.teach(pupil, 8000 * states, hurried=True)
    circuit = _finished(school.averaged(pupils[0]), levels_of(graph), len(samples))
    surprises = school.surprises(school.machine(circuit), order)
    circuit = replace(circuit, unusual=int(np.quantile(surprises, 0.999) * BIT))
    return assembled(encoder, circuit, data.channel_names)


def _fitting_encoder(
    data: Dataset, samples: Array, states: int, board: Board | None
) -> tuple[Node, ...]:
    """The finest with which the board can learn, or else the finest that it can hold."""
    if ((samples == 0) | (samples == 1)).all():
        encoders = [spike_input(data.channels)] * (data.channels <= MAX_INPUTS)
    else:
        # Each state should get a few levels to itself, and each of its levels several samples.
        wanted = min(max(16, 6 * states // data.channels), MAX_LEVELS)
        finest = min(wanted, max(8, len(samples) // states // 4)) // 2 * 2
        choices = sorted({finest, *(n for n in (16, 12, 8, 6, 4) if n < finest)}, reverse=True)
        choices = [levels for levels in choices if levels * data.channels <= MAX_INPUTS]
        encoders = [place_code(samples, levels) for levels in choices[: None if board else 1]]
    if not encoders:
        raise DataError(
            f"{data.origin}: {data.channels} channels are too many; the limit is {MAX_INPUTS} of "
            f"spikes or {MAX_INPUTS // 4} of values, and --columns picks some"
        )
    if board is None:
        return encoders[0]
    for learning, candidates in (
        (Learning(enabled=True, packed=True), encoders[:3]),
        (Learning(enabled=False), encoders),
    ):
        for encoder in candidates:
            blank = fresh_circuit(np.zeros((states, encoder[-1].size)), 0, np.random.default_rng(0))
            plan = HmmPlan(assembled(encoder, blank).integers, learning)
            if fits(plan, board, board.storage.usual):
                return encoder
    raise FitError(
        f"{states} states of {data.channels} channel(s) do not fit {board.id}; use fewer"
    )


@dataclass(frozen=True)
class _School:
    """Teaches pupils, which are machines with a circuit each, on one data set.

    An order lists the steps to run, with -1 where a new stream starts. `order` is the data's own.
    """

    encoder: tuple[Node, ...]
    mode: Mode
    spikes: Spikes
    order: Array
    random: np.random.Generator

    def machine(self, circuit: WinnerTakeAll) -> HmmMachine:
        return HmmMachine(assembled(self.encoder, replace(circuit, mode=self.mode)).integers)

    def pieces(self, steps: int) -> Array:
        """An order of about so many steps, which goes through all the data before it repeats."""
        parts: list[Array] = []
        length = min(_PIECE_STEPS, len(self.order))
        while len(parts) * length < steps:
            turned = np.roll(self.order, self.random.integers(len(self.order)))
            whole = np.pad(turned, (0, -len(turned) % length), constant_values=-1)
            parts += list(self.random.permutation(whole.reshape(-1, length)))
        return np.insert(parts[: -(-steps // length)], 0, -1, axis=1).ravel()

    def starts(self, inputs: Array, states: int) -> Iterator[WinnerTakeAll]:
        """From nothing, with and without a sticky chain; and from clusters of local averages."""
        rows = self.random.permutation(len(inputs))[: max(_CLUSTERED_STEPS, 100 * states)]
        fired = self.spikes.fired[rows]
        for stickiness in (0.8, 0, 0):
            yield fresh_circuit(near(fired.mean(0), states, self.random), stickiness, self.random)
        for window, of_codes, is_merged in _CLUSTERINGS:
            source = self.spikes.fired if of_codes else inputs
            around = (rows + shift - window // 2 for shift in range(window))
            features = sum(source[at.clip(0, len(source) - 1)].astype("f4") for at in around)
            members = np.eye(states)[
                self._clusters(np.divide(features, window), states, is_merged)
            ].T
            weights = members @ fired[: members.shape[1]] + fired.mean(0)
            weights /= members.sum(1, keepdims=True) + 1
            circuit = fresh_circuit(weights, 0.8 * (window > 1), self.random)
            counts = np.full(states, 128)
            yield replace(circuit, unit_counts=counts, settling=0, annealing=10_000)

    def _clusters(self, features: Array, states: int, is_merged: bool) -> Array:
        """The cluster of each row, or of the first few. Noise parts rows that are equal."""
        features = features.clip(-_FARTHEST, _FARTHEST) + self.random.normal(
            0, 1e-3, features.shape
        )
        with warnings.catch_warnings(action="ignore"):  # an empty cluster starts as the mean
            if is_merged:
                return np.asarray(fcluster(ward(features[:_MERGED_STEPS]), states, "maxclust") - 1)
            return np.asarray(kmeans2(features, states, 10, minit="++", seed=self.random)[1])

    def taught(self, start: WinnerTakeAll) -> HmmMachine:
        pupil = self.machine(start)
        # A place code's "never" would keep a state from winning back a level, so it waits.
        pupil.rule.firing[1] = pupil.rule.firing[2] - FIRING_UNIT
        pupil.look_up()
        self.teach(pupil, start.annealing + 1000 * start.size)
        return pupil

    def teach(self, pupil: HmmMachine, steps: int, hurried: bool = False) -> None:
        """`hurried` goes back to higher rates, which leave a poor solution sooner."""
        if hurried:
            for counts in (pupil.state.unit_counts, pupil.state.row_counts):
                counts.clip(max=EARLY_COUNT, out=counts)
        pupil.set_learning(True)
        pupil.run(self.spikes, self.pieces(steps))
        pupil.set_learning(False)

    def surprises(self, pupil: HmmMachine, order: Array) -> Array:
        return pupil.decode(self.spikes, order).surprise

    def averaged(self, pupil: HmmMachine) -> WinnerTakeAll:
        """A unit forgets in 2,048 wins, so only an average holds what a long recording says."""
        state, weights, rows = pupil.state, [], []
        lesson = max(2000 * pupil.node.size, min(len(self.order), 1 << 20) // _SNAPSHOTS)
        self.teach(pupil, 4 * lesson)
        pupil.rule.firing[:] = tables(pupil.graph)[0]
        pupil.look_up()
        for _ in range(_SNAPSHOTS):
            self.teach(pupil, lesson)
            weights.append((state.weights / 256 - 0.5) / WEIGHT_ONE)
            rows.append(state.transitions / ROW_TOTAL)
        return replace(
            circuit_of(pupil.graph),
            weights=np.mean(weights, axis=0),
            transitions=np.mean(rows, axis=0),
            unit_counts=state.unit_counts,
            row_counts=state.row_counts,
            age=pupil.node.annealing,
        )


def _smoothed(weights: Array, steps: int) -> Array:
    """States x channels x levels. The fewer the samples, the more a level shares with its
    neighbours; and one that no state has had counts a little for the nearest."""
    states, _, levels = weights.shape
    apart = np.abs(np.arange(levels)[:, None] - np.arange(levels))
    blur, shared = np.exp(-(apart**2) / 2), min(16 * levels * states / steps, 0.9)
    weights = (1 - shared) * weights + shared * weights @ (blur / blur.sum(1, keepdims=True))
    seen = weights * WEIGHT_ONE >= 1.5
    nearness = (weights * seen) @ 0.3**apart
    return np.where((nearness == nearness.max(0)) & ~seen.any(0), 2 / WEIGHT_ONE, weights)


def _finished(circuit: WinnerTakeAll, levels: int, steps: int) -> WinnerTakeAll:
    """Numbers the states from low inputs to high."""
    weights, places = circuit.weights, np.arange(levels or circuit.inputs)
    by_channel = weights.reshape(circuit.size, -1, len(places))
    if levels:
        weights = _smoothed(by_channel, steps).reshape(weights.shape)
    ranked = np.argsort((by_channel @ places).sum(1) / weights.sum(1), kind="stable")
    return replace(
        circuit,
        weights=weights[ranked].clip(1 / WEIGHT_ONE, 1 - 1 / WEIGHT_ONE),
        transitions=circuit.transitions[:, ranked][:, :, ranked],
        unit_counts=circuit.unit_counts[ranked],
        row_counts=circuit.row_counts[:, ranked],
    )
