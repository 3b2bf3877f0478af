"""Putting built firmware on a real board."""

import re
import shutil
from pathlib import Path

from spikec.targets.board_table import Board
from spikec.targets.building import staged
from spikec.targets.errors import ProjectError, ToolError
from spikec.targets.pio import BuildError, pio_run, pio_upload
from spikec.targets.project import Project
from spikec.targets.serial_port import find_port, opened_port
from spikec.targets.tools import AVRDUDE, OPENOCD

_CAUSES = {
    r"not responding|not in sync|timeout": "no bootloader answers; are board and port right?",
    r"[Ee]xpected signature": "the board has another chip than the project's",
    r"verification (error|mismatch)|[Vv]erify [Ff]ailed": "the board did not keep what was written",
    r"LIBUSB_ERROR_ACCESS": "permission denied for the ST-LINK; install OpenOCD's udev rules",
    r"LIBUSB_ERROR_BUSY|claim interface": "another program is using the ST-LINK",
    r"open failed|libusb_init": "no ST-LINK is connected",
    r"init mode failed": "the ST-LINK cannot reach the chip; check its wires and power",
}


def upload_application(project: Project, port: str | None) -> str | None:
    """Builds the project as it is now, with the user's edits, and uploads that."""
    with staged({}) as stage:
        hidden = shutil.ignore_patterns(".*")
        shutil.copytree(project.folder, stage, ignore=hidden, dirs_exist_ok=True)
        return upload(project.board, pio_run(stage, project.board), port)


def upload(board: Board, firmware: Path, port: str | None) -> str | None:
    """Returns the serial port used. An STM32 is reached through its ST-LINK instead."""
    if board.platform == "native":
        raise ProjectError(
            "a project for `native` runs on this computer; there is nothing to flash"
        )
    if board.platform == "atmelavr":
        avrdude, port = AVRDUDE.require(), port or find_port()
        with opened_port(port):  # explains a missing, busy or forbidden port
            pass
        command = [str(avrdude), "-p", board.core, "-c", str(board.upload_protocol), "-P", port]
        command += ["-b", str(board.upload_speed), "-D", "-U", "flash:w:firmware.elf:e"]
    else:
        port, command = None, [str(OPENOCD.require())]
        command += [f"-c{server}_port disabled" for server in ("gdb", "tcl", "telnet")]
        command += ["-f", f"interface/{board.upload_protocol}.cfg"]
        command += ["-f", f"target/{board.openocd_target}.cfg"]
        command += ["-c", "program firmware.elf verify reset exit"]
    ini = f"[env:{board.id}]\nplatform = {board.platform}\nboard = {board.id}\n"
    with staged({"platformio.ini": ini.encode(), "firmware.elf": firmware.read_bytes()}) as stage:
        try:
            pio_upload(stage, board, command)
        except BuildError as error:
            causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, error.log))
            raise ToolError(f"the upload failed: {next(causes, error)}") from error
    return port
