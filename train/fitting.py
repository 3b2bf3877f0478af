"""The training loop: backpropagation through time with surrogate gradients."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from spikec.training.augmentation import Augmentation
from spikec.training.layers import SrmClassifier

# Called after each update with the updates done and their total.
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Schedule:
    """How to train. `activity_cost` is the loss for a population that fires on every step."""

    updates: int
    learning_rate: float
    weight_decay: float
    activity_cost: float
    label_smoothing: float = 0.1
    batch_size: int = 32
    augmentation: Augmentation = field(default_factory=Augmentation)


def padded(cases: list[Tensor]) -> tuple[Tensor, Tensor]:
    """One tensor of cases x samples x channels, and the cases' lengths."""
    lengths = torch.tensor([len(case) for case in cases])
    return nn.utils.rnn.pad_sequence(cases, batch_first=True), lengths


def fit(
    network: SrmClassifier,
    cases: list[Tensor],
    targets: Tensor,
    schedule: Schedule,
    progress: Progress | None = None,
) -> None:
    """Trains `network` in place, drawing on PyTorch's global random generator."""
    optimiser = torch.optim.AdamW(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, schedule.learning_rate, total_steps=schedule.updates, pct_start=0.15
    )
    batches = _batches(len(cases), schedule.batch_size)
    for update, batch in zip(range(1, schedule.updates + 1), batches, strict=False):
        samples, lengths = padded([cases[index] for index in batch])
        trains = network.spikes(schedule.augmentation(samples, lengths, network.sampler), lengths)
        loss = nn.functional.cross_entropy(
            network.readout(trains[-1]), targets[batch], label_smoothing=schedule.label_smoothing
        )
        steps = network.sampler.steps(lengths).sum()
        activity = sum(train.sum() / (steps * train.shape[-1]) for train in trains)
        optimiser.zero_grad()
        torch.autograd.backward(loss + schedule.activity_cost * activity)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        rates.step()
        if progress:
            progress(update, schedule.updates)


def _batches(cases: int, size: int) -> Iterator[list[int]]:
    """Endless full batches, in which every case comes once an epoch."""
    waiting: list[int] = []
    while True:
        while len(waiting) < size:
            waiting += torch.randperm(cases).tolist()
        yield waiting[-size:]
        del waiting[-size:]
