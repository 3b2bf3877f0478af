"""Networks of bench/imports.py, trained more briefly, through the whole pipeline."""

import runpy
from pathlib import Path

import pytest

import spikec

BENCH = runpy.run_path(str(Path(__file__).parents[1] / "bench" / "imports.py"))


@pytest.mark.parametrize("task", [task for task in BENCH["TASKS"] if "rate" not in task])
@pytest.mark.long
def test_integers_lose_at_most_a_point_on_digits(task, tmp_path):
    accuracy, imported = BENCH["digits_model"](BENCH["TASKS"][task], tmp_path, seed=0, epochs=8)
    scored = spikec.eval(imported.model, tmp_path / "test.npz")
    assert accuracy > 0.6
    assert scored.accuracy_float == pytest.approx(accuracy, abs=0.003)
    assert scored.accuracy_integer >= accuracy - 0.01
    project = spikec.compile(imported.model, tmp_path / "project", board="native").project
    assert spikec.verify(project, tmp_path / "few.npz").mismatches == 0


@pytest.mark.long
def test_nine_thousand_neurons_for_an_event_camera_fit_a_nucleo_and_verify(tmp_path):
    imported = BENCH["event_camera_model"](tmp_path, seed=0)
    assert sum(imported.neurons) == 8970
    project = spikec.compile(imported.model, tmp_path / "project", board="nucleo_f411re").project
    checked = spikec.verify(project, tmp_path / "few.npz")
    assert checked.mismatches == 0
    assert all(layer.spikes_per_case > 0 for layer in checked.layers)
