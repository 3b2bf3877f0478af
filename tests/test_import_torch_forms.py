"""`from_torch` on the other ways to write a network, and what it refuses."""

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
    float64,  # noqa: F401
    float_graph,
    history,
    imported,  # noqa: F401
    lively,
    spike_trains,
    stepped,
    threaded,
    two_layers,
)
from loaded_norse import norse
from snntorch import spikegen, utils
from spikingjelly.activation_based import encoding, functional, layer, neuron
from torch import nn
from torch.nn import functional as F

import spikec
from spikec import DataError, ModelError
from spikec.compiler import ir
from spikec.compiler.reference import final_scores


def test_rates_become_regular_spikes(imported):
    network, rates = two_layers(lambda _: neuron.IFNode()), torch.rand(CASES, 9)
    model = imported(network, rates, "rate", steps=STEPS)
    spikes = history(float_graph(model), rates[None], "encoder")
    assert np.abs(spikes.sum(0) - rates.numpy() * STEPS).max() < 1
    assert_same_spikes(model, rates[None], stepped(network, torch.tensor(spikes)))


class Drawing(nn.Module):
    """Makes its own random spikes, and weighs the last neurons' rates."""

    def __init__(self, draw):
        super().__init__()
        self.draw, self.head = draw, nn.Linear(5, 3)
        self.body = two_layers(lambda _: snn.Leaky(0.9, init_hidden=True))

    def forward(self, rates):
        utils.reset(self.body)
        return self.head(torch.stack([self.body(step) for step in self.draw(rates)]).sum(0))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rates: spikegen.rate(rates, num_steps=STEPS),
        lambda rates: [encoding.PoissonEncoder()(rates) for _ in range(STEPS)],
    ],
)
def test_a_module_that_draws_its_own_spikes_and_has_a_linear_head(draw, imported):
    network, rates = Drawing(draw), torch.rand(CASES, 9).float().double()
    graph = float_graph(imported(network, rates, "rate", steps=STEPS))
    network.draw = lambda _: torch.tensor(history(graph, rates[None], "encoder"))
    scores = final_scores(graph, list(rates[:, None].numpy()))
    np.testing.assert_allclose(scores / STEPS, network(rates).detach())


def test_spikingjelly_containers_and_an_integrator_read_from_its_attribute(imported):
    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = layer.LinearRecurrentContainer(neuron.LIFNode(v_threshold=0.5), 9, 9)
            self.second = nn.Sequential(nn.Linear(9, 9), neuron.IFNode())
            self.last = nn.Sequential(nn.Linear(9, 4), neuron.LIFNode(v_threshold=np.inf))

        def forward(self, x):
            x = self.first(x)
            self.last(x + F.relu(self.second(x)))
            return self.last[1].v

    network, spikes = lively(Network()), spike_trains(9)
    for readout, summary in (("membrane_last", "last"), (None, "sum")):
        model = imported(network, spikes, readout=readout)
        assert_same_voltages(model, spikes, stepped(network, spikes))
        assert float_graph(model).readout.summary == summary


def test_an_infinite_threshold_gives_voltages_at_the_output_and_nothing_elsewhere(imported):
    integrator, spikes = (nn.Linear(9, 4), neuron.IFNode(np.inf)), spike_trains(9)
    model = imported(nn.Sequential(*integrator), spikes)
    assert_same_voltages(model, spikes, integrator[0](spikes).cumsum(0))
    assert model.assumptions == ["the last layer's voltages, though the module returns its spikes"]
    with pytest.raises(ModelError, match="'1' has no spikes to count; use the membrane readout"):
        imported(nn.Sequential(*integrator), spikes, readout="count")
    with pytest.raises(ModelError, match="'1' never fires, as its threshold is infinite"):
        imported(nn.Sequential(*integrator, nn.Linear(4, 2), neuron.IFNode()), spikes)


def test_adaptive_pooling_may_leave_an_axis_alone(imported):
    network = nn.Sequential(nn.AdaptiveAvgPool2d((None, 2)), neuron.IFNode(0.9))
    spikes = spike_trains(1, 3, 4)
    assert_same_spikes(imported(network, spikes), spikes, stepped(network, spikes))


class Reducing(nn.Module):
    def __init__(self, reduce):
        super().__init__()
        self.reduce, self.body = reduce, nn.Sequential(nn.Conv2d(1, 4, 2), neuron.IFNode())

    def forward(self, spikes):
        functional.reset_net(self)
        return self.reduce(torch.stack([self.body(step) for step in spikes]))


def test_what_follows_the_last_neurons_is_kept_reported_or_refused(imported):
    network, spikes = lively(Reducing(lambda x: x.mean((0, 3, 4))), lift=0.3), spike_trains(1, 4, 4)
    model = imported(network, spikes)
    scores = final_scores(float_graph(model), list(spikes.transpose(0, 1).flatten(2).numpy()))
    np.testing.assert_allclose(scores / STEPS, network(spikes).detach())
    assert model.assumptions == []
    for reduce, complaint in (
        (lambda x: x.sum(0).amax((2, 3)), r"returns the shape \[7, 4\], but its last layer has 36"),
        (lambda x: x[:2].sum(0).flatten(1).flip(0), "flip in module 'Reducing' follows"),
    ):
        network.reduce = reduce
        with pytest.raises(ModelError, match=complaint):
            imported(network, spikes)
    network.reduce = lambda x: x[: STEPS // 2].sum((0, 3, 4))
    assert "may stand in for the module's result" in str(imported(network, spikes))


class Cell(nn.Module):
    """One step, with its states as arguments. The first neurons hand on their voltage."""

    def __init__(self):
        super().__init__()
        self.fc1, self.integrator = nn.Linear(9, 8), snn.Leaky(0.6, reset_mechanism="none")
        self.fc2, self.lif = nn.Linear(8, 5), snn.Leaky(0.9, threshold=3.0)

    def forward(self, x, mem1, mem2):
        _, mem1 = self.integrator(self.fc1(x), mem1)
        spikes, mem2 = self.lif(self.fc2(mem1), mem2)
        return spikes, mem1, mem2


def test_a_cell_with_several_states_that_hands_on_a_voltage(imported):
    network, spikes = lively(Cell(), gain=2, lift=0.3), spike_trains(9)
    model = imported(network, spikes)
    assert model.neurons == [8, 5]
    assert_same_spikes(model, spikes, torch.stack([network(x, None, None)[0] for x in spikes]))


def test_norses_recurrent_container(imported):
    loop = norse.RecurrentSequential(norse.LIFCell(), nn.Linear(6, 6, bias=False))
    network = lively(norse.SequentialState(nn.Linear(9, 6), loop, norse.LIFCell()))
    spikes = spike_trains(9)
    assert_same_spikes(imported(network, spikes), spikes, threaded(network, spikes))


@pytest.mark.parametrize("kind", [neuron.NonSpikingIFNode, neuron.NonSpikingLIFNode])
def test_spikingjellys_integrators(kind, imported):
    layers = (
        nn.Linear(9, 8),
        neuron.IFNode(step_mode="m"),
        nn.Linear(8, 4),
        kind(decode="max-mem"),
    )
    network, spikes = lively(nn.Sequential(*layers)), spike_trains(9)
    model = imported(network, spikes, readout="membrane_peak")
    scores = final_scores(float_graph(model), list(spikes.transpose(0, 1).numpy()))
    np.testing.assert_allclose(scores, network(spikes).detach(), atol=1e-9)
    assert model.assumptions == []


def test_pooled_values_do_not_saturate(imported):
    layers = (nn.AvgPool2d(6), nn.Flatten(), nn.Linear(4, 6), norse.LIBoxCell())
    network, images = norse.SequentialState(*layers), torch.rand(99, 1, 2, 2)
    assert imported(network, F.interpolate(images, 12), "constant", steps=4).agreement > 0.97


def test_weights_widen_only_where_decisions_need_it(imported):
    network, spikes = two_layers(lambda _: neuron.IFNode(), lift=0), spike_trains(9).repeat(1, 8, 1)
    spikes = spikes[torch.rand(STEPS, 8 * CASES).argsort(0), torch.arange(8 * CASES)]
    with torch.no_grad():
        network[0].weight[0, 0] = -400
    model = imported(network, spikes)
    assert next(iter(model.weight_bits.values())) == 16
    narrow = imported(network, spikes, widen=False)
    assert set(narrow.weight_bits.values()) == {8}
    assert model.agreement > 0.97 > narrow.agreement


def test_what_integers_cannot_keep_is_refused(tmp_path):
    network = lively(norse.SequentialState(nn.Linear(9, 4), norse.LIBoxCell()))
    with torch.no_grad():
        network[0].bias.fill_(1e7)
    with pytest.raises(ModelError, match=r"keep only \d+% .* weights of up to 16 bits"):
        spikec.from_torch(network, spike_trains(9), tmp_path / "model.onnx", encoding="spikes")
    assert not list(tmp_path.iterdir())


class Multiplying(nn.Module):
    def forward(self, x):
        return torch.mm(x, mat2=torch.eye(14))


class Meddling(snn.Leaky):
    def forward(self, current):
        self.mem = self.mem * 0.3
        return super().forward(current)


@pytest.mark.parametrize(
    ("middle", "complaint"),
    [
        (nn.ReLU(), "relu in module '1' is not a layer that spikec has"),
        (nn.LayerNorm(14), "layer_norm in module '1' is not a layer"),
        (Multiplying(), "mm in module '1' cannot be read .*; use its layer in torch.nn"),
        (snn.Alpha(0.9, 0.8, init_hidden=True), "module '1' is a Alpha; of snntorch's neurons"),
        (neuron.QIFNode(), "module '1' is a QIFNode"),
        (snn.Leaky(0.9, init_hidden=True, graded_spikes_factor=2.0), "module '1' has graded"),
        (Meddling(0.9, init_hidden=True), "module '1' does not behave as spikec has read it"),
    ],
)
def test_what_spikec_cannot_follow_is_refused_by_name(middle, complaint, imported):
    network = lively(nn.Sequential(nn.Linear(9, 14), middle, nn.Linear(14, 5), neuron.IFNode()))
    with pytest.raises(ModelError, match=complaint):
        imported(network.double(), spike_trains(9))


def test_bad_requests_are_named(imported):
    network, spikes = two_layers(lambda _: neuron.IFNode()), spike_trains(9)
    for error, complaint, call in (
        (ModelError, "has no neurons", lambda: imported(nn.Linear(9, 3), spikes)),
        (ModelError, "say how the input is encoded", lambda: imported(network, spikes, None)),
        (ModelError, "needs the number of steps", lambda: imported(network, spikes[0], "constant")),
        (ModelError, "cannot run the module", lambda: imported(network, spikes[..., :8])),
        (DataError, "spikes are 0 or 1", lambda: imported(network, spikes * 2)),
        (DataError, "check `batch_first`", lambda: imported(network, spikes, steps=CASES)),
        (
            ModelError,
            "sigmoid in module '1' follows",
            lambda: imported(nn.Sequential(network, nn.Sigmoid()), spikes),
        ),
    ):
        with pytest.raises(error, match=complaint):
            call()
    network[0].weight.data[0, 0] = np.nan
    with pytest.raises(ModelError, match="NaN"):
        imported(network, spikes)


def test_the_default_snntorch_neuron_gets_the_reset_that_has_fast_kernels(imported):
    graph = float_graph(
        imported(two_layers(lambda _: snn.Leaky(0.9, init_hidden=True)), spike_trains(9))
    )
    assert all(node.is_basic for node in graph.of_type(ir.Neurons))
