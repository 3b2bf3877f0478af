"""Cortex-M firmware in Renode, which counts instructions, not cycles.

The machine runs in slices, and only while we wait for it. Renode's own terminals hand over a byte
at a time between threads, which on a busy computer is a hundred times slower.
"""

import os
import struct
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from spikec.renode.installation import RENODE, private_environment
from spikec.renode.machine import write_machine, write_pump
from spikec.targets.board_table import Board
from spikec.targets.device import Device, StreamDevice, running

_TITLE = "the firmware in Renode"
_SLICE_PATIENCE_SECONDS = 120


class SlicedDevice(Device):
    """`run_slice` hands the UART some bytes, runs the machine a while, and gives what it sent."""

    def __init__(self, run_slice: Callable[[bytes], bytes]) -> None:
        super().__init__(_TITLE)
        self._run_slice, self._sent = run_slice, b""
        self.write(b"")  # lets the firmware start

    def write(self, data: bytes) -> None:
        self._sent += self._run_slice(data)

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while not self._sent and time.monotonic() < deadline:
            self.write(b"")
        sent, self._sent = self._sent, b""
        return sent


class _Pump:
    """The host's end of `pump` in platforms/pump.ipy."""

    def __init__(self, stream: Device, folder: Path) -> None:
        self._stream, self._folder = stream, folder

    def load(self, board: Board, firmware: Path) -> None:
        command = os.fsencode(f"Clear; {write_machine(self._folder, board, firmware)}")
        self._stream.write(struct.pack("<i", -len(command)) + command)

    def run_slice(self, data: bytes) -> bytes:
        self._stream.write(struct.pack("<i", len(data)) + data)
        length = int.from_bytes(self._stream.read(4, _SLICE_PATIENCE_SECONDS), "little")
        return self._stream.read(length, _SLICE_PATIENCE_SECONDS)


@contextmanager
def _started_renode(launcher: Path) -> Iterator[_Pump]:
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="spikec-renode-"))
        folder = Path(scratch)
        # Unlike named pipes, these never make Renode wait for a host that has died.
        (answers, its_answers), (its_requests, requests) = os.pipe(), os.pipe()
        for end in (answers, its_answers, its_requests, requests):
            stack.callback(os.close, end)
        commands = f'{write_pump(folder)}; pump "/dev/fd/{its_requests}" "/dev/fd/{its_answers}"'
        renode = running(
            _TITLE,
            [launcher, "--disable-gui", "--console", "--plain", "--execute", commands],
            log_output=True,
            folder=folder,
            inherited=(its_requests, its_answers),
            environment=private_environment(launcher, scratch),
        )
        child = stack.enter_context(renode)
        assert child.process.stdin
        child.process.stdin.write(b"quit\n")  # read only if the commands fail, or the pump ends
        yield _Pump(StreamDevice(child, answers, requests), folder)


class SharedRenode:
    """Emulates one board after another in one Renode, whose start takes seconds. Close it after."""

    def __init__(self) -> None:
        self._idle: list[tuple[_Pump, ExitStack]] = []

    @contextmanager
    def device(self, board: Board, firmware: Path) -> Iterator[Device]:
        """Boards that run at once get a Renode each, and an exception ends the board's Renode."""
        launcher = RENODE.require()
        with ExitStack() as stack:
            if self._idle:
                pump, its_stack = self._idle.pop()
                stack.enter_context(its_stack)
            else:
                pump = stack.enter_context(_started_renode(launcher))
            pump.load(board, firmware)
            yield SlicedDevice(pump.run_slice)
            self._idle.append((pump, stack.pop_all()))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()


@contextmanager
def renode_device(board: Board, firmware: Path) -> Iterator[Device]:
    with closing(SharedRenode()) as renode, renode.device(board, firmware) as device:
        yield device
