"""Neuron dynamics over whole sequences, fused into one forward and one backward loop.

Both take the input of every step at once, so a layer's synapses are a single matrix product.
Thresholds are 1. Arrays are cases x steps x neurons; the inner loops vectorise over neurons.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]


def compiled(loop: Callable[..., None]) -> Callable[..., None]:
    return cast(Callable[..., None], numba.njit(cache=True, nogil=True)(loop))


@compiled
def _srm_forward(drive: Array, decays: Array, voltage: Array, spikes: Array) -> None:
    alpha, beta, gamma = decays
    cases, steps, size = drive.shape
    for case in range(cases):
        potential = np.zeros(size, drive.dtype)
        current, trace = np.zeros_like(potential), np.zeros_like(potential)
        for step in range(steps):
            step_drive = drive[case, step]
            step_voltage, step_spikes = voltage[case, step], spikes[case, step]
            for n in range(size):
                potential[n] = alpha * potential[n] + current[n]
                current[n] = beta * current[n] + step_drive[n]
                step_voltage[n] = potential[n] - trace[n]
            for n in range(size):
                step_spikes[n] = step_voltage[n] >= 1
                trace[n] = gamma * trace[n] + step_spikes[n]


@compiled
def _srm_backward(by_spikes: Array, slope: Array, decays: Array, by_drive: Array) -> None:
    alpha, beta, gamma = decays
    cases, steps, size = slope.shape
    for case in range(cases):
        by_potential = np.zeros(size, slope.dtype)
        by_current, by_trace = np.zeros_like(by_potential), np.zeros_like(by_potential)
        for step in range(steps - 1, -1, -1):
            step_by_spikes, step_slope = by_spikes[case, step], slope[case, step]
            step_by_drive = by_drive[case, step]
            for n in range(size):
                by_current[n] = beta * by_current[n] + by_potential[n]
                step_by_drive[n] = by_current[n]
            for n in range(size):
                by_voltage = (step_by_spikes[n] + by_trace[n]) * step_slope[n]
                by_potential[n] = alpha * by_potential[n] + by_voltage
                by_trace[n] = gamma * by_trace[n] - by_voltage


@compiled
def _cuba_forward(drive: Array, decays: Array, voltage: Array, spikes: Array) -> None:
    cases, steps, size = drive.shape
    for case in range(cases):
        kept = np.zeros(size, drive.dtype)
        for step in range(steps):
            step_drive = drive[case, step]
            step_voltage, step_spikes = voltage[case, step], spikes[case, step]
            for n in range(size):
                step_voltage[n] = decays[n] * kept[n] + step_drive[n]
                step_spikes[n] = step_voltage[n] > 1
                kept[n] = step_voltage[n] - step_voltage[n] * step_spikes[n]


@compiled
def _cuba_backward(by_spikes: Array, slope: Array, carry: Array, by_drive: Array) -> None:
    cases, steps, size = slope.shape
    for case in range(cases):
        by_voltage = np.zeros(size, slope.dtype)
        for step in range(steps - 1, -1, -1):
            step_by_spikes, step_slope = by_spikes[case, step], slope[case, step]
            step_carry, step_by_drive = carry[case, step], by_drive[case, step]
            for n in range(size):
                by_voltage[n] = step_by_spikes[n] * step_slope[n] + step_carry[n] * by_voltage[n]
                step_by_drive[n] = by_voltage[n]


@compiled
def _counting_forward(drive: Array, constants: Array, voltage: Array, spikes: Array) -> None:
    decay, none, most = constants
    cases, steps, size = drive.shape
    for case in range(cases):
        kept = np.zeros(size, drive.dtype)
        for step in range(steps):
            step_drive = drive[case, step]
            step_voltage, step_spikes = voltage[case, step], spikes[case, step]
            for n in range(size):
                step_voltage[n] = decay * kept[n] + step_drive[n]
                step_spikes[n] = min(max(np.floor(step_voltage[n]), none), most)
                kept[n] = step_voltage[n] - step_spikes[n]


def _run(loop: Callable[..., None], *tensors: Tensor, outputs: int) -> list[Tensor]:
    """Calls a loop on the CPU with room for its outputs, each shaped like the first tensor."""
    first = tensors[0]
    results = [torch.empty(first.shape, dtype=first.dtype) for _ in range(outputs)]
    loop(*(tensor.detach().cpu().contiguous().numpy() for tensor in (*tensors, *results)))
    return [result.to(first.device) for result in results]


def _surrogate_slope(voltage: Tensor, sharpness: float) -> Tensor:
    """The derivative of sigmoid(sharpness * (voltage - 1)), which stands in for the step's."""
    # The floor keeps gradients out of denormal numbers, on which some processors crawl.
    sigmoid = (voltage - 1).mul_(sharpness).clamp_(min=-40).sigmoid_()
    return sigmoid.addcmul_(sigmoid, sigmoid, value=-1).mul_(sharpness)


class _Srm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, drive: Tensor, decays: Tensor, sharpness: float) -> Tensor:
        voltage, spikes = _run(_srm_forward, drive, decays, outputs=2)
        context.save_for_backward(voltage, decays)
        context.sharpness = sharpness
        return spikes

    @staticmethod
    def backward(context: Any, by_spikes: Tensor) -> tuple[Tensor, None, None]:
        voltage, decays = context.saved_tensors
        slope = _surrogate_slope(voltage, context.sharpness)
        return _run(_srm_backward, by_spikes, slope, decays, outputs=1)[0], None, None


class _Cuba(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, drive: Tensor, decays: Tensor, sharpness: float) -> Tensor:
        voltage, spikes = _run(_cuba_forward, drive, decays, outputs=2)
        context.save_for_backward(voltage, spikes, decays)
        context.sharpness = sharpness
        return spikes

    @staticmethod
    def backward(context: Any, by_spikes: Tensor) -> tuple[Tensor, None, None]:
        voltage, spikes, decays = context.saved_tensors
        slope = _surrogate_slope(voltage, context.sharpness)
        # How the next voltage follows this one, through the leak and through the reset.
        carry = (1 - spikes).addcmul_(voltage, slope, value=-1).mul_(decays)
        return _run(_cuba_backward, by_spikes, slope, carry, outputs=1)[0], None, None


class _Counting(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, drive: Tensor, decay: float, most: int) -> Tensor:
        constants = torch.tensor([decay, 0, most], dtype=drive.dtype)
        voltage, spikes = _run(_counting_forward, drive, constants, outputs=2)
        context.save_for_backward(voltage)
        context.decay, context.most = decay, most
        return spikes

    @staticmethod
    def backward(context: Any, by_spikes: Tensor) -> tuple[Tensor, None, None]:
        (voltage,) = context.saved_tensors
        # The staircase counts as a line, whose slope rises to 1 on the way to the first spike.
        slope = voltage.clamp(0, 1).mul_(voltage < context.most + 1)
        carry = (1 - slope).mul_(context.decay)
        return _run(_cuba_backward, by_spikes, slope, carry, outputs=1)[0], None, None


def counted_spikes(drive: Tensor, decay: float, most: int) -> Tensor:
    """V = decay * V + drive; each whole 1 in V, up to `most`, leaves it as a spike."""
    return cast(Tensor, _Counting.apply(drive, decay, most))


def srm_spikes(drive: Tensor, decays: tuple[float, float, float], sharpness: float) -> Tensor:
    """Equation 9 with its filters moved to the neurons; `decays` are alpha, beta and gamma."""
    rates = torch.tensor(decays, dtype=drive.dtype)
    return cast(Tensor, _Srm.apply(drive, rates, sharpness))


def cuba_spikes(drive: Tensor, decays: Tensor, sharpness: float) -> Tensor:
    """V = decay * V + drive; above 1 the neuron fires and V becomes 0."""
    rates = decays.to(drive.dtype)
    return cast(Tensor, _Cuba.apply(drive, rates, sharpness))
