"""The network of a recogniser, whose readout is the same at every step of an endless stream."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from spikec.training.layers import CubaEncoder, Sampler, SrmLayer


class LeakyReadout(nn.Module):
    """Scores at every step: leaky sums of weighted spikes, a bank for each of `leaks`.

    A bank loses 1 / 2**leak of itself a step. Scores are log odds against rest.
    """

    def __init__(self, inputs: int, classes: int, leaks: Sequence[int]) -> None:
        super().__init__()
        self.leaks = tuple(leaks)
        self.weight = nn.Parameter(
            torch.randn(len(leaks), inputs, classes) * 0.1 / math.sqrt(inputs)
        )
        self.bias = nn.Parameter(torch.zeros(classes))

    def weights(self) -> Tensor:
        """Slow banks sum more steps, so they learn smaller weights."""
        return self.weight * (2 ** (0.5 - torch.tensor(self.leaks) / 2))[:, None, None]

    def forward(self, spikes: Tensor) -> Tensor:
        steps = torch.arange(spikes.shape[1])
        kept = 1 - 0.5 ** torch.tensor(self.leaks)
        fading = (kept[:, None, None] ** (steps[:, None] - steps).clamp(min=0)).tril()
        sums = torch.einsum("bsn,knc->bksc", spikes, self.weights())
        return torch.einsum("kts,bksc->btc", fading, sums) + self.bias


class StreamNetwork(nn.Module):
    """The parts of a recogniser. Training runs the sampler ahead of the others."""

    def __init__(
        self, sampler: Sampler, encoder: CubaEncoder, layers: list[SrmLayer], readout: LeakyReadout
    ) -> None:
        super().__init__()
        self.sampler, self.encoder, self.readout = sampler, encoder, readout
        self.layers = nn.ModuleList(layers)
