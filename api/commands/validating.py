"""How well a model will do: one like it is trained on part of the data and scored on the rest."""

from collections.abc import Callable
from dataclasses import dataclass

from spikec.commands.kinds import evaluate
from spikec.commands.reporting import note, percent
from spikec.commands.streaming import held_out_events
from spikec.compiler.model import Model
from spikec.datasets import DataError, Dataset, split, split_by_group

Training = Callable[[Dataset], Model]


@dataclass(frozen=True)
class Validation:
    """The integer model's scores, as in `eval`, on the data that `held_out` describes."""

    held_out: str
    cases: int
    accuracy: float | None
    accuracy_balanced: float | None
    accuracy_majority: float | None
    stream_f1: float | None

    def __str__(self) -> str:
        return (
            f"{percent(self.accuracy)}, balanced {percent(self.accuracy_balanced)}, majority "
            f"{percent(self.accuracy_majority)} ({self.cases:,} cases: {self.held_out})"
            + ("" if self.stream_f1 is None else f"; F1 of events on a stream {self.stream_f1:.1%}")
        )


def is_telling(held: Dataset, whole: Dataset) -> bool:
    """Whether a score on `held` means anything: it takes two classes, if `whole` has two."""
    return bool(held.cases) and len(held.classes()) >= min(len(whole.classes()), 2)


def validated(data: Dataset, trained: Training, seed: int) -> Validation | None:
    training, held = split(data, seed=seed)
    if not is_telling(held, data):
        note("not validated: it takes two different cases in each of two classes; record more")
        return None
    if len(held.classes()) < len(data.classes()):
        unscored = set(range(len(data.classes()))) - set(held.class_indices(data.classes()))
        names = ", ".join(repr(data.classes()[index]) for index in sorted(unscored))
        note(f"too few different cases to validate {names}")
    ours, theirs = (
        {side.source(index).recording for index in range(len(side.cases))}
        for side in (training, held)
    )
    ways = ["whole recordings"] if theirs - ours else []
    ways += ["the ends of recordings"] if theirs & ours else []
    held_out = " and ".join(ways) if data.sources else "drawn at random"
    try:
        return _scored(held_out, training, held, trained)
    except DataError as error:  # all of the data may yet be enough
        note(f"not validated, as training on a part of the data failed: {error}")
        return None


def validated_by_group(data: Dataset, trained: Training) -> Validation:
    training, held = split_by_group(data)
    return _scored(f"group {held.source(0).group}", training, held, trained)


def _scored(held_out: str, training: Dataset, held: Dataset, trained: Training) -> Validation:
    note(f"Validating on cases held out ({held_out}); --no-validate skips this")
    model = trained(training)
    found = evaluate(model, held)
    events = held_out_events(model, held)
    scores = found.accuracy_integer, found.accuracy_balanced, found.accuracy_majority
    return Validation(held_out, found.cases, *scores, None if events is None else events.f1)
