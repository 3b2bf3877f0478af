"""Networks trained in snnTorch, Norse and SpikingJelly, in floats, in integers and on a board.

Usage: python bench/imports.py [SEED]. The data are scikit-learn's digits. The quantiser sees only
the training split. The last network, for an event camera, is untrained, with generated input.
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import snntorch as snn
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from snntorch import spikegen
from spikingjelly.activation_based import functional, layer, neuron, surrogate
from torch import Tensor, nn

import spikec
from spikec.commands.reporting import percent, table

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from loaded_norse import norse

STEPS, EPOCHS, VERIFIED_CASES = 16, 25, 4
BOARD = "nucleo_f411re"


class Dense(nn.Module):
    """snnTorch: the image is the input current at every step."""

    def __init__(self) -> None:
        super().__init__()
        self.fc1, self.lif1 = nn.Linear(64, 96), snn.Leaky(beta=0.9)
        self.fc2, self.lif2 = nn.Linear(96, 10), snn.Leaky(beta=0.9)

    def code(self, images: Tensor) -> Tensor:
        return images

    def forward(self, images: Tensor) -> Tensor:
        mem1, mem2, spikes = self.lif1.init_leaky(), self.lif2.init_leaky(), []
        for _ in range(STEPS):
            spk1, mem1 = self.lif1(self.fc1(self.code(images)), mem1)
            spk2, mem2 = self.lif2(self.fc2(spk1), mem2)
            spikes.append(spk2)
        return torch.stack(spikes).sum(0)


class RateCoded(Dense):
    """snnTorch, trained on random spikes. The imported model makes regular ones."""

    def code(self, images: Tensor) -> Tensor:
        return spikegen.rate_conv(images)


class Recurrent(nn.Module):
    """Norse: the image comes a row at a time, each for two steps."""

    def __init__(self) -> None:
        super().__init__()
        fast = norse.LIFParameters(tau_mem_inv=torch.tensor(300.0), v_th=torch.tensor(0.5), alpha=5)
        self.hidden, self.out = norse.LIFRecurrentCell(8, 96, fast), norse.LILinearCell(96, 10)

    def forward(self, rows: Tensor) -> Tensor:
        hidden = out = None
        for step in range(STEPS):
            spikes, hidden = self.hidden(rows[:, step], hidden)
            voltages, out = self.out(spikes, out)
        return voltages


class Convolutional(nn.Module):
    """SpikingJelly, in multi-step mode."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(
                layer.Conv2d(1, 8, 3, padding=1),
                layer.BatchNorm2d(8),
                spiking(),
                layer.MaxPool2d(2),
            ),
            *(layer.Conv2d(8, 16, 3, padding=1), layer.BatchNorm2d(16), spiking()),
            *(layer.AvgPool2d(2), layer.Flatten(), layer.Linear(64, 10), spiking()),
        )
        functional.set_step_mode(self, "m")

    def forward(self, images: Tensor) -> Tensor:
        functional.reset_net(self)
        return self.layers(images.unsqueeze(0).repeat(STEPS, 1, 1, 1, 1)).sum(0)


def spiking() -> nn.Module:
    return neuron.IFNode(surrogate_function=surrogate.ATan())


@dataclass(frozen=True)
class Task:
    build: Callable[[], nn.Module]
    shaped: Callable[[Tensor], Tensor]
    options: dict[str, object]


STATIC = {"encoding": "constant", "steps": STEPS}
TASKS = {
    "dense, snnTorch": Task(Dense, lambda images: images, STATIC),
    "rate-coded, snnTorch": Task(RateCoded, lambda images: images, STATIC | {"encoding": "rate"}),
    "recurrent, Norse": Task(
        Recurrent,
        lambda images: images.view(-1, 8, 8).repeat_interleave(2, dim=1),
        {"encoding": "values", "batch_first": True, "readout": "membrane_last"},
    ),
    "convolutional, SpikingJelly": Task(Convolutional, lambda x: x.view(-1, 1, 8, 8), STATIC),
}


def trained(network: nn.Module, x: Tensor, y: Tensor, epochs: int) -> nn.Module:
    optimiser = torch.optim.Adam(network.parameters(), 5e-3)
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).split(64):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
            optimiser.step()
    return network.eval()


def digits_model(task: Task, folder: Path, seed: int, epochs: int = EPOCHS) -> tuple[float, object]:
    """Writes model.onnx, test.npz and few.npz. Returns the framework's accuracy and the import."""
    torch.manual_seed(seed)
    images, labels = load_digits(return_X_y=True)
    split = train_test_split(images / 16, labels, test_size=0.4, random_state=seed)
    x, test_x = (task.shaped(torch.tensor(part, dtype=torch.float32)) for part in split[:2])
    y, test_y = map(torch.tensor, split[2:])
    network = trained(task.build(), x, y, epochs)
    with torch.no_grad():
        accuracy = float((network(test_x).argmax(1) == test_y).double().mean())
    samples = test_x.flatten(1)[:, None] if "steps" in task.options else test_x
    np.savez(folder / "test.npz", x=samples, y=test_y)
    np.savez(folder / "few.npz", x=samples[:VERIFIED_CASES])
    return accuracy, spikec.from_torch(network, x, folder / "model.onnx", **task.options)


def event_camera_model(folder: Path, seed: int) -> object:
    """The shape of the NIR paper's network for N-MNIST. Writes model.onnx and few.npz."""
    torch.manual_seed(seed)
    network = nn.Sequential(
        *(nn.Conv2d(2, 16, 5, 2, 1), spiking(), nn.Conv2d(16, 16, 3, 1, 1), spiking()),
        *(nn.AvgPool2d(2), nn.Conv2d(16, 8, 3, 1, 1), spiking(), nn.AvgPool2d(2), nn.Flatten()),
        *(nn.Linear(128, 256), spiking(), nn.Linear(256, 10), spiking()),
    )
    with torch.no_grad():
        for weights in (weights for weights in network.parameters() if weights.ndim > 1):
            weights *= 3
    events = (torch.rand(20, 32, 2, 34, 34) < 0.1 * torch.rand(32, 2, 34, 34)).float()
    np.savez(folder / "few.npz", x=events[:, :2].transpose(0, 1).flatten(2))
    return spikec.from_torch(network, events, folder / "model.onnx", encoding="spikes")


def on_the_board(folder: Path, imported) -> tuple[object, ...]:
    built = spikec.compile(imported.model, folder / "project", board=BOARD)
    checked = spikec.verify(built.project, folder / "few.npz")
    bits = "-".join(map(str, imported.weight_bits.values()))
    sizes = built.model_flash_bytes, built.model_ram_bytes
    return sum(imported.neurons), bits, *sizes, checked.cost_per_case, checked.mismatches


def main(seed: int) -> None:
    titles = "network,framework,float,integer,neurons,bits,flash,RAM,instructions a case,mismatches"
    rows = [tuple(titles.split(","))]
    for title, task in TASKS.items():
        with tempfile.TemporaryDirectory() as scratch:
            accuracy, imported = digits_model(task, Path(scratch), seed)
            scored = spikec.eval(imported.model, Path(scratch, "test.npz"))
            shares = map(percent, (accuracy, scored.accuracy_float, scored.accuracy_integer))
            rows.append((title, *shares, *on_the_board(Path(scratch), imported)))
    with tempfile.TemporaryDirectory() as scratch:
        imported = event_camera_model(Path(scratch), seed)
        rows.append(
            ("2 x 34 x 34 events", None, None, None, *on_the_board(Path(scratch), imported))
        )
    print(table(rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
