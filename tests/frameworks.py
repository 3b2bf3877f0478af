"""Running a framework's network, and an imported one, for their outputs at every step."""

import numpy as np
import pytest
import torch
from torch import nn

import spikec
from spikec.compiler import model_file
from spikec.compiler.reference import read_samples, simulate

STEPS, CASES = 30, 12


@pytest.fixture(autouse=True)
def float64():
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture
def imported(tmp_path):
    def run(network, example, encoding="spikes", **options):
        options |= {"encoding": encoding, "min_agreement": 0}
        return spikec.from_torch(network, example, tmp_path / "model.onnx", **options)

    return run


def two_layers(make, container=nn.Sequential, **scales):
    return lively(container(nn.Linear(9, 14), make(14), nn.Linear(14, 5), make(5)), **scales)


def each(size, low, high):
    return torch.empty(size).uniform_(low, high)


def in_float64(network):
    """snnTorch's own step functions return float32, whatever they are given."""
    for module in network.modules():
        if hasattr(module, "spike_grad"):
            module.spike_grad = lambda voltage: (voltage > 0).to(voltage.dtype)
    return network


def spike_trains(*shape):
    return (torch.rand(STEPS, CASES, *shape) < 0.3).to(torch.get_default_dtype())


def lively(network, gain=3.0, lift=0.1):
    """Weights large enough for spikes to reach the output, and batch norm with statistics."""
    with torch.no_grad():
        for name, weights in network.named_parameters():
            if "weight" in name and weights.ndim > 1:
                weights.copy_(gain * (weights + lift * weights.abs().max()))
        for module in network.modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                for values in (module.weight, module.running_var):
                    values.uniform_(0.5, 1.5)
                for values in (module.bias, module.running_mean):
                    values.uniform_(-0.2, 0.2)
    return in_float64(network).eval()


def history(graph, inputs, node=None, state="output"):
    """Steps x cases x neurons, for samples x cases x features; by default of what is read out."""
    inputs = np.asarray(inputs, np.float64)
    cases = [read_samples(graph, case.reshape(len(case), -1)) for case in inputs.swapaxes(0, 1)]
    moments = simulate(graph, cases, every_step=True)
    name = node or graph.readout.source
    return np.array([moment.simulation.states[name][state] for moment in moments], np.float64)


def float_graph(imported):
    return model_file.load(imported.model).floats


def assert_same_spikes(imported, inputs, wanted):
    wanted = wanted.detach().flatten(2).numpy()
    assert 0.01 < (wanted > 0).mean() < 0.99, "the network shows too little to compare"
    model = model_file.load(imported.model)
    np.testing.assert_array_equal(history(model.floats, inputs), wanted)
    counts = history(model.integers, inputs).sum(0)
    assert np.abs(counts - wanted.sum(0)).mean() < 0.1 * wanted.sum(0).mean() + 0.1


def assert_same_voltages(imported, inputs, wanted, tolerance=1e-9):
    model = model_file.load(imported.model)
    found = history(model.floats, inputs, state="voltage")
    assert found.std() > 1e-3
    np.testing.assert_allclose(found, wanted.detach().flatten(2).numpy(), atol=tolerance)
    integers = history(model.integers, inputs, state="voltage")
    assert np.corrcoef(integers.ravel(), found.ravel())[0, 1] > 0.9


@torch.no_grad()
def stepped(network, inputs):
    """For snnTorch and SpikingJelly networks that keep their own state."""
    for module in network.modules():
        for method in ("reset_mem", "reset"):
            if callable(getattr(module, method, None)):
                getattr(module, method)()
    return torch.stack([network(step) for step in inputs])


@torch.no_grad()
def threaded(network, inputs):
    """For Norse networks, which hand their state back."""
    outputs, state = [], None
    for step in inputs:
        output, state = network(step, state)
        outputs.append(output)
    return torch.stack(outputs)
