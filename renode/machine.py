"""The files from which Renode sets up a board with firmware in it."""

import shutil
from importlib import resources
from pathlib import Path
from string import Template

from spikec.targets.board_table import Board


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
"""


def write_machine(folder: Path, board: Board, firmware: Path) -> Path:
    """Returns the script that loads the rest."""
    pump = resources.files("spikec.renode") / "platforms" / "pump.ipy"
    (folder / "board.repl").write_text(platform_description(board))
    (folder / "pump.py").write_bytes(pump.read_bytes())
    shutil.copyfile(firmware, folder / "firmware.elf")
    (folder / "machine.resc").write_text(_script(board))
    return folder / "machine.resc"
