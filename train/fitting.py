"""The training loop: backpropagation through time with surrogate gradients."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from spikec.training.augmentation import Augmentation, RunningSums
from spikec.training.layers import SrmClassifier

# Called after each update with the updates done and their total.
Progress = Callable[[int, int], None]
# Below this many parameters more threads only wait for each other.
_THREADED_FROM = 50_000
# Small batches are made several at a time, in about this many numbers.
_NUMBERS_AT_ONCE = 1 << 16
# A class with this many times fewer cases than the largest is drawn as if it had that many.
_RARE = 4


@dataclass(frozen=True)
class Schedule:
    """How to train. `activity_cost` is the loss for a population that fires once on every step.

    With `mixup`, each case and its label are blended with up to that share of another case.
    `dropout` is the share of neurons that the readout misses in a case.
    """

    updates: int
    learning_rate: float
    weight_decay: float
    activity_cost: float
    label_smoothing: float = 0.1
    mixup: float = 0.0
    dropout: float = 0.0
    batch_size: int = 32
    augmentation: Augmentation = field(default_factory=Augmentation)


def fit(
    network: SrmClassifier,
    cases: list[Tensor],
    targets: Tensor,
    schedule: Schedule,
    progress: Progress | None = None,
) -> None:
    """Trains `network` in place, drawing on PyTorch's global random generator."""
    batches = _batches(network, cases, targets, schedule)

    def batch_loss() -> Tensor:
        values, steps, wanted = next(batches)
        trains = network.respond(values, steps)
        seen = nn.functional.dropout1d(trains[-1].mT, schedule.dropout).mT
        logits = network.readout(seen)
        wanted = nn.functional.pad(wanted, (0, logits.shape[1] - wanted.shape[1]))
        loss = nn.functional.cross_entropy(logits, wanted, label_smoothing=schedule.label_smoothing)
        if not schedule.activity_cost:
            return loss
        cost_a_step = schedule.activity_cost / (int(steps.sum()) * network.hold)
        return sum((train.sum() * (cost_a_step / train.shape[-1]) for train in trains), loss)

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


def _batches(
    network: SrmClassifier, cases: list[Tensor], targets: Tensor, schedule: Schedule
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Endless batches: the sampler's output, each case's steps, and its share of each class."""
    sampler, size, changes = network.sampler, schedule.batch_size, schedule.augmentation
    sums, shares = RunningSums(cases, sampler), nn.functional.one_hot(targets).float()
    numbers = size * sampler.size * int(sampler.steps(sums.lengths.max()))
    for chosen in _draws(targets, size * (1 + _NUMBERS_AT_ONCE // numbers)):
        lengths = sums.lengths[chosen]
        values, wanted = sums.steps(chosen, lengths, sampler, changes), shares[chosen]
        if schedule.mixup:
            others, blend = chosen.roll(1), schedule.mixup * torch.rand(len(chosen), 1)
            values.lerp_(sums.steps(others, lengths, sampler, changes), blend[..., None])
            wanted.lerp_(shares[others], blend)
        for start in range(0, len(chosen), size):
            batch = slice(start, start + size)
            steps = sampler.steps(lengths[batch])
            yield values[batch, : int(steps.max())], steps, wanted[batch]


def _draws(targets: Tensor, size: int) -> Iterator[Tensor]:
    """Endless lots of `size` cases, from epochs that repeat those of rare classes."""
    counts = targets.bincount()
    repeats = (counts.max() / _RARE / counts[targets]).round().clamp(min=1).long()
    epoch = torch.arange(len(targets)).repeat_interleave(repeats)
    waiting = epoch[:0]
    while True:
        while len(waiting) < size:
            waiting = torch.cat([waiting, epoch[torch.randperm(len(epoch))]])
        yield waiting[:size]
        waiting = waiting[size:]
