"""Running firmware on whatever stands in for a board."""

from contextlib import AbstractContextManager
from pathlib import Path

from spikec.renode.device import SharedRenode, renode_device
from spikec.targets.board_table import Board
from spikec.targets.device import Device, piped_device
from spikec.targets.simavr import simavr_device


def open_device(
    board: Board, firmware: Path, renode: SharedRenode | None = None
) -> AbstractContextManager[Device]:
    if board.emulator == "renode":
        return (renode.device if renode else renode_device)(board, firmware)
    if board.emulator == "simavr":
        return simavr_device(board, firmware)
    return piped_device("the firmware", [firmware.absolute()])
