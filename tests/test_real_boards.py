"""`flash`, `verify --port` and `pull`, over a pseudo-terminal to an emulated board."""

import itertools
import struct
import zlib
from contextlib import ExitStack
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
import serial
from cable import cable
from graphs import as_model, random_graph
from helpers import cli, run, saved
from matchers import random_matcher

import spikec
from spikec.commands.devices import open_device
from spikec.compiler import model_file
from spikec.compiler.rank.nodes import matcher_of
from spikec.targets.board_table import BOARDS
from spikec.targets.device import piped_device
from spikec.targets.tools import ARDUINO_CORE


@pytest.fixture(scope="module")
def uno(motion_model, tmp_path_factory):
    return spikec.compile(motion_model, tmp_path_factory.mktemp("uno"), board="uno")


@pytest.fixture
def bare_uno(tmp_path):
    sources = f"-I{resources.files('spikec.targets') / 'host'}"
    program = Path(__file__).with_name("optiboot_uno.c")
    run("gcc", "-O2", sources, program, "-lsimavr", "-lelf", "-o", tmp_path / "uno")
    bootloader = ARDUINO_CORE.require() / "bootloaders/optiboot/optiboot_atmega328.hex"
    with piped_device("Uno", [tmp_path / "uno", bootloader]) as device, cable(device) as port:
        yield port


def test_flashing_through_avrdude_and_optiboot_then_verifying(uno, bare_uno, motions):
    assert spikec.flash(uno.project, port=bare_uno, test=True).port == bare_uno
    checked = spikec.verify(uno.project, motions, port=bare_uno)
    assert (checked.cases, checked.mismatches, checked.emulator) == (40, 0, None)
    assert checked.cost_per_case == spikec.verify(uno.project, motions).cost_per_case


def test_flashing_the_users_own_application(motion_model, bare_uno, tmp_path):
    project = spikec.compile(motion_model, tmp_path / "project", board="uno", build=False).project
    sketch = project / "src" / "main.cpp"
    sketch.write_text(sketch.read_text().replace("skipped a line", "my own words"))
    spikec.flash(project, port=bare_uno)
    with serial.Serial(bare_uno, 115200, timeout=0.5) as port:
        answers = (port.write(b"1\n") and port.readline() for _ in range(60))
        assert any(b"my own words" in answer for answer in answers)


def test_flash_explains_a_missing_or_busy_port(uno, tmp_path):
    def cause(*arguments):
        done = cli("flash", *arguments, "--test")
        assert (done.returncode, len(done.stderr.splitlines())) == (3, 1)
        return done.stderr

    assert "no such port" in cause(uno.project, "--port", tmp_path / "absent")
    with (
        piped_device("nobody", ["cat"]) as device,
        cable(device) as port,
        serial.Serial(port, exclusive=True),
    ):
        assert "close the serial monitor" in cause(uno.project, "--port", port)


@pytest.mark.parametrize("board", [name for name in BOARDS if BOARDS[name].emulator == "renode"])
def test_openocd_takes_our_commands_as_far_as_the_probe(board, motion_model, tmp_path):
    if any(port.vid for port in serial.tools.list_ports.comports()):
        pytest.skip("a real board is connected, and this would overwrite it")
    spikec.compile(motion_model, tmp_path, board=board)
    with pytest.raises(spikec.ToolError, match="no ST-LINK is connected"):
        spikec.flash(tmp_path, test=True)


def at_chunks(towards_board, places, change):
    counter = itertools.count()
    return lambda towards, data: (
        change(data) if towards == towards_board and next(counter) in places else data
    )


@pytest.mark.parametrize(
    "fault",
    [
        at_chunks(True, {0, 9, 40}, lambda data: data[:-1] + bytes([data[-1] ^ 4])),
        at_chunks(False, {0, 9, 40}, lambda data: bytes([data[0] ^ 4]) + data[1:]),
        at_chunks(True, {20}, lambda data: data[:-3]),
    ],
    ids=["noise to the board", "noise from it", "lost bytes"],
)
def test_noise_is_retried(fault, uno, monkeypatch):
    monkeypatch.setattr("spikec.targets.serial_port._SerialDevice.patience", 2)
    with open_device(BOARDS["uno"], uno.firmware) as device, cable(device, fault) as port:
        assert spikec.verify(uno.project, port=port).mismatches == 0


def test_a_reset_is_retried(uno):
    with ExitStack() as stack:
        boots = [stack.enter_context(open_device(BOARDS["uno"], uno.firmware)) for _ in range(2)]

        class Restarting:
            def __getattr__(self, name):
                return getattr(boots[0], name)

        reset = at_chunks(True, {30}, lambda data: boots.pop(0) and data)
        with cable(Restarting(), reset) as port:
            assert spikec.verify(uno.project, port=port).mismatches == 0
        assert len(boots) == 1


def test_a_pulled_cable_endless_noise_and_another_model_are_errors(uno, tmp_path):
    def garble_all_but_greetings(towards_board, data):
        greeting = b"\xa5" + bytes(5) + struct.pack("<I", zlib.crc32(bytes(5)))
        return data[:-1] + b"?" if towards_board and not data.endswith(greeting) else data

    model = saved(as_model(random_graph(1)), tmp_path)
    other = spikec.compile(model, tmp_path / "other", board="uno", build=False)
    for project, fault, message in (
        (uno, at_chunks(True, {30}, lambda _: None), "the board has gone"),
        (uno, garble_all_but_greetings, "keeps garbling"),
        (other, lambda _, data: data, "from another model.*; run `spikec flash --test`"),
    ):
        with (
            open_device(BOARDS["uno"], uno.firmware) as device,
            cable(device, fault) as port,
            pytest.raises((spikec.ToolError, spikec.ProjectError), match=message),
        ):
            spikec.verify(project.project, port=port)


def test_labelling_an_unknown_case_and_pulling_it_into_a_model(tmp_path):
    model = saved(random_matcher(1, classes=3), tmp_path)
    built = spikec.compile(model, tmp_path / "project", board="uno")
    strange = 2.0 ** np.arange(24, 8, -1)[np.newaxis] // 16
    np.savez(tmp_path / "strange.npz", x=strange, y=["smoke"])
    sample = ",".join(f"{value:.0f}" for value in strange[0])
    with open_device(BOARDS["uno"], built.application) as device:

        def ask(line):
            device.write(f"{line}\n".encode())
            return device.read_line()

        device.has_data(0.3)
        assert ask(sample) == "unknown"
        assert device.read_line() == "warning: channel 0 is far outside its training range"
        assert ask("1,2,wipe").startswith("skipped")
        assert ask("unknowns").startswith("0:")
        assert device.read_line() == "done"
        assert [
            ask(line) for line in ("label 0 5", "save", "forget all", sample, "load", sample)
        ] == [*("learned", "done", "done", "unknown", "done", "class 5")]
        with cable(device) as port:
            with pytest.raises(spikec.ModelError, match="added 1 class"):
                spikec.pull(model, tmp_path / "pulled.onnx", port=port, classes=["a", "b"])
            spikec.pull(model, tmp_path / "pulled.onnx", port=port, classes=["smoke"])
    assert spikec.eval(tmp_path / "pulled.onnx", tmp_path / "strange.npz").accuracy_integer == 1
    before, after = (
        matcher_of(model_file.load(tmp_path / f"{name}.onnx").integers)
        for name in ("model", "pulled")
    )
    assert len(after.ranks) == len(before.ranks) + 1
