"""Targets of readers.py: users' data files, and a device's serial lines.

An input's first byte chooses how it is read, and the rest is the contents. What is accepted must be
a sound data set that can be split. A warning is a finding too.
"""

import io
import itertools
import json
import warnings
import zipfile
from contextlib import suppress
from unittest import mock

import numpy as np
from edits import edited, zipped

import spikec.datasets.collection  # noqa: F401 (`load` would import it late, and uninstrumented)
from spikec.datasets import Layout, Reading, live, load, split
from spikec.datasets.motion_trigger import MotionTrigger

READINGS = (
    Reading(sort_channels=True),
    Reading(rate=50),
    Reading(rate=50, label="2", group="file"),
    Reading(Layout.ROWS),
    Reading(Layout.STEPS),
    Reading(columns=["1", "2"], label="5", classes=["up"], part="testing"),
)
NUMBERS = ("1e308", "-1e308", "3e38", "1e-320", "nan", "inf", "9" * 60, "-999", "True", "null")
WORDS = [*NUMBERS, "[]", "label", "time", "timestamp", "_id", "#", "sep=", "training", "testing"]
# Between the members of an archive, and around lines that are to be repeated.
NEXT_FILE, REPEAT = b"\x1c", b"\x1d"
FORMS = (
    b"ms,x,label\n\x1d@0,~,&\n\x1d",
    b'Title\n"n";"x";"label"\n\x1d@;~;"&"\r\n\x1d',
    b"\x1d10:00:@.000 -> x:~ label:&\n\x1d",
    b"\x1d2026-01-01 10:00:@,~\n\n\x1d",
    b"x y\ns g\n\x1d@ ~\nsaved\n\x1d",
    b"trial\tx\n\x1d1\t~\n\x1d\n\x1d2\t~\n\x1d3\t1.5\n",
    b"\x1d(~, 5)\n\x1d",
    b"\x1d&;@ 1:~ 2:5\n\x1d",
)


def expanded(text):
    """One edit between two REPEATs changes 32 rows: @ is the row, ~ a value and & a label."""
    parts = text.split(REPEAT)
    parts[1::2] = [
        b"".join(
            form.replace(b"@", b"%02d" % row)
            .replace(b"~", b"%.2f" % (row * 7 % 11 / 10))
            .replace(b"&", b"up" if row < 16 else b"down")
            for row in range(32)
        )
        for form in parts[1::2]
    ]
    return b"".join(parts)


def members(contents):
    """Each is a name, a line end and its bytes."""
    pieces = (piece.partition(b"\n") for piece in contents.split(NEXT_FILE))
    return {name.decode("latin-1").replace("\0", ""): member for name, _, member in pieces}


def joined(files):
    return NEXT_FILE.join(name.encode() + b"\n" + member for name, member in files.items())


class Target:
    """A subclass has sound `contents`, and makes a file called `name` of damaged ones."""

    def __init__(self, folder):
        warnings.simplefilter("error")
        # NumPy reads old arrays rightly, and only advises saving them again.
        warnings.filterwarnings("ignore", ".*created on Python 2|Data type alias 'a'")
        self.folder = folder
        (folder / "words").write_text("".join(f'"{word}"\n' for word in WORDS))
        self.options = ["-max_len=1024", f"-dict={folder / 'words'}"]
        self.first_inputs = [
            bytes([choice]) + each for each in self.contents() for choice in range(len(READINGS))
        ]

    def __call__(self, fuzz):
        reading, path = READINGS[fuzz.ConsumeUInt(1) % len(READINGS)], self.folder / self.name
        path.write_bytes(self.file_of(fuzz))
        data = load(path, reading)
        assert data.cases and all(case.size and np.isfinite(case).all() for case in data.cases)
        assert {case.shape[1] for case in data.cases} == {data.channels}
        assert data.rate is None or 0 < data.rate < np.inf
        if data.labels and reading.layout is Layout.STEPS:
            assert len(data.labels) == sum(map(len, data.cases))
        elif data.labels:
            assert len(data.labels) == len(data.cases) and split(data)[0].classes()


def remainder(fuzz):
    return fuzz.ConsumeBytes(fuzz.remaining_bytes())


class Tables(Target):
    name = "a.csv"

    def contents(self):
        return FORMS

    def file_of(self, fuzz):
        return expanded(remainder(fuzz))


class TsFiles(Tables):
    name = "a.ts"

    def contents(self):
        yield b"@dimensions 2\n@classLabel true a b\n@data\n1,2:4,?:a\n7:9:b\n"
        yield b"@equalLength false\n@seriesLength 2\n@timeStamps false\n@data\n1,2\n3\n"
        yield b"@targetLabel false\n@classLabel true\n@data\n\x1d~,@:&\n\x1d"


class Archives(Target):
    """Contents that start as a zip are the file itself. Others are packed into a sound one."""

    name = "a.zip"

    def contents(self):
        table = b"x,y\n\x1d~,1\n\x1d"
        for names in ("up_1 up_2 down_1", "training/up/1 training/down/1 testing/up/1"):
            yield joined({f"{name}.csv": table for name in names.split()})
        yield joined({"ann/a.csv": FORMS[0], "bob/a.txt": FORMS[0], "notes.log": b"hello"})
        yield zipped({"up.csv": b"1,2\n3,5\n", "down.csv": b"4,2\n"}, zipfile.ZIP_DEFLATED)

    def file_of(self, fuzz):
        contents = remainder(fuzz)
        return contents if contents.startswith(b"PK") else zipped(members(self.whole(contents)))

    whole = staticmethod(expanded)


def npy(array):
    np.save(saved := io.BytesIO(), array)
    return saved.getvalue()


class NpzFiles(Archives):
    name = "a.npz"
    whole = staticmethod(bytes)

    def contents(self):
        x = np.arange(12).reshape(2, 3, 2)
        for kind, y in (("f2", [0.5, 1]), ("u1", ["a", "b"]), ("?", [b"a", b"b"]), ("f8", x[0])):
            yield joined({"x.npy": npy(x.astype(kind)), "y.npy": npy(y)})
        yield zipped({"x.npy": npy(x[0])}, zipfile.ZIP_DEFLATED)


class EdgeImpulseExports(Archives):
    """An input's last bytes also edit fields of the JSON, which then stays well formed."""

    def contents(self):
        sensors = [{"name": "y"}, {"name": "x"}]
        payload = {"interval_ms": 16, "sensors": sensors, "values": [[1, 2], [2, 5], [4, 3]]}
        spans = [{"startIndex": 0, "endIndex": 2, "label": "up"}]
        entries = [
            {"path": "b.json", "category": "testing", "label": {"labels": spans}},
            {"path": "up.1.json", "category": "training", "label": {"label": "down"}},
        ]
        sample, index = (
            json.dumps(tree).encode() for tree in ({"payload": payload}, {"files": entries})
        )
        for choices in (bytes(32), np.random.default_rng(0).bytes(32)):
            yield joined({"up.1.json": sample, "down.1.json": sample}) + choices
            yield joined({"info.labels": index, "b.json": sample, "up.1.json": sample}) + choices

    def file_of(self, fuzz):
        files = members(fuzz.ConsumeBytes(max(fuzz.remaining_bytes() - 32, 0)))
        for _ in range(fuzz.ConsumeIntInRange(0, 3)):
            name = fuzz.PickValueInList(list(files))
            with suppress(ValueError):  # it may be JSON no more
                files[name] = json.dumps(edited(fuzz, json.loads(files[name]), WORDS)).encode()
        return zipped(files)


class SerialLines(Target):
    """As `record` takes them, on a clock that runs a twentieth of a second a line."""

    def contents(self):
        yield b"time_ms,x\n\x1d@0,~\n\x1dready: go\n\n\x1d1@0,@@\n\x1d"
        yield b"\x1dx: ~, y: 1\n\x1d\x1dx=@@ y=~\n\x1d"
        yield b"\x1d@\t~\n\x1d"

    def __call__(self, fuzz):
        rate = (None, 20)[fuzz.ConsumeUInt(1) % 2]
        lines = expanded(remainder(fuzz)).decode(errors="replace").split("\n")
        with mock.patch.object(live.time, "monotonic", itertools.count(0, 0.05).__next__):
            samples = live.LiveSamples("port", iter(lines), rate)
        assert 0 < samples.format.rate < np.inf
        trigger = MotionTrigger(samples.format.rate, samples.format.resolution, 10)
        for sample in filter(None, samples):
            assert np.isfinite(np.array(sample.cells, float)).all()
            trigger.take(sample.values, sample.cells)
