"""`inspect`: what a model file or a NIR file holds."""

from dataclasses import dataclass
from pathlib import Path

from spikec.commands.reporting import Report, facts, table
from spikec.compiler import kinds, model_file
from spikec.compiler.description import describe, span
from spikec.compiler.errors import ModelError
from spikec.compiler.importers import nir_file
from spikec.compiler.importers.nir_network import KINDS, refusal
from spikec.compiler.model import Model
from spikec.compiler.plan import plan


@dataclass(frozen=True)
class Layer:
    """`size` is None in a NIR file, where it follows from the wiring."""

    name: str
    kind: str
    size: int | None
    dynamics: str
    supported: bool = True


@dataclass(frozen=True)
class Inspection(Report):
    """`nodes` is the integer graph. The sizes leave out code and stack, which need a build.

    Only a neuron network has sizes and `layers`.
    """

    hash: str
    channels: list[str]
    classes: list[str]
    rate: float | None
    constant_bytes: int | None
    state_bytes: int | None
    nodes: list[str]
    layers: list[Layer]

    def __str__(self) -> str:
        summary = [
            ("hash", self.hash),
            ("channels", _abridged(self.channels)),
            ("classes", _abridged(self.classes)),
            ("sample rate", f"{self.rate:g} Hz" if self.rate else "not stated"),
            ("bytes of constants", self.constant_bytes),
            ("bytes of state", self.state_bytes),
        ]
        rows = [(layer.name, layer.kind, layer.size, layer.dynamics) for layer in self.layers]
        graph = [table(rows)] if rows else self.nodes
        return "\n".join([facts(summary), "", *graph])


@dataclass(frozen=True)
class NirInspection(Report):
    version: str
    layers: list[Layer]
    edges: list[tuple[str, str]]

    def __str__(self) -> str:
        rows = [
            (
                layer.name,
                layer.kind,
                "supported" if layer.supported else "unsupported",
                layer.dynamics,
            )
            for layer in self.layers
        ]
        return table([("node", "type", "support", "dynamics"), *rows])


def _abridged(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 32 else f"{', '.join(names[:3])}, ... ({len(names)})"


def inspect(model: str | Path) -> Inspection | NirInspection:
    """Takes a NIR file as well, and then says which of its nodes can be imported."""
    if nir_file.is_nir(Path(model)):
        return _inspect_nir(Path(model))
    loaded = model_file.load(model)
    planned = plan(loaded.integers) if kinds.is_network(loaded.integers) else None
    return Inspection(
        hash=loaded.hash,
        channels=list(loaded.channels),
        classes=list(loaded.classes),
        rate=loaded.rate,
        constant_bytes=planned.constant_bytes if planned else None,
        state_bytes=planned.state_bytes if planned else None,
        nodes=str(loaded.integers).splitlines(),
        layers=layers_of(loaded),
    )


def layers_of(model: Model) -> list[Layer]:
    if not kinds.is_network(model.integers):
        return []
    described = zip(model.floats.nodes, describe(model), strict=True)
    return [Layer(node.name, type(node).__name__, node.size, text) for node, text in described]


def _inspect_nir(path: Path) -> NirInspection:
    try:
        graph = nir_file.read(path)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    layers = []
    for name, node in graph.nodes.items():
        reason = refusal(node)
        words = [reason or KINDS[node.kind]]
        for key, value in node.fields.items():
            if key == "weight":
                words.append(f"weight {'x'.join(map(str, value.shape))}")
            elif value.dtype.kind == "f" and value.size and key.isidentifier():
                words.append(
                    f"{key} {value.astype(int).tolist() if key == 'shape' else span(value)}"
                )
        layers.append(Layer(name, node.kind, None, ", ".join(words), reason is None))
    return NirInspection(graph.version, layers, graph.edges)
