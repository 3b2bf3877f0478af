"""The training loop: backpropagation through time with surrogate gradients."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from spikec.training.augmentation import Augmentation
from spikec.training.layers import SrmClassifier

# Called after each update with the updates done and their total.
Progress = Callable[[int, int], None]
# Below this many parameters more threads only wait for each other.
_THREADED_FROM = 50_000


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
    batches = _batches(len(cases), schedule.batch_size)

    def batch_loss() -> Tensor:
        batch = next(batches)
        samples, lengths = padded([cases[index] for index in batch])
        trains = network.spikes(schedule.augmentation(samples, lengths, network.sampler), lengths)
        loss = nn.functional.cross_entropy(
            network.readout(trains[-1]), targets[batch], label_smoothing=schedule.label_smoothing
        )
        steps = network.sampler.steps(lengths).sum()
        activity = sum(train.sum() / (steps * train.shape[-1]) for train in trains)
        return loss + schedule.activity_cost * activity

    updates, rate, decay = schedule.updates, schedule.learning_rate, schedule.weight_decay
    minimise(network, batch_loss, updates, rate, decay, progress)


def minimise(
    network: nn.Module,
    batch_loss: Callable[[], Tensor],
    updates: int,
    learning_rate: float,
    weight_decay: float,
    progress: Progress | None,
) -> None:
    """AdamW with a one-cycle rate. `batch_loss` draws a new batch on each call."""
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(parameters, weight_decay=weight_decay, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=updates, pct_start=0.15
    )
    with _threads_for(network):
        for update in range(1, updates + 1):
            optimiser.zero_grad()
            torch.autograd.backward(batch_loss())
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            rates.step()
            if progress:
                progress(update, updates)


@contextmanager
def reproducibly(seed: int) -> Iterator[None]:
    """Seeds PyTorch's global generator, and afterwards gives the caller's back."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed % 2**64)
        yield


@contextmanager
def _threads_for(network: nn.Module) -> Iterator[None]:
    threads = torch.get_num_threads()
    if sum(parameter.numel() for parameter in network.parameters()) < _THREADED_FROM:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _batches(cases: int, size: int) -> Iterator[list[int]]:
    """Endless full batches, in which every case comes once an epoch."""
    waiting: list[int] = []
    while True:
        while len(waiting) < size:
            waiting += torch.randperm(cases).tolist()
        yield waiting[-size:]
        del waiting[-size:]
