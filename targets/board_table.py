"""The boards. One is a row here, folders in firmware/ and, for Renode, a platform file."""

import re
import tomllib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from spikec.targets.errors import ProjectError

FLASH_START = 0x0800_0000


@dataclass(frozen=True)
class Region:
    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size

    def __str__(self) -> str:
        return f"{self.start:#x}:{self.size}"


@dataclass(frozen=True)
class Storage:
    """The memory that outlasts power. It is erased by the `page`; `usual` is the default store."""

    memory: Region
    page: int
    usual: Region
    shares_flash: bool = False


def _eeprom(size: int, start: int = 0) -> Storage:
    return Storage(Region(start, size), 8, Region(start, size))


@dataclass(frozen=True)
class Board:
    """`id` and `platform` are PlatformIO's; `support` lists the folders of its start-up code.

    A user's board has a row of the table as its `base`, whose chip and emulator it shares.
    """

    id: str
    title: str
    platform: Literal["native", "atmelavr", "ststm32"]
    support: tuple[str, ...]
    core: str
    storage: Storage
    emulator: Literal["simavr", "renode"] | None = None
    mhz: int | None = None
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    arduino_variant: str | None = None
    upload_protocol: str | None = None
    upload_speed: int | None = None
    base: str | None = None

    @property
    def cost_unit(self) -> str | None:
        """What the board's timer counts in its emulator."""
        return {"simavr": "cycles", "renode": "instructions", None: None}[self.emulator]

    def cycles_between_samples(self, rate: float | None) -> float | None:
        """None without a sample rate, and for this computer."""
        return self.mhz * 1e6 / rate if self.mhz and rate else None

    @property
    def description(self) -> str | dict[str, Any]:
        """What `described_board` turns back into this board."""
        return {key: asdict(self)[key] for key in _DESCRIBED} if self.base else self.id


def _avr(id: str, title: str, core: str, flash: int, ram: int, eeprom: int, *rest: Any) -> Board:
    return Board(
        id, title, "atmelavr", ("arduino",), core, _eeprom(eeprom), "simavr", 16, flash, ram, *rest
    )


def _stm32(id: str, title: str, family: str, core: str, storage: Storage, *sizes: int) -> Board:
    mhz, flash, ram = sizes
    support = ("cortex_m", family)
    return Board(
        id, title, "ststm32", support, core, storage, "renode", mhz, flash, ram, None, "stlink"
    )


_F103_FLASH = Storage(Region(FLASH_START + 8192, 57_344), 1024, Region(0x0800_E000, 8192), True)
_F411_FLASH = Storage(Region(0x0802_0000, 393_216), 131_072, Region(0x0804_0000, 262_144), True)
_L073_EEPROM = _eeprom(6144, 0x0808_0000)

# fmt: off
BOARDS = {board.id: board for board in (
    Board("native", "This computer", "native", ("native",), "host", _eeprom(1 << 18)),
    _avr("uno", "Arduino Uno", "atmega328p", 32_256, 2048, 1024, "standard", "arduino", 115_200),
    _avr("nanoatmega328", "Arduino Nano", "atmega328p", 30_720, 2048, 1024,
         "eightanaloginputs", "arduino", 57_600),
    _avr("megaatmega2560", "Arduino Mega 2560", "atmega2560", 253_952, 8192, 4096,
         "mega", "wiring", 115_200),
    _stm32("nucleo_l073rz", "ST Nucleo L073RZ", "stm32l0", "cortex-m0plus", _L073_EEPROM,
           32, 196_608, 20_480),
    _stm32("bluepill_f103c8", "Blue Pill F103C8", "stm32f1", "cortex-m3", _F103_FLASH,
           72, 65_536, 20_480),
    _stm32("nucleo_f411re", "ST Nucleo F411RE", "stm32f4", "cortex-m4", _F411_FLASH,
           100, 524_288, 131_072),
)}
# fmt: on

_DESCRIBED = {
    "base": str,
    "id": str,
    "title": str,
    "flash_bytes": int,
    "ram_bytes": int,
    "mhz": int,
    "arduino_variant": str,
    "upload_protocol": str,
    "upload_speed": int,
}


def find_board(name: str | Path) -> Board:
    """A board of the table by its id, or the user's own from a .toml file."""
    if Path(name).suffix.lower() != ".toml":
        return described_board(str(name))
    try:
        return described_board(tomllib.loads(Path(name).read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise ProjectError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def described_board(description: str | dict[str, Any]) -> Board:
    if isinstance(description, str):
        if description.lower() not in BOARDS:
            known = ", ".join(BOARDS)
            raise ProjectError(
                f"unknown board {description!r}; choose one of {known}, or a .toml file"
            )
        return BOARDS[description.lower()]
    given = {key.lower(): value for key, value in description.items() if value is not None}
    for key, value in given.items():
        if key not in _DESCRIBED:
            raise ProjectError(f"unknown key {key!r}; a board has {', '.join(_DESCRIBED)}")
        # These reach ini files, linker scripts and commands.
        pattern = (
            r"[1-9]\d*"
            if _DESCRIBED[key] is int
            else r"\w[\w ,.()+-]*"
            if key == "title"
            else r"\w[\w-]*"
        )
        if type(value) is not _DESCRIBED[key] or not re.fullmatch(pattern, str(value), re.ASCII):
            raise ProjectError(f"{key} cannot be {value!r}")
    if not {"base", "id"} <= set(given):
        raise ProjectError("a board needs `id`, its PlatformIO id, and `base`, a board like it")
    base = described_board(given["base"])
    if base.platform != "atmelavr" and given.get("mhz", base.mhz) != base.mhz:
        raise ProjectError(f"the start-up code of {base.id} runs at {base.mhz} MHz only")
    board = replace(base, **{"title": given["id"], **given, "base": base.id})
    storage, flash_end = board.storage, FLASH_START + (board.flash_bytes or 0)
    if storage.shares_flash and flash_end < storage.memory.end:
        memory = Region(storage.memory.start, flash_end - storage.memory.start)
        usual = Region(flash_end - storage.usual.size, storage.usual.size)
        board = replace(board, storage=replace(storage, memory=memory, usual=usual))
    return board
