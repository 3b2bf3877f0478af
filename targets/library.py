"""A model's C library as a board's project needs it, whatever the kind of model."""

from dataclasses import dataclass, field
from typing import Any

from spikec.compiler.learning import Learning
from spikec.targets.board_table import Board, Region
from spikec.targets.errors import ProjectError


@dataclass(frozen=True)
class Options:
    """The options of `compile` for models that learn. None leaves the choice to us.

    `store` is `START:SIZE` in the board's storage, or `none`.
    """

    capacity: int | None = None
    retire: bool = False
    log: int | None = None
    learning: bool | None = None
    packed: bool | None = None
    store: str | None = None

    def allow_only(self, *names: str) -> None:
        for name, value in vars(self).items():
            if name not in names and value != getattr(Options(), name):
                raise ProjectError(f"--{name} does not apply to this kind of model")


@dataclass(frozen=True)
class Part:
    """A layer's memory, as planned: without code, and on an 8-bit core."""

    name: str
    constant_bytes: int
    state_bytes: int
    stack_bytes: int | None = None


@dataclass(frozen=True)
class Library:
    """`kind` names the application's template, and `servers` the test firmware's sources.

    `sample_stack_bytes` is what `_step_float` spends on a sample, `largest_payload` the most that
    one request must carry, and `saveable` how many prototypes the store can hold. `context` goes
    to the templates. `near_arrays` are the sizes of the constants that plain pointers must reach.
    """

    kind: str
    files: dict[str, str]
    constant_bytes: int
    state_bytes: int
    sample_stack_bytes: int
    largest_payload: int
    servers: tuple[str, ...]
    context: dict[str, Any] = field(default_factory=dict)
    learning: Learning | None = None
    store: Region | None = None
    saveable: int | None = None
    parts: list[Part] = field(default_factory=list)
    near_arrays: list[int] = field(default_factory=list)


def store_region(board: Board, option: str | None) -> Region | None:
    storage = board.storage
    if option is None:
        return storage.usual if storage.usual.start >= storage.memory.start else None
    if option.lower() == "none":
        return None
    try:
        region = Region(*(int(number, 0) for number in option.split(":")))
    except (ValueError, TypeError) as error:
        raise ProjectError(f"--store must be START:SIZE or none, not {option!r}") from error
    inside = storage.memory.start <= region.start < region.end <= storage.memory.end
    if not inside or region.start % storage.page or region.size % (2 * storage.page):
        raise ProjectError(
            f"the store {region} must lie within {storage.memory} on {board.id}, in two halves "
            f"of whole {storage.page}-byte pages: one keeps the old save while the other is written"
        )
    return region
