"""Made-up rest, to put between cut cases: a posture, and the noise of holding it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikec.datasets.dataset import Case

# An end of a case is calm if it varies by less than this share of what the whole case does,
# or in any one channel by less than the next.
_CALM, _SETTLED = 0.5, 0.1
_LEAST_NOISE = 0.02
_SAMPLED_CASES, _QUIET_CASES = 500, 0.2
_MEDIAN_ROUGHNESS = 0.6745 * 6**0.5  # of white noise with a standard deviation of 1


@dataclass(frozen=True)
class Posture:
    """Each channel's level, and the standard deviation about it."""

    level: Case
    noise: Case


class Postures:
    """How a sensor lies still, judged from cases that may never show it so."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.spread = np.concatenate(cases).std(axis=0).clip(min=1e-30)
        some = [case for case in cases[:: 1 + len(cases) // _SAMPLED_CASES] if len(case) > 2]
        # Smooth motion hardly shows in second differences, and the sensor's own noise does.
        rough = [np.median(np.abs(np.diff(case, 2, axis=0)), axis=0) for case in some]
        quietest = np.quantile(rough or [0 * self.spread], _QUIET_CASES, axis=0)
        self._least_noise = (quietest / _MEDIAN_ROUGHNESS).astype(np.float32)

    def final(self, case: Case, share: float = 0.25) -> Posture:
        """From the last `share` of a case, or if that still moves, the case's mean held still."""
        end = case[-max(round(share * len(case)), 2) :]
        noise, whole = end.std(axis=0), case.std(axis=0)
        size = np.linalg.norm
        is_calm = size(noise / self.spread) <= _CALM * size(whole / self.spread)
        # Channels that only ever show noise can hide that the others have come to rest.
        if is_calm or (noise < _SETTLED * whole).any():
            return Posture(end.mean(axis=0), np.maximum(noise, self._least_noise))
        return Posture(case.mean(axis=0), np.maximum(_LEAST_NOISE * whole, self._least_noise))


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
