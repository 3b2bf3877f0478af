"""PyTorch's stateless layers, as changes to a flow. Each takes its function's own arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.importers.flows import Flow
from spikec.compiler.importers.torch_neurons import array


def _linear(flow: Flow, weight: Any, bias: Any = None) -> Flow:
    return flow.times(array(weight).T).offset(0 if bias is None else array(bias))


def _matmul(flow: Flow, other: Any) -> Flow:
    return flow.times(array(other))


def _convolution(
    flow: Flow,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Flow:
    bias = None if bias is None else array(bias)
    return flow.convolved(array(weight), bias, stride, padding, dilation, groups)


def _average_pool(
    flow: Flow,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Flow:
    if ceil_mode or (np.any(padding) and not count_include_pad):
        raise ModelError("averages windows of unequal size, which spikec does not")
    kind = "sum" if divisor_override else "average"
    pooled = flow.pooled(kind, len(flow.shape) - 1, kernel_size, stride or kernel_size, padding)
    return pooled.scaled(1 / (divisor_override or 1))


def _max_pool(
    flow: Flow,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Flow:
    if ceil_mode or return_indices or np.any(np.ravel(dilation) != 1):
        raise ModelError("uses ceil_mode, dilation or indices, which spikec's pooling does not")
    return flow.pooled("max", len(flow.shape) - 1, kernel_size, stride or kernel_size, padding)


def _adaptive_pool(kind: str, flow: Flow, output_size: Any, return_indices: bool = False) -> Flow:
    image = flow.shape[1:]
    wanted = np.broadcast_to(output_size, len(image))
    # A size of None leaves its axis as it is.
    kernel, spare = np.divmod(image, [n or size for n, size in zip(wanted, image, strict=True)])
    if spare.any() or return_indices:
        raise ModelError("pools windows of unequal size, which spikec does not")
    return flow.pooled(kind, len(kernel), kernel, kernel, 0)


def _batch_norm(
    flow: Flow,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Flow:
    if training:
        raise ModelError("normalises by the batch, and has no running statistics to fold")
    factor = (1 if weight is None else array(weight)) / np.sqrt(array(running_var) + eps)
    offset = (0 if bias is None else array(bias)) - array(running_mean) * factor
    plane = flow.size // len(factor)
    return flow.scaled(factor.repeat(plane)).offset(offset.repeat(plane))


# For each function, how many last axes are one case at one step: None for all but the first.
LAYERS: dict[str, tuple[int | None, Callable[..., Flow]]] = {
    "linear": (1, _linear),
    "matmul": (1, _matmul),
    "mm": (1, _matmul),
    "batch_norm": (None, _batch_norm),
    **{
        f"{name}{dimensions}d": (dimensions + 1, apply)
        for dimensions in (1, 2)
        for name, apply in (
            ("conv", _convolution),
            ("avg_pool", _average_pool),
            ("max_pool", _max_pool),
            ("adaptive_avg_pool", partial(_adaptive_pool, "average")),
            ("adaptive_max_pool", partial(_adaptive_pool, "max")),
        )
    },
}
