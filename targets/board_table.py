"""The boards. One is a row here, a folder in firmware/ and, for Renode, a platform file."""

from dataclasses import dataclass
from typing import Literal

from spikec.targets.errors import ProjectError


@dataclass(frozen=True)
class Board:
    """`id` and `platform` are PlatformIO's; `support` is the folder of its start-up code."""

    id: str
    title: str
    platform: Literal["native", "atmelavr", "ststm32"]
    support: str
    core: str
    emulator: Literal["simavr", "renode"] | None = None
    mhz: int | None = None
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    arduino_variant: str | None = None

    @property
    def cost_unit(self) -> str | None:
        """What the board's timer counts in its emulator."""
        return {"simavr": "cycles", "renode": "instructions", None: None}[self.emulator]


BOARDS = {
    board.id: board
    for board in (
        Board("native", "This computer", "native", "native", "host"),
        Board(
            id="uno",
            title="Arduino Uno",
            platform="atmelavr",
            support="arduino",
            core="atmega328p",
            emulator="simavr",
            mhz=16,
            flash_bytes=32_256,
            ram_bytes=2_048,
            arduino_variant="standard",
        ),
        Board(
            id="nucleo_f411re",
            title="ST Nucleo F411RE",
            platform="ststm32",
            support="stm32f4",
            core="cortex-m4",
            emulator="renode",
            mhz=100,
            flash_bytes=524_288,
            ram_bytes=131_072,
        ),
    )
}


def find_board(name: str) -> Board:
    if name.lower() not in BOARDS:
        raise ProjectError(f"unknown board {name!r}; choose one of {', '.join(BOARDS)}")
    return BOARDS[name.lower()]
