"""A search for accuracy at little cost, kept in an Optuna study that several runs can share."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import optuna
from filelock import FileLock
from optuna.exceptions import ExperimentalWarning, StorageInternalError
from optuna.trial import TrialState
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from spikec.compiler.errors import ModelError
from spikec.targets.errors import FitError
from spikec.training.fitting import Progress
from spikec.training.search_space import (
    AnyDesign,
    Settings,
    ranges,
    settings_of,
    suggested,
    with_settings,
)

# Scores this close to the best count as equal, and the cheaper design wins.
_AS_GOOD = 0.003


@dataclass(frozen=True)
class Measurement:
    """`cost` is the estimate for a sample, and the bytes are the model's constants and state."""

    score: float
    cost: float
    constant_bytes: int
    state_bytes: int


@dataclass(frozen=True)
class Candidate(Measurement):
    trial: int
    within_budget: bool
    settings: Settings


def search(
    usual: AnyDesign,
    measure: Callable[[AnyDesign], Measurement],
    max_cost: float,
    trials: int,
    storage: str | Path,
    name: str,
    progress: Progress,
) -> list[Candidate]:
    """Tries designs until the study called `name` has finished `trials`, and gives them all.

    The first is `usual`. `measure` raises a FitError for a design that the board has no room for.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with _naming_faults(storage, "open", ImportError):  # of the database's driver
        study = _opened(storage, name)
    with _naming_faults(storage, "write to"):
        return _filled(study, usual, measure, max_cost, trials, progress)


def _filled(
    study: optuna.Study,
    usual: AnyDesign,
    measure: Callable[[AnyDesign], Measurement],
    max_cost: float,
    trials: int,
    progress: Progress,
) -> list[Candidate]:
    space = ranges(usual)
    first = {key: settings_of(usual)[key] for key in space}

    def finished() -> list[optuna.trial.FrozenTrial]:
        return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])

    while (done := len(finished())) < trials:
        trial = study.ask()
        # Seeded by the trial's number, so that neither a resumed run nor another one repeats any.
        study.sampler = optuna.samplers.TPESampler(seed=trial.number)
        if not done:
            # Not enqueued, since with SQLite two runs can both take an enqueued trial.
            with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                study.sampler = optuna.samplers.PartialFixedSampler(first, study.sampler)
        try:
            found = measure(with_settings(usual, suggested(trial, space)))
        except FitError, ModelError:
            study.tell(trial, [0, math.inf])
        else:
            trial.set_user_attr("measurement", asdict(found))
            study.tell(trial, [found.score * min(max_cost / found.cost, 1), found.cost])
        progress(min(len(finished()), trials), trials)
    return [
        Candidate(
            **kept, trial=each.number, within_budget=kept["cost"] <= max_cost, settings=each.params
        )
        for each in finished()
        if (kept := each.user_attrs.get("measurement"))
    ]


def trade_off(candidates: list[Candidate]) -> list[Candidate]:
    """From the cheapest on, each that scores higher than all before it."""
    front: list[Candidate] = []
    for each in sorted(candidates, key=lambda each: (each.cost, -each.score)):
        if not front or each.score > front[-1].score:
            front.append(each)
    return front


def chosen(front: list[Candidate]) -> Candidate | None:
    allowed = [each for each in front if each.within_budget]
    return next((each for each in allowed if each.score >= allowed[-1].score - _AS_GOOD), None)


def _is_url(storage: str | Path) -> bool:
    return "://" in str(storage)


@contextmanager
def _naming_faults(storage: str | Path, action: str, *others: type[Exception]) -> Iterator[None]:
    faults: tuple[type[Exception], ...] = (SQLAlchemyError, StorageInternalError, *others)
    try:
        yield
    except faults as error:
        fault = error.__cause__ if isinstance(error, StorageInternalError) else error
        # A URL may hold a password.
        place, cause = "--study" if _is_url(storage) else storage, getattr(fault, "orig", fault)
        raise ModelError(f"{place}: cannot {action} the study: {cause}") from error


def _opened(storage: str | Path, name: str) -> optuna.Study:
    """`storage` is a database's URL, or the path of an SQLite file."""
    is_url, path = _is_url(storage), Path(storage)
    with ExitStack() as held:
        if not is_url:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Two runs would both make the tables.
            held.enter_context(FileLock(f"{path}.lock"))
        url = URL.create("sqlite", database=str(path)).render_as_string()
        return optuna.create_study(
            storage=str(storage) if is_url else url,
            study_name=name,
            directions=["maximize", "minimize"],
            load_if_exists=True,
        )
