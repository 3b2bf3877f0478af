"""How busy each population is on given input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikec.compiler.ir import Array, Graph, Neurons
from spikec.compiler.reference import simulate


@dataclass(frozen=True)
class Activity:
    """The share of neurons that fire in a step, and the share of steps slept through."""

    name: str
    firing: float
    slept: float


def activity(graph: Graph, inputs: Sequence[Array]) -> list[Activity]:
    populations = graph.of_type(Neurons)
    totals, steps = np.zeros((len(populations), 2)), 0
    for moment in simulate(graph, inputs):
        steps += len(moment.running)
        for total, node in zip(totals, populations, strict=True):
            state = moment.simulation.states[node.name]
            fired, slept = (
                np.count_nonzero(state[key][moment.running]) for key in ("output", "slept")
            )
            total += fired / node.size, slept
    shares = (totals / steps).tolist()
    return [Activity(node.name, *share) for node, share in zip(populations, shares, strict=True)]
