"""A quick guess at how well a way of sampling tells the classes apart, with no training.

Random neurons encode the steps, and ridge regression reads them out. Its leave-one-out answers
have a closed form.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from spikec.training.augmentation import UNCHANGED, RunningSums
from spikec.training.design import Design, build
from spikec.training.layers import BinnedReadout, within
from spikec.training.task import Task

_NEURONS = 128
_RIDGES = (0.01, 0.1, 1.0, 10.0)
# An answer that is right by this margin, where targets are 0 and 1, counts as a quarter wrong.
_MARGIN = 0.1


@torch.no_grad()
def error_of(design: Design, task: Task, sums: RunningSums) -> float:
    """From 0 to 1; near misses count in part. `sums` are those of the task's cases."""
    network = build(replace(design, encoders=_NEURONS), task)
    assert isinstance(network.readout, BinnedReadout)
    sampler = network.sampler
    sampler.fit(task.cases[:16])  # for the scale of motion; `sums` are standardised
    values = sums.steps(torch.arange(len(task.cases)), sums.lengths, sampler, UNCHANGED)
    steps = sampler.steps(sums.lengths)
    network.encoder.fit(values[within(steps, values.shape[1])[..., 0]])
    counts = network.readout.binned(network.respond(values, steps)[-1])
    return _left_out_error((network.readout.blur.T @ counts).flatten(1), task.targets)


def _left_out_error(features: Tensor, targets: Tensor) -> float:
    features = features - features.mean(0)
    likeness = (features @ features.T).double()
    # The added 1 stands for an intercept.
    strengths, axes = torch.linalg.eigh(likeness / likeness.diag().mean().clamp(min=1e-9) + 1)
    wanted = nn.functional.one_hot(targets).double()
    errors = []
    for ridge in _RIDGES:
        scaled = axes / (strengths + ridge)
        answers = wanted - scaled @ (axes.T @ wanted) / (scaled * axes).sum(1, keepdim=True)
        margins = (answers * wanted).sum(1) - answers.masked_fill(wanted > 0, -torch.inf).amax(1)
        errors.append(float(torch.sigmoid(-margins / _MARGIN).mean()))
    return min(errors)
