"""The host's end of the serial protocol that firmware/test/link.c speaks."""

import struct
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from enum import IntEnum

import numpy as np

from spikec.compiler.ir import Array
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.targets.board_table import Board
from spikec.targets.device import Device, LinkError
from spikec.targets.errors import ToolError

PROTOCOL_VERSION = 1
_SYNC = b"\xa5"
_ATTEMPTS = 4
_LATE_ANSWERS = 200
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
    COUNTS = 8


@dataclass(frozen=True)
class Outcome:
    """What the device says of one case. `digest` chains the state after every step."""

    digest: int
    decision: int
    confidence: int
    cost: int
    cost_worst_sample: int


def identity(model: Model, board: Board, learning: Learning | None) -> str:
    """What test firmware says it is: the start of the model's hash, and a digest of the rest."""
    scale = [float(each) for each in model.input_scale or ()]
    options = f"{board.id} {astuple(learning or Learning())} {scale}"
    return f"{model.hash[:10]}{zlib.crc32(options.encode()) % 2**16:04x}"


class Link:
    """One request at a time, each no larger than the device's buffer, so nothing can overrun."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._hello = hello = self._greet()
        if hello[:1] != bytes([PROTOCOL_VERSION]):
            raise ToolError("the test firmware is from another version of spikec; compile again")
        self.capacity = int.from_bytes(hello[1:5], "little")
        self.identity = hello[5:].decode(errors="replace")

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

    def retrying[Result](self, work: Callable[[], Result]) -> Result:
        """Does `work`, which must start from a known state, again after noise or a reset."""
        for _ in range(_ATTEMPTS - 1):
            try:
                return work()
            except LinkError:
                # Zeros end any frame in which the device is stuck.
                self._device.write(bytes(self.capacity + 16))
                if self._greet() != self._hello:
                    raise ToolError("the device's firmware has changed meanwhile") from None
        return work()

    def _greet(self) -> bytes:
        """A device that is starting drops what it is sent, so this asks until it answers."""
        device = self._device
        deadline = time.monotonic() + 2 * device.patience
        while time.monotonic() < deadline:
            self._send(Command.HELLO)
            try:
                if device.has_data(0.5):
                    return self._receive(Command.HELLO)
            except LinkError:
                while device.has_data(0.1) and time.monotonic() < deadline:
                    device.read(1, 0)
        raise ToolError(f"{device.title} does not answer as spikec's test firmware does")

    def _ask(self, command: Command, payload: bytes = b"") -> bytes:
        self._send(command, payload)
        return self._receive(command)

    def _send(self, command: Command, payload: bytes = b"") -> None:
        request = struct.pack("<BI", command, len(payload)) + payload
        self._device.write(_SYNC + request + struct.pack("<I", zlib.crc32(request)))

    def _receive(self, command: Command) -> bytes:
        """Passes over late answers to repeated greetings."""
        device = self._device
        for _ in range(_LATE_ANSWERS):
            head = device.read(6, device.patience)
            sync, answered, length = struct.unpack("<cBI", head)
            if sync != _SYNC or answered not in (command, Command.HELLO) or length > _LONGEST_REPLY:
                break
            rest = device.read(length + 4, device.patience)
            if zlib.crc32(head[1:] + rest[:-4]) != int.from_bytes(rest[-4:], "little"):
                break
            if answered == command:
                return rest[:-4]
        raise LinkError(f"{device.title} keeps garbling or refusing requests; check the cable")
