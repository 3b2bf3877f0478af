import json
import os
import re
import shutil
import sys
from pathlib import Path

import nir
import numpy as np
import pytest
from helpers import cli, edit, run, saved, snapshot
from matchers import random_matcher

import spikec
from spikec.commands import pulling
from spikec.commands.arguments import listed, numbers
from spikec.commands.demonstration import bundled_data
from spikec.commands.golden_vectors import GoldenFile
from spikec.compiler import model_file


@pytest.fixture(scope="module")
def workshop(tmp_path_factory, motion_model, motions):
    """Good outputs, and inputs that are bad in every way."""
    folder = tmp_path_factory.mktemp("workshop")
    shutil.copy(motion_model, folder / "good.onnx")
    shutil.copy(motions, folder / "good.ts")
    shutil.copy(bundled_data("JapaneseVowels", "TEST"), folder / "other.ts")
    spikec.compile(folder / "good.onnx", folder / "project", board="nucleo_f411re")
    for suffix in ("ts", "onnx"):
        (folder / f"empty.{suffix}").touch()
        (folder / f"cut.{suffix}").write_bytes((folder / f"good.{suffix}").read_bytes()[:9000])
    np.savez(folder / "nan.npz", x=[[[1.0] * 6, [np.nan] + [1.0] * 5]], y=[0])
    np.savez(folder / "unlabelled.npz", x=np.ones((2, 5, 6)))
    return folder


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("train cut.ts -o good.onnx", 2, "cut short"),
        ("train empty.ts -o good.onnx", 2, "empty.ts: the file is empty"),
        ("train absent.ts -o good.onnx", 2, "absent.ts: cannot read the data: No such file"),
        ("train nan.npz -o good.onnx", 2, "case 1, sample 2, channel 1: the value is nan"),
        ("train unlabelled.npz -o good.onnx", 2, "no labels"),
        ("train good.ts -o good.ts", 2, "is not a model file"),
        ("train good.ts -o good.onnx --board due", 2, "unknown board 'due'; choose one of"),
        ("train good.ts -o good.onnx --rate 0", 2, "sample rate must be a positive"),
        ("train good.ts -o good.onnx --columns 1,2", 2, "a .ts file has no columns"),
        ("eval cut.onnx good.ts", 2, "cut.onnx: truncated"),
        ("eval good.ts good.ts", 2, "not a model file"),
        ("eval good.onnx other.ts", 2, "has 12 channel(s), but the model takes 6"),
        ("compile empty.onnx --board uno -o project", 2, "empty.onnx: the file is empty"),
        ("compile good.onnx --board due -o project", 2, "unknown board"),
        ("compile good.onnx --board uno -o project --name a-b", 2, "cannot prefix C symbols"),
        ("compile good.onnx --board uno -o good.ts", 2, "this is a file"),
        ("compile good.onnx --board uno -o project", 3, "avr-gcc is missing; "),
        ("verify . good.ts", 2, "not a compiled project"),
        ("verify project other.ts", 2, "but the model takes 6"),
        ("verify project good.ts", 3, "Renode is missing; "),
        ("demo", 3, "gcc is missing; "),
    ],
)
def test_a_failure_gets_one_line_and_loses_nothing(command, status, cause, workshop, monkeypatch):
    monkeypatch.chdir(workshop)
    before = snapshot(workshop)
    done = cli(*command.split(), PATH="", SPIKEC_HOME=str(workshop / "no tools"))
    assert (done.returncode, done.stdout) == (status, "")
    assert len(done.stderr.splitlines()) == 1
    assert cause in done.stderr
    assert snapshot(workshop) == before


@pytest.mark.long
def test_train_and_eval_need_no_tools_and_repeat_by_seed(motion_model, motions, tmp_path):
    bare, model = {"PATH": "", "SPIKEC_HOME": str(tmp_path)}, tmp_path / "model.onnx"
    options = ("--preset", "layered", "--rate", 10)
    trained = cli("train", bundled_data("BasicMotions", "TRAIN"), "-o", model, *options, **bare)
    assert trained.returncode == 0
    assert "1500 of 1500" in trained.stderr
    assert model.read_bytes() == motion_model.read_bytes()
    report = json.loads(cli("eval", model, motions, "--json", **bare).stdout)
    assert (report["cases"], report["unknown"]) == (40, 0)
    assert min(report["accuracy_float"], report["accuracy_integer"]) >= 0.95
    assert report["decisions"][0] == "Standing"


def test_doctor_says_what_is_there(tmp_path):
    assert cli("doctor").returncode == 0
    bare = cli("doctor", "--json", PATH="", SPIKEC_HOME=str(tmp_path))
    assert bare.returncode == 3
    assert {"avr-gcc", "Renode"} <= set(json.loads(bare.stdout)["missing"])


def test_only_training_loads_pytorch():
    program = (
        "import sys, spikec, spikec.cli\n"
        "assert 'numpy' not in sys.modules\n"
        "[getattr(spikec, name) for name in spikec.__all__]\n"
        "print('torch' in sys.modules)"
    )
    assert run(sys.executable, "-P", "-c", program) == "False\n"


def test_a_nir_file_goes_through_the_contracts_commands(public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network, data = (public_data / f"bench/lif_32_64_10.{suffix}" for suffix in ("nir", "npz"))
    options = ("--from", "snntorch", "--reset", "zero", "--data", data)
    assert cli("import", network, *options, "-o", "lif.onnx").returncode == 0
    assert cli("compile", "lif.onnx", "--board", "uno", "-o", "lif").returncode == 0
    report = json.loads(cli("verify", "lif", data, "--json").stdout)
    assert (report["mismatches"], report["unit"]) == (0, "cycles")
    assert "-Os" in report["flags"]
    assert report["layers"][0]["synaptic_operations_per_case"] == np.load(data)["x"].sum() * 64


def test_import_names_its_ends_and_says_what_it_dropped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    leaky = {"tau": np.full(2, 1e-3), "r": np.full(2, 10.0), "v_leak": np.zeros(2)}
    nodes = nir.Linear(np.eye(2)), nir.LIF(**leaky, v_threshold=np.ones(2))
    nir.write("net.nir", nir.NIRGraph.from_list(*nodes))
    # One recording without a clock, which only a rate tells from a case a row.
    (tmp_path / "a.csv").write_text("q,p\n" + "0,3\n1,5\n0,3\n" * 9 + "1")
    names = "--classes", "up, \x1b[2Jdown", "--channels", "p,q", "--rate", 50
    done = cli(
        *["import", "net.nir", "--from", "spikingjelly", "--data", "a.csv", "-o", "net.onnx"],
        *names,
    )
    assert done.returncode == 0 and "dropped 1 row(s)" in done.stderr
    model = spikec.inspect("net.onnx")
    assert (model.classes, model.channels, model.rate) == (["up", "\x1b[2Jdown"], ["p", "q"], 50)
    assert model_file.load("net.onnx").integers.input.high.tolist() == [5, 1]
    assert "up, \N{REPLACEMENT CHARACTER}[2Jdown" in str(model)


@pytest.mark.parametrize(
    ("names", "expected"),
    [("ab", ["ab"]), ("a, b,", ["a", "b"]), (["a,b"], ["a,b"]), (np.arange(2), ["0", "1"])],
)
def test_names_are_text_with_commas_or_a_list(names, expected):
    assert listed(names) == expected


def test_so_are_numbers():
    assert numbers("a", "0.1, 2") == numbers("a", np.array([0.1, 2])) == [0.1, 2]


def test_a_boards_file_may_be_a_path(tmp_path):
    (board := tmp_path / "mine.toml").write_text('base = "uno"\nid = "mine"')
    model = saved(random_matcher(1), tmp_path)
    assert spikec.compile(model, tmp_path / "project", board=board, build=False).board == "mine"


def test_a_markers_board_file_lies_beside_the_test(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import pytest\n"
        "@pytest.fixture\n"
        "def spikec_device(request): return request.param\n"
        "@pytest.mark.spikec('a.onnx', boards='uno,mine.toml')\n"
        "def test(spikec_device): print('board', spikec_device)\n"
    )
    only_ours = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    pytest_ = sys.executable, "-m", "pytest", "-qs", "-p", "spikec.pytest_plugin", tmp_path
    said = run(*pytest_, env=only_ours, cwd=tmp_path.parent)
    assert re.findall("board (.*)", said) == ["uno", str(tmp_path / "mine.toml")]


def test_json_has_numpys_numbers_as_numbers():
    assert json.loads(GoldenFile(Path("a"), np.int64(3)).to_json()) == {"file": "a", "cases": 3}


def test_options_that_cannot_work_are_refused_before_the_work(motion_model, tmp_path, monkeypatch):
    matcher, new = saved(random_matcher(1), tmp_path), tmp_path / "new.onnx"
    monkeypatch.setattr(pulling, "find_port", lambda: str(tmp_path / "usb"))
    for command, arguments, options, message in (
        (spikec.pull, (motion_model, new), {}, "does not learn on the device"),
        (spikec.pull, (matcher, new), {}, "usb: there is no such port"),
        (spikec.pull, (matcher, new), {"port": "a", "image": "b"}, "name either"),
        (spikec.monitor, (), {"count": 0}, "--count must be a positive number"),
        (spikec.compile, (matcher, tmp_path), {"format": "c", "store": "0:512"}, "--store needs"),
        (spikec.report, (matcher, matcher / "page.html"), {}, "model.onnx is not a folder"),
        (spikec.golden, (matcher, "a.npz", matcher / "a"), {}, "model.onnx is not a folder"),
        (spikec.golden, (matcher, "a.npz", matcher), {}, "so it is not replaced"),
        (spikec.record, ("a", matcher), {}, "model.onnx: this is a file"),
        (spikec.train, ("a.csv", new), {"constants": "1,x"}, "--constants takes numbers.*'x'"),
        (spikec.robot, (str(new), tmp_path), {}, "new.onnx: there is no such suite"),
    ):
        with pytest.raises((ValueError, spikec.ToolError), match=message):
            command(*arguments, **options)
    assert list(tmp_path.iterdir()) == [matcher]


def test_a_device_that_answers_a_lesson_with_nonsense_is_a_mismatch(tmp_path):
    model = saved(random_matcher(1), tmp_path)
    spikec.compile(model, tmp_path / "project", board="native", build=False)
    server = tmp_path / "project/test_firmware/src/rank.c"
    edit(server, "(int)MODEL(learn)(", "77 + (int)MODEL(learn)(")
    np.savez(tmp_path / "lessons.npz", x=np.ones((2, 16)), y=["0", "1"])
    checked = spikec.verify(tmp_path / "project", learn=tmp_path / "lessons.npz")
    assert (checked.exit_status, checked.first_mismatch.what) == (1, "result")
