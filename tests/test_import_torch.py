"""`from_torch` against the real frameworks: in float64 every spike is the same."""

# ruff: noqa: F811  (an imported fixture is also an argument)

import numpy as np
import pytest
import snntorch as snn
import torch
from frameworks import (
    CASES,
    STEPS,
    assert_same_spikes,
    assert_same_voltages,
    each,
    float64,  # noqa: F401
    float_graph,
    imported,  # noqa: F401
    lively,
    spike_trains,
    stepped,
    threaded,
    two_layers,
)
from loaded_norse import norse
from norse.torch.functional.reset import reset_subtract
from spikingjelly.activation_based import functional, layer, neuron
from torch import nn
from torch.nn import functional as F

from spikec import ModelError
from spikec.compiler.reference import final_scores

SNNTORCH = {
    "Leaky": lambda size, **options: snn.Leaky(0.9, **options),
    "Leaky, one each": lambda size, **options: snn.Leaky(
        each(size, -0.1, 1.2), each(size, 0.5, 1.5), **options
    ),
    "Synaptic": lambda size, **options: snn.Synaptic(each(size, 0, 0.6), 0.7, 2.0, **options),
    "RLeaky": lambda size, **options: snn.RLeaky(0.8, linear_features=size, **options),
    "RLeaky, one to one": lambda size, **options: snn.RLeaky(
        0.8, V=each(size, -1, 1), all_to_all=False, **options
    ),
}


@pytest.mark.parametrize("delay", [True, False])
@pytest.mark.parametrize("reset", ["subtract", "zero", "none"])
@pytest.mark.parametrize("kind", SNNTORCH)
def test_snntorch_neurons(kind, reset, delay, imported):
    options = {"init_hidden": True, "reset_mechanism": reset, "reset_delay": delay}
    network, spikes = two_layers(lambda size: SNNTORCH[kind](size, **options)), spike_trains(9)
    assert_same_spikes(imported(network, spikes), spikes, stepped(network, spikes))


@pytest.mark.parametrize("reset", ["subtract", "zero"])
def test_snntorch_lapicque(reset, imported):
    options = {"R": 3.0, "C": 1.5, "init_hidden": True, "reset_mechanism": reset}
    network, spikes = two_layers(lambda _: snn.Lapicque(**options), gain=6), spike_trains(9)
    assert_same_spikes(imported(network, spikes), spikes, stepped(network, spikes))


class Recurrent(nn.Module):
    """Explicit state, a time loop over batch-first input, a skip connection and a delay."""

    def __init__(self, reset, delay):
        super().__init__()
        options = {"reset_mechanism": reset, "reset_delay": delay}
        self.fc1, self.fc2, self.back = nn.Linear(9, 14), nn.Linear(14 + 9, 5), nn.Linear(5, 14)
        self.lif1 = snn.RSynaptic(0.5, 0.8, linear_features=14, **options)
        self.lif2 = snn.Leaky(0.85, **options)

    def forward(self, x):
        spk1, syn1, mem1 = torch.zeros(3, len(x), 14)
        mem2, spk2 = self.lif2.init_leaky(), torch.zeros(len(x), 5)
        spikes, voltages = [], []
        for step in range(x.shape[1]):
            current = self.fc1(x[:, step]) - 0.5 * self.back(spk2)
            spk1, syn1, mem1 = self.lif1(current, spk1, syn1, mem1)
            earlier = x[:, step - 3] if step >= 3 else torch.zeros_like(x[:, 0])
            spk2, mem2 = self.lif2(self.fc2(torch.cat([spk1, earlier], dim=1)), mem2)
            spikes.append(spk2)
            voltages.append(mem2)
        return torch.stack(spikes), torch.stack(voltages)


@pytest.mark.parametrize("delay", [True, False])
@pytest.mark.parametrize("reset", ["subtract", "zero", "none"])
def test_a_custom_forward_with_cycles_and_delays(reset, delay, imported):
    network = lively(Recurrent(reset, delay), gain=2, lift=0.03)
    values = torch.randn(STEPS, CASES, 9).float().double()
    example = values.transpose(0, 1)
    spikes, voltages = network(example)
    options = {"encoding": "values", "batch_first": True}
    assert_same_spikes(imported(network, example, **options), values, spikes)
    assert_same_voltages(
        imported(network, example, readout="membrane", **options), values, voltages
    )


class Convolutional(nn.Module):
    """As in snnTorch's tutorial: pooling before the neurons, and the batch size written in."""

    def __init__(self):
        super().__init__()
        self.conv1, self.lif1 = nn.Conv2d(1, 4, 3), snn.Leaky(0.5)
        self.conv2, self.lif2 = nn.Conv2d(4, 6, 2, padding=1), snn.Leaky(0.5)
        self.lif3 = snn.RLeaky(0.6, conv2d_channels=6, kernel_size=3)
        self.fc, self.lif4 = nn.Linear(6 * 3 * 3, 5), snn.Leaky(0.5)

    def forward(self, x):
        mem1, mem2, mem4 = (lif.init_leaky() for lif in (self.lif1, self.lif2, self.lif4))
        (spk3, mem3), record = self.lif3.init_rleaky(), torch.zeros(STEPS, CASES, 5)
        for step in range(STEPS):
            spk1, mem1 = self.lif1(F.max_pool2d(self.conv1(x), 2), mem1)
            spk2, mem2 = self.lif2(F.avg_pool2d(self.conv2(spk1), 2), mem2)
            spk3, mem3 = self.lif3(spk2 * 0.7, spk3, mem3)
            record[step], mem4 = self.lif4(self.fc(spk3.view(CASES, -1)), mem4)
        return record


def test_constant_input_to_a_convolutional_network(imported):
    network, images = (
        lively(Convolutional(), gain=3, lift=0.2),
        torch.rand(CASES, 1, 12, 12).float().double(),
    )
    model = imported(network, images, "constant", steps=STEPS)
    assert_same_spikes(model, images[None], network(images))
    assert model.neurons == [100, 54, 54, 5]


SPIKINGJELLY = {
    "IF": neuron.IFNode,
    "LIF": lambda **options: neuron.LIFNode(3.0, v_threshold=0.4, **options),
    "LIF, whole input": lambda **options: neuron.LIFNode(3.0, decay_input=False, **options),
    "parametric": lambda **options: neuron.ParametricLIFNode(2.5, v_threshold=0.4, **options),
    "current-based": neuron.CUBALIFNode,
}


@pytest.mark.parametrize("v_reset", [0.0, -0.2, None])
@pytest.mark.parametrize("kind", SPIKINGJELLY)
def test_spikingjelly_neurons(kind, v_reset, imported):
    network, spikes = two_layers(lambda _: SPIKINGJELLY[kind](v_reset=v_reset)), spike_trains(9)
    assert_same_spikes(imported(network, spikes), spikes, stepped(network, spikes))


class MultiStep(nn.Module):
    """As in SpikingJelly's tutorial: the first convolution runs once, outside the time loop."""

    def __init__(self):
        super().__init__()
        self.static = nn.Sequential(nn.Conv2d(2, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4))
        self.rest = nn.Sequential(
            neuron.IFNode(),
            layer.MaxPool2d(2, 2),
            layer.Conv2d(4, 6, (3, 2), padding=(2, 1), dilation=(2, 1), groups=2),
            layer.BatchNorm2d(6),
            neuron.LIFNode(),
            layer.AvgPool2d(3, 2, 1),
            layer.Flatten(),
            layer.Dropout(0.5),
            layer.Linear(6 * 2 * 3, 12),
            neuron.LIFNode(v_threshold=0.3),
            layer.VotingLayer(3),
        )
        functional.set_step_mode(self.rest, "m")

    def forward(self, x):
        return self.rest(self.static(x).unsqueeze(0).repeat(STEPS, 1, 1, 1, 1)).mean(0)


def test_multi_step_mode_with_batch_norm_pooling_and_voting(imported):
    network, images = lively(MultiStep()), torch.rand(CASES, 2, 8, 8).float().double()
    wanted = network(images).detach().numpy() * STEPS * 3
    graph = float_graph(imported(network.train(), images, "constant", steps=STEPS))
    assert network.training
    assert wanted.std() > 1
    np.testing.assert_allclose(
        final_scores(graph, list(images.flatten(1)[:, None].numpy())), wanted
    )


def test_one_dimensional_convolution(imported):
    network = nn.Sequential(
        nn.BatchNorm1d(3),
        nn.Conv1d(3, 4, 4, padding="same"),
        neuron.LIFNode(),
        nn.MaxPool1d(3, 2, 1),
        nn.Conv1d(4, 5, 3, stride=2),
        nn.MaxPool1d(2),
        nn.Flatten(),
        nn.Linear(10, 6),
        nn.BatchNorm1d(6),
        neuron.IFNode(),
    )
    spikes = spike_trains(3, 17)
    assert_same_spikes(imported(lively(network), spikes), spikes, stepped(network, spikes))


def norse_parameters(kind, **values):
    fields = {"tau_mem_inv": 250.0, "tau_syn_inv": 400.0, "v_th": 0.5} | values
    return kind(
        **{key: torch.tensor(value) for key, value in fields.items() if key in kind._fields}
    )


LEVELS = {"v_leak": 0.1, "v_reset": -0.2}
NORSE = {
    "LIF": lambda _: norse.LIFCell(),
    "LIF, other levels": lambda _: norse.LIFCell(norse_parameters(norse.LIFParameters, **LEVELS)),
    "box": lambda _: norse.LIFBoxCell(norse_parameters(norse.LIFBoxParameters, **LEVELS), dt=2e-3),
    "box, subtracting": lambda _: norse.LIFBoxCell(
        norse.LIFBoxParameters(v_th=torch.tensor(0.3), reset_method=reset_subtract)
    ),
    "IAF": lambda _: norse.IAFCell(norse_parameters(norse.IAFParameters, v_reset=-0.2)),
    "recurrent": lambda size: norse.LIFRecurrentCell(size, size),
}


@pytest.mark.parametrize("kind", NORSE)
def test_norse_neurons(kind, imported):
    network, spikes = two_layers(NORSE[kind], norse.SequentialState), spike_trains(9)
    assert_same_spikes(imported(network, spikes), spikes, threaded(network, spikes))


@pytest.mark.parametrize("last", [norse.LICell, norse.LIBoxCell, lambda: norse.LILinearCell(4, 3)])
def test_norse_integrators_as_hidden_layer_and_as_readout(last, imported):
    layers = (nn.Linear(9, 8), norse.LIBoxCell(), nn.Linear(8, 7), norse.LIFCell(), nn.Linear(7, 4))
    network, spikes = lively(norse.SequentialState(*layers, last()), lift=0.3), spike_trains(9)
    voltages = threaded(network, spikes)
    for readout, wanted in (
        ("membrane", voltages.sum(0)),
        ("membrane_peak", voltages.amax(0)),
        ("membrane_last", voltages[-1]),
    ):
        model = imported(network, spikes, readout=readout)
        assert_same_voltages(model, spikes, voltages, tolerance=1e-6)
        scores = final_scores(float_graph(model), list(spikes.transpose(0, 1).numpy()))
        np.testing.assert_allclose(scores, wanted, atol=1e-5)
        assert model.agreement == 1


class Encoding(nn.Module):
    """As in Norse's tutorial: an encoder, layers over the whole sequence, the peak voltage."""

    def __init__(self):
        super().__init__()
        self.encoder = norse.ConstantCurrentLIFEncoder(STEPS)
        self.layers = norse.SequentialState(
            norse.Lift(nn.Linear(9, 14)), norse.LIF(), nn.Linear(14, 5), norse.LI()
        )

    def forward(self, x):
        voltages, _ = self.layers(self.encoder(x * 5))
        return F.log_softmax(torch.max(voltages, 0)[0], dim=1)


def test_a_readout_that_is_not_the_modules_is_refused(imported):
    network, values = lively(Encoding(), lift=0.05), torch.rand(CASES, 9).float().double()
    graph = float_graph(imported(network, values, "constant", steps=STEPS, readout="membrane_peak"))
    scores = torch.tensor(final_scores(graph, list(values[:, None].numpy())))
    np.testing.assert_allclose(scores.log_softmax(1), network(values).detach(), atol=1e-5)
    with pytest.raises(ModelError, match="no spikes to count"):
        imported(network, values, "constant", steps=STEPS, readout="count")
