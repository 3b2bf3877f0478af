"""How busy each layer is on given input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikec.compiler import ir
from spikec.compiler.ir import Array, Graph, Signal
from spikec.compiler.reference import simulate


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


def _fan_out(node: ir.Connection | ir.WeightedReadout) -> Array | int:
    """How many weights each input has."""
    if not isinstance(node, ir.Conv):
        return int(node.weights.shape[-1])
    windows = np.outer(node.rows.windows_over_each_input(), node.columns.windows_over_each_input())
    return np.tile(windows.ravel(), len(node.weights)) * int(node.weights.shape[-1])


def _operations(graph: Graph, node: ir.Connection | ir.WeightedReadout, given: Array) -> float:
    events = given != 0 if graph.signal_into(node) is Signal.VALUES else given
    return float((events.sum(axis=0) * _fan_out(node)).sum())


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
