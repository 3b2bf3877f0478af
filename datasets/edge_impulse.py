"""Edge Impulse's exports: a JSON file a recording, and the index `info.labels`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from spikec.datasets.dataset import DataError, Reading, checked_case
from spikec.datasets.files import File
from spikec.datasets.header import Header, require_width
from spikec.datasets.recording import Recording, Recordings

INDEX = "info.labels"


@dataclass(frozen=True)
class Entry:
    """What the index says of a file. A span is a label's first and last sample, and the label."""

    part: str | None
    label: str | None
    spans: list[tuple[int, int, str]]

    def put_on(self, recording: Recording) -> None:
        if self.label is not None:
            recording.labels = recording.throughout(self.label)
        if self.spans:
            recording.labels = np.full(len(recording.values), "", object)
            for first, last, label in self.spans:
                recording.labels[first : last + 1] = label
            for sample in np.flatnonzero(recording.labels == "")[:1]:
                raise DataError(f"{recording.file}: {INDEX} gives sample {sample + 1} no label")


@contextmanager
def _expecting(file: File, what: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except json.JSONDecodeError as error:
        raise DataError(
            f"{file}: line {error.lineno}: {error.msg}; is it cut short, or not UTF-8?"
        ) from error
    except LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError:
        raise DataError(f"{file}: this is not {what}; export it again") from None


def read_index(file: File) -> dict[PurePosixPath, Entry]:
    """The entries by their places in the data set."""
    entries = {}
    with _expecting(file, "an Edge Impulse index of labels"):
        for entry in json.loads(file.text())["files"]:
            label = entry.get("label") or {}
            entries[file.place.parent / entry["path"].replace("\\", "/")] = Entry(
                str(entry["category"]) if "category" in entry else None,
                str(label["label"]) if "label" in label else None,
                [
                    (int(span["startIndex"]), int(span["endIndex"]), str(span["label"]))
                    for span in label.get("labels", [])
                ],
            )
    return entries


def read_samples(files: Sequence[File], reading: Reading) -> Recordings:
    found = Recordings(channels=list(reading.columns or ()))
    for file in files:
        with _expecting(file, "an Edge Impulse sample, with sensors and a row of values a step"):
            payload = json.loads(file.text())["payload"]
            names = [sensor["name"].strip() for sensor in payload["sensors"]]
            require_width(file, len(names))
            values = np.array(payload["values"], np.float64)
            if values.shape == (0,):
                found.notes.append(f"{file}: it has no samples, and is left out")
                continue
            values = values.reshape(len(values), len(names))
            interval, device = float(payload.get("interval_ms") or 0), payload.get("device_name")
        found.channels = found.channels or names
        if not names:
            raise DataError(f"{file}: it names no sensor; export it again")
        if not reading.columns and len(names) != len(found.channels):
            raise DataError(
                f"{file}: it has {len(names)} sensor(s), unlike {found.each[0].file}; "
                "name those to use with --columns"
            )
        places = list(map(Header(file, names).require, found.channels))
        if not found.each:
            found.channels = [names[place] for place in places]
        rate = 1000 / interval if 1e-6 < interval < 1e12 else None
        case = checked_case(values[:, places], str(file))
        recording = Recording(file, case, rate=rate, timed=True)
        if device and (reading.group or "").casefold() in ("device", "device_name"):
            recording.groups = recording.throughout(str(device))
        found.each.append(recording)
    return found
