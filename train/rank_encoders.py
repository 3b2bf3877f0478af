"""Fitting the latency encoder. No constant may depend on a case's class: that leaks the label."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from spikec.compiler.errors import ModelError
from spikec.compiler.ir import SAMPLES, Array
from spikec.compiler.rank.nodes import LatencyEncoder

ENCODERS = ("standard", "early", "paper", "orders")
# In octaves. A sensor that hardly varies must not have its noise, or its rounding, magnified.
_LEAST_DEVIATION = 0.01


def fit_encoder(
    kind: str, rows: Array, owners: Array, constants: Sequence[float] | None
) -> LatencyEncoder:
    sensors = rows.shape[1]
    scale = np.ones(sensors) if kind == "paper" else _scales(rows)
    logarithms = np.log2(np.maximum(rows * scale, 1))
    offset = logarithms.mean(0)
    centred = logarithms - offset
    centred -= centred.mean(1, keepdims=True)
    if kind == "paper":
        given = np.array(constants, np.float64)
        if given.shape != (sensors,) or not ((given > 1e-30) & (given < 1e30)).all():
            raise ModelError(f"--constants must be {sensors} positive numbers, one a sensor")
        offset, gain = np.zeros(sensors), 1 / given
    elif kind == "early":
        offset, gain = _for_a_telling_first_spike(centred, owners, offset)
    else:
        # Halfway between equal gains, which keep a strange smell strange, and gains that even
        # out the spread within classes, which tell the known ones apart.
        within = [centred[owners == owner].var(0) for owner in np.unique(owners)]
        gain = _gains(np.sqrt(np.mean(within, axis=0) + 0.01 * centred.var(0))) ** 0.5
    return LatencyEncoder(
        name="input",
        source=SAMPLES,
        size=sensors,
        scale=scale,
        low=rows.min(0),
        high=rows.max(0),
        offset=offset,
        gain=gain,
        centred=kind != "paper",
    )


def _gains(deviation: Array) -> Array:
    floor = max(_LEAST_DEVIATION, float(np.median(deviation)) / 8)
    return np.asarray(1 / np.maximum(deviation, floor))


def _scales(rows: Array) -> Array:
    """1, so that a device takes raw readings, unless they are too small or large for 32 bits."""
    for sensor in np.flatnonzero(np.mean(rows < 0, axis=0) > 0.5)[:1]:
        raise ModelError(
            f"sensor {sensor + 1} is mostly negative, and the encoder takes logarithms; give "
            "magnitudes such as resistances, or leave it out with --columns"
        )
    typical, highest = np.median(np.abs(rows), axis=0), np.abs(rows).max(0)
    with np.errstate(divide="ignore"):
        wanted = np.where((typical > 0) & (typical < 128), np.ceil(np.log2(4096 / typical)), 0)
        allowed = np.floor(np.log2(2**31 / highest))
    return np.asarray(2.0 ** np.minimum(wanted, allowed).clip(-100, 100))


def _for_a_telling_first_spike(centred: Array, owners: Array, offset: Array) -> tuple[Array, Array]:
    """Moves offsets and gains to lower the entropy of the class, given which sensor fires first."""
    gain, sensors = _gains(centred.std(0)), centred.shape[1]
    some = slice(None, None, 1 + len(centred) // 1000)
    cases, membership = centred[some], np.eye(owners.max() + 1)[owners[some]]

    def changed(change: Array) -> tuple[Array, Array]:
        shift = change[:sensors] / gain
        return shift - shift.mean(), gain * np.exp(change[sensors:])

    def loss(change: Array) -> float:
        shift, new_gain = changed(change)
        joint = membership.T @ softmax(-4 * (cases - shift) * new_gain, axis=1) + 1e-9
        entropy = -(joint * np.log(joint / joint.sum(0))).sum() / len(cases)
        return float(entropy + 0.02 * change @ change)

    shift, new_gain = changed(minimize(loss, np.zeros(2 * sensors), options={"maxiter": 30}).x)
    return offset + shift, new_gain
