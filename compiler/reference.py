"""The NumPy reference: the specification of what a graph computes, in either form.

Cases run side by side, so every array here is cases x width.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spikec.compiler import ir
from spikec.compiler.arithmetic import FloatArithmetic, IntegerArithmetic
from spikec.compiler.ir import CROSS_BITS, DECAY_BITS, Array, Graph, Reset, Signal, Summary, Timing
from spikec.compiler.recogniser import first_state, recognise
from spikec.compiler.windows import convolve, pool

UNKNOWN = -1
_BATCH = 128
# Large networks run in smaller batches, of about this many numbers.
_BATCH_NUMBERS = 1 << 19

# A node's state by name; "output" is what it hands on in this step.
State = dict[str, Array]


def _arithmetic(graph: Graph) -> FloatArithmetic:
    return IntegerArithmetic() if graph.integer else FloatArithmetic()


def read_samples(graph: Graph, case: Array) -> Array:
    """A case in the training files' units, as the graph's input hands it on."""
    if isinstance(graph.input, ir.ValueInput):
        return _arithmetic(graph).read(case, graph.input)
    return (case >= ir.SPIKE_LEVEL).astype(_arithmetic(graph).dtype)


def _decimate(node: ir.Decimate, samples: Array, math: FloatArithmetic) -> Array:
    starts = np.arange(0, len(samples), node.factor)
    present = np.minimum(len(samples) - starts, node.factor)[:, None]
    total = np.add.reduceat(samples, starts)
    total = total + math.mean(total, present) * (node.factor - present)
    level = math.shift(total, node.level_shift)
    parts = [level]
    if node.motion_shift is not None:
        differences = np.abs(np.diff(samples, axis=0, prepend=samples[:1]))
        differences[starts] = 0
        moved = math.shift(np.add.reduceat(differences, starts), node.motion_shift)
        parts.append(math.saturate(moved))
    parts += [np.pad(level, [(lag, 0), (0, 0)])[:-lag] for lag in range(1, node.history + 1)]
    return np.hstack(parts)


class Simulation:
    """A graph's state over a batch of cases, advanced a step at a time."""

    def __init__(self, graph: Graph, cases: int) -> None:
        self.graph, self.math = graph, _arithmetic(graph)
        self.steps_done = 0
        self.front = next(iter(graph.of_type(ir.Decimate)), graph.input)
        self.states: dict[str, State] = {}
        self._weights: dict[str, Array] = {}
        for node in graph.nodes:
            names = node.states if isinstance(node, ir.Neurons) else ()
            state = {
                key: np.zeros((cases, node.size), self.math.dtype) for key in ("output", *names)
            }
            if isinstance(node, ir.Neurons):
                state["slept"] = np.zeros((cases, 1), np.int64)
                if node.initial is not None:
                    state["voltage"] += node.initial
            if isinstance(node, ir.Recogniser):
                state |= first_state(node, cases, self.math)
            if isinstance(node, ir.Delay):
                state["queue"] = np.zeros((cases, node.steps - 1, node.size), self.math.dtype)
            if isinstance(node, ir.Connection | ir.WeightedReadout):
                self._weights[node.name] = node.weights.astype(np.float64)
            self.states[node.name] = state

    @property
    def scores(self) -> Array:
        return self.states[self.graph.readout.name]["output"]

    def step(self, front_output: Array) -> None:
        self.states[self.front.name]["output"] = front_output
        for node in self.graph.nodes[self.graph.nodes.index(self.front) + 1 :]:
            state, given = self.states[node.name], self.states[node.source]["output"]
            match node:
                case ir.Connection():
                    state.update(input=given, output=self._connect(node, given))
                case ir.Pool():
                    state["output"] = self._pool(node, given)
                case ir.Delay():
                    queue = np.concatenate([state["queue"], given[:, None]], axis=1)
                    state.update(output=queue[:, 0], queue=queue[:, 1:])
                case ir.Membrane():
                    state["output"] = self._summarise(node, state["output"])
                case ir.Neurons():
                    self._sleep_or_update(node, state, given)
                case ir.SpikeCount():
                    state["output"] = self.math.saturate_score(state["output"] + given)
                case ir.Recogniser():
                    sums = self.math.weighted_sums(given, self._weights[node.name])
                    state.update(recognise(node, state, sums, self.math))
                case ir.BinnedSum():
                    now = min(self.steps_done // node.steps_per_bin, len(node.weights) - 1)
                    sums = self.math.weighted_sums(given, self._weights[node.name][now])
                    state["output"] = self.math.saturate_score(state["output"] + sums)
        self.steps_done += 1

    def _connect(self, node: ir.Connection, given: Array) -> Array:
        math, weights = self.math, self._weights[node.name]
        if node.input_shift:
            given = math.round_shift(given, node.input_shift)
        if isinstance(node, ir.Spread):
            sums = (given[:, :, None] * node.weights).reshape(len(given), -1)
        elif isinstance(node, ir.Conv):
            sums = convolve(given, weights, node.rows, node.columns).astype(math.dtype)
        else:
            sums = math.weighted_sums(given, weights)
        drive = node.gain * sums + (0 if node.bias is None else node.bias)
        if node.onto:
            drive += self.states[node.onto]["output"]
        return math.shift(drive, node.shift) if node.shift else drive

    def _pool(self, node: ir.Pool, given: Array) -> Array:
        pooled = pool(given, node.maximum, node.rows, node.columns).astype(self.math.dtype)
        is_drive = self.graph.signal_from(node) is Signal.DRIVE
        return pooled if is_drive else self.math.saturate(pooled)

    def _summarise(self, node: ir.Membrane, scores: Array) -> Array:
        voltage = self.states[node.source]["voltage"]
        if node.summary is Summary.LAST or self.steps_done == 0:
            return voltage
        if node.summary is Summary.PEAK:
            return np.asarray(np.maximum(scores, voltage))
        return self.math.saturate_score(scores + voltage)

    def _sleep_or_update(self, node: ir.Neurons, state: State, drive: Array) -> None:
        if not node.longest_sleep:
            state.update(self._updated(node, state, drive))
            return
        calm = (state["voltage"] < node.threshold).all(axis=1, keepdims=True)
        if "current" in state:
            calm &= (state["current"] <= node.sleep_current).all(axis=1, keepdims=True)
        spikes_in = self.states[self.graph[node.source].source]["output"]
        asleep = ~spikes_in.any(axis=1, keepdims=True) & (calm | (state["slept"] > 0))
        awake = self._updated(node, self._woken(node, state), drive)
        for key in node.states:
            state[key] = np.where(asleep, state[key], awake[key])
        state["output"] = awake["output"] & ~asleep
        state["slept"] = np.where(asleep, np.minimum(state["slept"] + 1, node.longest_sleep), 0)

    def _woken(self, node: ir.Neurons, state: State) -> State:
        """The state after the slept steps: a jump over whole strides, then one over the rest."""
        assert node.sleep_table is not None and node.sleep_stride is not None
        math, state = self.math, dict(state)
        strides, rest = np.divmod(state["slept"], node.sleep_stride)
        for gap, row in ((strides, node.sleep_stride - 2 + strides), (rest, rest - 1)):
            if not gap.any():
                continue
            alpha, beta, gamma, cross = np.moveaxis(node.sleep_table[row], -1, 0)
            factors = {"voltage": alpha, "current": beta, "reset_trace": gamma}
            new = {key: math.multiply(state[key], factors[key], DECAY_BITS) for key in node.states}
            if "current" in state:
                carried = math.multiply(state["current"], cross, CROSS_BITS)
                new["voltage"] = math.saturate(new["voltage"] + carried)
            state.update({key: np.where(gap > 0, new[key], state[key]) for key in new})
        return state

    def _updated(self, node: ir.Neurons, old: State, drive: Array) -> State:
        math, new = self.math, State()
        if node.current_decay is not None:
            kept = math.multiply(old["current"], node.current_decay, DECAY_BITS)
            new["current"] = math.saturate(kept + drive)
            drive = old["current"] if node.current_delayed else new["current"]
        if node.voltage_bias is not None:
            drive = drive + node.voltage_bias
        voltage = level = self._charged(node, old["voltage"], drive)
        if node.threshold is None:
            return {**new, "voltage": voltage, "output": voltage}
        if node.trace_decay is not None:
            new["reset_trace"] = math.multiply(old["reset_trace"], node.trace_decay, DECAY_BITS)
            level = voltage - new["reset_trace"]
        fired = _reaches(node, level)
        if node.max_spikes > 1:
            fired = (level // node.threshold).clip(0, node.max_spikes)
        drop = 0 if node.reset_drop is None else fired * node.reset_drop
        match node.reset, node.timing:
            case Reset.ZERO, Timing.AT_ONCE:
                voltage = np.where(fired, 0, voltage)
            case Reset.SUBTRACT, Timing.AT_ONCE:
                voltage = math.saturate(voltage - drop)
            case Reset.SUBTRACT, Timing.TWICE:
                given_back = _reaches(node, old["voltage"]) * node.reset_drop
                voltage = math.saturate(voltage + given_back - drop)
            case Reset.TRACE, _:
                new["reset_trace"] = math.saturate(new["reset_trace"] + drop)
        return {**new, "voltage": voltage, "output": fired}

    def _charged(self, node: ir.Neurons, voltage: Array, current: Array) -> Array:
        """V before the threshold test, with any reset that is due from the step before."""
        kept = self.math.multiply(voltage, node.decay, DECAY_BITS)
        if node.timing is Timing.AT_ONCE:
            return self.math.saturate(kept + current)
        if node.reset_drop is not None:
            after_reset = kept + current - node.reset_drop
        else:
            after_reset = current * (node.timing is Timing.BEFORE_INPUT)
        return self.math.saturate(np.where(_reaches(node, voltage), after_reset, kept + current))


def _reaches(node: ir.Neurons, level: Array) -> Array:
    assert node.threshold is not None
    return level >= node.threshold if node.inclusive else level > node.threshold


@dataclass(frozen=True)
class Moment:
    """A batch just after a step. Rows `running` of the simulation are the cases `cases`."""

    simulation: Simulation
    running: Array
    cases: Array


def simulate(graph: Graph, inputs: Sequence[Array], every_step: bool = False) -> Iterator[Moment]:
    """Runs cases that `read_samples` has read, in batches of like length.

    Of the steps for which a sample is held it shows the last, as firmware does, or `every_step`.
    """
    decimation = graph.of_type(ir.Decimate)
    order = np.argsort([len(samples) for samples in inputs], kind="stable")
    at_once = min(_BATCH, 1 + _BATCH_NUMBERS // sum(node.size for node in graph.nodes))
    for start in range(0, len(order), at_once):
        batch = order[start : start + at_once]
        simulation = Simulation(graph, len(batch))
        steps = [inputs[case] for case in batch]
        if decimation:
            steps = [_decimate(decimation[0], samples, simulation.math) for samples in steps]
        lengths = np.array([len(case) for case in steps])
        firsts, joined = np.cumsum(lengths) - lengths, np.concatenate(steps)
        for step in range(lengths.max()):
            # A case that has ended repeats its last step; nobody looks at its row again.
            given = joined[firsts + np.minimum(step, lengths - 1)]
            running = np.flatnonzero(step < lengths)
            for left in reversed(range(graph.steps_per_sample)):
                simulation.step(given)
                if every_step or not left:
                    yield Moment(simulation, running, batch[running])


def final_scores(graph: Graph, cases: Sequence[Array]) -> Array:
    """Cases x classes, for cases in the training files' units."""
    scores = np.zeros((len(cases), graph.readout.size), _arithmetic(graph).dtype)
    for moment in simulate(graph, [read_samples(graph, case) for case in cases]):
        scores[moment.cases] = moment.simulation.scores[moment.running]
    return scores


def decide(scores: Array) -> Array:
    """The first class with the highest score; UNKNOWN while all scores are equal."""
    return np.where(scores.max(axis=1) > scores.min(axis=1), scores.argmax(axis=1), UNKNOWN)


def confidence(readout: ir.Readout, scores: Array) -> Array:
    """0 to 99, for integer scores: 0 for a tie, 50 when the best class leads by one logit."""
    # Rest is a recogniser's rival; the lowest score is that of a sole class.
    rival = 0 if isinstance(readout, ir.Recogniser) else ir.SCORE_MIN
    with_rival = np.pad(scores, [(0, 0), (1, 0)], constant_values=rival)
    runner_up = np.sort(with_rival, axis=1)[:, -2]
    lead = np.minimum(scores.max(axis=1) - runner_up, 1 << 24)
    return np.asarray(100 * lead // (lead + readout.unit))


class Event(NamedTuple):
    """It comes with the sample of this index."""

    sample: int
    class_index: int


def events_at(moment: Moment) -> Iterator[tuple[int, int]]:
    """The cases in which the step just done gave an event, each with the class."""
    state = moment.simulation.states[moment.simulation.graph.readout.name]
    if "event" in state:
        raised = state["event"][moment.running]
        for place in np.flatnonzero(raised):
            yield int(moment.cases[place]), int(raised[place]) - 1


def stream_events(graph: Graph, streams: Sequence[Array]) -> list[list[Event]]:
    """A recogniser's events on each stream, which is in the training files' units."""
    events: list[list[Event]] = [[] for _ in streams]
    for moment in simulate(graph, [read_samples(graph, stream) for stream in streams]):
        taken = moment.simulation.steps_done * graph.samples_per_step
        for stream, class_index in events_at(moment):
            events[stream].append(Event(min(taken, len(streams[stream])) - 1, class_index))
    return events
