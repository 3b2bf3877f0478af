"""From a NIR graph to a network."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

import numpy as np

from spikec.compiler.check import MAX_DELAY
from spikec.compiler.errors import ModelError
from spikec.compiler.importers.flows import MAX_WEIGHTS, Flow, Shape
from spikec.compiler.importers.network import INPUT, Network, Population, blaming
from spikec.compiler.importers.nir_dynamics import NEURON_KINDS, Dialect
from spikec.compiler.importers.nir_file import NirGraph, NirNode

KINDS = NEURON_KINDS | {
    "Input": "input",
    "Output": "output",
    "Identity": "hands its input on",
    "Flatten": "changes only the shape",
    "Linear": "dense weights",
    "Affine": "dense weights and a bias",
    "Scale": "a factor for each element",
    "Conv1d": "convolution",
    "Conv2d": "convolution",
    "SumPool2d": "sum pooling",
    "AvgPool2d": "average pooling",
    "Delay": "delay by whole steps",
}
_MAX_FOLDED_WEIGHTS = 4 * MAX_WEIGHTS


def refusal(node: NirNode) -> str | None:
    """Why spikec cannot take a node of this kind, if it cannot."""
    return None if node.kind in KINDS else f"is a {node.kind!r}, for which spikec has no dynamics"


@contextmanager
def _about(name: str) -> Iterator[None]:
    """A NaN or an infinity that the arithmetic makes is refused when the graph is checked."""
    with blaming(f"node {name!r}"), np.errstate(all="ignore"):
        try:
            yield
        except ModelError:
            raise
        except (ValueError, OverflowError, ZeroDivisionError) as error:
            raise ModelError(f"has parameters that do not fit each other ({error})") from error


def to_network(dialect: Dialect) -> Network:
    graph = dialect.graph
    for name, node in graph.nodes.items():
        if reason := refusal(node):
            raise ModelError(f"node {name!r} {reason}")
    first, last = (_only(graph, kind) for kind in ("Input", "Output"))
    feeders: dict[str, list[str]] = {name: [] for name in graph.nodes}
    for start, end in dict.fromkeys(graph.edges):
        feeders[end].append(start)
    for name, names in feeders.items():
        if bool(names) == (name == first):
            raise ModelError(f"node {name!r} has {'an edge into it' if names else 'no input'}")
    with _about(first):
        flows = {first: Flow.of(INPUT, _input_shape(graph, first))}
    _follow(dialect, feeders, flows)
    populations = {}
    for name, node in graph.nodes.items():
        if node.kind in NEURON_KINDS:
            with _about(name):
                drive = _sum(flows, feeders[name]).reshaped(flows[name].shape)
                recurrent = any(term.source == _key(name) for term in drive.terms)
                populations[_key(name)] = Population(dialect.dynamics(node, recurrent), drive)
    if not populations:
        raise ModelError("it has no neurons; spikec takes spiking networks only")
    return Network(flows[first].shape, populations, flows[last])


def _key(name: str) -> str:
    """A population's name, kept apart from the one that stands for the input."""
    return name + " " * (name == INPUT)


def _only(graph: NirGraph, kind: str) -> str:
    names = [name for name, node in graph.nodes.items() if node.kind == kind]
    if len(names) != 1:
        raise ModelError(f"spikec needs one {kind} node, and the graph has {names[:4] or 'none'}")
    return names[0]


def _input_shape(graph: NirGraph, name: str) -> Shape:
    """Some exporters leave the batch and the steps in it; the first layer shows what is meant."""
    shape = graph.nodes[name].integers("shape")
    readers = [graph.nodes[end] for start, end in graph.edges if start == name]
    ranks = {"Linear": 1, "Affine": 1, "Conv1d": 2, "Conv2d": 3}
    reader = next((node for node in readers if node.kind in ranks), None)
    weight = reader.fields.get("weight") if reader else None
    if reader and weight is not None and weight.shape[-1:] != (math.prod(shape),):
        return shape[-ranks[reader.kind] :]
    return shape


def _sum(flows: dict[str, Flow], names: list[str]) -> Flow:
    return reduce(Flow.plus, (flows[name] for name in names))


def _follow(dialect: Dialect, feeders: dict[str, list[str]], flows: dict[str, Flow]) -> None:
    """Finds every node's output. Of its input a population needs only the shape."""
    nodes, folded = dialect.graph.nodes, 0
    while waiting := [name for name in nodes if name not in flows]:
        for name in waiting:
            known = [feeder for feeder in feeders[name] if feeder in flows]
            with _about(name):
                if nodes[name].kind in NEURON_KINDS and known:
                    flows[name] = Flow.of(_key(name), flows[known[0]].shape)
                elif known == feeders[name]:
                    flows[name] = _through(nodes[name], _sum(flows, known), dialect)
                    folded += sum(term.weights.size for term in flows[name].terms)
                    if folded > _MAX_FOLDED_WEIGHTS:
                        raise ModelError("takes the graph past the weights that spikec can fold")
        if any(name in flows for name in waiting):
            continue
        # All that is left waits for a cycle. A population there must tell its own shape.
        populations = [name for name in waiting if nodes[name].kind in NEURON_KINDS]
        if not populations:
            raise ModelError(f"node {waiting[0]!r} is in or after a cycle that has no neurons")
        name = populations[0]
        shapes = (value.shape for value in nodes[name].fields.values())
        with _about(name):
            flows[name] = Flow.of(_key(name), max(shapes, key=math.prod, default=()))


def _through(node: NirNode, flow: Flow, dialect: Dialect) -> Flow:
    match node.kind:
        case "Linear" | "Affine":
            flow = flow.times(node.numbers("weight").T)
            return flow.offset(node.numbers("bias")) if node.kind == "Affine" else flow
        case "Scale":
            return flow.scaled(node.numbers("scale"))
        case "Conv1d" | "Conv2d":
            return _convolved(node, flow)
        case "SumPool2d" | "AvgPool2d":
            window = (node.integers(key) for key in ("kernel_size", "stride", "padding"))
            return flow.pooled("sum" if node.kind == "SumPool2d" else "average", 2, *window)
        case "Delay":
            return _delayed(node, flow, dialect.step)
        case "Flatten":
            return _flattened(node, flow)
    return flow


def _flattened(node: NirNode, flow: Flow) -> Flow:
    (start,), (end,) = node.integers("start_dim", 1), node.integers("end_dim", -1)
    shape, end = flow.shape, end % max(len(flow.shape), 1) + 1
    return flow.reshaped((*shape[:start], math.prod(shape[start:end]), *shape[end:]))


def _convolved(node: NirNode, flow: Flow) -> Flow:
    weights, padding = node.numbers("weight"), node.fields.get("padding")
    stated = node.fields.get("input_shape")
    if len(flow.shape) < weights.ndim - 1 and stated is not None and stated.size:
        image = node.integers("input_shape")
        flow = flow.reshaped((flow.size // math.prod(image), *image))
    is_named = padding is not None and padding.dtype.kind == "U"
    return flow.convolved(
        weights,
        node.numbers("bias", 0.0),
        node.integers("stride", 1),
        str(padding) if is_named else node.integers("padding", 0),
        node.integers("dilation", 1),
        node.integers("groups", 1)[0],
    )


def _delayed(node: NirNode, flow: Flow, step: float) -> Flow:
    exact = flow.each(node.numbers("delay")) / step
    steps = np.rint(exact)
    if not (np.allclose(exact, steps, atol=1e-3) and 0 <= steps.min() <= steps.max() <= MAX_DELAY):
        raise ModelError(f"must delay by 0 to {MAX_DELAY} whole steps of {step:g}")
    if flow.bias[steps > 0].any():
        raise ModelError("delays a bias, which spikec cannot; put the delay before the weights")
    parts = (flow.scaled(steps == each).delayed(int(each)) for each in np.unique(steps))
    return reduce(Flow.plus, parts)
