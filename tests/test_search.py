"""`train --search`: its budgets, its choice, and a study that outlives and joins runs."""

import math
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import spikec
from spikec.commands import searching as searching_command
from spikec.training import search
from spikec.training.rules import default_design
from spikec.training.streams import StreamDesign

USUAL = StreamDesign(steps=16, encoders=16, hidden=16, updates=1, jitter=0.1, weight_decay=0.1)


def by_size(design):
    """Scores stop rising at 16 encoders, and over 28 do not fit."""
    if design.encoders > 28:
        raise spikec.FitError("too large")
    return search.Measurement(min(design.encoders / 16, 1), design.encoders * design.steps, 1, 1)


def searching(study, trials, measure=by_size, max_cost=math.inf):
    return search.search(USUAL, measure, max_cost, trials, study, "name", lambda *_: None)


def test_the_cheapest_of_the_best_within_the_budget_is_chosen(tmp_path):
    tried = searching(tmp_path / "a b?é%20.study", 20)
    assert (tmp_path / "a b?é%20.study").exists()
    assert (tried[0].cost, len(tried) < 20) == (256, True)
    front = search.trade_off(tried)
    assert search.chosen(front).cost == min(each.cost for each in tried if each.score == 1)
    tight = [replace(each, within_budget=each is front[0]) for each in front]
    assert search.chosen(tight) is tight[0] and tight[0].score < 1


def test_a_killed_search_resumes_where_it_was(tmp_path):
    script = """import math, os, sys
from test_search import by_size, searching
done = []
def measure(design):
    done.append(design)
    if len(done) == 4: os.kill(os.getpid(), 9)
    return by_size(design)
searching(sys.argv[1], 6, measure)"""
    killed = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "s"], cwd=__file__.rpartition("/")[0]
    )
    later = []
    searching(tmp_path / "s", 6, lambda design: later.append(design) or by_size(design))
    assert (killed.returncode, len(later), USUAL in later) == (-9, 3, False)


def test_runs_share_a_study(tmp_path):
    designs = [[], []]

    def worker(own):
        return searching(tmp_path / "s", 16, lambda design: own.append(design) or by_size(design))

    with ThreadPoolExecutor() as pool:
        list(pool.map(worker, designs))
    everything = designs[0] + designs[1]
    assert all(designs) and 16 <= len(everything) <= 17
    assert len(set(everything) - {USUAL}) == len(everything) - everything.count(USUAL)


def test_another_file_is_not_taken_for_a_study(tmp_path):
    (tmp_path / "notes").write_text("my notes, which are long enough to look at\n" * 9)
    with pytest.raises(spikec.ModelError, match="notes: cannot open the study: file is not a"):
        searching(tmp_path / "notes", 1)
    assert (tmp_path / "notes").read_text().startswith("my notes")


def test_a_study_that_cannot_be_written_says_so_and_resumes(tmp_path):
    def filling_the_disk(design):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
        return by_size(design)

    limits, later = resource.getrlimit(resource.RLIMIT_FSIZE), []
    searching(tmp_path / "s", 2)
    try:
        with pytest.raises(spikec.ModelError, match="s: cannot write to the study: disk I/O error"):
            searching(tmp_path / "s", 3, filling_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    searching(tmp_path / "s", 3, lambda design: later.append(design) or by_size(design))
    assert len(later) == 1


def test_the_saved_model_costs_what_the_search_said(tmp_path, monkeypatch):
    def brief(task):
        usual = default_design(task)
        return replace(usual, schedule=replace(usual.schedule, updates=100))

    monkeypatch.setattr(searching_command, "default_design", brief)
    random, y = np.random.default_rng(0), np.arange(60) % 2
    data, model = tmp_path / "d.npz", tmp_path / "m.onnx"
    np.savez(data, x=random.normal(y[:, None, None], 1, (60, 40, 2)), y=y)
    trained = spikec.train(data, model, board="uno", search=True, trials=2)
    (chosen,) = (each for each in trained.search.trade_off if each.trial == trained.search.chosen)
    assert (trained.search.unit, chosen.score > 0.9) == ("cycles", True)
    assert trained.validation.accuracy > 0.9 and "chosen" in str(trained)
    spikec.compile(model, tmp_path / "project", board="uno")
    measured = spikec.verify(tmp_path / "project", data).cost_per_sample
    assert measured == pytest.approx(chosen.cost, rel=0.2)
    with pytest.raises(spikec.FitError, match="no design fits uno at 5 cycles a sample; the cheap"):
        spikec.train(data, model, board="uno", search=True, trials=1, max_cost=5)
