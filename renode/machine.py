"""The files from which Renode sets up a board with firmware in it."""

import os
import shutil
from importlib import resources
from pathlib import Path
from string import Template

from spikec.targets.board_table import Board

# Renode's time goes in whole nanoseconds, so at a board's 72 MHz it would count instructions in
# nines. Firmware knows time only by SysTick, and cannot tell the difference.
_MIPS = 100


def platform_description(board: Board) -> str:
    platforms = resources.files("spikec.renode") / "platforms"
    text = "".join((platforms / f"{part}.repl").read_text("utf-8") for part in board.support)
    core, flash_bytes = board.core.replace("plus", "+"), hex(board.flash_bytes or 0)
    return Template(text).substitute(vars(board), core=core, flash_bytes=flash_bytes, mips=_MIPS)


# Only in quotes does a path survive a space; under $ORIGIN it would not.
_SCRIPT = f"""\
mach create
logLevel 3
machine LoadPlatformDescription "{{folder}}/board.repl"
sysbus LoadELF "{{folder}}/firmware.elf"
cpu VectorTableOffset 0x08000000
cpu PerformanceInMips {_MIPS}
emulation SetGlobalAdvanceImmediately true
emulation SetGlobalQuantum "0.02"
emulation SetGlobalSerialExecution true
include "{{folder}}/pump.py"
"""


def write_machine(folder: Path, board: Board, firmware: Path) -> str:
    """Returns the monitor command that loads them."""
    pump = resources.files("spikec.renode") / "platforms" / "pump.ipy"
    (folder / "board.repl").write_text(platform_description(board))
    (folder / "pump.py").write_bytes(pump.read_bytes())
    shutil.copyfile(firmware, folder / "firmware.elf")
    (folder / "machine.resc").write_bytes(os.fsencode(_SCRIPT.format(folder=folder.as_posix())))
    return f'include "{(folder / "machine.resc").as_posix()}"'
