"""Steps of training cases, with random changes that leave their class alone."""

from dataclasses import dataclass

import torch
from torch import Tensor

from spikec.training.layers import Sampler


@dataclass(frozen=True)
class Augmentation:
    """Strengths: time as shares of a case's length, values in the steps' standard deviations.

    `shift` moves the whole case, `stretch` each of its ends and `warp` its middle.
    """

    shift: float = 0.05
    stretch: float = 0.05
    warp: float = 0.05
    gain: float = 0.1
    offset: float = 0.05
    noise: float = 0.15


UNCHANGED = Augmentation(0, 0, 0, 0, 0, 0)


class RunningSums:
    """Cases as running sums, so that a step of any place and width costs one subtraction.

    `sampler` gives the channels' centers and spreads.
    """

    def __init__(self, cases: list[Tensor], sampler: Sampler) -> None:
        self.lengths = torch.tensor([len(case) for case in cases])
        self._firsts = self.lengths.cumsum(0) - self.lengths
        samples = (torch.cat(cases).double() - sampler.center) / sampler.spread
        self._levels = torch.nn.functional.pad(samples, (0, 0, 1, 0)).cumsum(0)
        self._travel = samples.diff(dim=0, prepend=samples[:1]).abs_().cumsum(0)

    def steps(
        self, chosen: Tensor, lengths: Tensor, sampler: Sampler, changes: Augmentation
    ) -> Tensor:
        """What `sampler` would make of the `chosen` cases, changed and played at `lengths`."""
        steps = int(sampler.steps(lengths.max()))
        edges = torch.minimum(torch.arange(steps + 1) * sampler.factor, lengths[:, None])
        time, own = edges.double() / lengths[:, None], self.lengths[chosen, None]
        whole, start, end, middle = torch.rand(4, len(chosen), 1) * 2 - 1
        moved = changes.shift * whole + changes.stretch * (start + (end - start) * time)
        moved += changes.warp * 4 * middle * time * (1 - time)
        places = ((time + moved) * own).round().long()
        played = edges.diff()
        fewest = played.clamp(1, 1 + sampler.motion)
        width = torch.minimum(torch.maximum(places.diff(), fewest), own)
        first = torch.minimum(places[:, :-1].clamp(min=0), own - width) + self._firsts[chosen, None]

        gain, offset = torch.randn(2, len(chosen), 1, len(sampler.center)).unbind()
        gain = 1 + changes.gain * gain
        means = _between(self._levels, first, first + width) / width[..., None] * gain
        means += _spread(means) * (
            changes.offset * offset + changes.noise * torch.randn_like(means)
        )
        if not sampler.motion:
            return sampler.joined(means, None)
        # A wider stretch of the case keeps its motion a sample, and so its pitch.
        share = (played - 1).clamp(min=0) / (width - 1).clamp(min=1)
        motion = _between(self._travel, first, first + width - 1) * share[..., None] * gain.abs()
        motion += _spread(motion) * changes.noise * torch.randn_like(motion)
        return sampler.joined(means, motion)


def _spread(steps: Tensor) -> Tensor:
    """Of each channel. Averaging may have left far less of it than the samples have."""
    return (steps - steps.mean((0, 1))).square_().mean((0, 1)).sqrt_()


def _between(sums: Tensor, first: Tensor, last: Tensor) -> Tensor:
    rows = torch.nn.functional.embedding
    return (rows(last, sums) - rows(first, sums)).float()
