"""The sliding windows of convolution and pooling. Images are channels x height x width, flat."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


class Axis(NamedTuple):
    """Output o covers the `kernel` inputs from o * stride - padding. Inputs outside are absent."""

    inputs: int
    outputs: int
    kernel: int
    stride: int
    padding: int

    @property
    def span(self) -> int:
        """From the first window's start to the last one's end."""
        return (self.outputs - 1) * self.stride + self.kernel

    @property
    def padding_after(self) -> int:
        return max(self.span - self.padding - self.inputs, 0)

    def windows_over_each_input(self) -> NDArray[np.int64]:
        last = (np.arange(self.inputs) + self.padding) // self.stride
        first = (np.arange(self.inputs) + self.padding - self.kernel) // self.stride + 1
        return np.asarray(np.maximum(last.clip(max=self.outputs - 1) - first.clip(min=0) + 1, 0))


def unfolded_size(channels: int, rows: Axis, columns: Axis) -> int:
    """How many numbers one case takes when its windows are laid out side by side."""
    return channels * math.prod(max(a.outputs * a.kernel, a.span) for a in (rows, columns))


def _patches(images: NDArray[Any], rows: Axis, columns: Axis, absent: float) -> NDArray[Any]:
    """Cases x channels x output rows x output columns x kernel rows x kernel columns."""
    images = np.asarray(images, np.float64).reshape(len(images), -1, rows.inputs, columns.inputs)
    margins = [(0, 0), (0, 0), *((axis.padding, axis.padding_after) for axis in (rows, columns))]
    padded = np.pad(images, margins, constant_values=absent)[:, :, : rows.span, : columns.span]
    strips = sliding_window_view(padded, rows.kernel, axis=2)[:, :, :: rows.stride]
    return sliding_window_view(strips, columns.kernel, axis=3)[:, :, :, :: columns.stride]


def convolve(
    images: NDArray[Any], weights: NDArray[Any], rows: Axis, columns: Axis
) -> NDArray[np.float64]:
    """`weights` is input channels x kernel rows x kernel columns x output channels."""
    sums = np.tensordot(_patches(images, rows, columns, 0), weights, ([1, 4, 5], [0, 1, 2]))
    return np.moveaxis(sums, -1, 1).reshape(len(images), -1)


def pool(images: NDArray[Any], maximum: bool, rows: Axis, columns: Axis) -> NDArray[np.float64]:
    patches = _patches(images, rows, columns, -np.inf if maximum else 0)
    # With the window's places first, NumPy adds whole images and not many short runs.
    places = np.moveaxis(patches, (-2, -1), (0, 1)).reshape(rows.kernel * columns.kernel, -1)
    pooled = np.max(places, axis=0) if maximum else np.sum(places, axis=0)
    return np.asarray(pooled).reshape(len(images), -1)
