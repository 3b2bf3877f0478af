"""`record`: labelled cases from a serial port, into a folder that `train` reads."""

import itertools
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spikec.commands.arguments import require_positive
from spikec.commands.reporting import Report, note, table
from spikec.datasets import DataError
from spikec.datasets.appending import GrowingTable
from spikec.datasets.live import LiveSamples, Sample
from spikec.datasets.motion_trigger import LONGEST_SECONDS, MotionTrigger
from spikec.targets.device import Device
from spikec.targets.errors import ToolError
from spikec.targets.serial_port import BAUD, find_port, lines_from, serial_device

_SILENCE_SECONDS = 5


@dataclass(frozen=True)
class Recording(Report):
    """`file` is None if nothing was recorded. `dropped` counts garbled lines."""

    label: str
    file: Path | None = None
    cases: int = 0
    samples: int = 0
    rate: float | None = None
    dropped: int = 0

    def __str__(self) -> str:
        if self.file is None:
            return "nothing was recorded"
        rows = [("file", self.file), ("cases", self.cases), ("samples", self.samples)]
        return table([*rows, ("garbled lines dropped", self.dropped)])


def record(
    label: str,
    output: str | Path,
    *,
    port: str | None = None,
    baud: int = BAUD,
    count: int | None = None,
    continuous: bool = False,
    seconds: float | None = None,
    threshold: float = 10,
    rate: float | None = None,
) -> Recording:
    """Adds a file to the folder `output`, and saves each case as it ends. Ctrl-C stops it.

    A case is a movement, or `seconds` from just before one. With `continuous` there is no trigger,
    and `seconds` is when to stop.
    """
    if not label.strip() or not label.isprintable():
        raise DataError(f"the label {label!r} must be one line of visible text")
    require_positive(baud=baud, count=count, seconds=seconds, threshold=threshold, rate=rate)
    if continuous and count:
        raise DataError("--count is for triggered cases; with --continuous, pass --seconds")
    folder = Path(output)
    if folder.is_file():
        raise DataError(f"{folder}: this is a file; name a folder, to which each run adds a file")
    port = port or find_port()
    folder.mkdir(parents=True, exist_ok=True)
    session = None
    with suppress(KeyboardInterrupt), serial_device(port, baud) as device:
        note("Start the activity." if continuous else "Hold the sensor still for a second.")
        samples = LiveSamples(port, _lines(device), rate)
        session = _Session(samples, folder, label, stamps=rate is not None)
        length = max(round(seconds * samples.format.rate), 2) if seconds else None
        try:
            if continuous:
                session.follow(length)
            else:
                session.cut(threshold, length, count)
        except ToolError as error:
            if (saved := session.table).path is None:
                raise
            raise ToolError(f"{error} {saved.cases} case(s) are safe in {saved.path}") from error
    return session.report(label) if session else Recording(label)


def _lines(device: Device) -> Iterator[str | None]:
    device.write(b"\n")  # a board that does not restart when its port opens names its columns again
    return lines_from(device, 0.1)


class _Session:
    """With `stamps`, a device without a clock gets one, from which `train` knows the rate."""

    def __init__(self, source: LiveSamples, folder: Path, label: str, stamps: bool) -> None:
        self._source, self._format = source, source.format
        self._stamps = stamps and self._format.clock is None
        self.table = GrowingTable(folder, label, ["time_ms"] * self._stamps + self._format.names)
        pace = f"{self._format.rate:.4g} Hz"
        if self._format.rate_is_rough:
            pace = f"roughly {self._format.rate:.2g} Hz; `train` needs the true --rate"
        note(f"{source.origin}: {', '.join(self._format.names)} at {pace}")

    def _samples(self) -> Iterator[Sample]:
        numbers, last, told = itertools.count(), time.monotonic(), None
        for sample in self._source:
            if self._source.last_remark != told:
                note(f"the device says {(told := self._source.last_remark)!r}")
            if sample is not None:
                last = time.monotonic()
                stamp = [f"{1000 * next(numbers) / self._format.rate:.3f}"] * self._stamps
                yield sample._replace(cells=stamp + sample.cells)
            elif time.monotonic() - last > _SILENCE_SECONDS + 2 / self._format.rate:
                note("no samples are coming; Ctrl-C stops")
                last = math.inf

    def cut(self, threshold: float, length: int | None, count: int | None) -> None:
        rate = self._format.rate
        trigger = MotionTrigger[list[str]](rate, self._format.resolution, threshold, length)
        note("Now move, with a still second between the cases. Ctrl-C stops.")
        for sample in self._samples():
            if sample.after_gap:
                if trigger.is_moving:
                    note("dropped a case with a gap in it")
                trigger.restart()
            case = trigger.take(sample.values, sample.cells)
            if case and case.is_whole:
                self.table.append(case.items, starts_case=True)
                note(f"case {self.table.cases}: {len(case.items) / rate:.1f} s")
                if self.table.cases == count:
                    return
            elif case:
                note(f"dropped over {LONGEST_SECONDS} s of motion; for that, pass --continuous")

    def follow(self, length: int | None) -> None:
        """Saves each second's samples, and the last ones however it ends."""
        waiting: list[Sample] = []

        def save() -> None:
            batch, waiting[:] = waiting[:], []
            if batch:
                self.table.append([sample.cells for sample in batch], batch[0].after_gap)

        note("Recording. Ctrl-C stops.")
        try:
            for sample in itertools.islice(self._samples(), length):
                if sample.after_gap or len(waiting) >= self._format.rate:
                    save()
                waiting.append(sample)
        finally:
            save()

    def report(self, label: str) -> Recording:
        rate = None if self._format.rate_is_rough else round(self._format.rate, 2)
        saved = self.table
        return Recording(label, saved.path, saved.cases, saved.rows, rate, self._source.dropped)
