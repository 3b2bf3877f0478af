"""PyTorch layers for SRM classifiers, and the trainers behind `spikec train`.

Names load on first use, so that the other kinds of model train without PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spikec.training.hmm_start import untrained_hmm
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
    "untrained_hmm",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'spikec.training' has no attribute {name!r}")
    module = "hmm_start" if name == "untrained_hmm" else "layers"
    return getattr(import_module(f"spikec.training.{module}"), name)
