"""Short made-up streams for a recogniser to train on: cases amid rest, turns and foreign input."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spikec.compiler.ir import Array
from spikec.datasets.rest import Posture, Postures, rest

# The class, the first sample and the end of a stretch of real data.
Span = tuple[int, int, int]

SCENE_WINDOWS = 3
# Between leaving classes as frequent as in the data, 0, and making them equally so, 1.
_BALANCE = 0.5
_WARP = 0.15
_FOREIGN_SHARE, _RESTING_SHARE = 0.1, 0.12


@dataclass
class Scene:
    pieces: list[Array] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    length: int = 0

    def add(self, samples: Array, target: int | None = None) -> None:
        if target is not None:
            self.spans.append((target, self.length, self.length + len(samples)))
        self.pieces.append(samples)
        self.length += len(samples)


class Scenes:
    """Draws scenes of at least `length` samples. `window` is what one decision rests on."""

    def __init__(
        self,
        cases: Sequence[Array],
        targets: Array,
        window: int,
        spread: Array,
        random: np.random.Generator,
    ) -> None:
        self.cases, self.targets, self.window = cases, targets, window
        self.spread, self.random = spread, random
        self._postures = Postures(cases)
        self.length = SCENE_WINDOWS * window
        sizes = np.array([max(len(case) / window, 1) for case in cases])
        self._odds = np.cumsum(sizes / np.bincount(targets, sizes)[targets] ** _BALANCE)

    def of_events(self) -> Scene:
        kind = self.random.random()
        if kind >= _FOREIGN_SHARE + _RESTING_SHARE:
            return self._gestures()
        scene, posture = Scene(), self._any_posture()
        if kind < _FOREIGN_SHARE:
            self._rest(scene, posture, posture, int(self.random.integers(self.window)))
            scene.add(self._foreign(self.window))
        self._rest(scene, posture, self._any_posture(), self.length - scene.length)
        return scene

    def _gestures(self) -> Scene:
        scene, random = Scene(), self.random
        # Half begin with a case, as when a program resets the model for each one.
        posture = None if random.random() < 0.5 else self._any_posture()
        while True:
            place = self._pick()
            case = self._warped(self._slice(place, 2 * self.window))
            gap = 0 if posture is None else round(random.uniform(0.3, 1.5) * self.window)
            if scene.spans and scene.length + gap + len(case) > self.length:
                break
            if posture is not None:
                lead = self._posture(case[::-1]) if random.random() < 0.5 else self._any_posture()
                self._rest(scene, posture, lead, min(gap, self.length - len(case)))
            scene.add(case, self.targets[place])
            posture = self._posture(case)
        assert posture is not None
        self._rest(scene, posture, self._any_posture(), self.length - scene.length)
        return scene

    def of_states(self) -> Scene:
        scene = Scene()
        if self.random.random() < _FOREIGN_SHARE / 2:
            scene.add(self._foreign(self.length))
        while scene.length < self.length:
            place = self._pick()
            longest = round(self.random.uniform(1, 2 * SCENE_WINDOWS) * self.window)
            scene.add(self._warped(self._slice(place, longest)), self.targets[place])
        return scene

    def _pick(self) -> int:
        return int(self._odds.searchsorted(self.random.random() * self._odds[-1]))

    def _slice(self, place: int, longest: int) -> Array:
        start = self.random.integers(max(len(self.cases[place]) - longest, 0) + 1)
        return self.cases[place][start : start + longest]

    def _warped(self, case: Array) -> Array:
        """By the nearest samples, since interpolating would smooth away their motion."""
        length = max(round(len(case) * (1 + self.random.uniform(-_WARP, _WARP))), 1)
        return case.take(np.arange(length) * len(case) // length, axis=0)

    def _posture(self, case: Array) -> Posture:
        posture = self._postures.final(case, self.random.uniform(0.1, 0.4))
        return Posture(posture.level, posture.noise * np.float32(self.random.uniform(0, 1.6)))

    def _any_posture(self) -> Posture:
        posture = self._posture(self._slice(self._pick(), self.window))
        if self.random.random() < 0.7:
            return posture
        tilt = self.random.standard_normal(len(self.spread), np.float32)
        return Posture(posture.level + tilt * self.spread, posture.noise)

    def _rest(self, scene: Scene, start: Posture, end: Posture, length: int) -> None:
        if length > 0:
            duration = self.random.uniform(0.3, 1) * max(length, self.window / 2)
            first = self.random.random() * max(length - duration, 0)
            scene.add(rest(start, end, length, (first, first + duration), self.random))

    def _foreign(self, length: int) -> Array:
        """Real motion on the wrong channels or in the wrong units, or a mix of waves."""
        random, channels = self.random, len(self.spread)
        real = np.resize(self._slice(self._pick(), length), (length, channels))
        level, kind = real.mean(axis=0), random.random()
        if kind < 0.15:
            return np.asarray(real * random.uniform(4, 12), np.float32)
        if kind < 0.6:
            shuffled = ((real - level) / self.spread)[:, random.permutation(channels)]
            motion = shuffled * random.choice([-1, 1], channels)
        else:
            cycles = np.exp(random.uniform(-1, 3)) * random.uniform(0.7, 1.4, channels)
            phases = np.outer(np.arange(length) / self.window, cycles) + random.random(channels)
            motion = np.sin(2 * np.pi * phases) * random.uniform(0, 3, channels)
        moved = level + (motion + random.normal(0, 0.5, channels)) * self.spread
        return np.asarray(moved, np.float32)
