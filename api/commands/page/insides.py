"""What goes on inside each kind of model on one case, and in both its forms on many."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spikec.commands.page.figures import COLOURS, Axis, Panel
from spikec.compiler import ir
from spikec.compiler.hmm import encoding
from spikec.compiler.hmm.floats import float_states
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.ir import Array, Graph, Signal
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.compiler.rank.nodes import LatencyEncoder, matcher_of
from spikec.compiler.rank.reference import firing_orders, growth, recognise_rows
from spikec.compiler.reference import final_scores, read_samples, simulate, stream_events

_UNLIKE = 10  # channels whose ranges differ by this factor cannot share an axis


@dataclass(frozen=True)
class Insides:
    """`compared` gives, for one form and many cases, numbers that are each a `quantity`."""

    panels: Callable[[Model, Array], list[Panel]]
    quantity: str
    compared: Callable[[Graph, Sequence[Array]], Array] | None


def insides_of(model: Model) -> Insides:
    return {
        "srm": Insides(_network, "class's score at the end of a case, in logits", _logits),
        "rank": Insides(_matcher, "case's distance to its nearest prototype", _nearest),
        "hmm": Insides(_circuit, "", None),
    }[kind_of(model.integers)]


def _time(model: Model, samples: int) -> Axis:
    return Axis("seconds", samples / model.rate) if model.rate else Axis("samples", samples)


def _signal(model: Model, case: Array) -> Panel:
    node, time = model.integers.input, _time(model, len(case))
    if not isinstance(node, ir.ValueInput):
        return Panel("Input spikes, by channel", time, case, is_raster=True)
    spans = node.high - node.low
    if 0 < spans.min() < spans.max() / _UNLIKE:
        shares = (case - node.low) / spans
        return Panel("Signal, with each training range as 0 to 1", time, shares, model.channels)
    return Panel("Signal, by channel", time, case, model.channels)


def _outputs(graph: Graph, case: Array, nodes: Sequence[ir.Node]) -> dict[str, Array]:
    """Steps x width for each node."""
    steps = defaultdict(list)
    for moment in simulate(graph, [read_samples(graph, case)], every_step=True):
        for node in nodes:
            steps[node.name].append(moment.simulation.states[node.name]["output"][0])
    return {name: np.array(rows) for name, rows in steps.items()}


def _network(model: Model, case: Array) -> list[Panel]:
    graph, readout = model.integers, model.integers.readout
    layers = graph.of_type(ir.Neurons)
    layers = [node for node in layers if graph.signal_from(node) is not Signal.VALUES]
    outputs = _outputs(graph, case, [*layers, readout])
    floats = _outputs(model.floats, case, [readout])[readout.name] / model.floats.readout.unit
    time = _time(model, len(case))
    rasters = [
        Panel(
            f"Spikes of {node.name}: {node.size:,} neurons, "
            f"{np.mean(outputs[node.name] != 0):.1%} firing in a step",
            time,
            outputs[node.name],
            is_raster=True,
        )
        for node in layers
    ]
    scores = outputs[readout.name] / readout.unit
    scored = Panel("Scores, in logits", time, scores, model.classes, floats)
    if graph.recogniser:
        [events] = stream_events(graph, [case])
        marks = [(time.length * (sample + 1) / len(case), column) for sample, column in events]
        scored = replace(scored, title="Scores against rest, and events (dashed)", marks=marks)
    return [_signal(model, case), *rasters, scored]


def _logits(graph: Graph, cases: Sequence[Array]) -> Array:
    return np.ravel(final_scores(graph, cases) / graph.readout.unit)


def _matcher(model: Model, case: Array) -> list[Panel]:
    node, has_encoder = matcher_of(model.integers), isinstance(model.integers.input, LatencyEncoder)
    owners, firsts = np.unique(node.owners, return_index=True)

    def distances(order: Array) -> Array:
        grown = growth(node.distance, node.ranks, order)[0].cumsum(0)
        return np.asarray(np.minimum.reduceat(grown, firsts, axis=1))

    order, float_order = (firing_orders(graph, case) for graph in (model.integers, model.floats))
    near = np.sort(np.argsort(distances(order)[-1], kind="stable")[: len(COLOURS)])
    integers, floats = distances(order)[:, near], distances(float_order)[:, near]
    spikes, names = Axis("spikes", node.sensors), [model.classes[owner] for owner in owners[near]]
    fired = np.arange(node.sensors) == order.T
    sensors = Axis("sensor", node.sensors)
    signal = Panel("Signal", sensors, case.T, is_logarithmic=bool((case > 0).all()))
    return [
        *[signal] * has_encoder,
        Panel("Spikes: the sensors, as they fire", spikes, fired, is_raster=True),
        Panel("Distance to each class", spikes, integers, names, floats),
    ]


def _nearest(graph: Graph, cases: Sequence[Array]) -> Array:
    return recognise_rows(graph, np.concatenate(cases)).distance


def _circuit(model: Model, stream: Array) -> list[Panel]:
    graph, time = model.integers, _time(model, len(stream))
    decoding = HmmMachine(graph).follow([stream])
    coded = encoding.encode(graph, encoding.read(graph, stream)).fired
    code = Panel("Spikes of the place code: each channel's levels", time, coded, is_raster=True)
    states, floats = decoding.states[:, None], float_states(model.floats, stream)[:, None]
    return [
        _signal(model, stream),
        *[code] * isinstance(graph.input, ir.ValueInput),
        Panel("The winning unit, which is the state", time, states, floats=floats),
        Panel("Surprise, in bits", time, decoding.surprise[:, None]),
    ]
