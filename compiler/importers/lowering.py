"""From an imported network to the float form of the IR."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spikec.compiler import ir
from spikec.compiler.check import MAX_NODES, check
from spikec.compiler.description import span
from spikec.compiler.errors import ModelError
from spikec.compiler.importers.flows import Flow, Pooled, Relay, Term, per_channel
from spikec.compiler.importers.network import (
    INPUT,
    Dynamics,
    Encoding,
    Network,
    Scoring,
    blaming,
)
from spikec.compiler.ir import Array, Graph, Node, Reset, Summary, Timing

MAX_NEURONS = 1 << 17
_SUMMARIES = {Scoring.MEMBRANE_PEAK: Summary.PEAK, Scoring.MEMBRANE_LAST: Summary.LAST}
# The quantiser leaves a value input room up to 16; this is where its largest value goes, at most.
_INPUT_PEAK = 4
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Interface:
    """A network's two ends. `low` and `high` are each channel's range, unless it carries spikes.

    Without a `scoring`, spikes are counted and voltages are summed.
    """

    encoding: Encoding
    steps: int
    scoring: Scoring | None
    low: Array
    high: Array


@dataclass(frozen=True)
class Lowered:
    """`names` has each population's node."""

    graph: Graph
    names: dict[str, str]


@dataclass(frozen=True)
class _Edge:
    """A node's output, which is `factor` times the source that it stands for."""

    name: str
    size: int
    carries_values: bool
    factor: float = 1


def lower(network: Network, interface: Interface) -> Lowered:
    try:
        return _Lowering(network, interface).lowered()
    except RecursionError:
        raise ModelError("the network has too many layers between its neurons") from None


def _in_order(network: Network) -> list[str]:
    """Each population after those that feed it at once, but for the edges that close cycles."""
    readers: dict[str, list[tuple[str, bool]]] = {
        name: [] for name in (INPUT, *network.populations)
    }
    for name, population in network.populations.items():
        for source, delay in population.drive.sources:
            readers[source].append((name, delay))
    by_distance = [INPUT]
    for name in by_distance:
        by_distance += dict.fromkeys(r for r, _ in readers[name] if r not in by_distance)
    seen: set[str] = set()
    order: list[str] = []

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for reader, delay in reversed(readers[name]):
                if not delay:
                    visit(reader)
            order.insert(0, name)

    for name in (*by_distance, *network.populations):
        visit(name)
    return [name for name in order if name != INPUT]


class _Lowering:
    def __init__(self, network: Network, interface: Interface) -> None:
        self.network, self.interface = network, interface
        self.scoring = interface.scoring or network.default_scoring
        self.nodes: list[Node] = []
        self.delays: dict[tuple[str, int], ir.Delay] = {}
        # Pools and relays, which all their readers share.
        self.shared: dict[tuple[object, ...], _Edge] = {}
        self.taken = {ir.SAMPLES, "input", "readout", "spk"}  # the last prefixes the kernels
        self.edges: dict[str, _Edge] = {}
        self.done: set[str] = set()

    def lowered(self) -> Lowered:
        populations = self.network.populations
        self._input()
        watched = self._watched()
        read = {name for one in populations.values() for name, _ in one.drive.sources}
        dynamics = {name: population.dynamics for name, population in populations.items()}
        if watched and watched not in read and dynamics[watched].reset is Reset.NONE:
            dynamics[watched] = replace(dynamics[watched], threshold=None)
        for name, population in populations.items():
            silent = dynamics[name].threshold is None
            self.edges[name] = _Edge(self._name(name), population.drive.size, silent)
        for name in _in_order(self.network):
            with blaming(f"node {name!r}"):
                node_name, drive = self.edges[name].name, populations[name].drive
                self._population(node_name, dynamics[name], drive, name == watched)
            self.done.add(name)
        with blaming("the output"):
            readout = self._readout(watched)
        graph = check(Graph((*self.nodes, *self.delays.values(), readout)))
        return Lowered(graph, {name: self.edges[name].name for name in populations})

    def _name(self, wish: str) -> str:
        """A name for C, close to the framework's own."""
        if len(self.taken) > MAX_NODES:
            raise ModelError(f"takes the graph past {MAX_NODES} nodes")
        stem = "_".join(re.findall(r"[a-z0-9]+", wish.lower()))
        stem = (stem if stem[:1].isalpha() else f"layer_{stem}")[:27].rstrip("_")
        name, number = stem, 1
        # Otherwise the `decay` of `lif_current` would meet the `current_decay` of `lif`.
        while name in self.taken or name.endswith(("_voltage", "_current", "_trace")):
            number += 1
            name = f"{stem}{number}"
        self.taken.add(name)
        return name

    def _input(self) -> None:
        interface, size = self.interface, math.prod(self.network.input_shape)
        common: dict[str, Any] = {"name": "input", "source": ir.SAMPLES, "size": size}
        self.done.add(INPUT)
        if interface.encoding is Encoding.SPIKES:
            self.nodes.append(ir.SpikeInput(**common))
            self.edges[INPUT] = _Edge("input", size, False)
            return
        # A power of two changes no float result, and a centre of 0 keeps zeros free of cost.
        peak = float(np.abs([interface.low, interface.high]).max()) or 1
        scale = 2.0 ** math.floor(math.log2(_INPUT_PEAK / peak))
        values = ir.ValueInput(
            **common,
            center=np.zeros(size),
            scale=np.full(size, scale),
            low=interface.low,
            high=interface.high,
            hold=interface.steps if interface.encoding.is_static else 1,
        )
        self.nodes.append(values)
        self.edges[INPUT] = _Edge("input", size, True, scale)
        if interface.encoding is Encoding.RATE:
            # Staggered starts keep channels of one rate from firing together.
            phases = (np.arange(size) * _GOLDEN_RATIO + 0.5) % 1
            coder = Dynamics(
                decay=1, threshold=1, inclusive=True, reset=Reset.SUBTRACT, initial=phases
            )
            name = self._name("encoder")
            self._population(name, coder, Flow.of(INPUT, (size,)))
            self.edges[INPUT] = _Edge(name, size, False)

    def _watched(self) -> str | None:
        """The population whose voltage is the score, if any."""
        name = self.network.output_population
        if self.scoring is not Scoring.COUNT:
            return name
        if self.network.default_scoring is not Scoring.COUNT:
            raise ModelError(
                f"the output {name!r} has no spikes to count; use the membrane readout"
            )
        return None

    def _readout(self, watched: str | None) -> Node:
        output, scoring = self.network.output, self.scoring
        common: dict[str, Any] = {"name": "readout", "size": output.size, "unit": np.array(1.0)}
        if watched:
            source = self.edges[watched].name
        else:
            term = output.terms[0] if output.sole_factor else None
            if term and scoring is Scoring.COUNT and not any(late for _, late in output.sources):
                edge = self._edge(term.source, 0, "output")
                if not edge.carries_values:
                    return ir.SpikeCount(source=edge.name, **common)
            source = self._edge(Relay(output), 0, "output").name
        return ir.Membrane(source=source, summary=_SUMMARIES.get(scoring, Summary.SUM), **common)

    def _edge(self, source: str | Pooled | Relay, delay: int, reader: str) -> _Edge:
        """Adds whatever nodes it takes to read a source as it was `delay` steps ago."""
        if isinstance(source, str):
            return self._named_edge(source, delay)
        if isinstance(source, Relay):
            flow = source.of
        elif source.of.sole_factor is None:
            flow = Flow.of(source, (_pooled_size(source),))
        else:
            return self._pooled_edge(source, delay, reader)
        key = source, delay, *(name in self.done for name, _ in flow.sources)
        if key not in self.shared:
            name = self._name(f"{reader}_sums")
            self._population(name, Dynamics(decay=0), flow.delayed(delay))
            self.shared[key] = _Edge(name, flow.size, True)
        return self.shared[key]

    def _named_edge(self, source: str, delay: int) -> _Edge:
        edge = self.edges[source]
        if source == INPUT and self.network.timeless_input:
            return edge
        steps = delay or int(source not in self.done)
        if steps and (source, steps) not in self.delays:
            name = self._name(f"{edge.name}_delay")
            delayed = ir.Delay(name=name, source=edge.name, size=edge.size, steps=steps)
            self.delays[source, steps] = delayed
        return replace(edge, name=self.delays[source, steps].name) if steps else edge

    def _pooled_edge(self, pooled: Pooled, delay: int, reader: str) -> _Edge:
        (term,) = pooled.of.terms
        inner = self._edge(term.source, delay + term.delay, reader)
        key = inner.name, pooled.maximum, pooled.window
        if key not in self.shared:
            node = self._pool(pooled, inner.name)
            self.shared[key] = replace(inner, name=node.name, size=node.size)
        return self.shared[key]

    def _pool(self, pooled: Pooled, source: str) -> Node:
        rows, columns = pooled.window
        node = ir.Pool(
            name=self._name(f"{source}_pool"),
            source=source,
            size=_pooled_size(pooled),
            maximum=pooled.maximum,
            rows=rows,
            columns=columns,
        )
        self.nodes.append(node)
        return node

    def _feeds(self, flow: Flow, reader: str) -> list[tuple[Term, _Edge]]:
        """Values come first, as the quantiser needs them."""
        feeds = [(term, self._edge(term.source, term.delay, reader)) for term in flow.terms]
        return sorted(feeds, key=lambda feed: not feed[1].carries_values)

    def _connect(
        self, feeds: list[tuple[Term, _Edge]], bias: Array, reader: str, onto: str | None
    ) -> str | None:
        for place, (term, edge) in enumerate(feeds):
            weights = term.weights / edge.factor
            common: dict[str, Any] = {
                "name": self._name(f"{reader}_in"),
                "source": edge.name,
                "size": len(bias),
                "bias": bias if place == 0 and bias.any() else None,
                "onto": onto,
            }
            if term.window:
                rows, columns = term.window
                self.nodes.append(ir.Conv(weights=weights, rows=rows, columns=columns, **common))
            elif term.is_one_to_one:
                self.nodes.append(ir.Spread(weights=weights[:, None], **common))
            else:
                self.nodes.append(ir.Dense(weights=weights, **common))
            onto = common["name"]
        return onto

    def _drive(self, flow: Flow, reader: str) -> str:
        """Adds the nodes of a drive, in one unbroken run, and names the last."""
        if not flow.terms:
            raise ModelError("has no input")
        term, pooled, inner = next(filter(None, map(_poolable_drive, flow.terms)), (None,) * 3)
        rest = replace(flow, terms=tuple(other for other in flow.terms if other is not term))
        feeds, onto = self._feeds(rest, reader), None
        if term and pooled and inner:
            if any(edge.carries_values for _, edge in feeds) or (flow.bias.any() and not feeds):
                feeds.insert(0, (term, self._edge(pooled, term.delay, reader)))
            else:
                onto = self._pool(pooled, self._drive(inner, reader)).name
        return str(self._connect(feeds, flow.bias, reader, onto))

    def _population(
        self, name: str, dynamics: Dynamics, drive: Flow, watched: bool = False
    ) -> None:
        if drive.size + sum(n.size for n in self.nodes if isinstance(n, ir.Neurons)) > MAX_NEURONS:
            raise ModelError(f"takes the network past {MAX_NEURONS:,} neurons")
        parameters = _parameters(dynamics, drive, watched)
        drive = drive.scaled(dynamics.gain)
        if dynamics.current_decay is None and "voltage_bias" in parameters:
            drive = drive.offset(parameters.pop("voltage_bias"))
        source = self._drive(drive, name)
        self.nodes.append(ir.Neurons(name=name, source=source, size=drive.size, **parameters))


def _pooled_size(pooled: Pooled) -> int:
    rows, columns = pooled.window
    return pooled.of.size // (rows.inputs * columns.inputs) * rows.outputs * columns.outputs


def _poolable_drive(term: Term) -> tuple[Term, Pooled, Flow] | None:
    """If a term pools weighted sums: those sums, with the term's own factors moved into them."""
    pooled = term.source
    if not (isinstance(pooled, Pooled) and term.is_one_to_one) or pooled.of.sole_factor:
        return None
    plane = pooled.window[0].inputs * pooled.window[1].inputs
    factors = per_channel(term.weights, pooled.of.size // plane)
    if factors is None or (pooled.maximum and factors.min() < 0):
        return None
    return term, pooled, pooled.of.scaled(factors.repeat(plane)).delayed(term.delay)


def _parameters(dynamics: Dynamics, drive: Flow, watched: bool) -> dict[str, Any]:
    """The fields of `ir.Neurons`, whose voltages count from the reset level."""
    decay = drive.each(dynamics.decay)
    level = drive.each(dynamics.reset_level if dynamics.reset is Reset.ZERO else 0)
    if watched and np.ptp(level):
        raise ModelError(
            "resets each neuron to its own level, which a membrane readout cannot take"
        )
    found: dict[str, Any] = {"decay": ir.collapsed(decay), "threshold": None, "reset": Reset.NONE}
    if dynamics.current_decay is not None:
        found["current_decay"] = ir.collapsed(drive.each(dynamics.current_decay))
    for key, value in found.items():
        if key.endswith("decay") and not ((value >= 0) & (value <= 1)).all():
            raise ModelError(
                f"has a {key} of {span(value)} a step, outside 0 to 1; check the time step"
            )
    voltage_bias = drive.each(dynamics.voltage_bias) - (1 - decay) * level
    if not np.allclose(voltage_bias, 0, atol=1e-12 * np.abs(level).max()):
        found["voltage_bias"] = voltage_bias
    if (initial := drive.each(dynamics.initial) - level).any():
        found["initial"] = initial
    if dynamics.threshold is None:
        return found
    if not dynamics.can_fire:
        raise ModelError(
            "never fires, as its threshold is infinite; that suits only the last layer, with no "
            "reset, so give it a finite threshold or use the framework's integrator"
        )
    threshold = drive.each(dynamics.threshold) - level
    if not (threshold > 0).all():
        raise ModelError("has a threshold that is not above its reset level")
    timing, drop = dynamics.timing, threshold
    # Where only spikes are read, a reset at once is the same to them, and has faster kernels.
    if timing is Timing.BEFORE_INPUT and not watched and not (initial >= threshold).any():
        if dynamics.reset is Reset.ZERO:
            timing = Timing.AT_ONCE
        elif decay.min() >= 0.5:
            timing, drop = Timing.AT_ONCE, threshold / decay
    return found | {
        "threshold": ir.collapsed(threshold),
        "inclusive": dynamics.inclusive,
        "reset": dynamics.reset,
        "timing": Timing.AT_ONCE if dynamics.reset is Reset.NONE else timing,
        "max_spikes": dynamics.max_spikes,
        "reset_drop": ir.collapsed(drop) if dynamics.reset is Reset.SUBTRACT else None,
    }
