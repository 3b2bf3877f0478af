"""Reads a NIR file as plain data, within limits, and flattens its nested graphs.

The `nir` package would follow links to other files, allocate whatever a file declares, and
refuse files that its own earlier versions wrote.
"""

import io
import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.importers.flows import MAX_WEIGHTS
from spikec.compiler.ir import Array

MAX_FILE_BYTES = 256 << 20
MAX_NODES = 512
_HDF5_SIGNATURE = b"\x89HDF"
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


def _is_hdf5(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE


def is_nir(path: Path) -> bool:
    """By its name or its first bytes."""
    try:
        return path.suffix.lower() == ".nir" or _is_hdf5(path)
    except OSError:
        return False


def read(path: Path) -> NirGraph:
    try:
        size, is_hdf5 = path.stat().st_size, _is_hdf5(path)
    except OSError as error:
        raise ModelError(f"cannot read the file: {error.strerror}") from error
    if size > MAX_FILE_BYTES:
        raise ModelError("the file is larger than 256 MiB")
    if not is_hdf5:
        raise ModelError(
            "not a NIR file; spikec takes spiking networks, as NIR or through `spikec.from_torch`, "
            "and no ordinary network from ONNX or a checkpoint"
        )
    contents = _contents(path)
    try:
        graph = NirGraph(_text(contents.get("version", np.array(""))))
        if _text(contents["node"]["type"]) != "NIRGraph":
            raise ModelError("it holds a single node, not a graph")
        _flatten(contents["node"], "", graph)
    except ModelError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ModelError(f"damaged, or HDF5 that is not a NIR graph ({error!r})") from error
    return graph


def _contents(path: Path) -> dict[str, Any]:
    """The file's groups as dictionaries, and its data sets as arrays."""
    reader = Path(__file__).with_name("hdf5_reader.py")
    command = [sys.executable, "-P", "-W", "ignore", str(reader), str(path), str(MAX_WEIGHTS)]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        complaints = done.stderr.decode(errors="replace").splitlines()
        raise ModelError(complaints[-1] if complaints else "damaged: reading it hangs or crashes")
    arrays = np.load(io.BytesIO(done.stdout), allow_pickle=False)

    def filled(group: dict[str, Any]) -> dict[str, Any]:
        return {key: arrays[item] if isinstance(item, str) else item for key, item in group.items()}

    contents: dict[str, Any] = json.loads(_text(arrays["tree"]), object_hook=filled)
    return contents


def _text(value: Array) -> str:
    return str(value.item())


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
