"""Whether a model fits a board."""

import re

from spikec.targets.board_table import BOARDS, Board
from spikec.targets.errors import FitError
from spikec.targets.footprint import Footprint, ImageSize
from spikec.targets.project_files import Sources

# For the frames above the model's, and an interrupt.
_CALLER_STACK_BYTES = 128
# The linker counts RAM from address 0.
_AVR_RAM_STARTS = {"atmega2560": 0x200}
# Kernels, start-up code and serial port; and their buffers, with the kernels' stack.
_FIRMWARE_FLASH_BYTES = 12_000
_FIRMWARE_RAM_BYTES = 560


def require_plan_fits(sources: Sources) -> None:
    """A first check that needs no compiler: constants and state alone."""
    _require_fit(sources, sources.library.constant_bytes, sources.library.state_bytes, "at least ")
    near = sources.library.near_arrays
    if sources.board.platform == "atmelavr" and (
        max(near, default=0) > 32_767 or sum(near) > 60_000
    ):
        raise FitError(
            f"the model does not fit {sources.board.id}: its tables take {sum(near):,} bytes, the "
            f"largest {max(near):,}, and an AVR reaches 60,000 and 32,767; only dense "
            "8-bit weights may take more. Make the model smaller, or compile for an STM32"
        )


def require_room_for_firmware(sources: Sources) -> None:
    """For sizing a network before there is anything to build: a generous estimate of the rest."""
    library = sources.library
    ram = (
        library.state_bytes
        + _FIRMWARE_RAM_BYTES
        + _CALLER_STACK_BYTES
        + 3 * library.sample_stack_bytes
    )
    _require_fit(sources, library.constant_bytes + _FIRMWARE_FLASH_BYTES, ram, "about ")


def require_image_fits(sources: Sources, image: ImageSize, model: Footprint) -> None:
    _require_fit(sources, image.flash_bytes, _ram_with_stack(image, model), "")


def require_stack_fits(board: Board, image: ImageSize, model: Footprint) -> None:
    """For firmware that is built after `compile`; the linker has checked all but the stack."""
    needed = _ram_with_stack(image, model)
    if board.ram_bytes and needed > board.ram_bytes:
        raise FitError(
            f"the test firmware does not fit {board.id}: it needs {needed:,} bytes of RAM where "
            f"{board.ram_bytes:,} are available; use a smaller model or a larger board"
        )


def require_no_overflow(sources: Sources, linker_log: str) -> None:
    """Turns the linker's complaint, if the log has one, into the usual refusal."""
    over = dict(re.findall(r"region `(\w+)' overflowed by (\d+) bytes", linker_log))
    flash = (sources.program_flash_bytes or 0) + int(over.get("FLASH") or over.get("text") or 0)
    ram = (sources.board.ram_bytes or 0) + int(over.get("RAM", 0))
    if avr_end := re.search(r"address 0x80(\w{4}) .* is not within region `data'", linker_log):
        ram = int(avr_end[1], 16) - _AVR_RAM_STARTS.get(sources.board.core, 0x100)
    _require_fit(sources, flash, ram, "at least ")


def _ram_with_stack(image: ImageSize, model: Footprint) -> int:
    return image.ram_bytes + model.stack_bytes + _CALLER_STACK_BYTES


def _require_fit(sources: Sources, flash: int, ram: int, hedge: str) -> None:
    board = sources.board
    needs = (("flash", flash, sources.program_flash_bytes), ("RAM", ram, board.ram_bytes))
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
        if other != board and (other.flash_bytes or 0) >= flash and (other.ram_bytes or 0) >= ram
    ]
    fewer = {"srm": "neurons", "rank": "prototypes, less --capacity", "hmm": "states, --packed"}
    raise FitError(
        f"the model does not fit {board.id}: it needs {' and '.join(shortages)}; use fewer "
        f"{fewer[sources.library.kind]} or fewer channels (`spikec train --board {board.id}` "
        "sizes the default model to fit)" + (f", or compile for {roomier[0]}" if roomier else "")
    )
