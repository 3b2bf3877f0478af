"""The order in which the kernels want their weights. The headers in runtime_c say why."""

import numpy as np

from spikec.compiler.ir import Array

TILE = 16


def padded(count: int, multiple: int = 4) -> int:
    return -(-count // multiple) * multiple


def zero_padded(values: Array, *multiples: int) -> Array:
    """Pads each axis to a multiple."""
    sizes = zip(values.shape, multiples, strict=True)
    return np.pad(values, [(0, padded(size, multiple) - size) for size, multiple in sizes])


def tiled_rows(weights: Array) -> Array:
    """Inputs x outputs, for spk_synapses.h."""
    weights = zero_padded(weights, 1, 4)
    shuffled = weights.reshape(len(weights), -1, 4)[:, :, [0, 2, 1, 3]].reshape(weights.shape)
    tiles = np.split(shuffled + 128, range(TILE, weights.shape[1], TILE), axis=1)
    return np.concatenate([tile.ravel() for tile in tiles])


def channel_words(weights: Array) -> Array:
    """Weights whose last axis is the output channel, for spk_scatter.h."""
    quads = zero_padded(weights.reshape(-1, weights.shape[-1]), 1, 4).reshape(-1, 4)
    return tiled_rows(quads).astype(np.uint8).view("<i4")
