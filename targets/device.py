"""A device is running firmware at the other end of a byte stream."""

import os
import select
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from spikec.targets.errors import ToolError


class LinkError(ToolError):
    """The device is there, but is silent or talks nonsense. Trying again may help."""


class Device(ABC):
    patience: float = 30  # seconds of silence after which an answer is lost

    def __init__(self, title: str) -> None:
        self.title, self._received = title, bytearray()

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def receive(self, timeout: float) -> bytes:
        """What has arrived, as soon as there is anything; nothing after `timeout` seconds."""

    def has_data(self, timeout: float) -> bool:
        if not self._received:
            self._received += self.receive(timeout)
        return bool(self._received)

    def read(self, count: int, timeout: float) -> bytes:
        """Exactly `count` bytes, or a LinkError after `timeout` seconds without any."""
        while len(self._received) < count:
            more = self.receive(timeout)
            if not more:
                raise LinkError(f"{self.title} does not answer")
            self._received += more
        data = bytes(self._received[:count])
        del self._received[:count]
        return data

    def read_line(self, timeout: float = 10) -> str:
        """Without its ending. A line is cut off after a million bytes."""
        line = bytearray()
        while not line.endswith(b"\n") and len(line) < 1_000_000:
            line += self.read(1, timeout)
        return line.decode(errors="replace").rstrip("\r\n")


@dataclass(frozen=True)
class Child:
    """A program that we run, with pipes to it and its complaints in `log`."""

    title: str
    process: subprocess.Popen[bytes]
    log: IO[bytes]

    def failure(self) -> ToolError:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(0.5)
        self.log.seek(0)
        last_words = self.log.read().decode(errors="replace").strip().splitlines()[-1:]
        status = self.process.returncode
        what = "does not answer" if status is None else f"ended with status {status}"
        return ToolError(": ".join([f"{self.title} {what}", *last_words]))


@contextmanager
def running(
    title: str,
    command: Sequence[str | Path],
    *,
    log_output: bool = False,
    folder: Path | None = None,
    inherited: Sequence[int] = (),
    environment: Mapping[str, str] | None = None,
) -> Iterator[Child]:
    """Runs a program for as long as the block lasts. If we die, its input closes, which ends it."""
    with tempfile.TemporaryFile("a+b") as log:
        try:
            process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log if log_output else subprocess.PIPE,
                stderr=log,
                cwd=folder,
                pass_fds=inherited,
                env=environment,
            )
        except OSError as error:
            raise ToolError(f"cannot start {title}: {error.strerror}") from error
        with process:
            try:
                yield Child(title, process, log)
            finally:
                process.kill()


class StreamDevice(Device):
    """A child's serial port, as file descriptors."""

    def __init__(self, child: Child, incoming: int, outgoing: int) -> None:
        super().__init__(child.title)
        self._child, self._incoming, self._outgoing = child, incoming, outgoing

    def write(self, data: bytes) -> None:
        try:
            while data:
                data = data[os.write(self._outgoing, data) :]
        except OSError as error:
            raise self._child.failure() from error

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while not select.select([self._incoming], [], [], min(timeout, 0.2))[0]:
            if self._child.process.poll() is not None:
                raise self._child.failure()
            if time.monotonic() >= deadline:
                return b""
        if data := os.read(self._incoming, 1 << 16):
            return data
        raise self._child.failure()


@contextmanager
def piped_device(title: str, command: Sequence[str | Path]) -> Iterator[Device]:
    """A program whose standard input and output are the serial port."""
    with running(title, command) as child:
        assert child.process.stdin and child.process.stdout
        yield StreamDevice(child, child.process.stdout.fileno(), child.process.stdin.fileno())
