"""One forward and backward pass of spikec's SRM layers, beside snnTorch's two-state neurons.

Usage: python bench/training.py. Both get the same spikes and the same first weights, in batches
of 32 on one thread, and pass gradients through the reset. Times are the processor's, in
milliseconds, and the least of several passes that take turns.
"""

import time
from collections.abc import Callable
from itertools import pairwise

import snntorch
import torch
from snntorch import surrogate
from torch import Tensor, nn

from spikec.training import SrmLayer

NETWORKS = ((36, 64, 25), (45, 300, 300, 25))
CASES, STEPS, INPUT_RATE, PASSES = 32, 144, 0.1, 15


class Peer(nn.Module):
    """A layer at a time, so that snnTorch too needs only one matrix product a layer."""

    def __init__(self, like: SrmLayer) -> None:
        super().__init__()
        self.weight = nn.Parameter(like.weight.detach() * like.current_gain)
        voltage_decay, current_decay, _ = like.decays
        self.neurons = snntorch.Synaptic(
            current_decay, voltage_decay, spike_grad=surrogate.sigmoid(like.sharpness)
        )

    def forward(self, spikes: Tensor) -> Tensor:
        current, voltage = self.neurons.reset_mem()
        fired = []
        for drive in (spikes @ self.weight).unbind(1):
            spike, current, voltage = self.neurons(drive, current, voltage)
            fired.append(spike)
        return torch.stack(fired, 1)


def milliseconds(work: Callable[[], None]) -> float:
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started)


def compared(sizes: tuple[int, ...]) -> dict[str, float]:
    torch.manual_seed(0)
    layers = [SrmLayer(*pair) for pair in pairwise(sizes)]
    networks = {"spikec": nn.Sequential(*layers), "snnTorch": nn.Sequential(*map(Peer, layers))}
    spikes = (torch.rand(CASES, STEPS, sizes[0]) < INPUT_RATE).float()
    targets = torch.randint(sizes[-1], (CASES,))

    def one_pass(network: nn.Module) -> float:
        network.zero_grad()
        return milliseconds(
            lambda: nn.functional.cross_entropy(network(spikes).sum(1), targets).backward()
        )

    passes = [[one_pass(network) for network in networks.values()] for _ in range(PASSES)]
    ours, theirs = map(min, zip(*passes, strict=True))
    with torch.no_grad():
        firing = float(networks["spikec"][:-1](spikes).mean())
    return {"spikec": ours, "snnTorch": theirs, "ratio": theirs / ours, "hidden firing": firing}


def figures() -> dict[str, dict[str, float]]:
    torch.set_num_threads(1)
    return {"-".join(map(str, sizes)): compared(sizes) for sizes in NETWORKS}


if __name__ == "__main__":
    for network, found in figures().items():
        print(network, ", ".join(f"{key} {value:.3g}" for key, value in found.items()))
