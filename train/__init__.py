"""PyTorch layers for SRM classifiers, and the trainer behind `spikec train`."""

from spikec.training.layers import (
    BinnedReadout,
    CountReadout,
    CubaEncoder,
    Sampler,
    SrmClassifier,
    SrmLayer,
)

__all__ = ["BinnedReadout", "CountReadout", "CubaEncoder", "Sampler", "SrmClassifier", "SrmLayer"]
