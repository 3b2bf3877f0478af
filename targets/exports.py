"""A model's library for other build systems: an Arduino library, or plain sources with CMake."""

import io
import zipfile
from pathlib import Path

from spikec.compiler.rendering import GENERATED_MARK
from spikec.targets.errors import ProjectError
from spikec.targets.project_files import Sources, board_support
from spikec.targets.transaction import exclusive, replace_paths


def c_files(sources: Sources) -> dict[str, bytes]:
    files = {name: text.encode() for name, text in sources.library.files.items()}
    return files | {"CMakeLists.txt": sources.render("CMakeLists.txt")}


def arduino_files(sources: Sources) -> dict[str, bytes]:
    """One zip file, the same bytes each time."""
    name = sources.name
    sketch = f"examples/{name}_serial"
    files = {f"src/{file}": text.encode() for file, text in sources.library.files.items()}
    files["library.properties"] = sources.render("library.properties")
    files[f"{sketch}/{name}_serial.ino"] = sources.application(arduino=True)
    if sources.library.store:
        support = board_support(sources.board)
        files |= {
            f"{sketch}/{file}": support[file] for file in support if not file.endswith(".cpp")
        }
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        archive.comment = GENERATED_MARK.encode()
        for file in sorted(files):
            entry = zipfile.ZipInfo(f"{name}/{file}")
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, files[file])
    return {f"{name}.zip": contents.getvalue()}


def write_export(folder: Path, files: dict[str, bytes]) -> None:
    for name in files:
        path = folder / name
        is_ours = (
            name.startswith("spk_")
            or not path.exists()
            or GENERATED_MARK.encode() in path.read_bytes()
        )
        if not is_ours:
            raise ProjectError(f"{path}: spikec did not write this and will not replace it")
    with exclusive(folder):
        replace_paths(folder, files, files)


def stale_files(folder: Path, files: dict[str, bytes]) -> list[str]:
    """Those that compiling would change. Line ends, which Git may change, do not count."""

    def is_current(name: str) -> bool:
        path = folder / name
        found = path.read_bytes() if path.is_file() else b""
        return files[name] in (found, found.replace(b"\r\n", b"\n"))

    return sorted(name for name in files if not is_current(name))
