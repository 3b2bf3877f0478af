"""The example project's pytest and Robot suites, and what emulators leave behind."""

import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from graphs import bounded
from helpers import edit, saved

import spikec
from spikec.compiler import ir, model_file
from spikec.datasets import load

EXAMPLE = Path(__file__).parent.parent / "examples" / "firmware_tests"


@pytest.fixture
def example(motion_model, motions, tmp_path):
    folder = Path(shutil.copytree(EXAMPLE, tmp_path / "my project"))
    shutil.copy(motion_model, folder)
    data = load(motions)
    np.savez(tmp_path / "some.npz", x=data.cases[::8], y=data.labels[::8])
    spikec.golden(motion_model, tmp_path / "some.npz", folder / "motion.golden")
    return folder


def with_a_changed_weight(example):
    folder = Path(shutil.copytree(example, example.with_name("changed")))
    model = model_file.load(folder / "motion.onnx")
    node = model.integers["layer1_weights"]
    node.weights[3, 4] += 1 if node.weights[3, 4] < 0 else -1
    node = bounded(node, ir.Signal.SPIKES)
    nodes = tuple(node if each.name == node.name else each for each in model.integers.nodes)
    saved(replace(model, integers=replace(model.integers, nodes=nodes)), folder, "motion")
    return folder


@pytest.mark.long
def test_the_pytest_suite(example):
    def suite(*options):
        command = [sys.executable, "-m", "pytest", "--junitxml=junit.xml", *options]
        return subprocess.run(command, cwd=example, capture_output=True, text=True).stdout

    assert "2 passed" in suite("--numprocesses=2")
    assert 'tests="2"' in (example / "junit.xml").read_text()
    changed = with_a_changed_weight(example)
    edit(example / "test_motion.py", "ram=800", "ram=80")
    said = suite("--spikec-board=uno", "--import-mode=importlib", example, changed)
    assert "2 failed in" in said
    assert "past the budget of 80" in said
    assert "layer layer1, neuron 4: the current is" in said


@pytest.mark.long
def test_the_robot_suites(example):
    """The two suites called motion.robot must both count."""
    changed = with_a_changed_weight(example)
    for folder in (example, changed):
        spikec.compile(folder / "motion.onnx", folder / "motion", board="nucleo_f411re")
    tight = Path(shutil.copy(example / "motion.robot", example / "tight.robot"))
    edit(tight, "cost_per_case=100000", "cost_per_case=100")
    suites = [example / "motion", example / "motion.robot", tight, changed / "motion.robot"]
    results = spikec.robot(suites, example / "results")
    over_budget, differing = results.failures
    assert results.passed == 5
    assert "the cost a case is" in over_budget
    assert "layer layer1, neuron 4: the current is" in differing
    assert 'failures="2"' in results.junit.read_text()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("board", ["uno", "nucleo_f411re"])
def test_an_emulator_ends_with_spikec(board, motion_model, tmp_path):
    spikec.compile(motion_model, tmp_path / "project", board=board)
    np.savez(tmp_path / "long.npz", x=np.zeros((40, 3000, 6)))
    (scratch := tmp_path / "scratch").mkdir()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        command = [sys.executable, "-m", "spikec", "verify", "project", "long.npz"]
        verify = psutil.Popen(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(scratch)})
        while not (emulators := verify.children()):
            time.sleep(0.05)
        time.sleep(2.5 if board != "uno" else 0.3)
        verify.send_signal(ending)
        assert verify.wait(30) != 0
        deadline = time.monotonic() + 30
        while any(map(is_alive, emulators)):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert ending == signal.SIGKILL or not list(scratch.iterdir())


def test_firmware_that_hangs_times_out_and_leaves_nothing(
    motion_model, tmp_path, monkeypatch, shared_renode
):
    spikec.compile(motion_model, tmp_path, board="nucleo_f411re", build=False)
    edit(
        tmp_path / "test_firmware/src/link.c",
        "board_init();",
        "for (volatile int stuck = 1; stuck;) {}",
    )
    monkeypatch.setattr("spikec.targets.device.Device.patience", 0.5)
    shared_renode.close()
    before = psutil.Process().children()
    with pytest.raises(spikec.ToolError, match="does not answer"):
        spikec.verify(tmp_path)
    assert psutil.Process().children() == before
