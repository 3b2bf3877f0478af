"""What there is to tell from an endless stream: gestures or states, and over how many samples."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikec.datasets.dataset import DataError, Dataset, label_key

_MODES = ("events", "states", "cases")
SHORTEST_WINDOW, LONGEST_WINDOW = 8, 16_384
_WINDOW_SECONDS, _WINDOW_SAMPLES = 2, 100
_LONGEST_GESTURE_SPANS = 2
_MOSTLY, _FEWEST_RETURNS = 0.8, 4
# Between gestures, classes of these names are what happens when nothing does.
_QUIET_NAMES = {"background", "idle", "noise", "none", "nothing", "other", "rest", "unknown"}


@dataclass(frozen=True)
class StreamTask:
    """A decision rests on `window` samples. `lasting` classes are states, not gestures; those in
    `background` are never reported."""

    lasting: bool
    window: int
    background: tuple[str, ...]

    def __str__(self) -> str:
        what = "states" if self.lasting else "events"
        never = f"; never reported: {', '.join(self.background)}" if self.background else ""
        return f"{what} in an endless stream, from about {self.window:,} samples{never}"


def stream_task(
    data: Dataset,
    mode: str | None = None,
    background: Sequence[str] | None = None,
    window: int | None = None,
) -> StreamTask | None:
    """None for a classifier of cut cases, which is the default for .ts and .npz archives."""
    if mode not in (None, *_MODES):
        raise DataError(f"unknown mode {mode!r}; choose one of {', '.join(_MODES)}")
    asked = background is not None or window is not None
    if mode == "cases" and (asked or data.continuous):
        raise DataError(
            f"{data.origin}: --mode cases takes cut cases, and no --background or --window"
        )
    too_short = statistics.median_high(map(len, data.cases)) < SHORTEST_WINDOW
    is_streamed = asked or data.continuous or (data.is_recorded and not too_short)
    if mode == "cases" or (mode is None and not is_streamed):
        return None
    quiet = _background(data, background)
    lasting = mode == "states" or (mode is None and not _are_gestures(data, quiet))
    if lasting and background is None:
        quiet = ()
    if window is None:
        window = _window(data, quiet, lasting)
    if not SHORTEST_WINDOW <= window <= LONGEST_WINDOW:
        raise DataError(
            f"{data.origin}: a decision would rest on {window:,} sample(s), and a stream needs "
            f"{SHORTEST_WINDOW} to {LONGEST_WINDOW:,}; pass such a --window"
        )
    return StreamTask(lasting, window, quiet)


def _background(data: Dataset, named: Sequence[str] | None) -> tuple[str, ...]:
    classes = {label_key(name): name for name in data.classes()}
    if named is None:
        named = [name for (_, text), name in classes.items() if text in _QUIET_NAMES]
        named = [] if len(named) == len(classes) else named or _between_others(data)
    for name in named:
        if label_key(name) not in classes:
            raise DataError(
                f"{data.origin}: --background {name!r} is not among the classes: "
                + ", ".join(classes.values())
            )
    quiet = set(map(label_key, named))
    if len(quiet) == len(classes):
        raise DataError(f"{data.origin}: --background leaves no class to report")
    return tuple(name for key, name in classes.items() if key in quiet)


def _between_others(data: Dataset) -> list[str]:
    """The class, if there is one, to which long recordings return after each brief other."""
    classes = data.classes()
    owners = data.class_indices(classes)
    commonest = int(np.bincount(owners, list(map(len, data.cases))).argmax())
    others = np.count_nonzero(owners != commonest)
    returns = np.count_nonzero((owners[:-1] != commonest) & (owners[1:] == commonest))
    is_between = data.continuous and returns >= max(_MOSTLY * others, _FEWEST_RETURNS)
    return [classes[commonest]] if is_between else []


def _usual_lengths(data: Dataset, background: tuple[str, ...]) -> list[int]:
    """The median length of all that is reported, and then that of each such class."""
    lengths = np.array([len(case) for case in data.cases])
    is_reported = data.class_indices(background) == len(background)
    owners = data.class_indices(data.classes())
    groups = [is_reported, *(owners == owner for owner in np.unique(owners[is_reported]))]
    return [int(statistics.median_high(lengths[group])) for group in groups]


def _are_gestures(data: Dataset, background: tuple[str, ...]) -> bool:
    """Cut cases, or brief blocks amid background."""
    if not data.continuous:
        return True
    longest = _LONGEST_GESTURE_SPANS * _span(data)
    return bool(background) and max(_usual_lengths(data, background)) <= longest


def _span(data: Dataset) -> int:
    return round(_WINDOW_SECONDS * data.rate) if data.rate else _WINDOW_SAMPLES


def _window(data: Dataset, background: tuple[str, ...], lasting: bool) -> int:
    """A gesture's usual length, or half the longest's; for states two seconds, or less if they
    change so often that they would pass unreported."""
    usual, *of_classes = _usual_lengths(data, background)
    if not lasting:
        return max(usual, math.ceil(max(of_classes) / 2))
    longest = usual // 3 if data.continuous else usual
    return max(min(_span(data), longest, LONGEST_WINDOW), SHORTEST_WINDOW)
