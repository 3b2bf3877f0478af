"""Trains spikec's layers in an ordinary PyTorch loop, and writes waves.onnx and waves.npz."""

import numpy as np
import torch

import spikec
from spikec.training import BinnedReadout, CubaEncoder, Sampler, SrmClassifier, SrmLayer


def waves(cases: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Noisy sine waves of 64 samples, slow or fast."""
    labels = torch.arange(cases) % 2
    phase = torch.arange(64) * (0.1 + 0.3 * labels[:, None]) + 6 * torch.rand(cases, 1)
    return (phase.sin() + 0.05 * torch.randn(cases, 64))[..., None], labels


torch.manual_seed(0)
samples, labels = waves(64)
network = SrmClassifier(
    Sampler(channels=1, factor=4, motion=True),
    CubaEncoder(features=2, size=16, mix=True),
    [SrmLayer(16, 16, tau_m=4, tau_s=1)],
    BinnedReadout(16, classes=2),
)
network.fit_input(list(samples))
optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
for _ in range(200):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(network(samples), labels).backward()
    optimiser.step()

spikec.from_torch(network, samples, "waves.onnx", classes=["slow", "fast"])
fresh_samples, fresh_labels = waves(40)
np.savez("waves.npz", x=fresh_samples, y=np.array(["slow", "fast"])[fresh_labels])
print(spikec.eval("waves.onnx", "waves.npz"))
