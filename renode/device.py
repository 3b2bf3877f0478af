"""Cortex-M firmware in Renode, which counts instructions, not cycles.

The machine runs in slices, and only while we wait for it. Renode's own terminals hand over a byte
at a time between threads, which on a busy computer is a hundred times slower.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import resources
from pathlib import Path
from string import Template

from spikec.renode.installation import RENODE, launcher_environment
from spikec.targets.board_table import Board
from spikec.targets.device import Device, StreamDevice, running

_SLICE_PATIENCE_SECONDS = 120


def platform_description(board: Board) -> str:
    platforms = resources.files("spikec.renode") / "platforms"
    text = "".join((platforms / f"{part}.repl").read_text("utf-8") for part in board.support)
    return Template(text).substitute(
        vars(board), core=board.core.replace("plus", "+"), flash_bytes=hex(board.flash_bytes or 0)
    )


def _script(board: Board) -> str:
    """It names only files in Renode's working folder, so no path of the user's is ever parsed."""
    return f"""\
mach create
logLevel 3
machine LoadPlatformDescription $ORIGIN/board.repl
sysbus LoadELF $ORIGIN/firmware.elf
cpu VectorTableOffset 0x08000000
cpu PerformanceInMips {board.mhz}
emulation SetGlobalAdvanceImmediately true
emulation SetGlobalQuantum "0.02"
emulation SetGlobalSerialExecution true
include $ORIGIN/pump.py
pump
"""


class _PumpedDevice(Device):
    """The host's end of platforms/pump.ipy."""

    def __init__(self, pump: StreamDevice) -> None:
        super().__init__(pump.title)
        self._pump, self._sent = pump, b""

    def write(self, data: bytes) -> None:
        self._pump.write(len(data).to_bytes(4, "little") + data)
        length = int.from_bytes(self._pump.read(4, _SLICE_PATIENCE_SECONDS), "little")
        self._sent += self._pump.read(length, _SLICE_PATIENCE_SECONDS)

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while not self._sent and time.monotonic() < deadline:
            self.write(b"")
        sent, self._sent = self._sent, b""
        return sent


@contextmanager
def renode_device(board: Board, firmware: Path) -> Iterator[Device]:
    launcher, platforms = RENODE.require(), resources.files("spikec.renode") / "platforms"
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="spikec-renode-"))
        folder = Path(scratch)
        (folder / "board.repl").write_text(platform_description(board))
        (folder / "pump.py").write_bytes((platforms / "pump.ipy").read_bytes())
        (folder / "run.resc").write_text(_script(board))
        shutil.copyfile(firmware, folder / "firmware.elf")
        pipes = []
        for name in ("answers", "requests"):
            os.mkfifo(folder / name)
            # Open at both ends, so that nobody waits for the other side to open it.
            pipes.append(stack.enter_context((folder / name).open("r+b", buffering=0)).fileno())
        private = {"XDG_CONFIG_HOME": scratch, "TMPDIR": scratch}
        renode = running(
            "the firmware in Renode",
            [launcher, "--disable-gui", "--console", "--plain", "run.resc"],
            log_output=True,
            folder=folder,
            environment={**os.environ, **launcher_environment(launcher), **private},
        )
        device = _PumpedDevice(StreamDevice(stack.enter_context(renode), *pipes))
        device.write(b"")  # lets the firmware start
        yield device
