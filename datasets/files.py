"""The files of a data set, in folders and zip archives. Nothing is extracted to disk."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from spikec.datasets.dataset import DataError

MAX_FILES = 200_000
MAX_UNPACKED_BYTES = 4 << 30
MAX_PACKING = 200  # text of real measurements packs 3 to 20 times
_ANY_PACKING_BYTES = 16 << 20
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
UNREADABLE = "\ufffd"
_ABOUT = ("readme", "license.", "licence.", "metadata.", "annotation.", "requirements.")


@dataclass(frozen=True)
class File:
    """`place` is the path within the data set, in which an archive counts as a folder."""

    shown: str
    place: PurePosixPath
    binary: Callable[[], IO[bytes]]

    def __str__(self) -> str:
        return self.shown

    @property
    def suffix(self) -> str:
        return self.place.suffix.lower()

    def open(self) -> IO[str]:
        """A serial line's noise is not UTF-8. It reads as UNREADABLE, and spoils only its row."""
        return io.TextIOWrapper(self.binary(), encoding="utf-8-sig", errors="replace")

    def text(self) -> str:
        with self.open() as stream:
            return stream.read()


def on_disk(path: Path, place: PurePosixPath | None = None) -> File:
    return File(str(path), place or PurePosixPath(path.name), lambda: path.open("rb"))


def files_in(path: Path, archives: ExitStack) -> list[File]:
    """All but hidden files and those about the data, in the order of their places."""
    found = []
    for file in _walk(path, archives):
        is_about = file.place.name.lower().startswith(_ABOUT)
        if not (is_about or any(map(_is_hidden, file.place.parts))):
            found.append(file)
        if len(found) > MAX_FILES:
            raise DataError(f"{path}: it holds more than the limit of {MAX_FILES:,} files")
    return sorted(found, key=lambda file: (str(file.place).casefold(), file.place))


def _is_hidden(name: str) -> bool:
    """Also Office's lock files, macOS's attributes in a zip, and phyphox's notes on the phone."""
    return name.startswith((".", "~$")) or name.lower() in ("__macosx", "meta")


def _walk(path: Path, archives: ExitStack) -> Iterator[File]:
    if not path.is_dir():
        yield from _members(path, PurePosixPath(), archives)
        return
    seen = set()
    for folder, folders, names in os.walk(path, onerror=_raise, followlinks=True):
        seen.add(Path(folder).resolve())
        folders[:] = [
            name
            for name in folders
            if not _is_hidden(name) and Path(folder, name).resolve() not in seen
        ]
        for inner in filter(Path.is_file, (Path(folder, name) for name in names)):
            place = PurePosixPath(inner.relative_to(path).as_posix())
            if inner.suffix.lower() != ".zip" or _is_hidden(inner.name):
                yield on_disk(inner, place)
            elif inner.stem not in folders:  # else it has been unpacked here
                yield from _members(inner, place.with_suffix(""), archives)


def _raise(error: OSError) -> None:
    raise error


def open_archive(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except (*ZIP_DAMAGE, ValueError) as error:
        raise DataError(f"{path}: truncated, damaged or not a zip archive ({error})") from error
    # Only with these does zipfile never unpack more of a member than its stated size.
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(member.compress_type not in methods for member in archive.infolist()):
        archive.close()
        raise DataError(f"{path}: its compression is not the usual Deflate; pack it again")
    return archive


def _members(path: Path, folder: PurePosixPath, archives: ExitStack) -> Iterator[File]:
    archive = archives.enter_context(open_archive(path))
    size = sum(member.file_size for member in archive.infolist())
    if size > min(MAX_UNPACKED_BYTES, max(MAX_PACKING * path.stat().st_size, _ANY_PACKING_BYTES)):
        raise DataError(
            f"{path}: it unpacks to {size:,} bytes, past the limit of 4 GiB or {MAX_PACKING} times "
            "its size; if that is right, unpack it and name the folder"
        )
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if parts and not name.endswith("/"):
            place = folder.joinpath(*parts[parts[0] == folder.name and len(parts) > 1 :])
            yield File(f"{path}/{name}", place, partial(archive.open, member))
