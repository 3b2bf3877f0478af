"""Warnings of input that is not in the units of the training data."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from spikec.commands.reporting import note
from spikec.compiler.ir import Array
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.compiler.units import MeasuredInput, measured_input, usual_range
from spikec.datasets import Dataset

_STRAY_SHARE = 0.01  # of the samples; fewer are glitches
_FAINT = 5  # times smaller than in training
_CHANNELS_A_SUSPECT = 8  # in a wide input, such as an image, a few odd channels mean nothing
_MOST_NAMED = 6
# A factor, the units that give the smaller numbers, and those that give the larger.
_THOUSAND = (1000, "whole units", "thousandths")
_OF_MOTION = ((9.81, "g", "m/s^2"), (57.3, "radians", "degrees"))
_NEAR = math.log(1.6)


def extremes(cases: Iterable[Array]) -> tuple[Array, Array]:
    """Each channel's least and greatest value."""
    ends = np.array([(case.min(0), case.max(0)) for case in cases], np.float64)
    return ends[:, 0].min(0), ends[:, 1].max(0)


def warn_of_units(model: Model, data: Dataset) -> None:
    for warning in unit_warnings(model, data.cases):
        note(f"warning: {data.origin}: {warning}")


def unit_warnings(model: Model, cases: Sequence[Array], *, faint: bool = True) -> list[str]:
    """A line for each channel that is far outside its training range or, if `faint`, tiny."""
    node = measured_input(model.integers)
    if node is None:
        return []
    least, most = usual_range(node)
    strays = np.sum([((case < least) | (case > most)).sum(0) for case in cases], axis=0)
    is_far = strays > _STRAY_SHARE * sum(map(len, cases))
    low, high = extremes(cases)
    suspects = np.flatnonzero(is_far | (_is_faint(node, low, high) & faint))
    if len(suspects) * _CHANNELS_A_SUSPECT < node.size:
        return []
    factors = _factors(_peak(low, high)[suspects], _peak(node.low, node.high)[suspects])
    lines = [
        f"{channel_title(model, channel)} is {span(low[channel], high[channel])}"
        f", but was {span(node.low[channel], node.high[channel])} in training: "
        + (_offset(node, channel, low[channel], high[channel]) or _scaling(model, channel, factor))
        + ("" if is_far[channel] else ", unless nothing here moves it")
        for channel, factor in zip(suspects.tolist(), factors, strict=False)
    ]
    others = len(suspects) - len(lines)
    return lines + [f"{others} more channel(s) are as far off"] * (others > 0)


def channel_title(model: Model, channel: int) -> str:
    number, name = f"channel {channel}", model.channels[channel]
    return number if name == number else f"{number} ({name})"


def _peak(low: Array, high: Array) -> Array:
    return np.asarray(np.maximum(np.abs(low), np.abs(high)))


def _is_faint(node: MeasuredInput, low: Array, high: Array) -> Array:
    """Small values are familiar where they lie within a range that keeps clear of zero."""
    is_familiar = ((node.low > 0) & (low >= node.low)) | ((node.high < 0) & (high <= node.high))
    peak = _peak(low, high)
    return np.asarray((peak > 0) & (peak * _FAINT < _peak(node.low, node.high)) & ~is_familiar)


def _factors(peaks: Array, trained_peaks: Array) -> list[float]:
    """A peak is a rough measure, so channels that are off alike share their median. 0 is none."""
    factors = np.divide(peaks, trained_peaks, out=np.zeros_like(peaks), where=trained_peaks > 0)
    alike = ((factors >= each / 2) & (factors <= each * 2) for each in factors[:_MOST_NAMED])
    return [float(np.median(factors[group])) for group in alike]


def _offset(node: MeasuredInput, channel: int, low: Array, high: Array) -> str | None:
    least, most = node.low[channel], node.high[channel]
    if (most - least) / 2 < high - low < (most - least) * 2 and (low > most or high < least):
        return f"likely offset by about {(low + high - least - most) / 2:.3g}"
    return None


def _scaling(model: Model, channel: int, factor: float) -> str:
    if not factor:
        return "check the wiring and the order of the channels"
    usual = (_THOUSAND, *(() if kind_of(model.integers) == "rank" else _OF_MOTION))
    known = [(size, f"{large} in place of {small}") for size, small, large in usual]
    known += [(1 / size, f"{small} in place of {large}") for size, small, large in usual]
    if model.input_scale and abs(model.input_scale[channel]) != 1:
        known.append((1 / abs(model.input_scale[channel]), "raw counts"))
    size, units = min(known, key=lambda each: abs(math.log(factor / each[0])))
    if abs(math.log(factor / size)) < _NEAR:
        return f"likely {_times(size)}, as with {units}"
    return f"likely about {_times(factor, digits=2)}; check the units"


def _times(factor: float, digits: int = 5) -> str:
    rounded = float(f"{max(factor, 1 / factor):.{digits}g}")
    return f"{rounded:g} times too {'large' if factor >= 1 else 'small'}"


def span(low: Array, high: Array) -> str:
    return f"{low:.5g} to {high:.5g}"
