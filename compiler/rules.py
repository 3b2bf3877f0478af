"""What the checks of every model kind are written in."""

from dataclasses import dataclass

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Array, Graph, Node


@dataclass(frozen=True)
class Rules:
    """Checks of one node, whose complaints start with its name."""

    graph: Graph
    node: Node

    @property
    def inputs(self) -> int:
        return self.graph[self.node.source].size

    def require(self, holds: bool | np.bool_, complaint: str) -> None:
        if not holds:
            raise ModelError(f"node {self.node.name!r} {complaint}")

    def array(
        self,
        field: str,
        shapes: list[tuple[int, ...]],
        integers: tuple[int, int] | None,
        floats: tuple[float, float] = (-1e38, 1e38),  # the model file's graph runs in float32
    ) -> None:
        """Checks a field's shape and range, if the node has that field.

        `integers` is its range in the integer form, or None if it holds floats there too.
        """
        value: Array | None = getattr(self.node, field)
        if value is None:
            return
        self.require(value.shape in shapes, f"has {field} of shape {value.shape}, not {shapes[-1]}")
        self.require(np.isfinite(value).all(), f"has NaN or infinity in its {field}")
        integers = integers if self.graph.integer else None
        kind = "integers" if integers else "floats"
        self.require(value.dtype == (np.int64 if integers else np.float64), f"needs {kind}")
        low, high = integers or floats
        inside = low <= value.min() and value.max() <= high
        self.require(inside, f"has {field} outside {low} to {high}")

    def scaling(self) -> None:
        """Checks the arrays of a `ValueInput`, which firmware holds in float32."""
        single = np.finfo(np.float32)
        for field in ("center", "low", "high", "scale"):
            lowest = single.tiny if field == "scale" else single.min
            self.array(field, [(self.node.size,)], None, (float(lowest), float(single.max)))
