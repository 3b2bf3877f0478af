"""What `train`, `eval`, `verify` and `pull` need of each kind of model.

The module of the kind's name beside this one provides it, and loads only when it is used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

from spikec.commands.reading import Data
from spikec.commands.reporting import Progress
from spikec.commands.results import Evaluation, Verification
from spikec.compiler.kinds import kind_of
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.datasets import Dataset
from spikec.targets.board_table import Board
from spikec.targets.link import Link

DOES_NOT_LEARN = "this model does not learn on the device; --kind rank and hmm do"


@dataclass(frozen=True)
class Trial:
    """One verification. `learn` is data to learn on the device first; `may_store` is false where
    there is no store, or where it is a real board's and holds the user's own."""

    model: Model
    learning: Learning
    may_store: bool
    data: Data | None
    learn: Data | None
    stream: bool = False


class Kind(Protocol):
    # The options of `train` that are this kind's own.
    OPTIONS: tuple[str, ...]

    def train(self, data: Dataset, board: Board | None, seed: int, **options: Any) -> Model: ...

    def evaluate(self, model: Model, data: Dataset) -> Evaluation: ...

    def verifier(self, trial: Trial) -> Callable[[Link, Progress], Verification]:
        """Reads the data, so that a fault in it shows before an emulator starts."""

    def with_learned(self, model: Model, learned: bytes, new_classes: list[str]) -> Model:
        """Only the kinds that learn on the device have this."""


def kind_named(name: str) -> Kind:
    return cast(Kind, import_module(f"spikec.commands.{name}"))


def evaluate(model: Model, data: Dataset) -> Evaluation:
    return kind_named(kind_of(model.integers)).evaluate(model, data)
