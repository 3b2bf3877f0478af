"""The winner-take-all network as C: on every board, under every flag, and through its store."""

from contextlib import contextmanager

import numpy as np
import pytest
from builder import STRICT
from circuits import random_case
from helpers import edit, run, saved
from test_hmm import CHAIN, NOISY, hmm_maze, hmm_replay, modes, observe, stream, true_model, walk

import spikec
from spikec.commands.devices import open_device
from spikec.commands.hmm import train
from spikec.compiler.hmm.emit import emit
from spikec.compiler.hmm.learned import with_learned
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.hmm.nodes import Mode
from spikec.compiler.learning import Learning
from spikec.targets.board_table import BOARDS
from spikec.targets.dumping import dumped
from spikec.targets.tools import ARDUINO_CORE
from spikec.training import untrained_hmm

FROZEN, PACKED, WIDE = {"learning": False}, {"packed": True}, {"packed": False}


def built(folder, model, samples, board, **options):
    np.savez(folder / "data.npz", x=samples)
    return spikec.compile(saved(model, folder), folder / "project", board=board, **options)


@pytest.mark.parametrize(
    ("board", "shape", "options"),
    [
        ("native", (300, 0, 7, Mode.SAMPLE, 3), WIDE),
        ("native", (1, 0, 2), PACKED),
        ("native", (5, 64, 32), FROZEN),
        ("uno", (3, 16, 3, Mode.BELIEF, 2), WIDE),
        ("nanoatmega328", (256, 0, 6, Mode.SAMPLE), FROZEN),
        ("megaatmega2560", (267, 0, 5), PACKED),
        ("nucleo_l073rz", (2, 8, 5, Mode.SAMPLE), PACKED),
        ("bluepill_f103c8", (9, 0, 3, Mode.BELIEF, 4), WIDE),
        ("nucleo_f411re", (20, 16, 4), WIDE),
    ],
)
def test_firmware_is_bit_exact(board, shape, options, tmp_path):
    project, data = (
        built(tmp_path, *random_case(*shape), board, **options).project,
        tmp_path / "data.npz",
    )
    report = spikec.verify(project, data, learn=None if options is FROZEN else data)
    assert (report.mismatches, report.first_mismatch) == (0, None)
    assert (report.steps, report.learning_steps) == (150, 0 if options is FROZEN else 150)


@pytest.mark.long
def test_the_benchmark_network_learns_on_an_uno_within_its_cycles(tmp_path):
    random = np.random.default_rng(0)
    spikes = observe(walk(CHAIN, 1200, random), NOISY, random)
    model = untrained_hmm(spikes.mean(0), 4, settling=0)
    compiled = built(tmp_path, model, spikes, "uno")
    report = spikec.verify(compiled.project, tmp_path / "data.npz", learn=tmp_path / "data.npz")
    assert (report.mismatches, compiled.store) == (0, None)
    assert report.cost_per_sample <= 6000
    assert report.cost_per_learning_step <= 25_000

    # The plain twins' deeper stack leaves an Uno too little margin.
    (folder := tmp_path / "plain").mkdir()
    project = built(folder, model, spikes[:100], "megaatmega2560", build=False, packed=True).project
    edit(project / "test_firmware/platformio.ini", "-gdwarf-4", "-gdwarf-4 -DSPK_PLAIN")
    plain = spikec.verify(project, folder / "data.npz", learn=folder / "data.npz")
    assert plain.mismatches == 0
    assert plain.cost_per_sample > 1.1 * report.cost_per_sample


@pytest.mark.parametrize("level", ["-Og", "-O3"])
def test_the_avr_kernels_hold_at_other_levels(level, tmp_path):
    project = built(tmp_path, *random_case(43, 0, 5), "uno", build=False, packed=False).project
    edit(project / "test_firmware/platformio.ini", "= -flto", "= -flto -Os")
    edit(project / "test_firmware/platformio.ini", "-gdwarf-4", f"-gdwarf-4 {level}")
    report = spikec.verify(project, learn=tmp_path / "data.npz")
    assert level in report.flags
    assert report.mismatches == 0


def test_a_wrong_rounding_is_found_in_the_weights(tmp_path):
    project = built(tmp_path, *random_case(9, 0, 3), "native").project
    edit(project / "lib/model/spk_hmm_learning.h", "STRIDE 157u", "STRIDE 158u")
    assert spikec.verify(project).first_mismatch.what == "learned word"


@contextmanager
def conversation(compiled):
    """With the example application: a function from a line to its answer."""
    with open_device(BOARDS[compiled.board], compiled.application) as device:

        def ask(line):
            device.write(f"{line}\n".encode())
            return device.read_line()

        yield ask, device


def state_in(answer):
    return int(answer.partition(",")[0].removeprefix("state "))


def test_the_application_learns_saves_and_is_pulled(tmp_path):
    values, _ = modes(300, 2, 2, 0)
    model, drifted = train(stream(values), None, 0, states=2), (values[:60] + 1).round(2)
    compiled, machine = built(tmp_path, model, values, "native"), HmmMachine(model.integers)
    machine.set_learning(True)
    expected = machine.follow([drifted]).states
    with conversation(compiled) as (ask, device):
        assert ask("learn") == "done"
        assert [state_in(ask(f"{a},{b}")) for a, b in drifted] == expected.tolist()
        assert ask("save") == "done"
        assert ask("5000,5000").endswith("(unusual)")
        assert dumped(device, model) != machine.learned_bytes()
        assert ask("load") == "done"
        learned = dumped(device, model)
    assert learned == machine.learned_bytes()
    assert with_learned(model, learned, []).hash != model.hash


def test_an_uno_follows_the_ring_from_one_sight_and_then_moves(tmp_path):
    (model, units), random = hmm_maze.learn(hmm_maze.RING, 0), np.random.default_rng(0)
    moves, states = hmm_maze.wander(hmm_maze.RING, 50, random)
    spikes = observe(np.array([0]), hmm_maze.EASY, random)
    with conversation(built(tmp_path, model, spikes, "uno", learning=False)) as (ask, _):
        assert state_in(ask(",".join(map(str, spikes[0])))) == units[0]
        for move, state in zip(moves, states, strict=True):
            assert ask(f"move {move}") == "done"
            assert state_in(ask("predict")) == units[state]


def test_an_uno_replays_both_branches(tmp_path):
    model, frames = hmm_replay.learn(0)
    with conversation(built(tmp_path, model, [[0]], "uno")) as (ask, _):
        shown = frames[[state_in(ask("replay")) for _ in range(186)]]
    episodes = shown[np.argmax(shown == 0) :][:180].reshape(-1, 6)
    shares = hmm_replay.shares_of_paths(episodes)
    assert shares.sum() == pytest.approx(1)
    assert shares[0] > shares[1] > 0


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """A folder with a.c, b.c and c.c, which between them have every option."""
    folder = tmp_path_factory.mktemp("libraries")
    for name, shape, learning in (
        ("a", (21, 0, 5, Mode.SAMPLE), Learning(enabled=True, packed=True)),
        ("b", (40, 8, 2), Learning(enabled=True)),
        ("c", (300, 0, 3), Learning()),
    ):
        for file, text in emit(random_case(*shape)[0], name, learning, saves=name == "b").items():
            (folder / file).write_text(text)
    return folder


@pytest.mark.parametrize("level", ["-O0", "-Og", "-Os", "-O3"])
@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -std=c99 -pedantic",
        "avr-gcc -std=c99 -mmcu=atmega328p",
        "avr-g++ -x c++ -std=gnu++11 -mmcu=atmega328p -DF_CPU=16000000 -include Arduino.h",
        "arm-none-eabi-g++ -x c++ -mthumb -mcpu=cortex-m4",
    ],
)
def test_generated_code_compiles_without_a_warning(compiler, level, libraries):
    flags, core = list(STRICT), ARDUINO_CORE.require()
    flags += ["-Wno-cpp"]  # avr-libc's own #warning at -O0
    flags += ["-I", core / "cores/arduino", "-I", core / "variants/standard"]
    run(*compiler.split(), level, *flags, "-c", "a.c", "b.c", "c.c", cwd=libraries)


@pytest.mark.parametrize(
    ("options", "error", "complaint"),
    [
        ({"store": "0:1024"}, spikec.FitError, "cannot safely hold the 1,418 bytes"),
        ({"learning": False, "packed": True}, spikec.ProjectError, "are for learning"),
        ({"capacity": 3}, spikec.ProjectError, "--capacity does not apply"),
    ],
)
def test_impossible_options_are_refused(options, error, complaint, tmp_path):
    with pytest.raises(error, match=complaint):
        built(tmp_path, true_model(), [[0]], "uno", build=False, **options)


def test_more_weights_than_an_avr_addresses_are_refused(tmp_path):
    with pytest.raises(spikec.FitError, match="32,768 weights"):
        built(tmp_path, *random_case(1024, 0, 32), "megaatmega2560", build=False)


def test_firmware_that_cannot_learn_says_so(tmp_path):
    project = built(tmp_path, *random_case(9, 0, 3), "native", build=False, learning=False).project
    with pytest.raises(spikec.ProjectError, match="cannot learn"):
        spikec.verify(project, learn=tmp_path / "data.npz")


def test_compile_says_how_it_learns_and_keeps_the_width_that_was_asked_for(tmp_path):
    def compiled(model=None, **options):
        return built(
            tmp_path, model or random_case(9, 0, 3)[0], [[0]], "uno", build=False, **options
        )

    assert compiled().learning_bits == 16
    assert [compiled(packed=True).learning_bits, compiled().learning_bits] == [12, 12]
    assert [compiled(packed=False).learning_bits, compiled().learning_bits] == [16, 16]
    assert compiled(learning=False).learning_bits is None
    assert "learning is lost at a reset" in str(compiled(true_model()))
