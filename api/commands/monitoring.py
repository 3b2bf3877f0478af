"""`monitor`: the decisions of a device that runs the example application, as they come."""

import math
import re
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikec.commands.arguments import require_positive
from spikec.commands.reporting import Report, note, table, visible
from spikec.commands.wrong_units import channel_title, span, unit_warnings
from spikec.compiler import model_file
from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Array
from spikec.compiler.kinds import is_network
from spikec.compiler.model import Model
from spikec.compiler.units import measured_input
from spikec.targets.device import Device
from spikec.targets.errors import ProjectError
from spikec.targets.project import Project
from spikec.targets.serial_port import BAUD, find_port, lines_from, serial_device

_SCORED = re.compile(r"(?P<label>.*), (?P<confidence>\d{1,3})%(?P<surprise>, surprise .*)?")
_SAMPLE = re.compile(r"sample ((?:[0-9a-f]{4})+)")
_STRAY = re.compile(r"warning: channel (\d{1,5}) is far outside its training range")
_REMARK = re.compile(r"warning: .*|overrun by \d+ microseconds")
_REFUSAL = re.compile(r"skipped a line that is not \d+ numbers")
_CAPTURED = re.compile(r"-?[\d.]+(,-?[\d.]+){2,}")
# In seconds: from an answer to the next question, and for an answer; between warnings of units.
_POLL, _RETRY, _REMINDER = 0.05, 2, 20
_FEWEST_SAMPLES, _MOST_KEPT = 10, 5000


@dataclass(frozen=True)
class Decision:
    seconds: float
    label: str
    confidence: int | None

    def __str__(self) -> str:
        confidence = "" if self.confidence is None else f"{self.confidence}%"
        return f"{self.seconds:8.1f} s  {confidence:>4}  {visible(self.label)}"


@dataclass(frozen=True)
class Monitoring(Report):
    """`decisions` are the latest 5,000. `warnings` are of the input's units, over the whole run."""

    counts: dict[str, int]
    decisions: list[Decision]
    warnings: list[str]

    def __str__(self) -> str:
        rows = [(count, label) for label, count in self.counts.items()]
        return "\n".join([table(rows) or "no decision", *(f"warning: {w}" for w in self.warnings)])


def monitor(
    model: str | Path | None = None,
    *,
    port: str | None = None,
    baud: int = BAUD,
    count: int | None = None,
    seconds: float | None = None,
    show: Callable[[Decision], None] = print,
) -> Monitoring:
    """Runs until Ctrl-C, `count` decisions or `seconds`.

    With the `model` file or its project, it also compares the device's input with the training's.
    """
    require_positive(baud=baud, count=count, seconds=seconds)
    loaded = None if model is None else _model_in(Path(model))
    with serial_device(port or find_port(), baud) as device:
        watch = _Watch(device, loaded, show)
        with suppress(KeyboardInterrupt):
            watch.run(count or math.inf, seconds or math.inf)
    return Monitoring(dict(watch.counts.most_common()), list(watch.decisions), watch.warnings(True))


def _model_in(path: Path) -> Model:
    return Project.open(path).model() if path.is_dir() else model_file.load(path)


class _Watch:
    """Sorts the application's lines into decisions, remarks and the samples that we ask for."""

    def __init__(self, device: Device, model: Model | None, show: Callable[[Decision], None]):
        self._device, self._model, self._show = device, model, show
        self.counts: Counter[str] = Counter()
        self.decisions: deque[Decision] = deque(maxlen=_MOST_KEPT)
        self._samples: deque[Array] = deque(maxlen=_MOST_KEPT)
        self._start, self._next_poll, self._next_warning = time.monotonic(), 0.0, 0.0
        self._refusals, self._has_told_faint = 0, False

    @property
    def _now(self) -> float:
        return time.monotonic() - self._start

    def run(self, count: float, seconds: float) -> None:
        note(f"Watching {self._device.title}. Ctrl-C stops.")
        lines = lines_from(self._device, _POLL)
        while self.counts.total() < count and self._now < seconds:
            if self._now >= self._next_poll:
                self._next_poll = self._now + _RETRY
                self._device.write(b"sample\n")
            if line := next(lines):
                self._take(line)

    def _take(self, line: str) -> None:
        scored, model = _SCORED.fullmatch(line), self._model
        if model and line.removesuffix(" (uncertain)") in (*model.classes, "unknown"):
            self._decide(line, None, is_each_sample=not is_network(model.integers))
        elif scored:
            self._decide(scored["label"], int(scored["confidence"]), bool(scored["surprise"]))
        elif sample := _SAMPLE.fullmatch(line):
            self._take_sample(bytes.fromhex(sample[1]))
        elif stray := _STRAY.fullmatch(line):
            note(self._about(int(stray[1])) or f"{line}; pass the model file to learn more")
        elif _REFUSAL.fullmatch(line):
            self._refusals += 1
            if self._refusals == 2 and not self._samples and not self.counts:
                note("the application reads no sensor; set USE_SENSOR, or see `spikec sensor`")
        elif _CAPTURED.fullmatch(line):
            raise ProjectError(
                f"{self._device.title} prints samples, not decisions; `spikec compile` a model "
                "and `spikec flash` it"
            )
        elif model or _REMARK.fullmatch(line):
            note(visible(line))
        else:
            self._decide(line, None, is_each_sample=False)

    def _decide(self, label: str, confidence: int | None, is_each_sample: bool) -> None:
        """Of a model that decides at each sample, only the changes are news."""
        if not (is_each_sample and self.decisions and self.decisions[-1].label == label):
            self.decisions.append(Decision(round(self._now, 3), label, confidence))
            self.counts[label] += 1
            self._show(self.decisions[-1])

    def _about(self, channel: int) -> str | None:
        node = self._model and measured_input(self._model.integers)
        if not (self._model and node and channel < node.size):
            return None
        return (
            f"warning: the device finds {channel_title(self._model, channel)} far outside its "
            f"training range, {span(node.low[channel], node.high[channel])}"
        )

    def _take_sample(self, sample: bytes) -> None:
        model = self._model
        if model is None:
            return
        if len(sample) == 4 * len(model.channels):
            self._samples.append(np.nan_to_num(np.frombuffer(sample, "<f4")))
        elif len(sample) == 2 * len(model.channels) and model.input_scale:
            self._samples.append(np.frombuffer(sample, "<i2") * np.array(model.input_scale))
        else:
            raise ModelError("the device runs another model; pass the file that was compiled")
        self._next_poll = self._now + _POLL
        if self._now >= self._next_warning and len(self._samples) >= _FEWEST_SAMPLES:
            faint = self._now > _REMINDER and not self._has_told_faint
            self._has_told_faint |= faint
            warnings = self.warnings(faint)
            self._next_warning = self._now + (_REMINDER if warnings else 1)
            for warning in warnings:
                note(f"warning: {warning}")

    def warnings(self, faint: bool) -> list[str]:
        """Input that tells classes apart is not too small, however calm most of it was."""
        if self._model is None or len(self._samples) < _FEWEST_SAMPLES:
            return []
        faint = faint and len(self.counts) < 2
        return unit_warnings(self._model, [np.array(self._samples)], faint=faint)
