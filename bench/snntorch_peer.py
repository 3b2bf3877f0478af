"""Scores a 32-64-10 network in snnTorch, as its users would.

Usage: python bench/snntorch_peer.py DATA.npz
"""

import sys
from pathlib import Path

import numpy as np
import snntorch
import torch

BATCH = 128


@torch.no_grad()
def in_snntorch(data: Path) -> None:
    torch.set_num_threads(1)
    first, second = torch.nn.Linear(32, 64), torch.nn.Linear(64, 10)
    hidden, output = (snntorch.Leaky(0.9, reset_mechanism="zero") for _ in range(2))
    for batch in torch.from_numpy(np.load(data)["x"]).split(BATCH):
        inner, outer, counts = hidden.reset_mem(), output.reset_mem(), 0
        for step in batch.float().unbind(1):
            spikes, inner = hidden(first(step), inner)
            spikes, outer = output(second(spikes), outer)
            counts += spikes


if __name__ == "__main__":
    in_snntorch(Path(sys.argv[1]))
