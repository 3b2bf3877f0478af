"""Replacing several paths in a folder as one, whatever becomes of the process.

All that is new is first written aside. One rename then commits it, and from there on whoever next
uses the folder finishes what is left.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from spikec.compiler.files import write_atomically
from spikec.targets.errors import ProjectError

_LOCK, _DRAFT, _COMMITTED = ".spikec-lock", ".spikec-draft", ".spikec-committed"
_STEPS = "steps.json"


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keeps other runs out of the folder, once any change that was cut short is finished."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        try:
            _finish(folder)
            yield
        finally:
            shutil.rmtree(folder / _DRAFT, ignore_errors=True)
            with suppress(PermissionError):  # Windows removes it on release
                (folder / _LOCK).unlink()


def settle(folder: Path) -> None:
    """For readers: waits for a change that is under way, or finishes it."""
    if (folder / _COMMITTED).exists():
        with exclusive(folder):
            pass


def replace_paths(folder: Path, paths: Iterable[str], files: Mapping[str, bytes]) -> None:
    """Each of `paths`, a file or a folder, becomes what `files` has there, or else goes.

    Call it within `exclusive`. A file that someone changes in the meantime stays as they left it.
    """
    draft = folder / _DRAFT
    found = {path: _fingerprint(folder / path) for path in paths}
    try:
        for path, contents in files.items():
            write_atomically(draft / "new" / path, contents, executable=path.endswith(".elf"))
        steps = [(path, was, (draft / "new" / path).exists()) for path, was in found.items()]
        write_atomically(draft / _STEPS, json.dumps(steps).encode())
        for path, _, arrives in steps:
            if arrives:  # now, since after the commit a full disk must not matter
                (folder / path).parent.mkdir(exist_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from error
    draft.rename(folder / _COMMITTED)
    _finish(folder)


def _fingerprint(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _finish(folder: Path) -> None:
    """Safe to repeat from any point."""
    committed = folder / _COMMITTED
    shutil.rmtree(folder / _DRAFT, ignore_errors=True)
    if not committed.exists():
        return
    for number, (path, was, arrives) in enumerate(_steps(committed)):
        target, new, old = folder / path, committed / "new" / path, committed / str(number)
        is_done = not new.exists() if arrives else old.exists()
        if is_done or _fingerprint(target) not in (was, None):
            continue
        if target.exists() and not (new.is_file() and target.is_file()):
            target.rename(old)
        if arrives:
            target.parent.mkdir(exist_ok=True)
            new.replace(target)
    committed.rename(folder / _DRAFT)
    shutil.rmtree(folder / _DRAFT)


def _steps(committed: Path) -> list[tuple[Path, str | None, bool]]:
    try:
        listed = json.loads((committed / _STEPS).read_bytes())
        steps = [(Path(path), was, arrives) for path, was, arrives in listed]
        if any(path.anchor or ".." in path.parts or not path.parts for path, _, _ in steps):
            raise ValueError("it names a path outside the folder")
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise ProjectError(
            f"{committed}: cannot finish this interrupted change ({error}); delete it and compile "
            "again"
        ) from error
    return steps
