"""The files from which Renode sets up a board with firmware in it."""

import os
import shutil
from importlib import resources
from pathlib import Path
from string import Template

from spikec.targets.board_table import FLASH_START, Board

# Renode's time goes in whole nanoseconds, so at a board's 72 MHz it would count instructions in
# nines. Firmware knows time only by SysTick, and cannot tell the difference.
_MIPS = 100
_PLATFORMS = resources.files("spikec.renode") / "platforms"


def platform_description(board: Board) -> str:
    text = "".join((_PLATFORMS / f"{part}.repl").read_text("utf-8") for part in board.support)
    core, flash_bytes = board.core.replace("plus", "+"), hex(board.flash_bytes or 0)
    return Template(text).substitute(vars(board), core=core, flash_bytes=flash_bytes, mips=_MIPS)


# Only in quotes does a path survive a space; under $ORIGIN it would not.
_SCRIPT = f"""\
mach create
logLevel 3
machine LoadPlatformDescription "{{folder}}/board.repl"
sysbus LoadELF "{{folder}}/firmware.elf"
cpu VectorTableOffset {FLASH_START:#x}
cpu PerformanceInMips {_MIPS}
emulation SetGlobalAdvanceImmediately true
emulation SetGlobalQuantum "0.02"
emulation SetGlobalSerialExecution true
connect
"""


def write_pump(folder: Path) -> str:
    """Returns the monitor command that defines the commands of platforms/pump.ipy."""
    (folder / "pump.py").write_bytes((_PLATFORMS / "pump.ipy").read_bytes())
    return f'include "{(folder / "pump.py").as_posix()}"'


def write_machine(folder: Path, board: Board, firmware: Path) -> str:
    """Returns the monitor command that loads the board. It needs the pump's commands."""
    (folder / "board.repl").write_text(platform_description(board))
    shutil.copyfile(firmware, folder / "firmware.elf")
    (folder / "machine.resc").write_bytes(os.fsencode(_SCRIPT.format(folder=folder.as_posix())))
    return f'include "{(folder / "machine.resc").as_posix()}"'
