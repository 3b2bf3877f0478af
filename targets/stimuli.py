"""What verification sends to a neuron network: the user's cases, and generated stress input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spikec.compiler import ir
from spikec.compiler.ir import STATE_MAX, STATE_MIN, Array, Graph
from spikec.compiler.model import Model
from spikec.compiler.reference import read_samples
from spikec.targets.link import Command
from spikec.targets.stress import index_dtype, odd_counts, odd_floats, odd_indices

_STRESS_STEPS = 24
_SILENT_STEPS = 64
_WORK_PER_SAMPLE = 1024


@dataclass(frozen=True)
class Stimulus:
    """`inputs` is what the graph's input must make of `encoded`, a sample each."""

    title: str
    inputs: Array
    command: Command
    encoded: Sequence[bytes]


def _rows(samples: Array, dtype: str) -> list[bytes]:
    return [sample.tobytes() for sample in samples.astype(dtype)]


def _events(graph: Graph, indices: Array) -> bytes:
    listed = indices.astype(index_dtype(graph.input.size))
    return len(indices).to_bytes(2, "little") + listed.tobytes()


def _from_inputs(graph: Graph, title: str, inputs: Array) -> Stimulus:
    """Through the call that an application would use: `_step`, or for spikes `_step_events`."""
    if isinstance(graph.input, ir.SpikeInput):
        events = [_events(graph, np.flatnonzero(sample)) for sample in inputs]
        return Stimulus(title, inputs, Command.EVENTS, events)
    return Stimulus(title, inputs, Command.INPUTS, _rows(inputs, "<i2"))


def data_stimuli(graph: Graph, cases: Sequence[Array]) -> list[Stimulus]:
    return [
        _from_inputs(graph, f"case {number}", read_samples(graph, case))
        for number, case in enumerate(cases, 1)
    ]


def stress_stimuli(graph: Graph, frame_capacity: int) -> list[Stimulus]:
    """The same for a given graph every time."""
    random = np.random.default_rng(0)
    stimuli = [
        _from_inputs(graph, f"stress ({title})", inputs.astype(np.int64))
        for title, inputs in _stress_inputs(graph, random)
    ]
    if isinstance(graph.input, ir.SpikeInput):
        stimuli += _odd_spikes(graph, random)
    if 4 * graph.input.size <= frame_capacity:
        floats = odd_floats(random, _plausible(graph, random))
        encoded = _rows(floats, "<f4")
        stimuli.append(
            Stimulus("stress (floats)", read_samples(graph, floats), Command.FLOATS, encoded)
        )
    return stimuli


def count_stimuli(model: Model) -> list[Stimulus]:
    """For `_step_counts`, if the model has it. Each sample is held for a step."""
    held = [each for each in odd_counts(model) for _ in range(model.integers.samples_per_step)]
    if not held:
        return []
    encoded, inputs = zip(*held, strict=True)
    return [Stimulus("stress (counts)", np.array(inputs), Command.COUNTS, encoded)]


def _shortened(graph: Graph, steps: int) -> int:
    """Large networks, and those that hold each sample, would keep an emulator for too long."""
    work = graph.steps_per_sample * sum(node.size for node in graph.of_type(ir.Neurons))
    return max(steps // (1 + work // _WORK_PER_SAMPLE), 1)


def _stress_steps(graph: Graph) -> int:
    return 4 * _shortened(graph, _STRESS_STEPS // 4)


def _shape(graph: Graph, steps: int | None = None) -> tuple[int, int]:
    return (steps or _stress_steps(graph)) * graph.samples_per_step, graph.input.size


def _plausible(graph: Graph, random: np.random.Generator) -> Array:
    """Noise in the training range, in the training files' units, held for a step at a time."""
    node, shape = graph.input, (_stress_steps(graph), graph.input.size)
    if not isinstance(node, ir.ValueInput):
        return (random.random(shape) < 0.2).astype(np.float64)
    return np.repeat(random.uniform(node.low, node.high, shape), graph.samples_per_step, axis=0)


def _stress_inputs(graph: Graph, random: np.random.Generator) -> Iterator[tuple[str, Array]]:
    shape = _shape(graph)
    low, high = (0, 1) if isinstance(graph.input, ir.SpikeInput) else (STATE_MIN, STATE_MAX)
    extremes = np.array([low, high])
    noise = random.integers(low, high, shape, endpoint=True)
    plausible = read_samples(graph, _plausible(graph, random))
    yield "highest", np.full(shape, high)
    yield "lowest", np.full(shape, low)
    yield "alternating extremes", extremes[np.indices(shape)[0] % 2]
    yield "mixed extremes", random.choice(extremes, (4, shape[1])).repeat(shape[0] // 4, axis=0)
    yield "noise", noise
    yield "noise in range, ending within a step", plausible[:-1]
    yield "one sample", noise[:1]
    # Short gaps wake a layer through the table's rows; the long one saturates its counter.
    longest = max((node.longest_sleep for node in graph.of_type(ir.Neurons)), default=0)
    bursts = [plausible]
    gaps = dict.fromkeys(_shortened(graph, gap) for gap in (1, 3, 7, 18, 45))
    for gap in (*gaps, longest + _shortened(graph, _SILENT_STEPS)):
        bursts += [
            np.zeros(_shape(graph, gap)),
            random.permutation(plausible)[: _shape(graph, 3)[0]],
        ]
    yield "long silence", np.concatenate(bursts)


def _odd_spikes(graph: Graph, random: np.random.Generator) -> list[Stimulus]:
    channels = graph.input.size
    lists = odd_indices(random, channels, (_stress_steps(graph), (channels + 1) // 2))
    inputs = np.array([np.isin(np.arange(channels), indices) for indices in lists])
    events = [_events(graph, indices) for indices in lists]
    flags = _rows(inputs * random.integers(1, 256, inputs.shape), "u1")
    return [
        Stimulus("stress (unordered, repeated and foreign events)", inputs, Command.EVENTS, events),
        Stimulus("stress (flags)", inputs, Command.INPUTS, flags),
    ]
