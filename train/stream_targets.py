"""What a recogniser's scores should do over a scene, and the loss for straying from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, softplus

from spikec.compiler.ir import Array
from spikec.training.scenes import Span

# What a wrong class or a miss costs, beside a false alarm.
_ERROR_WEIGHT = 4.0


@dataclass(frozen=True)
class Targets:
    """Scenes x steps x classes. A class may lead where it is `allowed`; it must lead for a while
    somewhere in `due`; and it must beat the other classes where it is `named`."""

    allowed: Tensor
    due: Tensor
    named: Tensor

    def __getitem__(self, scenes: Tensor) -> Targets:
        return Targets(self.allowed[scenes], self.due[scenes], self.named[scenes])


@dataclass(frozen=True)
class Goal:
    """`window` and `patience` are in steps of `factor` samples."""

    lasting: bool
    silent: Array
    factor: int
    window: int
    patience: int

    def targets(self, scenes: Sequence[Sequence[Span]], steps: int) -> Targets:
        allowed, due, named = np.zeros((3, len(scenes), steps, len(self.silent)), bool)
        for scene, spans in enumerate(scenes):
            for target, first_sample, end_sample in spans:
                first, end = first_sample // self.factor, -(-end_sample // self.factor)
                if self.lasting:
                    allowed[scene, first : end + self.window, target] = True
                    settled = min(first + self.window * 3 // 4, end - 1)
                    named[scene, settled:end, target] = True
                    continue
                allowed[scene, first : end + self.patience, target] = True
                # Only a case that follows a reset has a class of its own at its end.
                named[scene, min(end, steps) - 1, target] |= first_sample == 0
                # The loss finds one stretch for each class, so only its first case is due.
                if not self.silent[target] and not due[scene, :, target].any():
                    due[scene, first : end + self.patience, target] = True
        allowed |= self.silent
        return Targets(*map(torch.from_numpy, (allowed, due, named)))

    def loss(self, scores: Tensor, targets: Targets) -> Tensor:
        shares, any_class = scores.log_softmax(-1), scores.logsumexp(-1)
        named = targets.named.sum().clamp(min=1)
        confusion = -(shares * targets.named).sum() / named
        if self.lasting:
            misses = (softplus(1 - any_class) * targets.named.any(-1)).sum() / named
            foreign = ~(targets.allowed & ~torch.from_numpy(self.silent)).any(-1)
            loudest = scores.masked_fill(torch.from_numpy(self.silent), -1e4).logsumexp(-1)
            alarms = (softplus(loudest + 1) * foreign).mean()
        else:
            misses = self._misses(scores - softplus(any_class)[..., None], targets.due)
            # One bad step is an alarm, so a scene's worst counts beside its mean.
            loud = softplus(scores).masked_fill(targets.allowed, 0).sum(-1)
            alarms = loud.amax(1).mean() / 2 + loud.mean()
        return _ERROR_WEIGHT * (confusion + misses) + alarms

    def _misses(self, log_shares: Tensor, due: Tensor) -> Tensor:
        """Only the best stretch of a case counts, so the network picks when to answer."""
        stretches = avg_pool1d(log_shares.transpose(1, 2), self.patience + 1, 1).transpose(1, 2)
        due = due[:, self.patience :]
        best = stretches.masked_fill(~due, -1e4).amax(1)
        return -(best * due.any(1)).sum() / len(due)
