"""`import_nir` on what the frameworks' own exporters write, and on the NIR paper's files."""

from itertools import pairwise

import nir
import numpy as np
import pytest
import sinabs.layers as sinabs_layers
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
    history,
    lively,
    spike_trains,
    stepped,
    threaded,
    two_layers,
)
from loaded_norse import norse
from rockpool.nn.combinators import Sequential as RockpoolSequential
from rockpool.nn.modules import ExpSynTorch, LIFTorch, LinearTorch
from rockpool.nn.modules.torch.nir import to_nir as rockpool_to_nir
from sinabs.nir import to_nir as sinabs_to_nir
from snntorch.export_nir import export_to_nir as snntorch_to_nir
from spikingjelly.activation_based import neuron
from spikingjelly.activation_based.nir_exchange import export_to_nir as spikingjelly_to_nir
from torch import nn

import spikec
from spikec import DataError, ModelError
from spikec.commands.importing import import_nir
from spikec.compiler import model_file
from spikec.compiler.activity import activity
from spikec.compiler.plan import plan
from spikec.compiler.reference import decide, final_scores


@pytest.fixture
def imported(tmp_path):
    def run(graph, framework, **options):
        nir.write(tmp_path / "network.nir", graph)
        options = {"framework": framework, "min_agreement": 0} | options
        return import_nir(tmp_path / "network.nir", tmp_path / "model.onnx", **options)

    return run


def betas(size):
    """With the 1 and the more than 1 that training can leave."""
    return torch.cat([torch.tensor([1.0, 1.1]), each(size - 2, 0.3, 0.95)])


SNNTORCH = {
    "Leaky": lambda size, **options: snn.Leaky(betas(size), each(size, 0.5, 1.5), **options),
    "Synaptic": lambda size, **options: snn.Synaptic(
        each(size, 0, 0.6), betas(size), each(size, 1, 2), **options
    ),
    "RLeaky": lambda size, **options: snn.RLeaky(0.8, linear_features=size, **options),
    "RSynaptic": lambda size, **options: snn.RSynaptic(0.4, 0.8, linear_features=size, **options),
}


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("reset", ["subtract", "zero"])
@pytest.mark.parametrize(
    ("kind", "delay"), [*((kind, None) for kind in SNNTORCH), ("Leaky", False), ("Synaptic", False)]
)
def test_from_snntorch(kind, reset, delay, imported):
    options = {"init_hidden": True, "reset_mechanism": reset, "reset_delay": delay is None}
    network, spikes = two_layers(lambda size: SNNTORCH[kind](size, **options)), spike_trains(9)
    graph = snntorch_to_nir(network, spikes[0, :1], ignore_dims=[0])
    model = imported(graph, "snntorch", reset=reset, reset_delay=delay)
    assert_same_spikes(model, spikes, stepped(network, spikes))


def norse_cell(cell, parameters):
    def make(size):
        fields = {"tau_mem_inv": (150, 300), "tau_syn_inv": (300, 500), "v_th": (0.2, 0.5)}
        fields |= {"v_leak": (0, 0.1)}
        kept = {key: each(size, *span) for key, span in fields.items() if key in parameters._fields}
        return cell(parameters(**kept))

    return make


NORSE = {
    "LIF": norse_cell(norse.LIFCell, norse.LIFParameters),
    "box": norse_cell(norse.LIFBoxCell, norse.LIFBoxParameters),
    "IAF": norse_cell(norse.IAFCell, norse.IAFParameters),
}


def as_arrays(graph):
    """Some exporters leave tensors in the nodes, which `nir.write` may not take."""
    for node in graph.nodes.values():
        for key, value in vars(node).items():
            if isinstance(value, torch.Tensor):
                setattr(node, key, value.detach().numpy())
    return graph


@pytest.mark.parametrize("kind", NORSE)
def test_from_norse(kind, imported):
    network, spikes = two_layers(NORSE[kind], norse.SequentialState), spike_trains(9)
    graph = as_arrays(norse.to_nir(network, spikes[0, 0]))
    assert_same_spikes(imported(graph, "norse", dt=1e-3), spikes, threaded(network, spikes))


@pytest.mark.parametrize(
    "make",
    [
        lambda: neuron.IFNode(v_reset=-0.2),
        lambda: neuron.LIFNode(3.0, v_threshold=0.4, v_reset=0.1),
        lambda: neuron.ParametricLIFNode(2.5, decay_input=False),
        lambda: neuron.CUBALIFNode(v_reset=-0.1),
    ],
)
def test_from_spikingjelly(make, imported):
    layers = (nn.Conv2d(2, 3, 3, 2, 1), make(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(12, 5))
    network, spikes = lively(nn.Sequential(*layers, make())), spike_trains(2, 8, 8)
    model = imported(spikingjelly_to_nir(network, spikes[0, :1]), "spikingjelly")
    assert_same_spikes(model, spikes, stepped(network, spikes))


def test_an_output_with_an_infinite_threshold_is_read_by_its_voltage(imported):
    network, spikes = nn.Sequential(nn.Linear(9, 4), neuron.IFNode(np.inf)), spike_trains(9)
    model = imported(spikingjelly_to_nir(network, spikes[0, :1]), "spikingjelly")
    assert_same_voltages(model, spikes, network[0](spikes).cumsum(0))


@torch.no_grad()
def sinabs_output(network, spikes, squeezed):
    given = spikes.transpose(0, 1)
    given = given.flatten(0, 1) if squeezed else given
    for part in network:
        if hasattr(part, "reset_states"):
            part.reset_states()
        given = part(given).double()
    return given.reshape(CASES, STEPS, -1).transpose(0, 1)


def test_from_sinabs_with_several_spikes_a_step(imported):
    def neurons():
        return sinabs_layers.IAFSqueeze(num_timesteps=STEPS)

    torch.set_default_dtype(torch.float32)
    layers = (nn.Conv2d(2, 3, 3, padding=1), neurons(), sinabs_layers.SumPool2d(2), nn.Flatten())
    network = lively(nn.Sequential(*layers, nn.Linear(27, 5), neurons()), gain=4)
    spikes = spike_trains(2, 6, 6)
    graph = as_arrays(sinabs_to_nir(network, spikes[:, 0]))
    graph.infer_types()
    wanted = sinabs_output(network.double(), spikes.double(), squeezed=True)
    assert wanted.max() > 2
    assert_same_spikes(imported(graph, "sinabs"), spikes, wanted)


def test_from_sinabs_with_leaks(imported):
    torch.set_default_dtype(torch.float32)
    hidden = sinabs_layers.LIF(each(14, 2, 6), spike_threshold=each(14, 0.3, 0.6))
    layers = (nn.Linear(9, 14), hidden, nn.Linear(14, 5), sinabs_layers.ExpLeak(each(5, 2, 6)))
    network, spikes = lively(nn.Sequential(*layers)), spike_trains(9)
    graph = as_arrays(sinabs_to_nir(network, spikes[:1, :1]))
    wanted = sinabs_output(network.double(), spikes.double(), squeezed=False)
    assert_same_voltages(imported(graph, "sinabs"), spikes, wanted)


def test_from_rockpool_whose_time_step_follows_from_the_file(imported):
    torch.set_default_dtype(torch.float32)
    times = {"tau_mem": 0.02, "tau_syn": 0.005, "dt": 2e-3}
    network = RockpoolSequential(
        LinearTorch((9, 14)),
        LIFTorch(14, **times),
        LinearTorch((14, 5)),
        ExpSynTorch(5, tau=each(5, 0.005, 0.02), dt=2e-3),
    )
    spikes = spike_trains(9)
    graph = as_arrays(rockpool_to_nir(lively(network, gain=1.5), torch.zeros(1, 9)))
    network.reset_state()
    wanted, _, record = network(spikes.transpose(0, 1), record=True)
    assert record["1_LIFTorch"]["spikes"].max() > 1
    assert_same_voltages(imported(graph, "rockpool"), spikes, wanted.transpose(0, 1), 1e-3)


def graph_of(edges, **nodes):
    edges = [tuple(edge.split(">")) for edge in edges.split()]
    return nir.NIRGraph(nodes, edges, type_check=False)


def test_delays_scales_fan_in_and_thresholds(imported):
    three = np.ones(3)
    graph = graph_of(
        "i>delay delay>scale scale>sum i>fire fire>sum sum>o",
        i=nir.Input(np.array([3])),
        delay=nir.Delay(np.array([0, 2e-3, 5e-3])),
        scale=nir.Scale(np.array([1.0, 2, -3])),
        fire=nir.Threshold(0.5 * three),
        sum=nir.I(10 * three),
        o=nir.Output(np.array([3])),
    )
    spikes = spike_trains(3)
    late = [np.pad(spikes[..., n], [(k, 0), (0, 0)])[:STEPS] for n, k in enumerate((0, 2, 5))]
    wanted = 10 * (torch.tensor(np.stack(late, -1) * [1, 2, -3]) + spikes).cumsum(0)
    assert_same_voltages(imported(graph, "norse", dt=1e-3), spikes, wanted)


def test_what_a_file_cannot_tell_is_asked_for(imported, tmp_path):
    one = np.ones(2)
    graph = graph_of(
        "i>lif lif>o",
        i=nir.Input(np.array([2])),
        lif=nir.LIF(1e-3 * one, 10 * one, 0 * one, one),
        o=nir.Output(np.array([2])),
    )
    np.savez(tmp_path / "wide.npz", x=np.ones((4, 3)))
    for error, complaint, framework, options in (
        (ModelError, "give --reset subtract", "snntorch", {}),
        (ModelError, "give --dt", "norse", {}),
        (ModelError, "unknown framework 'keras'; choose from snntorch", "keras", {}),
        (ModelError, "'lif' has a decay of -9 a step.*time step", "spikingjelly", {"dt": 0.01}),
        (DataError, "has 3 channel.*takes 2", "sinabs", {"data": tmp_path / "wide.npz"}),
    ):
        with pytest.raises(error, match=complaint):
            imported(graph, framework, **options)
    assert "reset_delay=True" in str(imported(graph, "snntorch", reset="subtract"))


def test_activity_counts_spikes_and_synaptic_operations(imported):
    network = nn.Sequential(
        nn.Conv2d(1, 2, 3, padding=1, bias=False),
        neuron.IFNode(),
        nn.Flatten(),
        nn.Linear(32, 3),
        neuron.IFNode(),
    )
    nn.init.ones_(network[0].weight)
    graph = float_graph(
        imported(spikingjelly_to_nir(network, torch.zeros(1, 1, 4, 4)), "spikingjelly")
    )
    corner_then_middle = np.eye(16)[[0, 5]]
    conv, last = activity(graph, [corner_then_middle])
    assert conv.synaptic_operations_per_case == conv.spikes_per_case == 2 * (4 + 9)
    assert last.synaptic_operations_per_case == 26 * 3


def test_every_lif_graph_of_the_paper_imports_and_two_give_the_recorded_spikes(
    public_data, tmp_path
):
    folder = public_data / "nir" / "lif"
    for framework, options in (("norse", {"dt": 1e-4}), ("rockpool", {})):
        options |= {"framework": framework}
        model = import_nir(folder / f"lif_{framework}.nir", tmp_path / "lif.onnx", **options)
        given, _, recorded = np.loadtxt(folder / f"lif_{framework}.csv", delimiter=",").T
        assert recorded.sum() == 4
        found = history(float_graph(model), given[:, None, None])
        np.testing.assert_array_equal(found.ravel(), recorded)
    two = import_nir(folder / "two_lif_neurons.nir", model.model, framework="norse", dt=1e-4)
    assert two.neurons == [1, 1]
    assert (
        spikec.verify(spikec.compile(two.model, tmp_path / "p", board="native").project).mismatches
        == 0
    )


@pytest.mark.parametrize("form", ["", "_subgraph"])
@pytest.mark.parametrize("network", ["bias_zero", "noBias_subtract"])
@pytest.mark.long
def test_the_braille_networks(network, form, public_data, tmp_path):
    folder, reset = public_data / "nir" / "braille", network.split("_")[1]
    file, sample = folder / f"braille_noDelay_{network}{form}.nir", folder / "test_sample0.npz"
    path = import_nir(file, tmp_path / "braille.onnx", framework="snntorch", reset=reset).model
    model, x = model_file.load(path), np.load(sample)["x"]
    hidden = next(layer.name for layer in spikec.inspect(path).layers if layer.kind == "Neurons")
    recorded = np.load(folder / f"snntorch_activity_noDelay_{network}.npy")
    np.testing.assert_array_equal(history(model.floats, x[:, None], hidden)[:, 0], recorded)
    floats, integers = (
        decide(final_scores(graph, [x])) for graph in (model.floats, model.integers)
    )
    assert floats == integers != -1
    for board in () if form else ("uno", "nucleo_f411re"):
        checked = spikec.verify(spikec.compile(path, tmp_path / board, board=board).project, sample)
        assert (checked.cases, checked.mismatches) == (1, 0)


def test_the_benchmark_network_keeps_its_spikes_and_its_fast_kernels(public_data, tmp_path):
    file, data = (public_data / "bench" / f"lif_32_64_10.{suffix}" for suffix in ("nir", "npz"))
    model = import_nir(file, tmp_path / "lif.onnx", framework="snntorch", reset="zero", data=data)
    assert final_scores(float_graph(model), [np.load(data)["x"]]).sum() == 77
    checked = spikec.verify(spikec.compile(model.model, tmp_path / "p", board="uno").project, data)
    assert checked.mismatches == 0
    assert checked.cost_per_sample < 7000


def test_layers_whose_names_run_into_each_others_constants(imported, tmp_path):
    taus, ones = np.array([2e-3, 5e-3]), np.ones(2)
    levels = {"r": 9 * ones, "v_leak": 0 * ones, "v_threshold": ones}
    nodes = {
        "input": nir.Input(np.array([2])),
        "first": nir.Linear(np.eye(2)),
        "lif": nir.CubaLIF(tau_syn=taus, tau_mem=taus, w_in=9 * ones, **levels),
        "second": nir.Linear(np.eye(2)),
        "lif_current": nir.LIF(tau=taus, **levels),
        "output": nir.Output(np.array([2])),
    }
    model = imported(nir.NIRGraph(nodes, list(pairwise(nodes))), "norse", dt=1e-3).model
    names = [constant.name for constant in plan(model_file.load(model).integers).constants]
    assert {"lif_current_decay_less_one", "lif_current2_decay_less_one"} <= set(names)
    assert len(set(names)) == len(names)
