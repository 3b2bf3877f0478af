"""A private PlatformIO core folder, whose platforms use the system's compilers.

They bear the official platforms' names, so a project's platformio.ini serves both them and the
user's own PlatformIO. Nothing is downloaded, and the user's core folder is never touched.
"""

import hashlib
import json
from importlib import resources
from pathlib import Path

from filelock import FileLock
from platformio.dependencies import get_core_dependencies

from spikec.compiler.files import write_atomically
from spikec.targets.board_table import Board
from spikec.targets.tools import home


def core_folder(board: Board) -> Path:
    """Makes the folder if need be. Each version of its contents has a folder of its own."""
    files = _files(board)
    version = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:12]
    folder = home() / "platformio" / version
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "spikec.lock"):
        for name, text in files.items():
            if not (folder / name).exists():
                write_atomically(folder / name, text.encode())
    return folder


def _files(board: Board) -> dict[str, str]:
    scons = get_core_dependencies()["tool-scons"].lstrip("~^")
    files = {
        "packages/tool-scons/scons.py": "import SCons.Script\n\nSCons.Script.main()\n",
        "packages/tool-scons/package.json": json.dumps({"name": "tool-scons", "version": scons}),
        "packages/tool-scons/.piopm": _receipt("tool", "tool-scons", scons),
    }
    builder = (resources.files("spikec.targets") / "host" / "SConscript").read_text("utf-8")
    name, folder = board.platform, f"platforms/{board.platform}"
    manifest = {
        "name": name,
        "title": f"{name}, with the system's compilers",
        "version": "0.0.1",
        "frameworks": {"arduino": {"script": "builder/arduino.py"}},
    }
    files |= {
        f"{folder}/platform.json": json.dumps(manifest),
        f"{folder}/.piopm": _receipt("platform", name, "0.0.1"),
        f"{folder}/builder/main.py": builder,
        f"{folder}/builder/arduino.py": "# main.py builds the core.\n",
    }
    if board.mhz:
        files[f"{folder}/boards/{board.id}.json"] = _board_manifest(board, board.mhz)
    return files


def _receipt(kind: str, name: str, version: str) -> str:
    spec = {"owner": "platformio", "id": None, "name": name, "requirements": None, "uri": None}
    return json.dumps({"type": kind, "name": name, "version": version, "spec": spec})


def _board_manifest(board: Board, mhz: int) -> str:
    build = {"mcu": board.core, "f_cpu": f"{mhz}000000L", "variant": board.arduino_variant}
    if board.arduino_macro:
        build["extra_flags"] = f"-D{board.arduino_macro}"
    upload = {"maximum_size": board.flash_bytes, "maximum_ram_size": board.ram_bytes}
    described = {"name": board.title, "url": "", "vendor": "", "frameworks": ["arduino"]}
    return json.dumps({**described, "build": build, "upload": upload})
