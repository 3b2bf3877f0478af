"""A device is running firmware at the other end of a byte stream."""

import os
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from spikec.targets.errors import ToolError


class Device(Protocol):
    def write(self, data: bytes) -> None: ...

    def has_data(self, timeout: float) -> bool:
        """Whether `read` would make progress within `timeout` seconds."""

    def read(self, count: int, timeout: float) -> bytes:
        """Exactly `count` bytes, or a ToolError after `timeout` seconds without any."""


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
                env=environment,
            )
        except OSError as error:
            raise ToolError(f"cannot start {title}: {error.strerror}") from error
        with process:
            try:
                yield Child(title, process, log)
            finally:
                process.kill()


@dataclass(frozen=True)
class StreamDevice:
    """A child's serial port, as file descriptors."""

    child: Child
    incoming: int
    outgoing: int

    def write(self, data: bytes) -> None:
        try:
            while data:
                data = data[os.write(self.outgoing, data) :]
        except OSError as error:
            raise self.child.failure() from error

    def has_data(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not select.select([self.incoming], [], [], min(timeout, 0.2))[0]:
            if self.child.process.poll() is not None:
                raise self.child.failure()
            if time.monotonic() >= deadline:
                return False
        return True

    def read(self, count: int, timeout: float) -> bytes:
        data = bytearray()
        while len(data) < count:
            if not self.has_data(timeout):
                raise self.child.failure()
            try:
                more = os.read(self.incoming, count - len(data))
            except OSError as error:
                raise self.child.failure() from error
            if not more:
                raise self.child.failure()
            data += more
        return bytes(data)


@contextmanager
def piped_device(title: str, command: Sequence[str | Path]) -> Iterator[Device]:
    """A program whose standard input and output are the serial port."""
    with running(title, command) as child:
        assert child.process.stdin and child.process.stdout
        yield StreamDevice(child, child.process.stdout.fileno(), child.process.stdin.fileno())
