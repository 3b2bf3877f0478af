"""An input's units: from a sensor's raw counts to the graph's input, and the range it may take."""

from dataclasses import dataclass

import numpy as np

from spikec.compiler.bounds import DRIVE_MAX
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import STATE_MAX, STATE_MIN, Array, Graph, ValueInput
from spikec.compiler.rank.nodes import LatencyEncoder

MeasuredInput = ValueInput | LatencyEncoder
_READING_MAX = (1 << 32) - 1
_FLOAT_MAX = float(np.finfo(np.float32).max)


def measured_input(graph: Graph) -> MeasuredInput | None:
    """None for spikes and orders, which have no units."""
    return graph.input if isinstance(graph.input, MeasuredInput) else None


def usual_range(node: MeasuredInput) -> tuple[Array, Array]:
    """The training range and half as much again on each side. Input beyond it is far outside.

    A channel that never moved has half its level, or a half, on each side.
    """
    level = np.where(node.high != 0, np.abs(node.high), 1)
    margin = np.where(node.high > node.low, node.high - node.low, level) / 2
    return node.low - margin, node.high + margin


@dataclass(frozen=True)
class CountScaling:
    """input = (count * gain + offset) / 2**shift, floored and saturated. No sum leaves 32 bits.

    Only a matcher's shifts may be negative, and it has no offsets.
    """

    gains: Array
    offsets: Array
    shifts: Array
    limits: tuple[int, int]

    def read(self, counts: Array) -> Array:
        """As `_step_counts`, for samples x channels."""
        sums = counts.astype(np.int64) * self.gains + self.offsets
        shifted = sums << np.maximum(-self.shifts, 0) >> np.maximum(self.shifts, 0)
        return np.asarray(shifted.clip(*self.limits))


def count_scaling(node: MeasuredInput, input_scale: Array) -> CountScaling:
    """Each channel takes the largest shift, and so the finest gain, that its sums allow."""
    is_centred = isinstance(node, ValueInput)
    shifts = np.arange(30, -1 if is_centred else -17, -1)[:, None]
    gains = np.rint(input_scale * node.scale * 2.0**shifts)
    offsets = np.zeros_like(gains)
    if isinstance(node, ValueInput):
        # With the rounded gain, so that its error is least where the input lives.
        offsets = np.rint(-node.center / input_scale * gains) + (1 << shifts >> 1)
    largest_sums = np.abs(gains) * -STATE_MIN + np.abs(offsets)
    fits = (np.abs(gains) <= STATE_MAX) & (largest_sums <= DRIVE_MAX)
    best = fits.argmax(0), np.arange(node.size)
    for channel in np.flatnonzero(~fits[best] | (gains[best] == 0)):
        raise ModelError(
            f"the input scale {input_scale[channel]:g} does not suit channel {channel}, which was "
            f"trained on {node.low[channel]:g} to {node.high[channel]:g}: 16-bit counts cannot "
            "express that range. The scale is training units a count, such as 1/16384"
        )
    return CountScaling(
        gains[best].astype(np.int64),
        offsets[best].astype(np.int64),
        shifts[best[0], 0],
        (STATE_MIN, STATE_MAX) if is_centred else (0, _READING_MAX),
    )


def range_tables(node: MeasuredInput, input_scale: Array | None) -> dict[str, Array]:
    """The usual range as channels x (least, most), in what each kind of step takes."""
    ends = np.column_stack(usual_range(node))
    tables = {"float": ends.clip(-_FLOAT_MAX, _FLOAT_MAX)}
    if isinstance(node, ValueInput):
        center, scale = node.center[:, None], node.scale[:, None]
        trained = (np.column_stack([node.low, node.high]) - center) * scale
        # Input that saturates is far outside too, unless it did in training.
        reach = np.where(np.abs(trained) < STATE_MAX - 1, STATE_MAX - 1, -STATE_MIN)
        tables["input"] = _whole(((ends - center) * scale).clip(-reach, reach))
    else:
        tables["input"] = _whole(ends * node.scale[:, None], 0, _READING_MAX)
    if input_scale is not None:
        tables["counts"] = _whole(ends / input_scale[:, None])
    return tables


def _whole(ends: Array, least: int = STATE_MIN, most: int = STATE_MAX) -> Array:
    """Rounds each range outwards."""
    widened = np.column_stack([np.floor(ends.min(1)), np.ceil(ends.max(1))])
    return widened.clip(least, most).astype(np.int64)
