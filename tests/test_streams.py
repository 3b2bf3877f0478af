"""Recognisers: what they are trained for, their events, and how those are scored and verified."""

import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from graphs import as_model, stream_graph
from helpers import cli, edit, run, saved

import spikec
from spikec.commands import streaming
from spikec.compiler import model_file
from spikec.compiler.check import check
from spikec.compiler.reference import Event, read_samples, stream_events
from spikec.datasets import Dataset, Source, load
from spikec.datasets.rest import Postures
from spikec.datasets.splicing import rejoined
from spikec.datasets.streams import StreamTask, stream_task

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples/simulated_gestures.py"))


@pytest.fixture(scope="module")
def gestures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gestures")
    for seed, part in enumerate(("data", "later")):
        EXAMPLE["main"](folder / part, seed)
    spikec.train(folder / "data", folder / "gesture.onnx", board="uno", validate=False)
    return folder


def resting(samples, random):
    return EXAMPLE["POSTURE"] + random.normal(0, EXAMPLE["NOISE"], (samples, 6))


def test_a_c_program_hears_each_gesture_once_wherever_its_counters_start(gestures, tmp_path):
    random, graph = np.random.default_rng(5), model_file.load(gestures / "gesture.onnx").integers
    names = list(EXAMPLE["GESTURES"])
    order = random.integers(3, size=30)
    pieces = [resting(600_000, random)]  # more steps than 16 bits count
    for index in order:
        pieces += [
            EXAMPLE["gesture"](names[index], random),
            resting(random.integers(60, 300), random),
        ]
    samples = read_samples(graph, np.concatenate(pieces)).astype("<i2")
    samples.tofile(tmp_path / "samples")
    library = spikec.compile(gestures / "gesture.onnx", tmp_path / "c", format="c").library
    (tmp_path / "main.c").write_text("""#include <stdio.h>
    #include <stdlib.h>
    #include "gesture.h"
    int main(int count, char **arguments) {
        static gesture_state state;
        gesture_input sample[GESTURE_CHANNELS];
        gesture_init(&state);
        state.readout_run = (uint8_t)atoi(arguments[count - 1]);
        for (long at = 0; fread(sample, sizeof sample, 1, stdin); at++) {
            gesture_step(&state, sample);
            const int event = gesture_event(&state);
            if (event >= 0) printf("%ld %d %d\\n", at, event, gesture_confidence(&state));
            if (gesture_event(&state) != GESTURE_NONE) return 1;
        }
    }""")
    sanitizers = "-fsanitize=undefined", "-fno-sanitize-recover=all"
    sources = tmp_path / "main.c", *library.rglob("gesture.c")
    run("gcc", "-O1", *sanitizers, f"-I{sources[1].parent}", *sources, "-o", tmp_path / "listen")
    heard = {
        run("sh", "-c", f"./listen {start} < samples", cwd=tmp_path) for start in (0, 254, 255)
    }
    (lines,) = heard
    at, classes, confidences = np.loadtxt(lines.splitlines(), int).T
    starts = np.cumsum(list(map(len, pieces)))[:-1:2]
    assert classes.tolist() == order.tolist()
    assert ((at - starts > 30) & (at - starts < 140)).all() and confidences.min() > 20


def test_rest_a_slow_turn_and_other_units_give_no_event(gestures):
    graph, random = model_file.load(gestures / "gesture.onnx").integers, np.random.default_rng(0)
    angle = np.linspace(0, np.pi / 3, 2000)[:, None]
    turn = resting(2000, random) + 4096 * (
        np.sin(angle) * np.eye(6)[0] + (np.cos(angle) - 1) * np.eye(6)[2]
    )
    in_g = load(gestures / "later").cases[0] / 4096
    assert stream_events(graph, [resting(20_000, random), turn, in_g]) == [[], [], []]


def test_the_uno_gives_the_events_that_eval_scores(gestures, tmp_path):
    model, data = gestures / "gesture.onnx", gestures / "later"
    scored = spikec.eval(model, data, stream=True)
    assert (scored.occurrences, scored.f1, scored.false_alarms_per_hour) == (45, 1, 0)
    assert scored.latency_seconds == scored.latency_samples / 100
    assert spikec.eval(model, data).accuracy_integer == 1
    spikec.compile(model, tmp_path, board="uno")
    verified = json.loads(cli("verify", tmp_path, data, "--stream", "--json").stdout)
    assert (verified["mismatches"], verified["stream"]) == (0, json.loads(scored.to_json()))


def test_a_lost_event_is_found_though_the_state_is_right(gestures, tmp_path):
    spikec.compile(gestures / "gesture.onnx", tmp_path, board="native")
    edit(tmp_path / "lib/gesture/spk_recogniser.h", "= *recogniser->event = leader", "= leader")
    verified = spikec.verify(tmp_path, gestures / "later/punch.csv", stream=True)
    found = verified.first_mismatch
    assert (found.what, found.device, verified.stream) == ("event", -1, None)


def test_states_are_reported_as_they_begin_and_background_never(tmp_path):
    def recording(path, seed):
        random, rows = np.random.default_rng(seed), ["x,y,label"]
        for state in ["sit", "walk", "run", "walk", "sit", "run"] * 2:
            beat = np.sin(np.arange(600) * {"sit": 0, "walk": 0.3, "run": 0.9}[state])
            values = beat[:, None] * [1, -2] + random.normal(0, 0.1, (600, 2))
            rows += [f"{x:.3f},{y:.3f},{state}" for x, y in values]
        path.write_text("\n".join(rows))
        return path

    options = {"rate": 25, "background": "SIT", "validate": False}
    model = spikec.train(recording(tmp_path / "a.csv", 0), tmp_path / "m.onnx", **options).model
    later = recording(tmp_path / "b.csv", 1)
    scored = spikec.eval(model, later, stream=True)
    assert [event.label for event in scored.events] == ["walk", "run", "walk", "run"] * 2
    assert scored.f1 == 1 and scored.latency_seconds < 4
    in_windows = spikec.eval(model, later)
    assert (in_windows.cases, in_windows.accuracy_integer) == (12 * 23, pytest.approx(1, abs=0.01))


def test_only_the_first_timely_event_of_the_right_class_counts():
    graph = next(g for g in map(stream_graph, range(99)) if g.readout.size == 3)
    readout = replace(graph.readout, window=20, lasting=False, silent=np.array([0, 0, 1]))
    model = replace(as_model(replace(graph, nodes=(*graph.nodes[:-1], readout))), rate=1.0)
    blocks = [np.zeros((900, graph.input.size), np.float32)] * 4
    sources = [Source("log", 900 * number) for number in range(4)]
    data = Dataset("", blocks, ["0", "2", "1", "new"], continuous=True, sources=sources)
    timely, repeated, late, confused = Event(904, 0), Event(908, 0), Event(2710, 1), Event(2000, 0)
    events = sorted([timely, repeated, late, confused])
    scored = streaming.scored_events(model, data, rejoined(data), [events])
    assert [event.right for event in scored.events] == [True, False, False, False]
    assert (scored.precision, scored.recall, scored.latency_samples) == (1 / 4, 1 / 2, 905)
    assert (scored.f1, scored.false_alarms_per_hour) == (pytest.approx(1 / 3), 3)


def test_channels_of_mere_noise_do_not_make_rest_quieter_than_it_is():
    random = np.random.default_rng(0)
    swing = np.sin(np.linspace(0, 2 * np.pi, 60))[:, None] * np.eye(6)[0]
    for moves in (swing, np.pad(swing, [(0, 30), (0, 0)])):
        cases = [(moves + random.normal(0, 0.01, moves.shape)).astype("f4") for _ in range(20)]
        noise = Postures(cases).final(cases[0]).noise
        assert (noise > 0.007).all() and (noise < 0.02).all()


@pytest.mark.long
def test_a_sole_gesture_is_told_from_rest_and_validated_on_a_stream(gestures, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(gestures / "data/punch.csv", tmp_path / "data")
    trained = spikec.train(tmp_path / "data", tmp_path / "m.onnx")
    assert model_file.load(trained.model).classes == ("punch", "rest")
    assert (trained.validation.accuracy, trained.validation.stream_f1) == (1, 1)


def test_a_block_of_many_gestures_and_a_short_unlabelled_one_run_as_they_are(gestures):
    model, random = model_file.load(gestures / "gesture.onnx"), np.random.default_rng(0)
    punches = [[EXAMPLE["gesture"]("punch", random), resting(150, random)] for _ in range(8)]
    block = Dataset("", [np.vstack(list(map(np.vstack, punches)))], ["punch"], continuous=True)
    scored = streaming.evaluate_streams(model, block)
    assert (len(scored.events), scored.false_alarms, scored.f1) == (8, 0, 1)
    short = streaming.evaluate_streams(model, Dataset("", [punches[0][0]]))
    assert (short.samples, len(short.events)) == (len(punches[0][0]), 1)


def blocks(*each):
    labels, lengths = zip(*each, strict=True)
    return Dataset("d", [np.zeros((n, 1), "f4") for n in lengths], labels, rate=50, continuous=True)


def dataset(length=40, **options):
    cases, labels = [np.zeros((length, 1), np.float32)] * 3, ["Idle", "tap", "shake"]
    return Dataset("d", cases, labels, **{"is_recorded": True} | options)


@pytest.mark.parametrize(
    ("data", "options", "task"),
    [
        (dataset(), {}, StreamTask(False, 40, ("Idle",))),
        (dataset(), {"background": []}, StreamTask(False, 40, ())),
        (dataset(), {"mode": "cases"}, None),
        (dataset(4), {}, None),
        (dataset(is_recorded=False).subset([0, 1]), {}, None),
        (dataset(is_recorded=False), {}, None),
        (dataset(is_recorded=False), {"background": ["TAP"]}, StreamTask(False, 40, ("tap",))),
        (dataset(900, continuous=True, rate=52), {}, StreamTask(True, 104, ())),
        (dataset(900, continuous=True), {"window": 30}, StreamTask(True, 30, ())),
        (dataset(90, continuous=True), {"mode": "events"}, StreamTask(False, 90, ("Idle",))),
        (blocks(("rest", 300), ("tap", 40), ("rest", 200)), {}, StreamTask(False, 40, ("rest",))),
        (
            blocks(*[("0", 300), ("1", 40), ("0", 99), ("2", 40)] * 3),
            {},
            StreamTask(False, 40, ("0",)),
        ),
        (blocks(*[("0", 900), ("1", 600)] * 6), {}, StreamTask(True, 100, ())),
        (blocks(*[("a", 90), ("b", 90), ("c", 90)] * 4), {}, StreamTask(True, 30, ())),
        (
            blocks(("a", 20), ("b", 20), ("c", 20), ("d", 300)),
            {"mode": "events"},
            StreamTask(False, 150, ()),
        ),
    ],
)
def test_the_task_follows_from_the_data(data, options, task):
    assert stream_task(data, **options) == task


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "belief"}, "choose one of events, states, cases"),
        ({"background": ["walk"]}, "'walk' is not among the classes: Idle, shake, tap"),
        ({"background": ["idle", "tap", "shake"]}, "leaves no class"),
        ({"mode": "cases", "window": 30}, "no --background or --window"),
        ({"window": 3}, "a stream needs 8 to 16,384"),
    ],
)
def test_impossible_tasks_are_refused(options, message):
    with pytest.raises(spikec.DataError, match=message):
        stream_task(dataset(), **options)


def test_a_model_of_cut_cases_cannot_be_scored_on_a_stream(motion_model, motions):
    with pytest.raises(spikec.ModelError, match="train it with --mode events"):
        spikec.eval(motion_model, motions, stream=True)


def test_scores_that_could_overflow_are_refused(tmp_path):
    graph = stream_graph(1)
    assert model_file.load(saved(as_model(graph), tmp_path)).hash == as_model(graph).hash
    readout = replace(graph.readout, bias=np.full(graph.readout.size, 2**31 - 2**16))
    with pytest.raises(spikec.ModelError, match="could overflow"):
        check(replace(graph, nodes=(*graph.nodes[:-1], readout)))
