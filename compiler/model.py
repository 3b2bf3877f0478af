"""A model: both forms of its graph, and the names that go with them."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spikec.compiler.activity import Traffic, check_traffic
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Graph
from spikec.compiler.kinds import check
from spikec.compiler.units import CountScaling, count_scaling, measured_input


@dataclass(frozen=True, eq=False)
class Model:
    """`rate` is in samples a second, and None when nobody has said.

    `label` is the table column that held the training labels, if the user named one.
    `input_scale` is each channel's training units a sensor count, and None when nobody has said.
    `traffic` is how busy each node of a neuron network was on the cases that tuned it.
    """

    floats: Graph
    integers: Graph
    channels: tuple[str, ...]
    classes: tuple[str, ...]
    rate: float | None = None
    label: str | None = None
    input_scale: tuple[float, ...] | None = None
    traffic: dict[str, Traffic] | None = None

    def __post_init__(self) -> None:
        forms = [
            [(type(node), node.name, node.size) for node in check(graph).nodes]
            for graph in (self.floats, self.integers)
        ]
        if forms[0] != forms[1]:
            raise ModelError("the float and the integer graph have different nodes")
        for kind, names, node in (
            ("channel", self.channels, self.integers.input),
            ("class", self.classes, self.integers.nodes[-1]),
        ):
            if len(names) != node.size or not all(isinstance(name, str) for name in names):
                raise ModelError(f"the model needs {node.size} {kind} names, and has {len(names)}")
        check_rate(self.rate)
        if not isinstance(self.label, str | None):
            raise ModelError("the name of the label column must be text")
        self.count_scaling()
        if self.traffic is not None:
            check_traffic(self.integers, self.traffic)

    def count_scaling(self) -> CountScaling | None:
        """How firmware turns a sensor's counts into input. It refuses a scale that cannot work."""
        if self.input_scale is None:
            return None
        node = measured_input(self.integers)
        if node is None:
            raise ModelError("this model takes spikes, which have no units; drop the input scale")
        check_input_scale(self.input_scale, node.size)
        return count_scaling(node, np.array(self.input_scale))

    @cached_property
    def hash(self) -> str:
        """Identifies the integer graph, and so every bit that firmware computes."""
        return graph_hash(self.integers)


def check_rate(rate: float | None) -> None:
    if rate is not None and not (math.isfinite(rate) and rate > 0):
        raise ModelError(f"the sample rate must be a positive number of hertz, not {rate}")


def check_input_scale(scale: tuple[float, ...], channels: int) -> None:
    if len(scale) != channels:
        raise ModelError(
            f"the input scale has {len(scale)} numbers, but there are {channels} channels; give "
            "one number for all, or one a channel"
        )
    if not all(1e-30 < abs(number) < 1e30 for number in scale):
        raise ModelError("an input scale must be a finite number other than 0")


def graph_hash(graph: Graph) -> str:
    digest = hashlib.sha256()
    for node in graph.nodes:
        digest.update(f"{type(node).__name__} {node.name} {node.source}\n".encode())
        for key, value in sorted(node.parameters()):
            digest.update(f"{key} {list(np.shape(value))}\n".encode())
            if isinstance(value, str):
                digest.update(value.encode())
            else:
                digest.update(np.asarray(value, "<f8").tobytes())
    return digest.hexdigest()
