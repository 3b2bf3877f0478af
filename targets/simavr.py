"""AVR firmware in simavr, which counts true cycles."""

import hashlib
import subprocess
from contextlib import AbstractContextManager
from importlib import resources
from pathlib import Path

from filelock import FileLock

from spikec.targets.board_table import Board
from spikec.targets.device import Device, piped_device
from spikec.targets.errors import ToolError
from spikec.targets.tools import HOST_COMPILER, SIMAVR, home


def simavr_device(board: Board, firmware: Path) -> AbstractContextManager[Device]:
    command = [_runner(), board.core, f"{board.mhz}000000", firmware.absolute()]
    return piped_device("the firmware in simavr", [str(word) for word in command])


def _runner() -> Path:
    """Our host program around libsimavr, built on first use."""
    prefix = SIMAVR.require()
    source = (resources.files("spikec.targets") / "host" / "simavr_runner.c").read_text("utf-8")
    runner = home() / "simavr" / hashlib.sha256(f"{prefix}{source}".encode()).hexdigest()[:12]
    runner.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(runner.with_suffix(".lock")):
        if not runner.exists():
            draft = runner.with_suffix(".partial")
            folders = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
            command = [str(HOST_COMPILER.require()), "-O2", "-x", "c", "-", "-o", str(draft)]
            run = subprocess.run(
                [*command, *folders, "-lsimavr", "-lelf"],
                input=source,
                capture_output=True,
                text=True,
            )
            if run.returncode:
                cause = run.stderr.strip().partition("\n")[0]
                raise ToolError(f"cannot build against simavr ({cause}); {SIMAVR.remedy}")
            draft.replace(runner)
    return runner
