"""A compiled project on disk: which of its files are ours, and replacing only those."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from spikec.compiler import model_file
from spikec.compiler.c_text import checked_name
from spikec.compiler.files import make_executable, write_atomically
from spikec.compiler.model import Model
from spikec.targets.board_table import Board, find_board
from spikec.targets.errors import ProjectError
from spikec.targets.project_files import BOARD_LIBRARY, MODEL_COPY, TEST_FIRMWARE, ProjectFiles

FORMAT_VERSION = 1
MANIFEST = "spikec.json"
TEST_ELF = "firmware/test.elf"
APPLICATION_ELF = "firmware/application.elf"


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def sources_digest(sources: Mapping[str, bytes]) -> str:
    return _digest(json.dumps({path: _digest(sources[path]) for path in sorted(sources)}).encode())


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, contents in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(contents)


@dataclass(frozen=True)
class Manifest:
    """`starters` holds the digest of each starter file as we wrote it, to tell if it was edited.

    `built_from` is the digest of the sources of the test firmware's ELF.
    """

    name: str
    board: str
    built_from: str | None = None
    starters: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    @property
    def generated_folders(self) -> tuple[str, ...]:
        return f"lib/{self.name}", BOARD_LIBRARY, TEST_FIRMWARE

    def serialised(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"


@dataclass(frozen=True)
class Project:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Project":
        path = folder / MANIFEST
        if not path.is_file():
            raise ProjectError(f"{folder}: not a compiled project; `spikec compile` makes one")
        try:
            manifest = Manifest(**json.loads(path.read_bytes()))
            checked_name(manifest.name)
            find_board(manifest.board)
            if manifest.format_version != FORMAT_VERSION or not isinstance(manifest.starters, dict):
                raise ValueError("it is from another version of spikec")
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise ProjectError(
                f"{path}: cannot read it ({error}); compile into a new folder"
            ) from error
        return cls(folder, manifest)

    @property
    def board(self) -> Board:
        return find_board(self.manifest.board)

    def model(self) -> Model:
        return model_file.load(self.folder / MODEL_COPY)

    def generated_sources(self) -> dict[str, bytes]:
        """The generated files as they are now, with any edits."""
        folders = (self.folder / folder for folder in self.manifest.generated_folders)
        paths = (path.relative_to(self.folder) for folder in folders for path in folder.rglob("*"))
        return {
            path.as_posix(): (self.folder / path).read_bytes()
            for path in paths
            if (self.folder / path).is_file() and not any(part[0] == "." for part in path.parts)
        }

    def record_build(self, elf: bytes, sources: Mapping[str, bytes]) -> None:
        write_atomically(self.folder / TEST_ELF, elf, executable=True)
        manifest = replace(self.manifest, built_from=sources_digest(sources))
        write_atomically(self.folder / MANIFEST, manifest.serialised())


class Update:
    """What compiling into a folder will change. Making one refuses what would lose users' files."""

    def __init__(self, folder: Path, name: str, board: Board, files: ProjectFiles) -> None:
        if folder.exists() and not folder.is_dir():
            raise ProjectError(f"{folder}: this is a file; name a folder for the project")
        self.folder, self.files = folder, files
        self.old = Project.open(folder).manifest if (folder / MANIFEST).exists() else None
        self.new = Manifest(name, board.id)
        written = self.old.starters if self.old else {}
        present = [path for path in (".gitignore", "platformio.ini") if (folder / path).exists()]
        present += [path.relative_to(folder).as_posix() for path in (folder / "src").glob("[!.]*")]
        self.untouched = {path for path in present if self._holds(path, written.get(path))}
        self.theirs = set(present) - self.untouched
        self._refuse_losses()

    @property
    def is_example(self) -> bool:
        """Whether the application is still the one that we write."""
        return not self.theirs - {".gitignore"}

    def _holds(self, path: str, digest: str | None) -> bool:
        return (self.folder / path).is_file() and _digest(
            (self.folder / path).read_bytes()
        ) == digest

    def _refuse_losses(self) -> None:
        ours = {*self.old.generated_folders, TEST_ELF, APPLICATION_ELF} if self.old else set()
        for path in (*self.new.generated_folders, TEST_ELF, APPLICATION_ELF):
            if path not in ours and (self.folder / path).exists():
                raise ProjectError(
                    f"{self.folder / path}: spikec did not write this and will not replace it; "
                    "move it, or compile into another folder"
                )
        old = self.old
        if old and not self.is_example and (old.name, old.board) != (self.new.name, self.new.board):
            raise ProjectError(
                f"{self.folder}: your application there is for the model {old.name!r} on "
                f"{old.board}; pass --name {old.name} --board {old.board}, or use another folder"
            )

    def commit(self, elves: Mapping[str, bytes]) -> None:
        """Writes everything aside first, so that a full disk leaves the old project whole."""
        has_own_sources = any(path.startswith("src/") for path in self.theirs)
        starters = {
            path: contents
            for path, contents in self.files.starters.items()
            if path not in self.theirs and not (has_own_sources and path.startswith("src/"))
        }
        kept = self.old.starters if self.old and has_own_sources else {}
        manifest = Manifest(
            self.new.name,
            self.new.board,
            sources_digest(self.files.generated) if elves else None,
            kept | {path: _digest(contents) for path, contents in starters.items()},
        )
        # The manifest goes first: whatever follows it is known to be ours, should we be killed.
        arriving = [MANIFEST, *manifest.generated_folders, *starters, *elves]
        leaving = [*(self.old.generated_folders if self.old else ()), TEST_ELF, APPLICATION_ELF]
        leaving += [] if has_own_sources else self.untouched
        with self._scratch() as scratch:
            contents = {
                MANIFEST: manifest.serialised(),
                **self.files.generated,
                **starters,
                **elves,
            }
            write_tree(scratch / "new", contents)
            for path in elves:
                make_executable(scratch / "new" / path)
            for number, path in enumerate(leaving):
                if (self.folder / path).exists():
                    (self.folder / path).rename(scratch / str(number))
            for path in arriving:
                (self.folder / path).parent.mkdir(exist_ok=True)
                (scratch / "new" / path).replace(self.folder / path)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        self.folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".spikec-", dir=self.folder))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
