"""The host's end of the serial protocol that firmware/test/link.c speaks."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.targets.device import Device
from spikec.targets.errors import ToolError

PROTOCOL_VERSION = 1
_SYNC = b"\xa5"
_PATIENCE_SECONDS = 30
_GREETINGS = 100
_LONGEST_REPLY = 1 << 26


class Command(IntEnum):
    HELLO = 0
    BEGIN = 1
    INPUTS = 2
    FLOATS = 3
    EVENTS = 4
    FINISH = 5
    TRACE = 6
    CALLS = 7


@dataclass(frozen=True)
class Outcome:
    """What the device says of one case. `digest` chains the state after every step."""

    digest: int
    decision: int
    confidence: int
    cost: int
    cost_worst_sample: int


def short_hash(model: Model) -> str:
    return model.hash[:12]


class Link:
    """One request at a time, each no larger than the device's buffer, so nothing can overrun."""

    def __init__(self, device: Device) -> None:
        self._device = device
        hello = self._greet()
        if hello[:1] != bytes([PROTOCOL_VERSION]):
            raise ToolError("the test firmware is from another version of spikec; compile again")
        self.capacity = int.from_bytes(hello[1:5], "little")
        self.short_hash = hello[5:].decode(errors="replace")

    def begin(self) -> None:
        self._ask(Command.BEGIN)

    def feed(self, command: Command, samples: Iterable[bytes]) -> int:
        """Sends encoded samples in as few frames as hold them. Returns the digest so far."""
        *_, digest = self._ask_in_frames(command, samples)
        return int.from_bytes(digest, "little")

    def call(self, calls: Iterable[bytes]) -> Iterator[tuple[int, int, int]]:
        """Each encoded call's result, its cost, and the digest of the state after it."""
        for reply in self._ask_in_frames(Command.CALLS, calls):
            yield from struct.iter_unpack("<iII", reply)

    def _ask_in_frames(self, command: Command, pieces: Iterable[bytes]) -> Iterator[bytes]:
        frame = bytearray()
        for piece in pieces:
            if len(frame) + len(piece) > self.capacity:
                yield self._ask(command, bytes(frame))
                frame.clear()
            frame += piece
        yield self._ask(command, bytes(frame))

    def finish(self) -> Outcome:
        return Outcome(*struct.unpack("<IhBQI", self._ask(Command.FINISH)))

    def trace(self) -> Array:
        return np.frombuffer(self._ask(Command.TRACE), "<u2")

    def _greet(self) -> bytes:
        """A device that is still starting drops what it is sent, so this asks until it answers."""
        for _ in range(_GREETINGS):
            self._send(Command.HELLO)
            if self._device.has_data(_PATIENCE_SECONDS / _GREETINGS):
                return self._receive(Command.HELLO)
        return self._receive(Command.HELLO, patience=0)

    def _ask(self, command: Command, payload: bytes = b"") -> bytes:
        self._send(command, payload)
        return self._receive(command)

    def _send(self, command: Command, payload: bytes = b"") -> None:
        request = struct.pack("<BI", command, len(payload)) + payload
        self._device.write(_SYNC + request + struct.pack("<I", zlib.crc32(request)))

    def _receive(self, command: Command, patience: float = _PATIENCE_SECONDS) -> bytes:
        """Passes over late answers to repeated greetings."""
        for _ in range(_GREETINGS):
            head = self._device.read(6, patience)
            sync, answered, length = struct.unpack("<cBI", head)
            if sync != _SYNC or answered not in (command, Command.HELLO) or length > _LONGEST_REPLY:
                break
            rest = self._device.read(length + 4, patience)
            if zlib.crc32(head[1:] + rest[:-4]) != int.from_bytes(rest[-4:], "little"):
                break
            if answered == command:
                return rest[:-4]
        raise ToolError(f"the device refused or garbled the {command.name} request")
