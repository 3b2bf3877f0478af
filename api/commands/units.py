"""Input units for the commands: the scale that `train` stores, and warnings of wrong units."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from textwrap import shorten

import numpy as np

from spikec.commands.reporting import note
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import STATE_MAX, STATE_MIN, Array
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model, check_input_scale
from spikec.compiler.units import MeasuredInput, measured_input, usual_range
from spikec.datasets import Dataset

InputScale = str | float | Sequence[float]

_STRAY_SHARE = 0.01  # of the samples; fewer are glitches
_FAINT = 5  # times smaller than in training
_CHANNELS_A_SUSPECT = 8  # in a wide input, such as an image, a few odd channels mean nothing
_MOST_NAMED = 6
# A factor, the units that give the smaller numbers, and those that give the larger.
_THOUSAND = (1000, "whole units", "thousandths")
_OF_MOTION = ((9.81, "g", "m/s^2"), (57.3, "radians", "degrees"))
_NEAR = math.log(1.6)


def stated_scale(option: InputScale | None, data: Dataset) -> tuple[float, ...] | None:
    """One number a channel. It is checked against the data, so as to fail before training."""
    if option is None:
        return None
    text = option if isinstance(option, str) else ",".join(map(str, np.atleast_1d(option)))
    scale = (_by_name if "=" in text else _in_order)(text.split(","), data)
    check_input_scale(scale, data.channels)
    low, high = _extremes(data.cases)
    for channel, step in enumerate(map(abs, scale)):
        trained = f"channel {channel}, whose data is {_range(low[channel], high[channel])}"
        if 0 < high[channel] - low[channel] < step / 2:
            raise ModelError(
                f"--input-scale {step:g} is too coarse for {trained}; it is training units a "
                f"count, so for {step:g} counts a unit pass 1/{step:g}"
            )
        if max(-low[channel], high[channel]) > 1.01 * STATE_MAX * step:
            note(f"warning: 16-bit counts reach only {STATE_MAX * step:.4g} on {trained}")
    return scale


def _in_order(numbers: list[str], data: Dataset) -> tuple[float, ...]:
    scale = tuple(map(_number, numbers))
    if data.is_reordered and len(set(scale)) > 1:
        raise ModelError(
            "the model's channels are not in the files' order, so --input-scale must name them, "
            f"as in {(data.channel_names or '')[0]}={numbers[0]},..."
        )
    return scale * (data.channels if len(scale) == 1 else 1)


def _by_name(pairs: list[str], data: Dataset) -> tuple[float, ...]:
    """In a name, `*` stands for anything. The first name to fit a channel counts."""
    names, scale = data.channel_names or (), dict[str, float]()
    for wanted, _, number in (pair.rpartition("=") for pair in pairs):
        pattern = re.escape(wanted.strip()).replace(r"\*", ".*")
        fitting = [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
        if not fitting:
            known = shorten(", ".join(names), 200) or "unnamed"
            raise ModelError(f"--input-scale names {wanted!r}, but the channels are {known}")
        scale = dict.fromkeys(fitting, _number(number)) | scale
    for name in (name for name in names if name not in scale):
        raise ModelError(f"--input-scale lacks the channel {name!r}; add {name}=NUMBER")
    return tuple(scale[name] for name in names)


def _number(text: str) -> float:
    above, _, below = text.partition("/")
    try:
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError) as error:
        raise ModelError(
            f"--input-scale takes numbers or fractions with commas between them, such as "
            f"1/16384, not {text!r}"
        ) from error


def with_input_scale(model: Model, scale: tuple[float, ...] | None, data: Dataset) -> Model:
    """Data in whole numbers of 16 bits is taken to be a sensor's counts already."""
    if scale is None and all(map(_is_counts, data.cases)):
        with suppress(ModelError):  # spikes, or a channel that counts cannot express
            return replace(model, input_scale=(1.0,) * data.channels)
    return replace(model, input_scale=scale)


def _is_counts(case: Array) -> bool:
    return bool((case == np.rint(case).clip(STATE_MIN, STATE_MAX)).all())


def _extremes(cases: Iterable[Array]) -> tuple[Array, Array]:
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
    low, high = _extremes(cases)
    suspects = np.flatnonzero(is_far | (_is_faint(node, low, high) & faint))
    if len(suspects) * _CHANNELS_A_SUSPECT < node.size:
        return []
    factors = _factors(_peak(low, high)[suspects], _peak(node.low, node.high)[suspects])
    lines = [
        f"{channel_title(model, channel)} is {_range(low[channel], high[channel])}"
        f", but was {_range(node.low[channel], node.high[channel])} in training: "
        + (_offset(node, channel, low[channel], high[channel]) or _scaling(model, channel, factor))
        + ("" if is_far[channel] else ", unless nothing here moves it")
        for channel, factor in zip(suspects, factors, strict=False)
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


def _range(low: Array, high: Array) -> str:
    return f"{low:.5g} to {high:.5g}"
