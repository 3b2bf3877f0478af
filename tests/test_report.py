from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from graphs import as_model, random_graph
from helpers import edit, saved
from matchers import random_matcher
from pages import ParsedPage, forbid_building

import spikec
from spikec.commands.page import costs
from spikec.compiler import model_file
from spikec.datasets import load


@pytest.fixture
def without_tools(monkeypatch):
    forbid_building(monkeypatch)


def test_the_page_has_evals_decisions_and_verifys_cost(motion_model, motions, tmp_path):
    """The labels are shuffled, so that the matrix is neither diagonal nor symmetric."""
    data, path = load(motions), tmp_path / "data.npz"
    labels = np.random.default_rng(0).choice(["Running", "Walking", "Flying"], 8)
    np.savez(path, x=np.array(data.cases)[::5], y=labels)
    made = spikec.report(motion_model, tmp_path / "page.html", data=path)
    page = ParsedPage(made.page)
    assert len(page.addresses) > 5 and all(each.startswith("data:") for each in page.addresses)
    head, *rows = page.table_with("right")
    counts = {
        (row[0], decision): int(count)
        for row in rows
        for decision, count in zip(head[1:-1], row[1:-1], strict=True)
    }
    assert +Counter(counts) == Counter(
        zip(labels, spikec.eval(motion_model, path).decisions, strict=True)
    )
    built = spikec.compile(motion_model, tmp_path / "project", board="uno")
    cycles = spikec.verify(built.project, path).cost_per_sample
    assert (made.cost_per_sample, made.cpu_load, made.mismatches) == (cycles, cycles / 1.6e6, 0)
    board = {row[0]: row[1] for row in page.table_with("flash")}
    assert board["flash"] == f"{built.model_flash_bytes:,} of 32,256 bytes"
    assert board["CPU load at 10 Hz"] == f"{100 * made.cpu_load:.3g}% of 16 MHz"
    head, *layers = page.table_with("at worst")
    means = [int(row[head.index("mean")].replace(",", "")) for row in layers]
    assert sum(means) == pytest.approx(cycles, rel=0.25)


def test_instructions_give_no_time_and_only_a_lower_bound(tmp_path):
    model = saved(replace(random_matcher(3), rate=1000.0), tmp_path)
    made = spikec.report(model, tmp_path / "page.html", board="nucleo_f411re")
    board = {row[0]: row[1] for row in ParsedPage(made.page).table_with("flash")}
    assert (made.unit, made.cpu_load) == ("instructions", None)
    assert board["a sample"] == f"{made.cost_per_sample:,.0f} instructions"
    assert board["CPU load at 1000 Hz"].startswith("at least")


def test_firmware_that_differs_fails_the_report(tmp_path, monkeypatch):
    def miscompile(*arguments, **options):
        built = spikec.compile(*arguments, **options, build=False)
        server = built.project / "test_firmware/src/rank.c"
        edit(server, "(int)MODEL(learn)(", "1 + (int)MODEL(learn)(")
        return built

    monkeypatch.setattr(costs, "compile", miscompile)
    made = spikec.report(saved(random_matcher(1), tmp_path), tmp_path / "a.html", board="native")
    assert made.exit_status == 1
    assert f"differs from the integer model in {made.mismatches} case" in ParsedPage(made.page).text


@pytest.mark.parametrize("seed", range(3))
def test_any_network_needs_neither_data_nor_tools(seed, without_tools, tmp_path):
    model = saved(as_model(random_graph(seed)), tmp_path)
    page = ParsedPage(spikec.report(model, tmp_path / "page.html").page)
    assert "made-up noise" in page.text and "Not built: avr-gcc is missing" in page.text
    assert len(page.table_with("constants")) > 2
    assert page.table_with("a sample")[0][1].startswith("about")


def test_an_hmms_states_are_paired_with_the_labels(without_tools, tmp_path):
    states = np.arange(600) // 50 % 2
    noise = np.random.default_rng(0).normal(0, 0.1, (600, 2))
    np.savez(tmp_path / "d.npz", x=states[:, None] + noise, y=np.array(["z<b>", "a"])[states])
    model = spikec.train(
        tmp_path / "d.npz", tmp_path / "m.onnx", kind="hmm", states=2, validate=False
    ).model
    page = ParsedPage(spikec.report(model, tmp_path / "page.html", data=tmp_path / "d.npz").page)
    assert page.table_with("right") == [
        ["", "state 0", "state 1", "right"],
        ["a", "0", "300", "100.0%"],
        ["z<b>", "300", "0", "100.0%"],
    ]


def test_a_page_replaces_only_a_page(motion_model):
    with pytest.raises(spikec.ModelError, match="is not a page"):
        spikec.report(motion_model, motion_model)
    assert model_file.load(motion_model)
