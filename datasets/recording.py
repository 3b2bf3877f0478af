"""What the readers of tables and of Edge Impulse files make of each file."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from spikec.datasets.dataset import Case
from spikec.datasets.files import File

Names = NDArray[np.object_]


@dataclass
class Recording:
    """`breaks` are the samples that do not follow on from the one before.

    `labels` and `groups` have an entry a sample. `timed` says that the file has a clock.
    """

    file: File
    values: Case
    breaks: list[int] = field(default_factory=list)
    labels: Names | None = None
    groups: Names | None = None
    rate: float | None = None
    timed: bool = False

    def throughout(self, name: str) -> Names:
        return np.broadcast_to(np.array(name, object), len(self.values))


@dataclass
class Recordings:
    each: list[Recording] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def changes(names: NDArray[np.generic] | None) -> list[int]:
    """The places that differ from the one before."""
    return [] if names is None else (np.flatnonzero(names[1:] != names[:-1]) + 1).tolist()


def usual_length(lengths: list[int]) -> int | None:
    """The length that most cases have, as when a sketch records a fixed number of samples."""
    [(length, count)] = Counter(lengths).most_common(1)
    return length if count >= max(3, 0.6 * len(lengths)) else None
