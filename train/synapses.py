"""Spikes times weights, by events where spikes are rare."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from spikec.training.dynamics import Array, compiled

# With shorter rows of weights, or more spikes, a matrix product is quicker.
_SHORTEST_ROW, _MOST_FIRING = 16, 0.15


@compiled
def _add_rows(spikes: Array, places: Array, source: Array, target: Array, to_weights: bool) -> None:
    """Each spike adds a row: of weights to its step's drive, or of gradients to its weights'."""
    inputs = spikes.shape[1]
    for place in places:
        step, neuron = divmod(place, inputs)
        count = spikes[step, neuron]
        added, row = (
            (source[step], target[neuron]) if to_weights else (source[neuron], target[step])
        )
        for n in range(len(row)):
            row[n] += count * added[n]


class _Events(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, spikes: Tensor, weight: Tensor, places: Array) -> Tensor:
        context.save_for_backward(spikes, weight)
        context.places = places
        drive = weight.new_zeros(*spikes.shape[:-1], weight.shape[1])
        _add_rows(_rows(spikes), places, _rows(weight), _rows(drive), False)
        return drive

    @staticmethod
    def backward(context: Any, by_drive: Tensor) -> tuple[Tensor | None, Tensor, None]:
        spikes, weight = context.saved_tensors
        by_weight = weight.new_zeros(weight.shape)
        _add_rows(_rows(spikes), context.places, _rows(by_drive), _rows(by_weight), True)
        return by_drive @ weight.T if context.needs_input_grad[0] else None, by_weight, None


def _rows(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().flatten(0, -2).numpy()


def weighted(spikes: Tensor, weight: Tensor) -> Tensor:
    """spikes @ weight"""
    if weight.shape[1] >= _SHORTEST_ROW and spikes.is_cpu and spikes.dtype == weight.dtype:
        fired = _rows(spikes) != 0
        if np.count_nonzero(fired) <= _MOST_FIRING * fired.size:
            places = np.flatnonzero(fired)
            return cast(Tensor, _Events.apply(spikes, weight, places))
    return spikes @ weight
