"""The canonical order of a model's state, in 16-bit words. The generated trace follows it too."""

from dataclasses import dataclass

import numpy as np

from spikec.compiler import ir
from spikec.compiler.ir import Array, Graph, Node, Signal
from spikec.compiler.reference import Simulation

_OUTPUTS = {Signal.SPIKES: ("spike",), Signal.COUNTS: ("value",), Signal.VALUES: ("value",)}


@dataclass(frozen=True)
class Part:
    """One of a node's values, spikes, scores, sleep counter or neuron states."""

    node: Node
    what: str

    @property
    def words(self) -> int:
        size = self.node.size
        words = {"spike": -(-size // 16), "score": 2 * size, "leaky_sum": 4 * size}
        return (words | {"slept": 1, "debounce": 3}).get(self.what, size)

    @property
    def _format(self) -> str:
        return "<i4" if self.what in ("score", "leaky_sum") else "<i2"

    def pack(self, simulation: Simulation) -> Array:
        """Cases x words."""
        state = simulation.states[self.node.name]
        values = state.get(self.what, state["output"])
        if self.what == "spike":
            bits = np.zeros((len(values), 16 * self.words), bool)
            bits[:, : self.node.size] = values
            return np.packbits(bits, axis=1, bitorder="little").view("<u2")
        return np.ascontiguousarray(values, self._format).view("<u2")

    def unpack(self, words: Array) -> Array:
        if self.what == "spike":
            return np.unpackbits(words.view(np.uint8), bitorder="little")
        return words.view(self._format)


def parts(graph: Graph) -> list[Part]:
    """In the order of evaluation, so that the first difference is the cause of the others."""
    found = []
    for node in graph.nodes:
        names: tuple[str, ...] = ()
        output = _OUTPUTS.get(graph.signal_from(node), ())
        match node:
            case ir.ValueInput() if graph.samples_per_step == 1:
                names = ("value",)
            case ir.Decimate():
                names = ("value",)
            case ir.SpikeInput() | ir.Pool() | ir.Delay():
                names = output
            case ir.Neurons():
                names = (*node.states, *(["slept"] if node.longest_sleep else []), *output)
            case ir.Recogniser():
                names = ("leaky_sum", "score", "debounce")
            case ir.Readout():
                names = ("score",)
        found += [Part(node, name) for name in names]
    return found


def trace_words(simulation: Simulation) -> Array:
    """Cases x words, for the step just done."""
    return np.hstack([part.pack(simulation) for part in parts(simulation.graph)])


@dataclass(frozen=True)
class Difference:
    layer: str
    what: str
    neuron: int
    device: int
    reference: int


def first_difference(graph: Graph, device: Array, reference: Array) -> Difference | None:
    start = 0
    for part in parts(graph):
        found, wanted = (part.unpack(words[start:][: part.words]) for words in (device, reference))
        for neuron in np.flatnonzero(found != wanted)[:1]:
            values = int(found[neuron]), int(wanted[neuron])
            return Difference(part.node.name, part.what, int(neuron), *values)
        start += part.words
    return None
