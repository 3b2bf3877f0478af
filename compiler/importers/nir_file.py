"""Reads a NIR file as plain data, within limits, and flattens its nested graphs.

The `nir` package would follow links to other files, allocate whatever a file declares, and
refuse files that its own earlier versions wrote.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.importers.flows import MAX_WEIGHTS
from spikec.compiler.ir import Array

MAX_FILE_BYTES = 256 << 20
MAX_NESTING = 8
MAX_NODES = 512
_MAX_ITEMS = 16 * MAX_NODES
_MAX_TEXT = 256
_MAX_CHUNKS = 1 << 15
_FILTERS = {
    h5py.h5z.FILTER_DEFLATE,
    h5py.h5z.FILTER_SHUFFLE,
    h5py.h5z.FILTER_FLETCHER32,
    h5py.h5z.FILTER_LZF,
}
# What a nested graph's inputs and outputs become.
_JUNCTION = "Identity"


@dataclass(frozen=True, eq=False)
class NirNode:
    """A field is an array of float64, or of text."""

    kind: str
    fields: dict[str, Array] = field(default_factory=dict)

    def numbers(self, key: str, default: float | None = None, finite: bool = True) -> Array:
        value = self.fields.get(key, None if default is None else np.array(default, np.float64))
        if value is None or value.dtype.kind != "f" or not value.size:
            raise ModelError(f"has no numbers for its {key}")
        if np.isnan(value).any() or (finite and np.isinf(value).any()):
            raise ModelError(f"has NaN or infinity in its {key}")
        return value

    def integers(self, key: str, default: int | None = None) -> tuple[int, ...]:
        value = self.numbers(key, default)
        if value.size > 8 or (value % 1).any():
            raise ModelError(f"needs a few whole numbers for its {key}")
        return tuple(int(number) for number in value.flat)


@dataclass(eq=False)
class NirGraph:
    """`repairs` says what was mended in a file that an old exporter wrote."""

    version: str
    nodes: dict[str, NirNode] = field(default_factory=dict)
    edges: list[tuple[str, str]] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)


def is_nir(path: Path) -> bool:
    return path.suffix.lower() == ".nir" or (path.is_file() and bool(h5py.is_hdf5(path)))


def read(path: Path) -> NirGraph:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise ModelError(f"cannot read the file: {error.strerror}") from error
    if size > MAX_FILE_BYTES:
        raise ModelError("the file is larger than 256 MiB")
    if not (path.is_file() and h5py.is_hdf5(path)):
        raise ModelError(
            "not a NIR file; spikec takes spiking networks, as NIR or through `spikec.from_torch`, "
            "and no ordinary network from ONNX or a checkpoint"
        )
    try:
        with h5py.File(path, "r", locking=False) as file:
            contents = _Reader().group(file, 0)
        graph = NirGraph(_text(contents.get("version", np.array(""))))
        if _text(contents["node"]["type"]) != "NIRGraph":
            raise ModelError("it holds a single node, not a graph")
        _flatten(contents["node"], "", graph)
    except ModelError:
        raise
    except (OSError, RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"truncated, damaged or not a NIR graph ({cause})") from error
    return graph


def _text(value: Array) -> str:
    return str(value.item())


class _Reader:
    """Counts what it reads, since links and compression let a small file declare a lot."""

    def __init__(self) -> None:
        self.items = self.numbers = self.chunks = 0

    def _count(self, items: int) -> None:
        self.items += items
        if self.items > _MAX_ITEMS:
            raise ModelError(f"it has more than {_MAX_ITEMS:,} fields and edges")

    def group(self, group: h5py.Group, depth: int) -> dict[str, Any]:
        # Each level of graph is two levels of the file.
        if depth > 2 * MAX_NESTING + 3:
            raise ModelError(f"its graphs are nested more than {MAX_NESTING} deep")
        self._count(len(group))
        contents: dict[str, Any] = {}
        for key in group:
            if not isinstance(group.get(key, getlink=True), h5py.HardLink):
                raise ModelError(
                    f"{group.name + '/' + key!r} is a link, which spikec never follows"
                )
            if key == "metadata" and depth % 2:
                continue
            item = group[key]
            is_group = isinstance(item, h5py.Group)
            contents[key] = self.group(item, depth + 1) if is_group else self.dataset(item)
        return contents

    def dataset(self, dataset: h5py.Dataset) -> Array:
        name, layout = repr(dataset.name), dataset.id.get_create_plist()
        if dataset.is_virtual or layout.get_external_count():
            raise ModelError(f"{name} refers to data in another file, which spikec never opens")
        if {layout.get_filter(at)[0] for at in range(layout.get_nfilters())} - _FILTERS:
            raise ModelError(f"{name} needs a compression plug-in; write the file with gzip")
        if dataset.shape is None:
            return np.zeros(0)
        size = math.prod(dataset.shape)
        self.numbers += max(size, math.prod(dataset.chunks or ()))
        if self.numbers > MAX_WEIGHTS:
            shape = list(dataset.shape)
            raise ModelError(f"{name}, of shape {shape}, takes it past {MAX_WEIGHTS:,} numbers")
        for_each_axis = zip(dataset.shape, dataset.chunks or (), strict=False)
        self.chunks += math.prod(-(-length // chunk) for length, chunk in for_each_axis)
        if self.chunks > _MAX_CHUNKS:
            raise ModelError(f"{name} takes it past {_MAX_CHUNKS:,} chunks")
        if dataset.dtype.kind in "biuf":
            return np.asarray(dataset[()], np.float64)
        if not h5py.check_string_dtype(dataset.dtype) or dataset.dtype.itemsize > _MAX_TEXT:
            raise ModelError(f"{name} holds neither numbers nor short text")
        self._count(size)
        texts = []
        # One at a time, because each may be as long as the file.
        for place in np.ndindex(dataset.shape):
            texts.append(dataset[place].decode(errors="replace"))
            if len(texts[-1]) > _MAX_TEXT:
                raise ModelError(f"{name} holds text of more than {_MAX_TEXT} characters")
        return np.array(texts, str).reshape(dataset.shape)


def _flatten(contents: dict[str, Any], prefix: str, graph: NirGraph) -> dict[str, list[str]]:
    """Adds a graph's nodes under `prefix`. Returns the names of its inputs and its outputs."""
    ports: dict[str, list[str]] = {"Input": [], "Output": []}
    # For each name that an edge may use: the nodes that the edge then enters, and leaves.
    ends: dict[str, dict[str, list[str]]] = {}
    for key, fields in contents["nodes"].items():
        name, kind = prefix + key, _text(fields["type"])
        if kind == "NIRGraph":
            ends[key] = inner = _flatten(fields, f"{name}.", graph)
            for port in (*inner["Input"], *inner["Output"]):
                ends[port.removeprefix(prefix)] = {"Input": [port], "Output": [port]}
            continue
        if name in graph.nodes:
            raise ModelError(f"two nodes are named {name!r}")
        ends[key] = {"Input": [name], "Output": [name]}
        ports.get(kind, []).append(name)
        arrays = {k: v for k, v in fields.items() if isinstance(v, np.ndarray) and k != "type"}
        graph.nodes[name] = NirNode(_JUNCTION if prefix and kind in ports else kind, arrays)
        if len(graph.nodes) > MAX_NODES:
            raise ModelError(f"it has more than {MAX_NODES} nodes")
    edges = [(str(start), str(end)) for start, end in contents["edges"].reshape(-1, 2)]
    mentioned = {key for edge in edges for key in edge}
    unknown, unused = sorted(mentioned - set(ends)), sorted(set(contents["nodes"]) - mentioned)
    if len(unknown) == len(unused) == 1:
        ends[unknown[0]] = ends[unused[0]]
        graph.repairs.append(
            f"took the edges of the missing node {prefix + unknown[0]!r} for those of "
            f"{prefix + unused[0]!r}, the only node without any"
        )
    elif unknown:
        raise ModelError(f"an edge names the node {prefix + unknown[0]!r}, which does not exist")
    for start, end in edges:
        leaving, entering = ends[start]["Output"], ends[end]["Input"]
        if len(leaving) != 1 or len(entering) != 1:
            raise ModelError(f"the edge from {start!r} to {end!r} does not say which port it means")
        graph.edges.append((leaving[0], entering[0]))
    return ports
