"""The programs that building and emulating need: where they are and how to get them."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from spikec.targets.board_table import Board
from spikec.targets.errors import ToolError


def home() -> Path:
    """Where spikec keeps what it installs and builds for itself."""
    return Path(os.environ.get("SPIKEC_HOME") or platformdirs.user_data_path("spikec")).absolute()


def has_apt() -> bool:
    return sys.platform == "linux" and Path("/etc/debian_version").exists()


@dataclass(frozen=True)
class Tool:
    """`elsewhere` says what to install on a system without apt."""

    name: str
    locate: Callable[[], Path | None]
    apt_packages: tuple[str, ...]
    elsewhere: str

    @property
    def remedy(self) -> str:
        return "run `spikec setup`" if has_apt() else self.elsewhere

    def require(self) -> Path:
        path = self.locate()
        if path is None:
            raise ToolError(f"{self.name} is missing; {self.remedy}")
        return path


def on_path(program: str) -> Path | None:
    found = shutil.which(program)
    return Path(found) if found else None


def _compiler(program: str) -> Callable[[], Path | None]:
    """A cross compiler counts only with its C library, which distributions package apart."""

    def locate() -> Path | None:
        path = on_path(program)
        if path is None:
            return None
        probe = subprocess.run([path, "-print-file-name=libc.a"], capture_output=True, text=True)
        return path if Path(probe.stdout.strip()).is_absolute() else None

    return locate


def _folder(variable: str, witness: str, *usual: str) -> Callable[[], Path | None]:
    """The folder that `variable` names, or else the first usual one, if it holds `witness`."""

    def locate() -> Path | None:
        folders = [os.environ[variable]] if variable in os.environ else usual
        return next((Path(folder) for folder in folders if Path(folder, witness).exists()), None)

    return locate


HOST_COMPILER = Tool(
    "gcc",
    lambda: on_path("gcc"),
    ("gcc", "libc6-dev"),
    "install GCC or Clang as `gcc` (macOS: xcode-select --install; Windows: use WSL)",
)
ARM_COMPILER = Tool(
    "arm-none-eabi-gcc",
    _compiler("arm-none-eabi-gcc"),
    ("gcc-arm-none-eabi", "libnewlib-arm-none-eabi"),
    "install the Arm GNU Toolchain with newlib (macOS: brew install --cask gcc-arm-embedded)",
)
AVR_COMPILER = Tool(
    "avr-gcc",
    _compiler("avr-gcc"),
    ("gcc-avr", "avr-libc"),
    "install avr-gcc and avr-libc (macOS: brew install osx-cross/avr/avr-gcc)",
)
ARDUINO_CORE = Tool(
    "the Arduino AVR core",
    _folder("SPIKEC_ARDUINO_CORE", "cores/arduino", "/usr/share/arduino/hardware/arduino/avr"),
    ("arduino-core-avr",),
    "install ArduinoCore-avr and set SPIKEC_ARDUINO_CORE to its folder",
)
SIMAVR = Tool(
    "simavr",
    _folder("SPIKEC_SIMAVR", "include/simavr/sim_avr.h", "/usr", "/usr/local", "/opt/homebrew"),
    ("libsimavr-dev", "libelf-dev"),
    "install simavr with its library and headers, and set SPIKEC_SIMAVR to its prefix",
)


AVRDUDE = Tool("avrdude", lambda: on_path("avrdude"), ("avrdude",), "install avrdude")
OPENOCD = Tool("openocd", lambda: on_path("openocd"), ("openocd",), "install OpenOCD 0.11 or later")


def build_tools(board: Board) -> list[Tool]:
    return {
        "native": [HOST_COMPILER],
        "atmelavr": [AVR_COMPILER, ARDUINO_CORE],
        "ststm32": [ARM_COMPILER],
    }[board.platform]


def install_packages(tools: Iterable[Tool]) -> None:
    """Installs the tools' Debian packages, with apt's progress on stderr."""
    packages = [package for tool in tools for package in tool.apt_packages]
    if not packages:
        return
    apt = [
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "-q",
        "-o",
        "DPkg::Lock::Timeout=300",
    ]
    by_hand = f"as root, run: apt-get install {' '.join(packages)}"
    if os.geteuid() != 0:
        apt.insert(0, "sudo")
    if not (on_path(apt[0]) and on_path("apt-get")):
        raise ToolError(f"cannot run apt-get from here; {by_hand}")
    # One unreachable source fails the update, but need not stop the installation.
    subprocess.run([*apt, "update"], stdout=sys.__stderr__)
    install = [*apt, "install", "--yes", "--no-install-recommends", *packages]
    if subprocess.run(install, stdout=sys.__stderr__).returncode:
        raise ToolError(f"apt-get failed; {by_hand}")
