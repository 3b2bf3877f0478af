import re

import numpy as np
import pytest
from graphs import as_model, bounded
from helpers import edit, saved, snapshot

import spikec
from spikec.commands.devices import open_device
from spikec.compiler import ir
from spikec.compiler.c_text import name_from
from spikec.datasets import load
from spikec.targets.board_table import BOARDS


def layer_model(inputs, size):
    feed = ir.Dense(name="weights", source="input", size=size, weights=np.ones((inputs, size), int))
    one = np.array(1)
    nodes = (
        ir.SpikeInput(name="input", source=ir.SAMPLES, size=inputs),
        bounded(feed, ir.Signal.SPIKES),
        ir.Neurons(name="layer", source="weights", size=size, decay=one, threshold=one),
        ir.SpikeCount(name="readout", source="layer", size=size, unit=one),
    )
    return as_model(ir.Graph(nodes, integer=True))


@pytest.mark.parametrize(
    ("board", "inputs", "size", "memory", "available"),
    [
        ("uno", 250, 200, "flash", "32,256"),  # by the plan alone
        ("uno", 200, 150, "flash", "32,256"),  # only with the code
        ("uno", 4, 250, "RAM", "2,048"),  # only with the stack and the serial port
        ("nucleo_f411re", 1020, 512, "flash", "524,288"),  # by the linker
    ],
)
def test_a_model_that_does_not_fit_is_refused(board, inputs, size, memory, available, tmp_path):
    model = saved(layer_model(inputs, size), tmp_path)
    message = rf"needs (at least )?([\d,]+) bytes of {memory} where {available} .*fewer neurons"
    with pytest.raises(spikec.FitError, match=message) as refusal:
        spikec.compile(model, tmp_path / "project", board=board)
    needed = re.search(message, str(refusal.value))[2]
    assert int(needed.replace(",", "")) > int(available.replace(",", ""))
    assert not (tmp_path / "project").exists()


@pytest.mark.long
def test_a_mega_reaches_weights_beyond_64_kb(tmp_path):
    """Arrays of 80 and 68 KB, with wide and narrow indices, and a readout behind them."""
    random, one = np.random.default_rng(0), np.array(1)
    nodes = [ir.SpikeInput(name="input", source=ir.SAMPLES, size=320)]
    for name, size in (("first", 250), ("second", 270)):
        weights = random.integers(-60, 64, (nodes[-1].size, size))
        feed = ir.Dense(name=f"{name}_weights", source=nodes[-1].name, size=size, weights=weights)
        neurons = ir.Neurons(
            name=name, source=feed.name, size=size, decay=one * 30_000, threshold=one * 600
        )
        nodes += [bounded(feed, ir.Signal.SPIKES), neurons]
    weights = random.integers(-99, 99, (2, 270, 5))
    readout = ir.BinnedSum(
        name="readout", source="second", size=5, unit=one, weights=weights, steps_per_bin=3
    )
    graph = ir.Graph((*nodes, bounded(readout, ir.Signal.SPIKES)), integer=True)
    built = spikec.compile(
        saved(as_model(graph), tmp_path), tmp_path / "project", board="megaatmega2560"
    )
    assert built.model_flash_bytes > 150_000
    assert [layer.constant_bytes for layer in built.layers] == [
        0,
        320 * 252,
        250 * 272,
        2 * 270 * 8,
    ]
    assert spikec.verify(built.project).first_mismatch is None
    edit(
        built.project / "test_firmware/platformio.ini", "build_flags =", "build_flags = -DSPK_PLAIN"
    )
    assert spikec.verify(built.project).first_mismatch is None


@pytest.mark.parametrize("board", ["native", "uno", "bluepill_f103c8"])
def test_the_example_application_names_the_class(board, motion_model, motions, tmp_path):
    built = spikec.compile(motion_model, tmp_path / "a b $HOME é;'", board=board)
    expected = spikec.eval(motion_model, motions).decisions

    def answer(patience):
        text = b""
        while not text.endswith(b"\n"):
            text += device.read(1, patience)
        return text.decode().strip()

    with open_device(BOARDS[board], built.application) as device:
        while not device.has_data(0.5):
            device.write(b"\n")
        while device.has_data(0.5):
            assert answer(10) == "unknown"
        device.write(b"1,2\n")
        assert answer(10) == "skipped a line that is not 6 numbers"
        for case in (0, 15):
            for sample in load(motions).cases[case]:
                # The complaint about the second line paces the sender, as a sample rate would.
                device.write(", ".join(f"{value:.3f}" for value in sample).encode() + b"\r\n?\n")
                assert answer(10).startswith("skipped")
            device.write(b"\r\n")
            assert answer(10) == expected[case]


def test_compiling_again_replaces_the_library_and_keeps_the_users_files(motion_model, tmp_path):
    def compile_for(board):
        return spikec.compile(motion_model, tmp_path, board=board, build=False)

    compile_for("nucleo_f411re")
    compile_for("uno")
    assert [path.name for path in (tmp_path / "src").iterdir()] == ["main.cpp"]
    edit(tmp_path / "src/main.cpp", "115200", "9600")
    edit(tmp_path / "platformio.ini", "115200", "9600")
    (tmp_path / "lib/sensor").mkdir()
    (tmp_path / "lib/sensor/sensor.h").write_text("mine")
    before = snapshot(tmp_path)
    (tmp_path / "lib/motion/stale.h").write_text("left over")
    for _ in range(2):
        compile_for("uno")
    manifest = {tmp_path / "spikec.json": None}
    assert snapshot(tmp_path) | manifest == before | manifest
    with pytest.raises(spikec.ProjectError, match="your application there is for the model"):
        compile_for("native")


def test_a_folder_that_is_not_ours_is_not_replaced(motion_model, tmp_path):
    (tmp_path / "lib/motion").mkdir(parents=True)
    (tmp_path / "lib/motion/motion.c").write_text("mine")
    with pytest.raises(spikec.ProjectError, match="did not write this"):
        spikec.compile(motion_model, tmp_path, board="uno")
    assert list(snapshot(tmp_path).values()) == [b"mine"]


def test_a_project_names_the_official_platform_and_no_path(motion_model, tmp_path):
    spikec.compile(motion_model, tmp_path, board="nucleo_f411re", build=False)
    assert "platform = ststm32\n" in (tmp_path / "platformio.ini").read_text()
    assert not any(str(tmp_path).encode() in text for text in snapshot(tmp_path).values())


@pytest.mark.parametrize(
    ("stem", "name"),
    [("my model-2", "my_model_2"), ("3d", "model_3d"), ("math", "model_math"), ("走", "model")],
)
def test_any_file_name_gives_a_c_name(stem, name):
    assert name_from(stem) == name
