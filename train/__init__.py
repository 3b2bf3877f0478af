"""PyTorch layers for SRM classifiers, and the trainers behind `spikec train`.

The layers load on first use: the other kinds of model train without PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spikec.training.layers import (
        BinnedReadout,
        CountingEncoder,
        CountReadout,
        CubaEncoder,
        Sampler,
        SrmClassifier,
        SrmLayer,
    )

__all__ = [
    "BinnedReadout",
    "CountReadout",
    "CountingEncoder",
    "CubaEncoder",
    "Sampler",
    "SrmClassifier",
    "SrmLayer",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'spikec.training' has no attribute {name!r}")
    return getattr(import_module("spikec.training.layers"), name)
