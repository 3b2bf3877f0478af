"""Random changes to training cases that leave their class alone."""

from dataclasses import dataclass

import torch
from torch import Tensor

from spikec.training.layers import Sampler


@dataclass(frozen=True)
class Augmentation:
    """Strengths: time as shares of a case's length, values in standard deviations."""

    shift: float = 0.1
    warp: float = 0.1
    gain: float = 0.1
    offset: float = 0.1

    def __call__(self, samples: Tensor, lengths: Tensor, sampler: Sampler) -> Tensor:
        cases, longest, channels = samples.shape
        last = (lengths - 1)[:, None]
        time = torch.arange(longest) / last.clamp(min=1)
        start, end, bend = torch.rand(3, cases, 1) * 2 - 1
        moved = self.shift * (start * (1 - time) + end * time)
        moved += self.warp * bend * torch.sin(torch.pi * time)
        # The nearest sample, since interpolating would smooth away what `motion` measures.
        source = ((time + moved).clamp(0, 1) * last).round().long()
        warped = samples[torch.arange(cases)[:, None], source]
        gain, offset = torch.randn(2, cases, 1, channels).unbind()
        centred: Tensor = (warped - sampler.center) * (1 + self.gain * gain)
        return centred + (sampler.center + self.offset * offset * sampler.spread)
