"""What the kinds that learn on the device share: compile options, and the results of saving."""

from dataclasses import dataclass
from enum import IntEnum


@dataclass(frozen=True)
class Learning:
    """How firmware may learn.

    A matcher has room for `capacity` learned prototypes, drops the stalest when they are full if
    it may `retire`, and keeps the last `log` unknown patterns. A winner-take-all network can learn
    if `enabled`, and holds its weights in 12 bits if `packed`.
    """

    capacity: int = 0
    retire: bool = False
    log: int = 0
    enabled: bool = False
    packed: bool = False


class Stored(IntEnum):
    """As `spikec_stored` in C."""

    DONE = 0
    EMPTY = 1
    FOREIGN = 2
    TOO_BIG = 3
    FAILED = 4
