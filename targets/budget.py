"""Whether a model fits a board."""

import re

from spikec.compiler.ir import SpikeInput
from spikec.compiler.plan import Plan
from spikec.targets.board_table import BOARDS, Board
from spikec.targets.errors import FitError
from spikec.targets.footprint import Footprint

# For the frames above the model's, and an interrupt.
_CALLER_STACK_BYTES = 128
_AVR_RAM_START = 0x100
# Kernels, start-up code and serial port; and their buffers, with the kernels' stack.
_FIRMWARE_FLASH_BYTES = 12_000
_FIRMWARE_RAM_BYTES = 560


def require_plan_fits(plan: Plan, board: Board) -> None:
    """A first check that needs no compiler: constants and state alone."""
    _require_fit(board, plan.constant_bytes, plan.state_bytes, "at least ")


def require_room_for_firmware(plan: Plan, board: Board) -> None:
    """For sizing a network before there is anything to build: a generous estimate of the rest."""
    ram = plan.state_bytes + _FIRMWARE_RAM_BYTES + _caller_stack(plan)
    _require_fit(board, plan.constant_bytes + _FIRMWARE_FLASH_BYTES, ram, "about ")


def require_image_fits(image: tuple[int, int], model: Footprint, plan: Plan, board: Board) -> None:
    """`image` is a whole firmware's flash and static RAM."""
    _require_fit(board, image[0], image[1] + model.stack_bytes + _caller_stack(plan), "")


def _caller_stack(plan: Plan) -> int:
    """A sample is on the stack too: as flags, or as floats and the inputs that they become."""
    first = plan.stages[0].node
    return _CALLER_STACK_BYTES + first.size * (1 if isinstance(first, SpikeInput) else 6)


def require_no_overflow(linker_log: str, board: Board) -> None:
    """Turns the linker's complaint, if the log has one, into the usual refusal."""
    over = dict(re.findall(r"region `(\w+)' overflowed by (\d+) bytes", linker_log))
    flash = (board.flash_bytes or 0) + int(over.get("FLASH") or over.get("text") or 0)
    ram = (board.ram_bytes or 0) + int(over.get("RAM", 0))
    if avr_end := re.search(r"address 0x80(\w{4}) .* is not within region `data'", linker_log):
        ram = int(avr_end[1], 16) - _AVR_RAM_START
    _require_fit(board, flash, ram, "at least ")


def _require_fit(board: Board, flash: int, ram: int, hedge: str) -> None:
    needs = (("flash", flash, board.flash_bytes), ("RAM", ram, board.ram_bytes))
    shortages = [
        f"{hedge}{needed:,} bytes of {memory} where {available:,} are available"
        for memory, needed, available in needs
        if available is not None and needed > available
    ]
    if not shortages:
        return
    roomier = [
        other.id
        for other in BOARDS.values()
        if (other.flash_bytes or 0) >= flash and (other.ram_bytes or 0) >= ram
    ]
    raise FitError(
        f"the model does not fit {board.id}: it needs {' and '.join(shortages)}; use fewer neurons "
        f"or channels (`spikec train --board {board.id}` sizes the default network to fit)"
        + (f", or compile for {' or '.join(roomier)}" if roomier else "")
    )
