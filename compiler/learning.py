"""What the kinds that learn on the device share: compile options, and the results of saving."""

from dataclasses import dataclass
from enum import IntEnum


@dataclass(frozen=True)
class Learning:
    """`capacity`, `retire` and `log` are the matcher's: learned prototypes, whether the stalest
    makes way when they are full, and unknown patterns kept. `enabled` and `packed` are the
    winner-take-all network's: whether it can learn, and in 12-bit weights."""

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
