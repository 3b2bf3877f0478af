"""`sensor`, `record` and `monitor`, against real firmware with a simulated I2C sensor."""

import itertools
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from cable import cable
from helpers import edit, run, saved, snapshot
from pages import ParsedPage, forbid_building
from sensor_rig import COUNTS_A_UNIT, Rig, motion

import spikec
from spikec.compiler import model_file
from spikec.datasets import live, load
from spikec.datasets.appending import GrowingTable
from spikec.datasets.motion_trigger import MotionTrigger
from spikec.targets.board_table import BOARDS
from spikec.targets.device import piped_device
from spikec.targets.pio import pio_run
from spikec.training import streams

NAMES = ("ax", "ay", "az", "gx", "gy", "gz")
LABELS = {"punch": 'a "b", */ <script>\\n %s &amp;', "twist": "поворот 回転; $(HOME) ??/"}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("rig"))


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    project = spikec.sensor("MPU6050", tmp_path_factory.mktemp("capture")).project
    return pio_run(project, BOARDS["uno"])


def test_the_capture_is_steady_and_exact_and_outlasts_a_loose_wire(rig, capture, tmp_path):
    moves = motion(1, "punch", 4)
    moves[2500:2520] = np.nan
    with rig.port(capture, moves) as port:
        made = spikec.record("rest", tmp_path, port=port, continuous=True, seconds=4)
    assert (made.samples, made.cases, made.rate, made.dropped) == (400, 2, 100, 0)
    times, filters = rig.readings()
    before_the_fault = times[times < 2_500_000]
    assert (
        np.abs(before_the_fault - times[0] - 10_000 * np.arange(len(before_the_fault))).max() < 20
    )
    assert set(filters) == {3}  # 44 Hz, also after the sensor had lost its settings
    data = load(made.file)
    assert (data.channel_names, data.rate) == (NAMES, 100)
    expected = moves[times[:400] // 1000] * COUNTS_A_UNIT
    assert np.abs(np.concatenate(data.cases) - expected).max() < 0.51


def test_each_movement_is_a_case_with_rest_around_it(rig, capture, tmp_path):
    with rig.port(capture, motion(*[1.3, "twist"] * 3, 1)) as port:
        made = spikec.record("twist", tmp_path, port=port, count=3)
    cases = load(made.file).cases
    assert len(cases) == 3
    for case in cases:
        moving = np.flatnonzero(np.abs(case[:, 3]) > 300)
        assert 25 <= moving[0] <= 42 and 57 <= moving[-1] - moving[0] <= 60
        assert 35 <= len(case) - moving[-1] <= 55


def test_ctrl_c_and_a_pulled_cable_lose_nothing(rig, capture, tmp_path):
    moves = motion(*[1.2, "punch"] * 2, 1.2, "punch")[:-300]  # it stops within the third
    with rig.port(capture, moves) as port:
        arguments = "record", "punch", "-o", tmp_path, "--port", port, "--json"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-m", "spikec", *arguments], **pipes) as recorder:
            assert any(line.startswith("case 2") for line in recorder.stderr)
            recorder.send_signal(signal.SIGINT)
            assert json.loads(recorder.communicate()[0])["cases"] == 2
    assert recorder.returncode == 0
    earlier = snapshot(tmp_path)

    def pull_once_saved(towards_board, data):
        return None if (tmp_path / "punch-002.csv").exists() else data

    with (
        rig.port(capture, motion(1.2, "punch", 60), pull_once_saved) as port,
        pytest.raises(spikec.ToolError, match=r"has gone.* 1 case\(s\) are safe in .*punch-002"),
    ):
        spikec.record("punch", tmp_path, port=port)
    assert earlier.items() < snapshot(tmp_path).items()
    assert list(load(tmp_path).labels) == ["punch"] * 3


def test_any_sketchs_lines_are_taken_and_garbled_ones_counted(tmp_path):
    lines = ["34, y: 5", "booting up", *(f"x: {n % 7}.5, y: -{n % 5}" for n in range(40))]
    lines[20:20] = ["x: 1", "x: 1.\xff5, y: 2"]
    (tmp_path / "lines").write_text("\r\n".join([*lines, ""]))
    sketch = "sh", "-c", 'read line; cat "$0" -', tmp_path / "lines"
    with piped_device("sketch", sketch) as device, cable(device) as port:
        made = spikec.record("a", tmp_path / "d", port=port, continuous=True, seconds=2, rate=20)
    data = load(made.file)
    assert (made.dropped, data.rate, data.channel_names) == (2, 20, ("x", "y"))
    assert data.cases[0].tolist() == [[n % 7 + 0.5, -(n % 5)] for n in range(40)]


def cuts(samples, **options):
    trigger = MotionTrigger(100, [1] * 6, 10, **options)
    taken = map(trigger.take, samples * COUNTS_A_UNIT, itertools.count())
    return [(cut.items[0], len(cut.items), cut.is_whole) for cut in taken if cut]


def test_the_trigger_ignores_rest_and_a_new_tremor_and_gives_up_on_endless_motion():
    assert cuts(motion(60)[::10]) == []
    held = motion(1, "punch", 8, "twist", 1)[::10]
    held[160:] += np.random.default_rng(0).normal(0, 0.02, held[160:].shape) * [1, 1, 1, 99, 99, 99]
    assert [start for start, _, _ in cuts(held)] == pytest.approx([70, 930], abs=11)
    assert [whole for *_, whole in cuts(motion(1, *["punch"] * 20, 1)[::10])] == [False]
    fixed = cuts(motion(1, "punch", 2, "twist", 2)[::10], length=119)
    assert [length for _, length, _ in fixed] == [119, 119]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"label": "a\nb"}, "one line"), ({"seconds": 0}, "positive"), ({"count": 1}, "--count is")],
)
def test_record_refuses_bad_options(options, message, tmp_path):
    with pytest.raises(spikec.DataError, match=message):
        spikec.record(output=tmp_path, **{"label": "a", "continuous": True} | options)


def test_capturing_and_recognising_take_turns_and_keep_the_users_files(motion_model, tmp_path):
    model, project = model_file.load(motion_model), tmp_path / "project"
    made = spikec.sensor("mpu6050", project, rate=50)
    with pytest.raises(spikec.ProjectError, match="no model yet"):
        spikec.monitor(project)
    edit(made.driver, "0x68,", "0x69,")
    driver, sketch = made.driver.read_text(), made.sketch.read_text()

    def compiled(**changes):
        spikec.compile(
            saved(replace(model, **changes), tmp_path), project, board="uno", build=False
        )
        return made.sketch.read_text()

    with pytest.raises(spikec.ModelError, match=r"gives raw counts.*--input-scale"):
        compiled()
    with pytest.raises(spikec.ModelError, match="but the model takes a, b"):
        compiled(input_scale=(0.01,) * 6, channels=tuple("abcdef"))
    assert "values[0] = counts[5];" in compiled(input_scale=(0.01,) * 6, channels=NAMES[::-1])
    spikec.sensor("mpu6050", project)
    assert (made.driver.read_text(), made.sketch.read_text()) == (driver, sketch)
    edit(made.sketch, "115200)", "9600)")
    before = snapshot(project)
    for options, message in (
        ({}, "main.cpp: this is yours"),
        ({"rate": 20}, "set SENSOR_RATE_HZ"),
        ({"rate": 500}, "1 to 200 Hz"),
        ({"board": "nucleo_f411re"}, "for an Arduino"),
    ):
        with pytest.raises(spikec.ProjectError, match=message):
            spikec.sensor("mpu6050", project, **options)
    assert snapshot(project) == before


@pytest.fixture(scope="module")
def recogniser(rig, capture, tmp_path_factory):
    """From the capture sketch to a compiled recogniser, with labels that are hard to keep."""
    folder = tmp_path_factory.mktemp("recogniser")
    for gesture, label in LABELS.items():
        with rig.port(capture, motion(*[1.2, gesture] * 4, 1)) as port:
            spikec.record(label, folder / "data", port=port, count=4)
    with pytest.MonkeyPatch.context() as patch:
        usual = streams.default_stream_design
        patch.setattr(
            streams, "default_stream_design", lambda *each: replace(usual(*each), updates=300)
        )
        model = spikec.train(folder / "data", folder / "gesture.onnx", validate=False).model
    spikec.sensor("mpu6050", folder / "project")
    return spikec.compile(model, folder / "project", board="uno")


def test_monitor_shows_each_gesture_once_by_its_exact_label(rig, recogniser):
    gestures, shown = ["twist", "punch", "punch", "twist"], []
    moves = motion(*itertools.chain(*([2, gesture] for gesture in gestures)), 2, seed=1)
    with rig.port(recogniser.application, moves) as port:
        seen = spikec.monitor(recogniser.project, port=port, count=4, seconds=60, show=shown.append)
    assert [decision.label for decision in seen.decisions] == [LABELS[each] for each in gestures]
    assert all(f"{each.confidence}%  {each.label}" in str(each) for each in shown)
    assert (shown, seen.warnings) == (seen.decisions, [])
    times = rig.readings()[0]
    assert np.abs(times - times[0] - 10_000 * np.arange(len(times))).max() < 20


def test_without_a_sensor_the_application_takes_lines_and_prints_events(recogniser, tmp_path):
    built = spikec.compile(recogniser.project.with_name("gesture.onnx"), tmp_path, board="native")
    counts = motion(2, "punch", 2, "twist", 2, seed=2)[::10] * COUNTS_A_UNIT
    lines = "".join(",".join(f"{count:.0f}" for count in sample) + "\n" for sample in counts)
    with piped_device("the application", [built.application]) as device:
        device.write(lines.encode())
        for label in LABELS.values():
            assert re.fullmatch(rf"{re.escape(label)}, \d\d?%", device.read_line())


def test_the_clocks_wrap_changes_nothing(rig, recogniser, tmp_path):
    project = shutil.copytree(recogniser.project, tmp_path / "project")
    # micros() wraps after 2**22 of these, which take 1,024 microseconds each.
    (project / "src/late_start.c").write_text(
        "extern volatile unsigned long timer0_overflow_count;\n"
        "__attribute__((constructor)) static void start_late(void) {\n"
        "    timer0_overflow_count = (1UL << 22) - 2200;\n}\n"
    )
    moves = motion(2, "punch", 2, "twist", 2, seed=1)
    with rig.port(pio_run(project, BOARDS["uno"]), moves) as port:
        seen = spikec.monitor(port=port, count=2, seconds=60)
    assert [decision.label for decision in seen.decisions] == list(LABELS.values())
    times = rig.readings()[0]
    assert np.abs(times - times[0] - 10_000 * np.arange(len(times))).max() < 20


def test_the_labels_stay_text_in_c_and_in_the_report(recogniser, tmp_path, monkeypatch):
    program = """#include <stdio.h>
    #include "gesture.h"
    int main(void) { puts(gesture_class_name(0)); puts(gesture_class_name(1)); }"""
    (tmp_path / "main.c").write_text(program)
    sources = tmp_path / "main.c", recogniser.library / "gesture.c", f"-I{recogniser.library}"
    run("gcc", "-std=c99", "-trigraphs", "-Wall", *sources, "-o", tmp_path / "names")
    assert run(tmp_path / "names").splitlines() == list(LABELS.values())
    folder = recogniser.project.parent
    forbid_building(monkeypatch)  # the tutorial builds a recogniser's report
    made = spikec.report(folder / "gesture.onnx", tmp_path / "page.html", data=folder / "data")
    page = ParsedPage(made.page)
    assert [row[0] for row in page.table_with("right")[1:]] == list(LABELS.values())
    assert "script" not in page.tags and "false alarms an hour" in page.text


def test_the_device_and_monitor_tell_of_input_out_of_range(rig, recogniser, capsys):
    moves = motion(60)
    moves[:, 2] *= 7
    with rig.port(recogniser.application, moves) as port:
        seen = spikec.monitor(recogniser.project, port=port, seconds=2)
    said, samples = capsys.readouterr().err, len(rig.readings()[0])
    assert 1 <= said.count("the device finds channel 2 (az) far outside") <= 1 + samples // 1000
    live = (
        r"channel 2 \(az\) is 2\d{4} to 2\d{4}, but was \d+ to \d+ in training: likely .* too large"
    )
    assert re.search(live, said) and any(re.match(live, warning) for warning in seen.warnings)
    assert any("(gx)" in warning and "too small" in warning for warning in seen.warnings)


def test_each_command_knows_the_other_sketch(rig, capture, recogniser, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "_PATIENCE_SECONDS", 0.3)
    with (
        rig.port(capture, motion(1)) as port,
        pytest.raises(spikec.ProjectError, match="prints samples, not decisions"),
    ):
        spikec.monitor(port=port, seconds=60)
    with (
        rig.port(recogniser.application, motion(1)) as port,
        pytest.raises(spikec.DataError, match="flash the sketch of `spikec sensor`"),
    ):
        spikec.record("punch", tmp_path, port=port)


@pytest.mark.parametrize("name", ["sensor", "Wire"])
def test_a_model_whose_header_would_hide_the_drivers_is_refused(name, motion_model, tmp_path):
    spikec.sensor("mpu6050", tmp_path)
    with pytest.raises(spikec.ProjectError, match="taken by the sensor's driver; pass another"):
        spikec.compile(motion_model, tmp_path, board="uno", name=name)


def test_a_failed_write_leaves_only_whole_cases_and_names_no_lost_file(tmp_path):
    table = GrowingTable(tmp_path, "up", ["x"])

    def append_to_a_full_disk():
        with mock.patch("os.fsync", side_effect=OSError), pytest.raises(OSError):
            table.append([["9"]], starts_case=True)

    append_to_a_full_disk()
    assert (table.path, list(tmp_path.iterdir())) == (None, [])
    table.append([["1"], ["2"]], starts_case=True)
    append_to_a_full_disk()
    assert (table.path.read_text(), table.cases) == ('x,label\n1,"up"\n2,"up"\n', 1)


def listened_to(lines):
    with mock.patch.object(live.time, "monotonic", itertools.count(0, 0.125).__next__):
        return live.LiveSamples("port", iter(lines), None)


@pytest.mark.filterwarnings("error")
def test_noise_on_a_serial_line_gives_no_endless_number_and_takes_no_time():
    noise = [
        "9" * 400 + ",1",
        "1" * 60_000 + "x",
        "?" + " " * 60_000 + "?",
        "?" + "\t" * 60_000 + "?",
    ]
    start = time.process_time()
    samples = listened_to([*noise, *["1,2"] * 12])
    assert [sample.values for sample in samples if sample] == [[1, 2]] * 12
    assert (samples.dropped, time.process_time() - start < 1) == (4, True)
    assert listened_to([",".join("1" * width) for width in range(2, 20)]).format.clock is None
    jumpy = ["ms,x", *(f"{ms},1" for ms in (0, 100, 2, 102, 4, 104, 6, 106, 8)), "1"]
    assert listened_to(jumpy).format.tick == 100
