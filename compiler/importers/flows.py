"""What flows between populations, as a formula: weighted and delayed sources, plus a bias.

Importers apply a network's stateless layers to flows. That folds scales, batch norm and
reshaping into the weights, and leaves one term for each connection.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spikec.compiler.check import MAX_SIZE, MAX_UNFOLDED
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Array
from spikec.compiler.windows import Axis, convolve, unfolded_size

MAX_WEIGHTS = 1 << 23
_MAX_TERMS = 32
Shape = tuple[int, ...]
Sizes = int | Sequence[int] | Array


@dataclass(frozen=True, eq=False)
class Pooled:
    of: Flow
    maximum: bool
    window: tuple[Axis, Axis]


@dataclass(frozen=True, eq=False)
class Relay:
    """A flow that has to be worked out and stored before the next layer can read it."""

    of: Flow


@dataclass(frozen=True, eq=False)
class Term:
    """`weights` is one an input, or a matrix as in `ir.Dense`, or a kernel as in `ir.Conv`."""

    source: str | Pooled | Relay
    weights: Array
    window: tuple[Axis, Axis] | None = None
    delay: int = 0

    @property
    def is_one_to_one(self) -> bool:
        return self.weights.ndim == 1


def per_channel(values: Array, channels: int) -> Array | None:
    """One number for each channel of a flat image, if each channel has only one."""
    planes = values.reshape(channels, -1)
    return planes[:, 0] if (planes == planes[:, :1]).all() else None


def _size(shape: Shape) -> int:
    if min(shape, default=1) < 1 or math.prod(shape) > MAX_SIZE:
        raise ModelError(f"has the shape {list(shape)}, and a layer holds 1 to {MAX_SIZE:,} values")
    return math.prod(shape)


def _require_room(weights: int) -> None:
    if weights > MAX_WEIGHTS:
        raise ModelError(f"needs {weights:,} weights, and spikec takes at most {MAX_WEIGHTS:,}")


@dataclass(frozen=True, eq=False)
class Flow:
    """The sum of `terms` and `bias`, flat in C order. `shape` is that of one case at one step."""

    shape: Shape
    terms: tuple[Term, ...]
    bias: Array

    @staticmethod
    def of(source: str | Pooled | Relay, shape: Shape) -> Flow:
        size = _size(shape)
        return Flow(shape, (Term(source, np.ones(size)),), np.zeros(size))

    @property
    def size(self) -> int:
        return len(self.bias)

    @cached_property
    def sources(self) -> tuple[tuple[str, bool], ...]:
        """Each name under the flow's terms, and whether it comes with a delay."""
        found: dict[tuple[str, bool], None] = {}
        for term in self.terms:
            source = term.source
            under = [(source, False)] if isinstance(source, str) else source.of.sources
            found |= {(name, late or term.delay > 0): None for name, late in under}
        return tuple(found)

    @property
    def sole_factor(self) -> float | None:
        """The factor, if the flow is one source times one positive number."""
        if len(self.terms) != 1 or not self.terms[0].is_one_to_one or self.bias.any():
            return None
        factor = float(self.terms[0].weights[0])
        return factor if factor > 0 and (self.terms[0].weights == factor).all() else None

    def each(self, parameter: Array | float) -> Array:
        """A parameter for all, for each or by broadcasting, as one number an element."""
        array = np.asarray(parameter, np.float64)
        if array.size in (1, self.size):
            return np.broadcast_to(array.ravel(), self.size).copy()
        try:
            return np.broadcast_to(array, (1,) * array.ndim + self.shape).flatten()
        except ValueError:
            shapes = f"{list(array.shape)} for an input of {list(self.shape)}"
            raise ModelError(f"has a parameter of shape {shapes}") from None

    def reshaped(self, shape: Shape) -> Flow:
        if math.prod(shape) != self.size or min(shape, default=1) < 1:
            raise ModelError(f"takes the shape {list(shape)}, but gets {list(self.shape)}")
        return replace(self, shape=shape)

    def relayed(self) -> Flow:
        return Flow.of(Relay(self), self.shape)

    def delayed(self, steps: int) -> Flow:
        """Delays the sources; the bias is there from the first step."""
        return replace(self, terms=tuple(replace(t, delay=t.delay + steps) for t in self.terms))

    def offset(self, bias: Array | float) -> Flow:
        return replace(self, bias=self.bias + self.each(bias))

    def plus(self, other: Flow) -> Flow:
        terms: dict[object, Term] = {}
        for term in (*self.terms, *other.reshaped(self.shape).terms):
            key = term.source, term.delay, term.window, term.weights.shape
            alike = terms.get(key)
            terms[key] = replace(term, weights=term.weights + alike.weights) if alike else term
        if len(terms) > _MAX_TERMS:
            raise ModelError(f"adds up more than {_MAX_TERMS} sources and delays")
        return Flow(self.shape, tuple(terms.values()), self.bias + other.bias)

    def scaled(self, factor: Array | float) -> Flow:
        factors, terms = self.each(factor), []
        for term in self.terms:
            by_column = per_channel(factors, term.weights.shape[-1])
            if by_column is None:
                return self.relayed().scaled(factors)
            terms.append(replace(term, weights=term.weights * by_column))
        return Flow(self.shape, tuple(terms), self.bias * factors)

    def times(self, matrix: Array) -> Flow:
        """`matrix` is inputs x outputs."""
        if matrix.ndim != 2 or len(matrix) != self.size:
            shapes = f"{list(matrix.shape[::-1])} for an input of {list(self.shape)}"
            raise ModelError(f"has weights of shape {shapes}")
        if any(term.window for term in self.terms):
            return self.relayed().times(matrix)
        shape = (_size(matrix.shape[1:]),)
        _require_room(sum(len(term.weights) for term in self.terms) * shape[0])
        terms = (
            replace(
                t, weights=t.weights[:, None] * matrix if t.is_one_to_one else t.weights @ matrix
            )
            for t in self.terms
        )
        return Flow(shape, tuple(terms), self.bias @ matrix)

    def picked(self, elements: Array, places: Array, size: int) -> Flow:
        """A flow of `size` that holds these `elements` at those `places`, and 0 elsewhere."""
        _require_room(self.size * size)
        matrix = np.zeros((self.size, size))
        matrix[elements, places] = 1
        return self.times(matrix)

    def convolved(
        self,
        weights: Array,
        bias: Array | None,
        stride: Sizes,
        padding: Sizes | str,
        dilation: Sizes,
        groups: int,
    ) -> Flow:
        """As PyTorch's convolution in one or two dimensions, with its order of `weights`."""
        dimensions = weights.ndim - 2
        if dimensions not in (1, 2) or not weights.size or groups < 1 or len(weights) % groups:
            raise ModelError(f"has weights of shape {list(weights.shape)} in {groups} group(s)")
        taps, gaps = _pair(weights.shape[2:], dimensions, 1), _pair(dilation, dimensions, 1)
        reach = [(count - 1) * gap + 1 for count, gap in zip(taps, gaps, strict=True)]
        channels, window = self._window(dimensions, reach[-dimensions:], stride, padding)
        if channels != weights.shape[1] * groups:
            raise ModelError(f"takes {weights.shape[1] * groups} channel(s), but gets {channels}")
        shape = (len(weights), *(axis.outputs for axis in window[-dimensions:]))
        _size(shape)
        _require_room(channels * math.prod(reach) * len(weights) * len(self.terms))
        # Groups and dilation become zeros in a plain kernel.
        kernel = np.zeros((channels, *reach, len(weights)))
        blocks = np.moveaxis(weights.reshape(groups, -1, channels // groups, *taps), 1, -1)
        for group, block in enumerate(blocks):
            into, out_of = (slice(group * n, (group + 1) * n) for n in block.shape[::3])
            kernel[into, :: gaps[0], :: gaps[1], out_of] = block
        source, terms = self, []
        if not all(
            t.is_one_to_one and per_channel(t.weights, channels) is not None for t in self.terms
        ):
            source = self.relayed()
        for term in source.terms:
            factors = term.weights.reshape(channels, -1, 1, 1)[:, :1]
            terms.append(replace(term, weights=kernel * factors, window=window))
        result = Flow(shape, tuple(terms), convolve(source.bias[None], kernel, *window)[0])
        return result if bias is None else result.offset(bias.reshape(-1, *[1] * dimensions))

    def pooled(
        self, kind: str, dimensions: int, kernel: Sizes, stride: Sizes, padding: Sizes
    ) -> Flow:
        """`kind` is "sum", "average" or "max". An average counts the padding as zeros."""
        channels, window = self._window(dimensions, kernel, stride, padding)
        shape = (channels, *(axis.outputs for axis in window[-dimensions:]))
        # A factor that is taken out leaves plain spikes to pool.
        factor = self.sole_factor or 1
        pooled = Flow.of(Pooled(self.scaled(1 / factor), kind == "max", window), shape)
        area = window[0].kernel * window[1].kernel
        return pooled.scaled(factor / area if kind == "average" else factor)

    def _window(
        self, dimensions: int, kernel: Sizes, stride: Sizes, padding: Sizes | str
    ) -> tuple[int, tuple[Axis, Axis]]:
        """The number of channels, and a window over the last dimensions."""
        if len(self.shape) < dimensions:
            raise ModelError(f"needs an image, but gets the shape {list(self.shape)}")
        sizes = _pair(self.shape[-dimensions:], dimensions, 1)
        kernels, strides = _pair(kernel, dimensions, 1), _pair(stride, dimensions, 1)
        if not isinstance(padding, str):
            margins = [2 * margin for margin in _pair(padding, dimensions, 0)]
        elif padding in ("same", "valid"):
            margins = [(size - 1) * (padding == "same") for size in kernels]
        else:
            raise ModelError(f"has the unknown padding {padding!r}")
        rows, columns = (
            Axis(size, (size + margin - taps) // step + 1, taps, step, margin // 2)
            for size, taps, step, margin in zip(sizes, kernels, strides, margins, strict=True)
        )
        channels = self.size // math.prod(sizes)
        if min(rows.outputs, columns.outputs) < 1:
            raise ModelError(f"has a window larger than its input of {list(self.shape)}")
        if unfolded_size(channels, rows, columns) > MAX_UNFOLDED:
            raise ModelError("has windows too large for a microcontroller")
        return channels, (rows, columns)


def _pair(sizes: Sizes, dimensions: int, least: int) -> list[int]:
    """For rows and columns. One dimension is one row, for which every size is the `least`."""
    array = np.ravel(sizes)
    sound = array.size in (1, dimensions) and array.dtype.kind in "iuf"
    if not (sound and ((least <= array) & (array <= MAX_SIZE)).all()):
        raise ModelError(f"has the window size, stride or padding {array[:4].tolist()}")
    return [least] * (2 - dimensions) + [int(n) for n in np.broadcast_to(array, dimensions)]
