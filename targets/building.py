"""From a model to a project with built firmware."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from spikec.targets import budget
from spikec.targets.board_table import Board
from spikec.targets.errors import ProjectError
from spikec.targets.footprint import Footprint, ImageSize, image_size, measure
from spikec.targets.pio import BuildError, pio_run
from spikec.targets.project import APPLICATION_ELF, TEST_ELF, Project, sources_digest, write_tree
from spikec.targets.project_files import TEST_FIRMWARE, Sources
from spikec.targets.project_update import Update


@dataclass(frozen=True)
class Build:
    """`application` is None once the application is the user's.

    `image` is the example's size, or without one the test firmware's.
    """

    firmware: Path
    application: Path | None
    footprint: Footprint
    image: ImageSize


def export_project(sources: Sources, folder: Path) -> None:
    """Writes the project without building it, which needs no compiler."""
    budget.require_plan_fits(sources)
    Update(folder, sources).commit({})


def build_project(sources: Sources, folder: Path, gate: Callable[[Footprint], None]) -> Build:
    """Builds elsewhere first, so that a failure, or `gate`'s refusal, leaves `folder` as it was."""
    budget.require_plan_fits(sources)
    update = Update(folder, sources)
    projects = {TEST_ELF: TEST_FIRMWARE} | ({APPLICATION_ELF: "."} if update.is_example else {})
    with staged(update.files.generated | update.files.starters | update.files.borrowed) as stage:
        try:
            with ThreadPoolExecutor() as pool:
                built = pool.map(
                    lambda path: pio_run(stage / path, sources.board), projects.values()
                )
                elves = dict(zip(projects, built, strict=True))
        except BuildError as error:
            budget.require_no_overflow(sources, error.log)
            raise
        footprint = measure(elves[TEST_ELF], sources.name)
        for elf in elves.values():
            image = image_size(elf)
            budget.require_image_fits(sources, image, footprint)
        gate(footprint)
        update.commit({path: elf.read_bytes() for path, elf in elves.items()}, footprint)
    has_application = update.is_example and APPLICATION_ELF in elves
    application = folder / APPLICATION_ELF if has_application else None
    return Build(folder / TEST_ELF, application, footprint, image)


def current_test_firmware(project: Project) -> Path:
    """The project's test firmware, built again only if its sources have changed since."""
    sources, elf = project.generated_sources(), project.folder / TEST_ELF
    if not elf.exists() or sources_digest(sources) != project.manifest.built_from:
        with staged(sources) as stage:
            built = pio_run(stage / TEST_FIRMWARE, project.board)
            footprint = measure(built, project.manifest.name)
            budget.require_stack_fits(project.board, image_size(built), footprint)
            project.record_build(built.read_bytes(), sources, footprint)
    return checked_elf(elf, project.board)


def checked_elf(elf: Path, board: Board) -> Path:
    """An emulator would crash or wait on anything else."""
    try:
        image_size(elf)
        with elf.open("rb") as stream:
            machine = ELFFile(stream).get_machine_arch()
    except ELFError as error:
        raise ProjectError(f"{elf}: truncated or damaged; compile again") from error
    if board.emulator and ("AVR" if board.emulator == "simavr" else "ARM") not in machine:
        raise ProjectError(f"{elf}: this is firmware for {machine}, not for {board.id}")
    return elf


@contextmanager
def staged(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A copy under a plain path: the user's may hold characters that SCons would interpret."""
    with tempfile.TemporaryDirectory(prefix="spikec-build-") as stage:
        write_tree(Path(stage), files)
        yield Path(stage)
