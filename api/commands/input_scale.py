"""`train --input-scale`: the training units that one count of a sensor stands for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from textwrap import shorten

import numpy as np

from spikec.commands.reporting import note
from spikec.commands.wrong_units import extremes, span
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import STATE_MAX, STATE_MIN, Array
from spikec.compiler.model import Model, check_input_scale
from spikec.datasets import Dataset

InputScale = str | float | Sequence[float]


def stated_scale(option: InputScale | None, data: Dataset) -> tuple[float, ...] | None:
    """One number a channel. It is checked against the data, so as to fail before training."""
    if option is None:
        return None
    text = option if isinstance(option, str) else ",".join(map(str, np.atleast_1d(option)))
    scale = (_by_name if "=" in text else _in_order)(text.split(","), data)
    check_input_scale(scale, data.channels)
    low, high = extremes(data.cases)
    for channel, step in enumerate(map(abs, scale)):
        trained = f"channel {channel}, whose data is {span(low[channel], high[channel])}"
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
