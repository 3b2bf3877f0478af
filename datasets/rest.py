"""Made-up rest, to put between cut cases: a posture, and the noise of holding it."""

from dataclasses import dataclass

import numpy as np

from spikec.datasets.dataset import Case

# An end of a case is calm if it varies by less than this share of what the whole case does.
_CALM = 0.5
_LEAST_NOISE = 0.02


@dataclass(frozen=True)
class Posture:
    """Each channel's level, and the standard deviation about it."""

    level: Case
    noise: Case


def final_posture(case: Case, spread: Case, share: float = 0.25) -> Posture:
    """From the last `share` of a case, or if that still moves, the case's mean held still.

    `spread` is each channel's standard deviation over all the data.
    """
    end = case[-max(round(share * len(case)), 2) :]
    noise, whole = end.std(axis=0), case.std(axis=0)
    if np.linalg.norm(noise / spread) <= _CALM * np.linalg.norm(whole / spread):
        return Posture(end.mean(axis=0), noise)
    return Posture(case.mean(axis=0), _LEAST_NOISE * whole)


def rest(
    start: Posture,
    end: Posture,
    length: int,
    turn: tuple[float, float],
    random: np.random.Generator,
) -> Case:
    """`length` samples that turn from one posture to another between the two samples of `turn`."""
    turned = np.interp(np.arange(length), turn, (0, 1)).astype(np.float32)[:, None]
    noise = random.standard_normal((length, len(start.level)), np.float32)
    before, after = (posture.level + posture.noise * noise for posture in (start, end))
    return np.asarray(before + turned * (after - before))
