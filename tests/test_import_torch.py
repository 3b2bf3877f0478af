"""`from_torch` against the real frameworks: in float64 every spike is the same."""

import norse.torch as norse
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
    lively,
    spike_trains,
    stepped,
    threaded,
)
from norse.torch.functional.reset import reset_subtract
from snntorch import spikegen, utils
from spikingjelly.activation_based import encoding, functional, layer, neuron
from torch import nn
from torch.nn import functional as F

import spikec
from spikec import DataError, ModelError
from spikec.compiler import ir
from spikec.compiler.reference import final_scores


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
    model = imported(network, spikes, readout="membrane_last")
    assert_same_voltages(model, spikes, stepped(network, spikes))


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


class Meddling(snn.Leaky):
    def forward(self, current):
        self.mem = self.mem * 0.3
        return super().forward(current)


@pytest.mark.parametrize(
    ("middle", "complaint"),
    [
        (nn.ReLU(), "relu in module '1' is not a layer that spikec has"),
        (nn.LayerNorm(14), "layer_norm in module '1' is not a layer"),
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
