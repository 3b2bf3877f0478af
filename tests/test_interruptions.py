"""Kills, full disks, other runs and odd paths lose nothing, and the C is always the same."""

import errno
import itertools
import os
import resource
import shutil
import signal
import sys
import time
from dataclasses import replace
from functools import partial

import pytest
from circuits import random_case
from graphs import BRANCHING, as_model, random_graph
from helpers import cli, run, saved
from matchers import random_matcher

import spikec
from spikec.compiler import model_file
from spikec.renode.installation import RENODE
from spikec.targets import building, transaction
from spikec.targets.exports import c_files, write_export
from spikec.targets.library import Options
from spikec.targets.project import Project
from spikec.targets.project_update import Update
from spikec.targets.sourcing import sources_for

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def start(work):
    """In a process of its own, which exits with the number of any OSError."""
    if child := os.fork():
        return child
    status = 255
    try:
        work()
        status = 0
    except OSError as error:
        status = error.errno
    finally:
        os._exit(status)


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def killed_at(moment, work, number=signal.SIGKILL):
    """Whether `work` was killed, just before it renamed something for the `moment`th time."""

    def doomed():
        renames = itertools.count()

        def hook(event, _):
            if event == "os.rename" and next(renames) == moment:
                os.kill(os.getpid(), number)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(hook)
        work()

    return status_of(start(doomed)) != 0


class Change:
    """Compiling a second model, for another board, into a folder that holds a first."""

    def __init__(self, format, scratch):
        self.folder, self._original = scratch / "out", scratch / "original"
        self.first, self.second = (
            self._writer(
                sources_for(random_matcher(seed), board, name, format, Options(), scratch), format
            )
            for seed, board, name in (
                (1, "uno", "nose"),
                (2, "native", "nose" if format == "c" else "other"),
            )
        )
        self.first()
        (self.folder / "notes.txt").write_text("mine")
        shutil.copytree(self.folder, self._original)
        self.second()
        self.before, self.after = contents(self._original), contents(self.folder)
        self.undo()

    def _writer(self, sources, format):
        if format == "c":
            return partial(write_export, self.folder, c_files(sources))
        return partial(
            Update(self.folder, sources).commit, {"firmware/test.elf": sources.name.encode()}
        )

    def undo(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self._original, self.folder)

    def each_kill(self, number=signal.SIGKILL):
        for moment in itertools.count():
            self.undo()
            if not killed_at(moment, self.second, number):
                return
            yield moment


@pytest.mark.parametrize(
    ("format", "number"), [("platformio", signal.SIGKILL), ("c", signal.SIGINT)]
)
def test_a_kill_at_any_moment_leaves_the_old_output_or_the_new(format, number, tmp_path):
    change, outcomes = Change(format, tmp_path), set()
    for _ in change.each_kill(number):
        if format == "c":
            transaction.settle(change.folder)
        else:
            Project.open(change.folder)
        found = {
            path: text for path, text in contents(change.folder).items() if ".spikec-" not in path
        }
        outcomes.add([change.before, change.after].index(found))
        change.second()
        assert contents(change.folder) == change.after
    assert outcomes == {0, 1}


def test_an_edit_after_a_kill_outlasts_the_interrupted_compile(tmp_path):
    change, committed = Change("platformio", tmp_path), 0
    for _ in change.each_kill():
        committed += (change.folder / ".spikec-committed").exists()
        edited = [*change.folder.glob("src/*"), change.folder / "platformio.ini"]
        for path in edited:
            path.write_text("mine")
        Project.open(change.folder)
        assert {path.read_text() for path in edited} == {"mine"}
    assert committed > 5


def test_an_edit_during_the_build_is_kept(tmp_path, monkeypatch):
    model, source = saved(random_matcher(2), tmp_path), tmp_path / "out/src/main.c"
    spikec.compile(model, tmp_path / "out", board="native", build=False)
    measure = building.measure
    monkeypatch.setattr(
        building, "measure", lambda *built: source.write_text("mine") and measure(*built)
    )
    assert spikec.compile(model, tmp_path / "out", board="native").application is None
    assert source.read_text() == "mine"


def test_a_compile_during_the_build_of_a_verify_is_kept(tmp_path, monkeypatch):
    def compile_as(name):
        return spikec.compile(model, tmp_path / "out", board="native", name=name, build=False)

    model, measure = saved(random_matcher(2), tmp_path), building.measure
    monkeypatch.setattr(building, "measure", lambda *built: compile_as("later") and measure(*built))
    with pytest.raises(spikec.ProjectError, match="changed while it was built"):
        spikec.verify(compile_as("earlier").project)
    assert Project.open(tmp_path / "out").manifest.name == "later"


@pytest.mark.parametrize("format", ["platformio", "c"])
def test_a_write_that_fails_leaves_the_old_output(format, tmp_path):
    def without_room():
        largest = max(map(len, change.after.values()))
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest - 1, largest - 1))
        change.second()

    change = Change(format, tmp_path)
    assert status_of(start(without_room)) == errno.EFBIG
    assert contents(change.folder) == change.before


def test_a_kill_or_a_failed_write_leaves_the_old_model_file(tmp_path):
    def without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        save()

    path = saved(random_matcher(1), tmp_path)
    save, before = partial(model_file.save, random_matcher(2), path), contents(tmp_path)
    assert status_of(start(without_room)) == errno.EFBIG
    assert contents(tmp_path) == before
    assert killed_at(0, save)
    assert path.read_bytes() == before[path.name]


def test_runs_at_once_leave_the_output_of_one(tmp_path):
    def repeat(write):
        for _ in range(8):
            write()
            time.sleep(0.01)

    change = Change("platformio", tmp_path)
    runs = [start(partial(repeat, write)) for write in 2 * (change.first, change.second)]
    assert [status_of(each) for each in runs] == [0] * 4
    assert contents(change.folder) in (change.before, change.after)


def test_an_interrupted_change_reaches_nothing_outside_its_folder(tmp_path):
    (tmp_path / "out/.spikec-committed").mkdir(parents=True)
    (tmp_path / "out/.spikec-committed/steps.json").write_text('[["../mine", null, false]]')
    (tmp_path / "mine").mkdir()
    with pytest.raises(spikec.ProjectError, match="outside the folder"):
        spikec.verify(tmp_path / "out")
    assert (tmp_path / "mine").exists()


@pytest.mark.parametrize("board", ["uno", "nucleo_l073rz"])
def test_spaces_and_other_scripts_in_every_path(board, tmp_path):
    odd = tmp_path / "мои данные 模型"
    (odd / "tmp").mkdir(parents=True)
    places = {"TMPDIR": str(odd / "tmp"), "SPIKEC_HOME": str(odd / "home"), "LC_ALL": "C"}
    places["PATH"] = f"{RENODE.require().parent}:{os.environ['PATH']}"
    model = saved(random_matcher(2), odd, "нос 1")
    for command in (
        ("compile", model, "-o", odd / "out", "--board", board),
        ("verify", odd / "out"),
    ):
        done = cli(*command, **places)
        assert done.returncode == 0, done.stderr
    assert not any((odd / "tmp").iterdir())


def test_a_model_file_gives_the_same_bytes_in_any_process(tmp_path):
    networks = [as_model(random_graph(seed)) for seed in (1, 6, BRANCHING, BRANCHING + 3)]
    for number, model in enumerate([*networks, random_matcher(1), random_case(3, 16, 3)[0]]):
        saved(replace(model, classes=("é走", *model.classes[1:])), tmp_path, f"model{number}")
    program = (
        "import pathlib, spikec\n"
        "for model in sorted(pathlib.Path('..').glob('*.onnx')):\n"
        "    spikec.compile(model, model.stem, board='nucleo_f411re', build=False)\n"
        "    spikec.compile(model, 'exports', format='arduino')\n"
    )
    settings = (
        {"PYTHONHASHSEED": "1", "LC_ALL": "C.UTF-8", "TZ": "UTC"},
        {"PYTHONHASHSEED": "2", "LC_ALL": "C", "PYTHONUTF8": "0", "TZ": "JST-9"},
    )
    for folder, setting in zip("ab", settings, strict=True):
        (tmp_path / folder).mkdir()
        run(sys.executable, "-c", program, cwd=tmp_path / folder, env=os.environ | setting)
    assert len(contents(tmp_path / "a")) > 100
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
