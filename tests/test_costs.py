"""What networks cost: the benchmark's counts, and the estimate against the emulators."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import pytest
from graphs import BRANCHING, COUNTING, STREAMS, as_model, random_graph
from helpers import saved
from rig import CORES
from sweep_networks import Network, networks, samples

import spikec
from spikec.compiler import model_file
from spikec.compiler.activity import Traffic, traffic
from spikec.compiler.errors import ModelError
from spikec.targets.board_table import BOARDS
from spikec.targets.estimate import estimate, prices, worst_work

BENCH = Path(__file__).parents[1] / "bench"


def test_the_benchmark_network_stays_within_its_counts(public_data):
    limits = {"cortex-m4": 985, "cortex-m0plus": 2290, "avr": 4200}
    own = runpy.run_path(str(BENCH / "same_network.py"))["own"]
    rows = {row["core"]: row for row in own(public_data / "bench", limits, [""])}
    assert {core: row["cost"] for core, row in rows.items() if row["cost"] > limits[core]} == {}
    assert rows["cortex-m4"]["flash"] <= 4400
    assert rows["cortex-m4"]["ram"] <= 360


def test_tuning_on_data_keeps_the_avrs_short_path(public_data, tmp_path):
    stem, path = public_data / "bench" / "lif_32_64_10", tmp_path / "lif.onnx"
    spikec.import_nir(f"{stem}.nir", path, framework="snntorch", reset="zero", data=f"{stem}.npz")
    spikec.compile(path, tmp_path / "uno", board="uno")
    assert spikec.verify(tmp_path / "uno", f"{stem}.npz").cost_per_sample <= 4200


@pytest.mark.parametrize("core", CORES)
def test_the_estimate_is_within_a_fifth_and_the_worst_case_above(core):
    """If this fails after a change to a kernel, run `python bench/sweep.py --fit`."""
    sweep, graphs = runpy.run_path(str(BENCH / "sweep.py")), networks()
    titles = ("32-64", "64-33, snnTorch's Leaky", "70-27, recurrence", "pool, then conv")
    titles += ("mixer, recogniser of 3", "counting 9-16")
    runs = sweep["emulate"](core, {title: graphs[title] for title in titles})
    for row in sweep["figures"](core, runs, []):
        assert abs(row["estimate's error"]) < 0.2, row
        assert 1 < row["worst over measured"] < 1.7, row


@pytest.mark.parametrize("core", CORES)
def test_the_sweep_has_priced_every_kind_of_work(core):
    seeds = [*range(20), *COUNTING[:10], *range(BRANCHING, BRANCHING + 39), STREAMS]
    stages = [work for seed in seeds for work in worst_work(random_graph(seed), core).values()]
    kinds = {kind for work in stages for kind, amount in work.items() if amount}
    assert kinds - prices()[core]["prices"].keys() == set()


def test_work_without_a_price_is_an_error_not_free(monkeypatch):
    monkeypatch.delitem(prices()["avr"]["prices"], "input event")
    with pytest.raises(spikec.ToolError, match="no price on avr for: input event"):
        estimate(Network(8).dense(8).count(), BOARDS["uno"], None)


def busy_model(rate=None):
    graph = Network(32).dense(64).count()
    flows = traffic(graph, [samples(graph, 0.1, 50)])
    return replace(as_model(graph), rate=rate, traffic=flows)


def test_traffic_counts_spikes_sleep_and_waking():
    graph = Network(8).dense(8, decay=128 * 256).count()
    steps, stride = samples(graph, 1, 20), graph["layer2"].sleep_stride
    steps[2 : 3 + stride] = steps[12] = 0
    asleep = stride + 2
    assert traffic(graph, [steps, steps]) == {
        "input": Traffic(8 * (20 - asleep) / 20, (20 - asleep) / 20),
        "layer2": Traffic(8 * (20 - asleep) / 20, (20 - asleep) / 20, asleep / 20, 2 / 20, 3 / 20),
    }


@pytest.mark.parametrize(
    ("board", "rate", "verdict"),
    [
        ("uno", 100, "kept: the worst sample takes"),
        ("uno", 2000, "AT RISK: the worst sample needs more than the 8,000 cycles"),
        ("uno", 16_000, "MISSED: even the mean sample needs more than the 1,000 cycles"),
        ("nucleo_f411re", 2000, "each takes a cycle or more"),
        ("nucleo_f411re", 50_000, "AT RISK"),
    ],
)
def test_compile_says_whether_the_sample_rate_is_kept(board, rate, verdict, tmp_path):
    model = saved(busy_model(rate), tmp_path)
    report = spikec.compile(model, tmp_path / "project", board=board, build=False)
    assert verdict in str(report)
    cost = json.loads(report.to_json())["estimate"]
    assert sum(stage["typical"] for stage in cost["stages"]) == pytest.approx(cost["typical"])


def test_without_traffic_only_the_worst_case_is_known(tmp_path):
    model = saved(replace(busy_model(), traffic=None), tmp_path)
    text = str(spikec.compile(model, tmp_path / "project", board="uno", build=False))
    assert "worst sample" in text
    assert "mean sample" not in text


def test_the_model_file_keeps_traffic_and_refuses_what_cannot_be():
    model = busy_model()
    assert model_file.parse(model_file.serialise(model)).traffic == model.traffic
    for flows in ({"input": Traffic(1, 1)}, model.traffic | {"input": Traffic(33, 1)}):
        with pytest.raises(ModelError, match="activity does not match"):
            replace(model, traffic=flows)
