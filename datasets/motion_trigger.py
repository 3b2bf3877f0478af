"""Cutting cases out of live samples wherever something moves, in any units."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LONGEST_SECONDS = 10
# Time passes in blocks, and a block's activity is how far each channel ranged in it.
_BLOCKS_A_SECOND = 10
_BLOCKS_BEFORE, _BLOCKS_AFTER = 3, 4
_BLOCKS_OF_NOISE = 50
_QUIET_PERCENTILE = 20
# A hand may tremble more after a movement than before. So that is also over once it is far under
# its peak, or has been well under it for long.
_FAR_UNDER, _WELL_UNDER, _BLOCKS_WELL_UNDER = 20, 5, 15


class Cut[Item](NamedTuple):
    """`is_whole` is false for a movement that would not end."""

    items: list[Item]
    is_whole: bool


class MotionTrigger[Item]:
    """A case starts a little before activity exceeds `threshold` times the noise of late, and ends
    a little after it has faded, or after `length` samples. The next needs stillness first.

    `resolution` is each channel's least step, under which noise is not taken to be.
    """

    def __init__(
        self, rate: float, resolution: Sequence[float], threshold: float, length: int | None = None
    ) -> None:
        self._block_length = max(round(rate / _BLOCKS_A_SECOND), 2)
        self._resolution, self._threshold, self._length = resolution, threshold, length
        self._longest = LONGEST_SECONDS * max(rate, _BLOCKS_A_SECOND)
        self._noise: deque[Sequence[float]] = deque(maxlen=_BLOCKS_OF_NOISE)
        self.restart()

    def restart(self) -> None:
        """After a gap in the samples. It drops the case in progress."""
        self._block: list[Sequence[float]] = []
        self._items: list[Item] = []
        self._still_blocks, self._calm_blocks, self._peak = 0, 0, 0.0

    @property
    def is_moving(self) -> bool:
        return self._peak > 0

    def take(self, values: Sequence[float], item: Item) -> Cut[Item] | None:
        self._block.append(values)
        self._items.append(item)
        if self.is_moving and len(self._items) == self._length:
            return self._cut(is_whole=True)
        if len(self._block) <= self._block_length:
            return None
        activity, self._block = np.ptp(self._block, axis=0), [values]
        if not self.is_moving:
            self._noise.append(activity.tolist())
        noise = np.percentile(self._noise, _QUIET_PERCENTILE, axis=0)
        level = float((activity / np.maximum(noise, self._resolution)).max())
        if self.is_moving:
            return self._follow(level)
        self._wait(level)
        return None

    def _wait(self, level: float) -> None:
        if self._still_blocks < _BLOCKS_BEFORE:
            self._still_blocks = self._still_blocks + 1 if level < self._threshold / 2 else 0
        elif level > self._threshold:
            self._peak, self._still_blocks = level, 0
        kept = (_BLOCKS_BEFORE + 1) * self._block_length
        del self._items[: -min(kept, max((self._length or 3 * kept) // 3, 1))]

    def _follow(self, level: float) -> Cut[Item] | None:
        self._peak = max(self._peak, level)
        is_still = level < max(self._threshold / 2, self._peak / _FAR_UNDER)
        self._still_blocks = self._still_blocks + 1 if is_still else 0
        self._calm_blocks = self._calm_blocks + 1 if level < self._peak / _WELL_UNDER else 0
        if self._length is not None:
            return None
        if self._still_blocks >= _BLOCKS_AFTER or self._calm_blocks >= _BLOCKS_WELL_UNDER:
            return self._cut(is_whole=True)
        return self._cut(is_whole=False) if len(self._items) > self._longest else None

    def _cut(self, is_whole: bool) -> Cut[Item]:
        items = self._items
        self.restart()
        return Cut(items, is_whole)
