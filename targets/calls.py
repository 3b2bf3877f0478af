"""Comparing a device that learns with its reference, call by call."""

import itertools
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol

import numpy as np

from spikec.compiler.ir import Array
from spikec.compiler.learning import Stored
from spikec.targets.comparison import Mismatch
from spikec.targets.errors import ToolError
from spikec.targets.link import Link

FIRST_OF_KIND = 4


class Common(IntEnum):
    """The operations of firmware/test/calls.h."""

    START = 0
    SAVE = 1
    LOAD = 2
    WIPE = 3


class Machine(Protocol):
    """The reference for a model's C API."""

    def init(self) -> None: ...

    def learned_bytes(self) -> bytes: ...

    def restore(self, data: bytes) -> None: ...

    def trace(self) -> dict[str, Array]:
        """Named parts, in the order of the generated trace; each value is a 16-bit word."""


@dataclass(frozen=True)
class Call:
    """A call that the reference has just made. `case` says what it is part of."""

    case: str
    operation: IntEnum
    result: int = 0
    arguments: bytes = b""

    @property
    def encoded(self) -> bytes:
        head = struct.pack("<BxH", self.operation, len(self.arguments))
        return head + self.arguments + bytes(-len(self.arguments) % 4)


@dataclass(frozen=True)
class Answer:
    """The device's result of a call, and what that cost."""

    call: Call
    result: int
    cost: int


class CallMismatch(Mismatch):
    """Here `step` counts a case's calls, `layer` names the last, and `neuron` indexes `what`."""

    @property
    def place(self) -> str:
        index = "" if self.neuron is None else f", index {self.neuron}"
        return f"call {self.step} ({self.layer}){index}"


@dataclass(frozen=True)
class Session:
    """`mismatches` counts the cases in which anything differed."""

    answers: list[Answer]
    mismatches: int
    first_mismatch: Mismatch | None

    def of(self, kind_of_case: str, operation: IntEnum) -> list[Answer]:
        """The answers to one operation, in the cases whose titles start so."""
        return [
            answer
            for answer in self.answers
            if answer.call.operation is operation and answer.call.case.startswith(kind_of_case)
        ]

    @property
    def stress_cases(self) -> int:
        return len({each.call.case for each in self.answers if each.call.case.startswith("stress")})


# Makes a fresh reference, and the calls that it will go through: the same ones each time.
Script = Callable[[], tuple[Machine, Iterable[Call]]]


@dataclass
class StoreCalls:
    """The calls that every kind shares. `case` is what the next calls are part of."""

    machine: Machine
    has_store: bool
    case: str = field(default="", kw_only=True)

    def begin(self, case: str) -> Iterator[Call]:
        """The model as it was compiled, with an empty store."""
        self.case = case
        self.machine.init()
        yield Call(case, Common.START)
        if self.has_store:
            yield Call(case, Common.WIPE, Stored.DONE)
            yield Call(case, Common.LOAD, Stored.EMPTY)

    def power_cycle(self) -> Iterator[Call]:
        """With a store: saves, loses all RAM, and loads."""
        if not self.has_store:
            return
        saved = self.machine.learned_bytes()
        yield Call(self.case, Common.SAVE, Stored.DONE)
        self.machine.init()
        yield Call(self.case, Common.START)
        self.machine.restore(saved)
        yield Call(self.case, Common.LOAD, Stored.DONE)


def digested(script: Script) -> Iterator[tuple[Call, int]]:
    """Each call, with the digest of the reference's state after it."""
    machine, calls = script()
    for call in calls:
        words = np.concatenate(list(machine.trace().values())).astype("<u2")
        yield call, zlib.crc32(words.tobytes())


def run(link: Link, script: Script, progress: Callable[[int, int], None]) -> Session:
    """A script starts by putting the device in a known state, so it can be run again."""
    expected = list(digested(script))
    return link.retrying(lambda: _run(link, script, expected, progress))


def _run(
    link: Link,
    script: Script,
    expected: list[tuple[Call, int]],
    progress: Callable[[int, int], None],
) -> Session:
    answers: list[Answer] = []
    differing = []
    replies = link.call(call.encoded for call, _ in expected)
    for (call, digest), (result, cost, found) in zip(expected, replies, strict=True):
        if (result, found) != (call.result, digest):
            differing.append(len(answers))
        answers.append(Answer(call, result, cost))
        progress(len(answers), len(expected))
    cases = {answers[index].call.case for index in differing}
    return Session(answers, len(cases), _replay(link, script, differing[0]) if differing else None)


def _replay(link: Link, script: Script, index: int) -> Mismatch:
    """Takes both sides to just after call `index` again, and fetches the device's state."""
    machine, calls = script()
    made = list(itertools.islice(calls, index + 1))
    *_, (result, _, _) = link.call(call.encoded for call in made)
    last, words = made[-1], link.trace()
    place = last.case, sum(call.case == last.case for call in made), last.operation.name.lower()
    for what, wanted in machine.trace().items():
        found, words = words[: len(wanted)], words[len(wanted) :]
        for at in np.flatnonzero(found != wanted.astype("<u2")[: len(found)])[:1]:
            signed = found.view("<i2") if wanted.min() < 0 else found
            return CallMismatch(*place, int(at), what, int(signed[at]), int(wanted[at]))
    if result == last.result:
        raise ToolError(f"{last.case} differed once but not when replayed; the device is unstable")
    return CallMismatch(*place, None, "result", result, int(last.result))
