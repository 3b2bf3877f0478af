"""How busy each layer is on given input."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from spikec.compiler import ir
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Array, Graph, Signal
from spikec.compiler.reference import read_samples, simulate

# How much of the data stands for it in a model's traffic.
_TYPICAL_CASES, _TYPICAL_SAMPLES = 32, 2048


@dataclass(frozen=True)
class Activity:
    """A population, or a readout with weights.

    `firing` is the share of neurons that fire in a step, and `slept` the share of steps slept
    through. A synaptic operation is one spike, or one value that is not zero, times one weight
    into this layer.
    """

    name: str
    firing: float
    slept: float
    spikes_per_case: float
    synaptic_operations_per_case: float


def fan_out(node: ir.Connection | ir.WeightedReadout) -> Array | int:
    """How many weights each input has."""
    if not isinstance(node, ir.Conv):
        return int(node.weights.shape[-1])
    windows = np.outer(node.rows.windows_over_each_input(), node.columns.windows_over_each_input())
    return np.tile(windows.ravel(), len(node.weights)) * int(node.weights.shape[-1])


def _operations(graph: Graph, node: ir.Connection | ir.WeightedReadout, given: Array) -> float:
    events = given != 0 if graph.signal_into(node) is Signal.VALUES else given
    return float((events.sum(axis=0) * fan_out(node)).sum())


def activity(graph: Graph, inputs: Sequence[Array]) -> list[Activity]:
    weighted = [graph.readout] if isinstance(graph.readout, ir.WeightedReadout) else []
    layers: list[ir.Node] = [*graph.of_type(ir.Neurons), *weighted]
    totals, steps = np.zeros((len(layers), 4)), 0
    for moment in simulate(graph, inputs, every_step=True):
        states, rows = moment.simulation.states, moment.running
        steps += len(rows)
        for total, node in zip(totals, layers, strict=True):
            if isinstance(node, ir.WeightedReadout):
                total[3] += _operations(graph, node, states[node.source]["output"][rows])
                continue
            assert isinstance(node, ir.Neurons)
            spikes = states[node.name]["output"][rows] * (node.threshold is not None)
            operations = sum(
                _operations(graph, feed, states[feed.name]["input"][rows])
                for feed in graph.drive_of(node)
                if isinstance(feed, ir.Connection)
            )
            slept = np.count_nonzero(states[node.name]["slept"][rows])
            total += np.array(
                [np.count_nonzero(spikes) / node.size, slept, spikes.sum(), operations]
            )
    means = (totals / [steps, steps, len(inputs), len(inputs)]).tolist()
    return [Activity(node.name, *mean) for node, mean in zip(layers, means, strict=True)]


class Traffic(NamedTuple):
    """A node's means over all steps, from which its cost and its readers' follow.

    `events` outputs are not zero, and in the share `busy` of steps any is. It sleeps through the
    share `slept`, falls asleep in the share `naps`, and takes `jumps` rows of its table to wake.
    """

    events: float
    busy: float
    slept: float = 0
    naps: float = 0
    jumps: float = 0


def _senders(graph: Graph) -> list[ir.Node]:
    signals = (Signal.SPIKES, Signal.COUNTS, Signal.VALUES)
    return [node for node in graph.nodes if graph.signal_from(node) in signals]


def traffic(graph: Graph, inputs: Sequence[Array]) -> dict[str, Traffic]:
    """For each node that hands on spikes, counts or values."""
    nodes = _senders(graph)
    totals, steps = np.zeros((len(nodes), len(Traffic._fields))), 0
    before: dict[str, Array] = {}
    for moment in simulate(graph, inputs, every_step=True):
        rows = moment.running
        steps += len(rows)
        for total, node in zip(totals, nodes, strict=True):
            state = moment.simulation.states[node.name]
            events = np.count_nonzero(state["output"][rows], axis=1)
            total[:2] += events.sum(), np.count_nonzero(events)
            if isinstance(node, ir.Neurons) and node.sleep_stride:
                slept = state["slept"]
                gaps = (
                    before[node.name] * (slept == 0)
                    if moment.simulation.steps_done > 1
                    else 0 * slept
                )
                jumps = np.count_nonzero(np.divmod(gaps[rows], node.sleep_stride))
                total[2:] += np.count_nonzero(slept[rows]), np.sum(slept[rows] == 1), jumps
                before[node.name] = slept
    means = (totals / steps).round(4).tolist()
    return {node.name: Traffic(*mean) for node, mean in zip(nodes, means, strict=True)}


def typical_traffic(graph: Graph, cases: Sequence[Array]) -> dict[str, Traffic]:
    """On a spread of `cases`, which are in the training files' units."""
    some = cases[:: ceil(len(cases) / _TYPICAL_CASES)]
    return traffic(graph, [read_samples(graph, case[:_TYPICAL_SAMPLES]) for case in some])


def check_traffic(graph: Graph, flows: dict[str, Traffic]) -> None:
    most = full_traffic(graph)
    if flows.keys() != most.keys() or not all(
        0 <= mean <= limit
        for name, flow in flows.items()
        for mean, limit in zip(flow, most[name]._replace(slept=1, naps=1), strict=True)
    ):
        raise ModelError("the record of the model's activity does not match its graph")


def full_traffic(graph: Graph) -> dict[str, Traffic]:
    """Every input and neuron fires, just after the longest way of waking."""
    return {node.name: Traffic(node.size, 1, jumps=2) for node in _senders(graph)}
