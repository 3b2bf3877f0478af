"""Building a project with `pio run`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from spikec.targets.board_table import Board
from spikec.targets.errors import ToolError
from spikec.targets.local_platform import core_folder
from spikec.targets.tools import ARDUINO_CORE, build_tools


class BuildError(ToolError):
    """The build failed; `log` is all that it printed."""

    def __init__(self, log: str) -> None:
        lines = [line.strip() for line in log.splitlines() if line.strip()] or ["no output"]
        telling = (
            line for line in lines if re.search(r"error|undefined|region|\*\*\*", line, re.I)
        )
        super().__init__(f"pio run failed: {next(telling, lines[-1])}")
        self.log = log


def pio_run(project: Path, board: Board) -> Path:
    """Returns the ELF; the objects lie beside it."""
    for tool in build_tools(board):
        tool.require()
    _pio(project, board, ["--silent"], {})
    return project / ".pio" / "build" / board.id / "firmware.elf"


def pio_upload(project: Path, board: Board, uploader: list[str]) -> None:
    _pio(project, board, ["--target", "upload"], {"SPIKEC_UPLOAD_COMMAND": json.dumps(uploader)})


def _pio(project: Path, board: Board, arguments: list[str], variables: dict[str, str]) -> None:
    environment = {key: text for key, text in os.environ.items() if "PLATFORMIO_" not in key} | {
        "PLATFORMIO_CORE_DIR": str(core_folder(board)),
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
        "PLATFORMIO_SETTING_CHECK_PLATFORMIO_INTERVAL": "1000000",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
        "SPIKEC_ARDUINO_CORE": str(ARDUINO_CORE.locate()),
    }
    # -P: a file in the project must not stand in for a Python module.
    command = [sys.executable, "-P", "-m", "platformio", "run", *arguments, "-e", board.id]
    run = subprocess.run(
        command,
        cwd=project,
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if run.returncode:
        raise BuildError(run.stdout)
