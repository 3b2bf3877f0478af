"""Compiling into a folder: replacing what is ours there, and nothing that is the user's."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

from spikec.targets.board_table import described_board
from spikec.targets.errors import ProjectError
from spikec.targets.footprint import Footprint
from spikec.targets.project import APPLICATION_ELF, MANIFEST, TEST_ELF, Manifest, Project, digest
from spikec.targets.project_files import Sources, project_files
from spikec.targets.transaction import exclusive, replace_paths

_SETTINGS = (".gitignore", "platformio.ini")


class Update:
    """What compiling into a folder will change. Making one refuses what would lose users' files."""

    def __init__(self, folder: Path, sources: Sources) -> None:
        if folder.exists() and not folder.is_dir():
            raise ProjectError(f"{folder}: this is a file; name a folder for the project")
        self.folder, self.files = folder, project_files(sources)
        learning, store = sources.library.learning, sources.library.store
        self.new = Manifest(
            sources.name,
            sources.board.description,
            asdict(learning) if learning else None,
            str(store) if store else None,
            sources.named_store,
            sources.named_packed,
        )
        with exclusive(folder) if folder.exists() else nullcontext():
            self._survey()

    def _survey(self) -> None:
        folder = self.folder
        self.old = Project.open(folder).manifest if (folder / MANIFEST).exists() else None
        written = self.old.starters if self.old else {}
        present = [path for path in _SETTINGS if (folder / path).exists()]
        present += [path.relative_to(folder).as_posix() for path in (folder / "src").glob("[!.]*")]
        self.untouched = {path for path in present if self._holds(path, written.get(path))}
        self.theirs = set(present) - self.untouched
        self._refuse_losses()

    @property
    def is_example(self) -> bool:
        """Whether the application is still the one that we write."""
        return not self.theirs - {".gitignore"}

    def _holds(self, path: str, written: str | None) -> bool:
        file = self.folder / path
        return file.is_file() and digest(file.read_bytes()) == written

    def _refuse_losses(self) -> None:
        ours = {*self.old.generated_folders, TEST_ELF, APPLICATION_ELF} if self.old else set()
        for path in (*self.new.generated_folders, TEST_ELF, APPLICATION_ELF):
            if path not in ours and (self.folder / path).exists():
                raise ProjectError(
                    f"{self.folder / path}: spikec did not write this and will not replace it; "
                    "move it, or compile into another folder"
                )
        old = self.old
        if old and not self.is_example and old.store != self.new.store:
            raise ProjectError(
                f"{self.folder}: your application there saves in the store {old.store}; "
                f"pass --store {old.store}, or use another folder"
            )
        # Only sources know the model's name, and a project that has only captured has none yet.
        is_renamed = old and old.name != self.new.name and self.theirs - {*_SETTINGS}
        if old and not self.is_example and (is_renamed or old.board != self.new.board):
            board = described_board(old.board).id
            raise ProjectError(
                f"{self.folder}: your application there is for the model {old.name!r} on "
                f"{board}; pass that --name and --board, or use another folder"
            )

    def commit(self, elves: Mapping[str, bytes], size: Footprint | None = None) -> None:
        with exclusive(self.folder):
            self._survey()  # again: the user may have gone on editing during the build
            has_own_sources = any(path.startswith("src/") for path in self.theirs)
            starters = {
                path: contents
                for path, contents in self.files.starters.items()
                if path not in self.theirs and not (has_own_sources and path.startswith("src/"))
            }
            kept = self.old.starters if self.old and has_own_sources else {}
            manifest = replace(
                self.new.built(self.files.generated, size) if size else self.new,
                starters=kept | {path: digest(contents) for path, contents in starters.items()},
            )
            paths = [MANIFEST, *manifest.generated_folders, *starters, TEST_ELF, APPLICATION_ELF]
            paths += self.old.generated_folders if self.old else ()
            paths += [] if has_own_sources else self.untouched
            files = {MANIFEST: manifest.serialised(), **self.files.generated, **starters, **elves}
            if not self.is_example:
                files.pop(APPLICATION_ELF, None)
            replace_paths(self.folder, paths, files)
