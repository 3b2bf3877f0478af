"""A compiled project on disk."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from spikec.compiler import model_file
from spikec.compiler.c_text import checked_name
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.targets.board_table import Board, described_board
from spikec.targets.errors import ProjectError
from spikec.targets.footprint import Footprint
from spikec.targets.project_files import BOARD_LIBRARY, MODEL_COPY, TEST_FIRMWARE
from spikec.targets.transaction import exclusive, replace_paths, settle

FORMAT_VERSION = 1
MANIFEST = "spikec.json"
TEST_ELF = "firmware/test.elf"
APPLICATION_ELF = "firmware/application.elf"


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def sources_digest(sources: Mapping[str, bytes]) -> str:
    return digest(json.dumps({path: digest(sources[path]) for path in sorted(sources)}).encode())


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, contents in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(contents)


@dataclass(frozen=True)
class Manifest:
    """`starters` holds the digest of each starter file as we wrote it, to tell if it was edited.

    `built_from` is the digest of the sources of the test firmware's ELF, and the sizes are the
    model's in that.
    """

    name: str
    board: str | dict[str, Any]
    learning: dict[str, Any] | None = None
    store: str | None = None
    named_store: str | None = None
    named_packed: bool | None = None
    built_from: str | None = None
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    starters: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    @property
    def generated_folders(self) -> tuple[str, ...]:
        return f"lib/{self.name}", BOARD_LIBRARY, TEST_FIRMWARE

    def built(self, sources: Mapping[str, bytes], size: Footprint) -> Manifest:
        built_from = sources_digest(sources)
        return replace(
            self, built_from=built_from, flash_bytes=size.flash_bytes, ram_bytes=size.ram_bytes
        )

    def serialised(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"


@dataclass(frozen=True)
class Project:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Project:
        settle(folder)
        path = folder / MANIFEST
        if not path.is_file():
            raise ProjectError(f"{folder}: not a compiled project; `spikec compile` makes one")
        try:
            manifest = Manifest(**json.loads(path.read_bytes()))
            checked_name(manifest.name)
            Learning(**manifest.learning or {})
            described_board(manifest.board)
            if manifest.format_version != FORMAT_VERSION or not isinstance(manifest.starters, dict):
                raise ValueError("it is from another version of spikec")
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise ProjectError(
                f"{path}: cannot read it ({error}); compile into a new folder"
            ) from error
        return cls(folder, manifest)

    @property
    def board(self) -> Board:
        return described_board(self.manifest.board)

    @property
    def learning(self) -> Learning:
        return Learning(**self.manifest.learning or {})

    def model(self) -> Model:
        if not (self.folder / TEST_FIRMWARE).exists():
            raise ProjectError(f"{self.folder}: it has no model yet; `spikec compile` one into it")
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

    def record_build(self, elf: bytes, sources: Mapping[str, bytes], size: Footprint) -> None:
        with exclusive(self.folder):
            now = Project.open(self.folder)
            if now.generated_sources() != sources:
                raise ProjectError(f"{self.folder}: it changed while it was built; try again")
            files = {TEST_ELF: elf, MANIFEST: now.manifest.built(sources, size).serialised()}
            replace_paths(self.folder, files, files)
