"""Tags: what the tracer knows of each element of a tensor, packed in an int64.

A tag holds the operation that made the element, its step, and its feature: which of that
operation's outputs it is. A row is the elements of one case at one step.
"""

import numpy as np
import torch
from torch import Tensor

from spikec.compiler.ir import Array

_BITS = 20
_MASK = (1 << _BITS) - 1
# The tag of an element that does not depend on the input, such as a state's first zeros.
CONSTANT = 0


def made(operation: int, steps: Tensor, shape: torch.Size) -> Tensor:
    """For a result that has a row for each of `steps`."""
    features = torch.arange(shape.numel() // max(steps.numel(), 1)) & _MASK
    return (operation << 2 * _BITS | steps[..., None] << _BITS | features).reshape(shape)


def unpacked(tags: Array) -> tuple[Array, Array, Array]:
    """Operations, steps and features."""
    return tags >> 2 * _BITS, tags >> _BITS & _MASK, tags & _MASK


def operations_in(tags: Tensor) -> set[int]:
    return set((tags >> 2 * _BITS).unique_consecutive().tolist()) - {CONSTANT}


def last_row(tags: Tensor, axes: int) -> Array:
    """The last case at the last step, with the shape of the last `axes` axes."""
    return tags[(-1,) * (tags.ndim - axes)].numpy().copy()


def row_steps(tags: Tensor, axes: int) -> Tensor:
    """The latest step in each row."""
    rows = tags.reshape(*tags.shape[: tags.ndim - axes], -1)
    return (rows >> _BITS & _MASK).amax(-1)


def row_axes(tags: Tensor) -> int:
    """How many last axes make up a row: along the others, no feature changes."""
    for axis in range(tags.ndim):
        along = last_row(tags.movedim(axis, -1), 1)
        if len(np.unique(unpacked(along[along != CONSTANT])[2])) > 1:
            return tags.ndim - axis
    return 0


def runs_through_the_steps(tags: Tensor, axis: int) -> bool:
    _, steps, _ = unpacked(last_row(tags.movedim(axis, -1), 1))
    return len(steps) > 1 and np.array_equal(steps, np.arange(len(steps)))
