"""The float graph is the network that was trained: in the reference, and in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from equation9 import equation9
from graphs import BRANCHING, STREAMS, as_model, random_graph
from helpers import saved

import spikec
from spikec.compiler import ir
from spikec.compiler.check import check
from spikec.compiler.reference import final_scores, simulate
from spikec.compiler.sleep import add_sleep_tables
from spikec.training import (
    BinnedReadout,
    CountingEncoder,
    CountReadout,
    CubaEncoder,
    Sampler,
    SrmClassifier,
    SrmLayer,
)
from spikec.training.export import lower_srm, to_graph


@pytest.mark.parametrize("taus", [(8, 2, 8), (20, 5, 20), (6, 1, 15), (3, 2.5, 1)])
def test_sleeping_changes_no_spike_of_equation_9(taus):
    torch.manual_seed(0)
    tau_m, tau_s, tau_r = taus
    first, second = (
        SrmLayer(inputs, size, tau_m=tau_m, tau_s=tau_s, tau_r=tau_r, weight_scale=2).double()
        for inputs, size in ((12, 30), (30, 9))
    )
    bursts = (torch.rand(6, 400, 1) < 0.04).repeat_interleave(4, dim=1)
    bursts[0, 200:1500] = False  # longer than the tables
    spikes = ((torch.rand(6, 1600, 12) < 0.3) & bursts).double()
    nodes = (
        ir.SpikeInput(name="input", source=ir.SAMPLES, size=12),
        *lower_srm(first, "first", "input"),
        *lower_srm(second, "second", "first"),
        ir.SpikeCount(name="readout", source="second", size=9, unit=np.array(1.0)),
    )
    graph = check(add_sleep_tables(ir.Graph(nodes)))
    steps = [
        {name: dict(state) for name, state in moment.simulation.states.items()}
        for moment in simulate(graph, list(spikes.numpy()))
    ]
    for name, layer in (("first", first), ("second", second)):
        spikes = equation9(spikes, layer.weight.detach(), *taus)
        slept = np.array([step[name]["slept"] for step in steps])
        assert spikes.sum() > 500
        assert (slept > 0).mean() > 0.4
        assert slept.max() == graph[name].longest_sleep
        np.testing.assert_array_equal(np.stack([step[name]["output"] for step in steps], 1), spikes)


def networks():
    torch.manual_seed(0)
    deep = [SrmLayer(15, 20, weight_scale=3), SrmLayer(20, 4, tau_r=3, weight_scale=3)]
    return {
        "counting": SrmClassifier(Sampler(3), CubaEncoder(3, 15), deep, CountReadout(0.5), hold=2),
        "several spikes": SrmClassifier(
            Sampler(3, factor=5, motion=True, history=2),
            CountingEncoder(12, 9),
            [],
            BinnedReadout(9, 4, bins=8, smoothing=0.7),
        ),
        "binned": SrmClassifier(
            Sampler(3, factor=3, motion=True),
            CubaEncoder(6, 17, mix=True, tau=torch.linspace(1, 5, 17)),
            [SrmLayer(17, 10, weight_scale=3)],
            BinnedReadout(10, 4, bins=3, steps_per_bin=4, gain=2),
        ),
    }


def run_in_onnxruntime(session, case, factor):
    states = {
        edge.name: np.zeros(edge.shape, np.float32)
        for edge in session.get_inputs()
        if edge.name != "samples"
    }
    for start in range(0, len(case), factor):
        wanted = ["readout", *(f"{name}_next" for name in states)]
        decision, *values = session.run(wanted, {"samples": case[start : start + factor], **states})
        states = dict(zip(states, values, strict=True))
    return states["readout.scores"][0], decision.item()


@pytest.mark.parametrize("seed", [*range(BRANCHING, BRANCHING + 26), STREAMS + 4, STREAMS + 6])
def test_onnxruntime_agrees_with_the_reference_on_every_node_and_option(seed, tmp_path):
    model = as_model(random_graph(seed))
    graph, path = model.floats, saved(model, tmp_path)
    onnx.checker.check_model(path, full_check=True)
    case = np.random.default_rng(seed).uniform(-0.3, 1, (12, graph.input.size)).astype(np.float32)
    steps = case.repeat(graph.steps_per_sample, axis=0)
    session = onnxruntime.InferenceSession(path)
    found, _ = run_in_onnxruntime(session, steps, graph.samples_per_step)
    (wanted,) = final_scores(graph, [case])
    np.testing.assert_allclose(found, wanted, atol=1e-4 * np.abs(wanted).max())


@pytest.mark.parametrize("kind", ["counting", "several spikes", "binned"])
def test_onnxruntime_and_the_reference_agree_with_pytorch(kind, tmp_path):
    network = networks()[kind]
    cases = [torch.randn(length, 3).cumsum(0) * 7 + 100 for length in (31, 47, 48, 50, 62)]
    network.fit_input(cases)
    lengths = torch.tensor([len(case) for case in cases])
    logits = network(torch.nn.utils.rnn.pad_sequence(cases, batch_first=True), lengths).detach()
    scores = logits.numpy() / network.readout.gain
    assert np.ptp(scores, axis=1).min() > 0
    arrays = [case.numpy() for case in cases]
    np.testing.assert_allclose(final_scores(to_graph(network), arrays), scores, atol=1e-4)

    path = spikec.from_torch(network, cases, tmp_path / "model.onnx").model
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    for case, expected in zip(arrays, scores, strict=True):
        steps = case.repeat(network.hold, axis=0)
        found, decision = run_in_onnxruntime(session, steps, network.sampler.factor)
        np.testing.assert_allclose(found, expected, atol=1e-4)
        assert decision == expected.argmax()
