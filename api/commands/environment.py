"""`boards`, `doctor` and `setup`: what spikec can target, and what this computer has for it."""

from dataclasses import astuple, dataclass, fields
from pathlib import Path

from spikec.commands.reporting import Report, note, table
from spikec.renode.installation import RENODE, install_renode
from spikec.targets import tools
from spikec.targets.board_table import BOARDS

# What it takes to build and emulate firmware for every board. The rest are for uploading.
EMULATING = (
    tools.HOST_COMPILER,
    tools.ARM_COMPILER,
    tools.AVR_COMPILER,
    tools.ARDUINO_CORE,
    tools.SIMAVR,
    RENODE,
)
TOOLS = (*EMULATING, tools.AVRDUDE, tools.OPENOCD)


@dataclass(frozen=True)
class BoardSummary:
    id: str
    title: str
    core: str
    mhz: int | None
    flash_bytes: int | None
    ram_bytes: int | None
    emulator: str | None


@dataclass(frozen=True)
class BoardList(Report):
    boards: list[BoardSummary]

    def __str__(self) -> str:
        head = ("id", "board", "core", "MHz", "flash", "RAM", "emulator")
        return table([head, *map(astuple, self.boards)])


@dataclass(frozen=True)
class ToolList(Report):
    """`found` holds each present tool's path, and `missing` what to do about each other one."""

    found: dict[str, Path]
    missing: dict[str, str]

    @property
    def exit_status(self) -> int:
        return 3 if self.missing else 0

    def __str__(self) -> str:
        missing = [(name, f"missing: {remedy}") for name, remedy in self.missing.items()]
        return table([*self.found.items(), *missing])


def boards() -> BoardList:
    """The boards that `board` can name. Flash is what is left beside a bootloader."""
    keys = [field.name for field in fields(BoardSummary)]
    rows = ([getattr(board, key) for key in keys] for board in BOARDS.values())
    return BoardList([BoardSummary(*row) for row in rows])


def doctor() -> ToolList:
    """Says which compilers and emulators are here. It changes nothing."""
    found = {tool.name: path for tool in TOOLS if (path := tool.locate())}
    return ToolList(found, {tool.name: tool.remedy for tool in TOOLS if tool.name not in found})


def setup() -> ToolList:
    """On Debian and Ubuntu, installs what is missing. Elsewhere the report says what to install."""
    if tools.has_apt():
        tools.install_packages(tool for tool in TOOLS if tool.locate() is None)
        if RENODE.locate() is None:
            note(f"Installing Renode (1 GB) into {tools.home()}")
            install_renode()
    return doctor()
