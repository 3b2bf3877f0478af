"""What there is to tell from an endless stream: gestures or states, and over how many samples."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from spikec.datasets.dataset import DataError, Dataset, label_key

MODES = ("events", "states", "cases")
SHORTEST_WINDOW, LONGEST_WINDOW = 8, 16_384
_WINDOW_SECONDS, _WINDOW_SAMPLES = 2, 100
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
    if mode not in (None, *MODES):
        raise DataError(f"unknown mode {mode!r}; choose one of {', '.join(MODES)}")
    asked = background is not None or window is not None
    if mode == "cases" and (asked or data.continuous):
        raise DataError(
            f"{data.origin}: --mode cases takes cut cases, and no --background or --window"
        )
    too_short = statistics.median_high(map(len, data.cases)) < SHORTEST_WINDOW
    is_streamed = asked or data.continuous or (data.is_recorded and not too_short)
    if mode == "cases" or (mode is None and not is_streamed):
        return None
    lasting = mode == "states" or (mode is None and data.continuous)
    quiet = _background(data, background, lasting)
    if window is None:
        window = _window(data, quiet, lasting)
    if not SHORTEST_WINDOW <= window <= LONGEST_WINDOW:
        raise DataError(
            f"{data.origin}: a decision would rest on {window:,} sample(s), and a stream needs "
            f"{SHORTEST_WINDOW} to {LONGEST_WINDOW:,}; pass --window, or --mode cases"
        )
    return StreamTask(lasting, window, quiet)


def _background(data: Dataset, named: Sequence[str] | None, lasting: bool) -> tuple[str, ...]:
    classes = {label_key(name): name for name in data.classes()}
    if named is None:
        named = [name for (_, text), name in classes.items() if text in _QUIET_NAMES]
        named = [] if lasting or len(named) == len(classes) else named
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


def _window(data: Dataset, background: tuple[str, ...], lasting: bool) -> int:
    """A gesture's usual length; for states two seconds, unless they are shorter."""
    reported = data.class_indices(background) == len(background)
    usual = statistics.median_high(
        len(case) for case, counts in zip(data.cases, reported, strict=True) if counts
    )
    if not lasting:
        return usual
    span = round(_WINDOW_SECONDS * data.rate) if data.rate else _WINDOW_SAMPLES
    return max(min(span, usual, LONGEST_WINDOW), SHORTEST_WINDOW)
