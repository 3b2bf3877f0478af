"""Matchers as C. test_generated.py compares them with their reference on each core."""

import numpy as np
import pytest
from builder import STRICT
from helpers import edit, run, saved
from matchers import random_matcher

import spikec
from spikec.compiler.rank.nodes import Distance
from spikec.targets.tools import ARDUINO_CORE


def exported(model, board, folder, **options):
    path = saved(model, folder)
    return spikec.compile(path, folder / "project", board=board, build=False, **options).project


def options_for(seed):
    return {"capacity": (5, 0, 1, 8)[seed % 4], "retire": seed % 2 == 0, "log": seed % 3}


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_generated_c_compiles_without_a_warning(seed, tmp_path):
    project = exported(random_matcher(seed), "uno", tmp_path, **options_for(seed))
    compiling = (*STRICT, "-c", project / "lib/model/model.c", "-o", tmp_path / "model.o")
    core = ARDUINO_CORE.require()
    arduino = (
        "-xc++",
        "-std=gnu++11",
        "-DARDUINO=10808",
        "-DF_CPU=16000000L",
        "-include",
        "Arduino.h",
    )
    folders = ("-I", core / "cores/arduino", "-I", core / "variants/standard")
    run("avr-gcc", "-mmcu=atmega328p", "-Os", *arduino, *folders, *compiling)
    for level in ("-O0", "-Og", "-O3"):
        run("avr-gcc", "-mmcu=atmega328p", level, "-std=c99", *compiling)
        run("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4", level, "-std=c99", *compiling)


@pytest.mark.parametrize(
    ("board", "prototypes", "sensors", "limit"),
    [("uno", 24, 16, 800), ("nucleo_f411re", 1024, 64, 4 * 1024)],
)
def test_the_cost_of_a_spike(board, prototypes, sensors, limit, tmp_path):
    model = random_matcher(1, sensors, prototypes, classes=6, distance=Distance.FOOTRULE)
    np.savez(tmp_path / "rows.npz", x=np.random.default_rng(0).uniform(1, 1e5, (2, sensors)))
    checked = spikec.verify(exported(model, board, tmp_path, capacity=2), tmp_path / "rows.npz")
    assert checked.mismatches == 0
    assert checked.cost_worst_spike <= limit


def test_a_fault_in_learning_is_found(tmp_path):
    project = exported(random_matcher(1), "native", tmp_path)
    edit(project / "lib/model/spk_rank_learning.h", "[SPK_RANK_IDLE] = 0", "[SPK_RANK_IDLE] = 1")
    found = spikec.verify(project).first_mismatch
    assert (found.layer, found.what, found.device, found.reference) == (
        "learn",
        "learned byte",
        1,
        0,
    )


def test_compile_says_what_can_be_saved_and_refuses_more(tmp_path):
    model = saved(random_matcher(1, classes=6), tmp_path)

    def compiled(**options):
        return spikec.compile(model, tmp_path / "project", board="uno", build=False, **options)

    assert (compiled().capacity, compiled().saveable) == (24, 24)
    assert compiled(store="512:512").saveable == 11
    assert compiled().store == "0x200:512"
    assert compiled(store="none", capacity=40).saveable is None
    with pytest.raises(spikec.FitError, match="safely hold 24 learned prototypes, not 25"):
        compiled(capacity=25, store="0:1024")
    with pytest.raises(spikec.ProjectError, match="must lie within 0x0:1024"):
        compiled(store="512:1024")
