"""Cortex-M firmware in Renode, which counts instructions, not cycles.

The machine runs in slices, and only while we wait for it. Renode's own terminals hand over a byte
at a time between threads, which on a busy computer is a hundred times slower.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from spikec.renode.installation import RENODE, launcher_environment
from spikec.renode.machine import write_machine
from spikec.targets.board_table import Board
from spikec.targets.device import Device, StreamDevice, running

_SLICE_PATIENCE_SECONDS = 120


class SlicedDevice(Device):
    """`run_slice` hands the UART some bytes, runs the machine a while, and gives what it sent."""

    def __init__(self, run_slice: Callable[[bytes], bytes]) -> None:
        super().__init__("the firmware in Renode")
        self._run_slice, self._sent = run_slice, b""

    def write(self, data: bytes) -> None:
        self._sent += self._run_slice(data)

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while not self._sent and time.monotonic() < deadline:
            self.write(b"")
        sent, self._sent = self._sent, b""
        return sent


def _through_pump(pump: Device, data: bytes) -> bytes:
    """The host's end of `pump` in platforms/pump.ipy."""
    pump.write(len(data).to_bytes(4, "little") + data)
    length = int.from_bytes(pump.read(4, _SLICE_PATIENCE_SECONDS), "little")
    return pump.read(length, _SLICE_PATIENCE_SECONDS)


@contextmanager
def renode_device(board: Board, firmware: Path) -> Iterator[Device]:
    launcher = RENODE.require()
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="spikec-renode-"))
        folder = Path(scratch)
        loading = write_machine(folder, board, firmware)
        # Unlike named pipes, these never make Renode wait for a host that has died.
        (answers, its_answers), (its_requests, requests) = os.pipe(), os.pipe()
        for end in (answers, its_answers, its_requests, requests):
            stack.callback(os.close, end)
        commands = f'{loading}; pump "/dev/fd/{its_requests}" "/dev/fd/{its_answers}"'
        private = {"XDG_CONFIG_HOME": scratch, "TMPDIR": scratch}
        renode = running(
            "the firmware in Renode",
            [launcher, "--disable-gui", "--console", "--plain", "--execute", commands],
            log_output=True,
            folder=folder,
            inherited=(its_requests, its_answers),
            environment={**os.environ, **launcher_environment(launcher), **private},
        )
        child = stack.enter_context(renode)
        assert child.process.stdin
        child.process.stdin.write(b"quit\n")  # read only if the commands fail, or the pump ends
        device = SlicedDevice(partial(_through_pump, StreamDevice(child, answers, requests)))
        device.write(b"")  # lets the firmware start
        yield device
