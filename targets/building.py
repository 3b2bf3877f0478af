"""From a model to a project with built firmware."""

import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError

from spikec.compiler.model import Model
from spikec.compiler.plan import plan
from spikec.targets import budget
from spikec.targets.board_table import Board
from spikec.targets.errors import ProjectError
from spikec.targets.footprint import Footprint, image_size, measure
from spikec.targets.pio import BuildError, pio_run
from spikec.targets.project import (
    APPLICATION_ELF,
    TEST_ELF,
    Project,
    Update,
    sources_digest,
    write_tree,
)
from spikec.targets.project_files import TEST_FIRMWARE, project_files


@dataclass(frozen=True)
class Build:
    """`application` is None once the application is the user's, who builds it with `pio run`."""

    firmware: Path
    application: Path | None
    footprint: Footprint


def export_project(model: Model, board: Board, name: str, folder: Path) -> None:
    """Writes the project without building it, which needs no compiler."""
    _update(model, board, name, folder).commit({})


def build_project(model: Model, board: Board, name: str, folder: Path) -> Build:
    """Builds elsewhere first, so that a failure leaves `folder` as it was."""
    update = _update(model, board, name, folder)
    projects = {TEST_ELF: TEST_FIRMWARE} | ({APPLICATION_ELF: "."} if update.is_example else {})
    with _staged(update.files.generated | update.files.starters) as stage:
        with ThreadPoolExecutor() as pool:
            builds = pool.map(lambda project: _build(stage / project, board), projects.values())
            elves = dict(zip(projects, builds, strict=True))
        footprint = measure(elves[TEST_ELF], name)
        for elf in elves.values():
            budget.require_image_fits(image_size(elf), footprint, plan(model.integers), board)
        update.commit({path: elf.read_bytes() for path, elf in elves.items()})
    application = folder / APPLICATION_ELF if update.is_example else None
    return Build(folder / TEST_ELF, application, footprint)


def current_test_firmware(project: Project) -> Path:
    """The project's test firmware, built again only if its sources have changed since."""
    sources, elf = project.generated_sources(), project.folder / TEST_ELF
    if not elf.exists() or sources_digest(sources) != project.manifest.built_from:
        with _staged(sources) as stage:
            project.record_build(_build(stage / TEST_FIRMWARE, project.board).read_bytes(), sources)
    try:
        image_size(elf)
    except ELFError as error:  # an emulator would crash or wait on it
        raise ProjectError(f"{elf}: truncated or damaged; compile again") from error
    return elf


def _update(model: Model, board: Board, name: str, folder: Path) -> Update:
    budget.require_plan_fits(plan(model.integers), board)
    return Update(folder, name, board, project_files(model, board, name))


@contextmanager
def _staged(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A copy under a plain path: the user's may hold characters that SCons would interpret."""
    with tempfile.TemporaryDirectory(prefix="spikec-build-") as stage:
        write_tree(Path(stage), files)
        yield Path(stage)


def _build(project: Path, board: Board) -> Path:
    try:
        return pio_run(project, board)
    except BuildError as error:
        budget.require_no_overflow(error.log, board)
        raise
