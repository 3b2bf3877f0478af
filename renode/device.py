"""Cortex-M firmware in Renode, which counts instructions, not cycles."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from spikec.renode.installation import RENODE, launcher_environment
from spikec.targets.board_table import Board
from spikec.targets.device import Child, Device, StreamDevice, running

_START_SECONDS = 120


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
emulation SetGlobalQuantum "0.01"
emulation SetGlobalSerialExecution true
emulation CreateUartPtyTerminal "link" "uart"
connector Connect uart link
start
"""


@contextmanager
def renode_device(board: Board, firmware: Path) -> Iterator[Device]:
    import tty  # not on Windows, where the rest of spikec must still import

    launcher = RENODE.require()
    with tempfile.TemporaryDirectory(prefix="spikec-renode-") as scratch:
        folder = Path(scratch)
        platform = resources.files("spikec.renode") / "platforms" / f"{board.id}.repl"
        (folder / "board.repl").write_bytes(platform.read_bytes())
        (folder / "run.resc").write_text(_script(board))
        shutil.copyfile(firmware, folder / "firmware.elf")
        private = {"XDG_CONFIG_HOME": scratch, "TMPDIR": scratch}
        with running(
            "the firmware in Renode",
            [launcher, "--disable-gui", "--console", "--plain", "run.resc"],
            log_output=True,
            folder=folder,
            environment={**os.environ, **launcher_environment(launcher), **private},
        ) as child:
            port = _open_when_there(folder / "uart", child)
            try:
                tty.setraw(port)
                yield StreamDevice(child, port, port)
            finally:
                os.close(port)


def _open_when_there(terminal: Path, child: Child) -> int:
    deadline = time.monotonic() + _START_SECONDS
    while not terminal.exists():
        if child.process.poll() is not None or time.monotonic() > deadline:
            raise child.failure()
        time.sleep(0.02)
    return os.open(terminal, os.O_RDWR | os.O_NOCTTY)
