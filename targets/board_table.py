"""The boards. docs/adding-a-board.md says what else a new one needs."""

import re
import tomllib
from dataclasses import asdict, dataclass, replace
from functools import partial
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


def _flash(start: int, end: int, page: int, usual_bytes: int) -> Storage:
    """The pages from `start` to `end`. The usual store is the last of them."""
    return Storage(Region(start, end - start), page, Region(end - usual_bytes, usual_bytes), True)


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
    arduino_macro: str | None = None  # by which sketches and libraries tell the board
    upload_protocol: str | None = None
    upload_speed: int | None = None
    openocd_target: str | None = None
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


_arduino = partial(Board, platform="atmelavr", support=("arduino",), emulator="simavr", mhz=16)
_stm32 = partial(Board, platform="ststm32", emulator="renode", upload_protocol="stlink")

# fmt: off
BOARDS = {board.id: board for board in (
    Board("native", "This computer", "native", ("native",), "host", _eeprom(1 << 18)),
    _arduino(
        "uno", "Arduino Uno", core="atmega328p",
        flash_bytes=32_256, ram_bytes=2048, storage=_eeprom(1024),
        arduino_variant="standard", arduino_macro="ARDUINO_AVR_UNO",
        upload_protocol="arduino", upload_speed=115_200,
    ),
    _arduino(
        "nanoatmega328", "Arduino Nano", core="atmega328p",
        flash_bytes=30_720, ram_bytes=2048, storage=_eeprom(1024),
        arduino_variant="eightanaloginputs", arduino_macro="ARDUINO_AVR_NANO",
        upload_protocol="arduino", upload_speed=57_600,
    ),
    _arduino(
        "megaatmega2560", "Arduino Mega 2560", core="atmega2560",
        flash_bytes=253_952, ram_bytes=8192, storage=_eeprom(4096),
        arduino_variant="mega", arduino_macro="ARDUINO_AVR_MEGA2560",
        upload_protocol="wiring", upload_speed=115_200,
    ),
    _stm32(
        "nucleo_l073rz", "ST Nucleo L073RZ", core="cortex-m0plus", mhz=32,
        support=("cortex_m", "stm32l0"), openocd_target="stm32l0_dual_bank",
        flash_bytes=196_608, ram_bytes=20_480, storage=_eeprom(6144, start=0x0808_0000),
    ),
    _stm32(
        "bluepill_f103c8", "Blue Pill F103C8", core="cortex-m3", mhz=72,
        support=("cortex_m", "stm32f1"), openocd_target="stm32f1x",
        flash_bytes=65_536, ram_bytes=20_480,
        storage=_flash(start=0x0800_2000, end=0x0801_0000, page=1024, usual_bytes=8192),
    ),
    _stm32(
        "nucleo_f411re", "ST Nucleo F411RE", core="cortex-m4", mhz=100,
        support=("cortex_m", "stm32f4"), openocd_target="stm32f4x",
        flash_bytes=524_288, ram_bytes=131_072,
        storage=_flash(start=0x0802_0000, end=0x0808_0000, page=131_072, usual_bytes=262_144),
    ),
)}
# fmt: on

# The keys of a user's board, and what each may hold: they reach ini files, C and commands.
_WORD, _TEXT, _NUMBER = (str, r"\w[\w-]*"), (str, r"\w[\w ,.()+-]*"), (int, r"[1-9]\d*")
_DESCRIBED = {
    "base": _WORD,
    "id": _WORD,
    "title": _TEXT,
    "flash_bytes": _NUMBER,
    "ram_bytes": _NUMBER,
    "mhz": _NUMBER,
    "arduino_variant": _WORD,
    "upload_protocol": _WORD,
    "upload_speed": _NUMBER,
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
        kind, pattern = _DESCRIBED[key]
        if type(value) is not kind or not re.fullmatch(pattern, str(value), re.ASCII):
            raise ProjectError(f"{key} cannot be {value!r}")
    if not {"base", "id"} <= set(given):
        raise ProjectError("a board needs `id`, its PlatformIO id, and `base`, a board like it")
    base = described_board(given["base"])
    if base.platform != "atmelavr" and given.get("mhz", base.mhz) != base.mhz:
        raise ProjectError(f"the start-up code of {base.id} runs at {base.mhz} MHz only")
    own = {"title": given["id"], "arduino_macro": None, **given, "base": base.id}
    board, storage = replace(base, **own), base.storage
    if not storage.shares_flash:
        return board
    # Only whole pages: erasing a store that began within one would erase the program's end too.
    end = min(FLASH_START + (board.flash_bytes or 0), storage.memory.end)
    smaller = _flash(
        storage.memory.start, end - end % storage.page, storage.page, storage.usual.size
    )
    return replace(board, storage=smaller)
