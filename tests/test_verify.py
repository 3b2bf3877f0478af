import json
from dataclasses import replace

import numpy as np
import pytest
from circuits import random_case
from graphs import as_model, random_graph
from helpers import cli, edit, saved
from matchers import random_matcher

import spikec
from spikec.compiler import ir, model_file
from spikec.compiler.passes import build_model
from spikec.compiler.plan import plan
from spikec.training import SrmLayer
from spikec.training.export import lower_srm

EMULATED = ["nucleo_f411re", "uno"]


def failing_verify(project, data=None):
    report = json.loads(spikec.verify(project, data).to_json())
    assert report["mismatches"] > 0
    return report["first_mismatch"]


@pytest.mark.parametrize("board", EMULATED)
def test_a_corrupt_weight_in_the_firmware_is_found(board, motion_model, motions, tmp_path):
    built = spikec.compile(motion_model, tmp_path, board=board)
    stages = plan(model_file.load(motion_model).integers).stages
    layer = next(stage for stage in stages if stage.kind == "layer")
    weights = layer.constants[0].values.astype(np.uint8).tobytes()
    firmware = bytearray(built.firmware.read_bytes())
    firmware[firmware.index(weights) + 16 * 3 + 4] ^= 1  # from input 3 to neuron 4
    built.firmware.write_bytes(firmware)
    found = failing_verify(tmp_path, motions)
    assert (found["layer"], found["neuron"], found["what"]) == ("layer1", 4, "current")
    assert abs(found["device"] - found["reference"]) == layer.feed.gain


@pytest.mark.parametrize("board", ["native", *EMULATED])
def test_a_changed_rounding_in_a_kernel_is_found(board, motion_model, motions, tmp_path):
    spikec.compile(motion_model, tmp_path, board=board)
    kernel = tmp_path / "lib" / "motion" / "spk_decimate.h"
    edit(kernel, "sum[SPK_LEVEL] >> ", "(sum[SPK_LEVEL] + 1) >> ")
    found = failing_verify(tmp_path, motions)
    assert (found["case"], found["layer"]) == ("case 1", "sampler")
    assert found["device"] == found["reference"] + 1


def test_a_wrong_decision_is_found_though_the_state_is_right(motion_model, motions, tmp_path):
    spikec.compile(motion_model, tmp_path, board="native")
    edit(tmp_path / "lib/motion/spk_readout.h", "(best - scores)", "(best - scores + 1)")
    done = cli("verify", tmp_path, motions, "--json")
    assert (done.returncode, json.loads(done.stdout)["first_mismatch"]["what"]) == (1, "class")


@pytest.mark.parametrize(("kind", "board"), [("srm", "uno"), ("rank", "native"), ("hmm", "native")])
def test_a_wrong_scaling_of_counts_is_found(kind, board, motion_model, tmp_path):
    models = {"rank": random_matcher(3), "hmm": random_case(3, 16, 3)[0]}
    model = models.get(kind) or model_file.load(motion_model)
    scale = tuple(np.abs(model.integers.input.high) / 9000)
    path = saved(replace(model, input_scale=scale), tmp_path, "thing")
    project = spikec.compile(path, tmp_path / "project", board=board, build=False).project
    gains = model_file.load(path).count_scaling().gains
    assert spikec.verify(project).mismatches == 0
    firmware = project / "firmware/test.elf"
    right, wrong = (each.astype("<i2").tobytes() for each in (gains, np.roll(gains, 1) // 2))
    firmware.write_bytes(firmware.read_bytes().replace(right, wrong))
    assert failing_verify(project)["case"] == "stress (counts)"


def test_a_mismatch_reads_as_a_sentence(motion_model, tmp_path):
    spikec.compile(motion_model, tmp_path, board="native")
    edit(tmp_path / "lib/motion/spk_fixed.h", "-32768 : 32767", "-32767 : 32767")
    text = str(spikec.verify(tmp_path))
    assert "stress (highest), step " in text
    assert "the voltage is -32767 on the device and -32768 in the reference" in text


def test_costs_repeat_and_come_from_the_data_alone(motion_model, motions, tmp_path):
    spikec.compile(motion_model, tmp_path, board="uno")
    first, second = (spikec.verify(tmp_path, motions) for _ in range(2))
    assert first == second
    assert first.accuracy == spikec.eval(motion_model, motions).accuracy_integer
    assert first.cost_per_case == pytest.approx(100 * first.cost_per_sample)
    assert first.cost_per_sample < first.cost_worst_sample < first.cost_per_case
    bare = spikec.verify(tmp_path)
    assert (bare.cases, bare.accuracy, bare.cost_per_case, bare.mismatches) == (0, None, None, 0)


@pytest.mark.parametrize("board", EMULATED)
def test_the_timer_counts_exactly(board, motion_model, motions, tmp_path):
    spikec.compile(motion_model, tmp_path, board=board)
    before = spikec.verify(tmp_path, motions).cost_per_case
    wait = '__asm__ volatile(".rept 1000\\n nop\\n .endr");'
    edit(tmp_path / "lib/motion/motion.c", "spk_clear(state,", f"{wait} spk_clear(state,")
    assert spikec.verify(tmp_path, motions).cost_per_case == before + 1000


@pytest.mark.parametrize("board", EMULATED)
@pytest.mark.long
def test_a_sleeping_layer_costs_under_a_twentieth_of_an_awake_one(board, tmp_path):
    """The sleeper's cost here includes the call, the input and the readout."""
    nodes = (
        ir.SpikeInput(name="input", source=ir.SAMPLES, size=8),
        *lower_srm(SrmLayer(8, 160), "layer", "input"),
        ir.BinnedSum(
            name="readout",
            source="layer",
            size=2,
            unit=np.array(1.0),
            weights=np.ones((1, 160, 2)),
            steps_per_bin=1,
        ),
    )
    silence = np.zeros((1000, 8))
    np.savez(tmp_path / "silence.npz", x=silence)
    sleeper = build_model(ir.Graph(nodes), [silence[:1]])
    sleepless = dict.fromkeys(("sleep_table", "sleep_stride", "sleep_current"))
    awake = [replace(n, **sleepless) if n.name == "layer" else n for n in sleeper.integers.nodes]
    costs = []
    for model in (sleeper, replace(sleeper, integers=ir.Graph(tuple(awake), integer=True))):
        spikec.compile(saved(model, tmp_path), tmp_path / "project", board=board, build=False)
        checked = spikec.verify(tmp_path / "project", tmp_path / "silence.npz")
        assert checked.mismatches == 0
        costs.append(checked.cost_per_sample)
    assert costs[0] < 0.05 * costs[1]


def test_firmware_of_another_model_is_refused(motion_model, tmp_path):
    ours = spikec.compile(motion_model, tmp_path / "ours", board="native")
    other = saved(as_model(random_graph(1)), tmp_path)
    scaled = saved(replace(model_file.load(motion_model), input_scale=(0.01,) * 6), tmp_path, "a")
    for model in (other, scaled):
        theirs = spikec.compile(model, tmp_path / model.stem, board="native", build=False)
        with pytest.raises(spikec.ProjectError, match="from another model"):
            spikec.verify(theirs.project, firmware=ours.firmware)


@pytest.mark.parametrize("board", ["native", *EMULATED])
def test_a_broken_elf_is_an_error_not_a_hang(board, motion_model, tmp_path):
    built = spikec.compile(motion_model, tmp_path, board=board)
    built.firmware.write_bytes(built.firmware.read_bytes()[:100])
    with pytest.raises(spikec.ProjectError, match="damaged; compile again"):
        spikec.verify(tmp_path)
