"""Coverage-guided fuzzing of the data readers: python bench/fuzz_readers.py [SECONDS]

Needs atheris. Any error but a DataError, any warning, 10 s on an input or 2 GiB of memory fails.
"""

import io
import json
import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
import pandas as pd  # noqa: F401 (loaded first, so that it is not instrumented)

with atheris.instrument_imports(include=["spikec"]):
    import spikec.datasets.collection  # noqa: F401
    from spikec.datasets import DataError, Layout, Reading, load, split

# An input's first byte picks the file, its second the reading; the rest is the file.
NAMES = ("a.csv", "a.json", "info.labels", "a.zip", "a.ts", "a.npz")
READINGS = (
    Reading(sort_channels=True),
    Reading(rate=50, label="2", group="file"),
    Reading(Layout.ROWS),
    Reading(Layout.STEPS),
    Reading(columns=["1", "2"], label="5", classes=["up"], part="testing"),
)
PAYLOAD = {"interval_ms": 16, "sensors": [{"name": "x"}], "values": [[1], [2], [4]]}
SAMPLE = json.dumps({"payload": PAYLOAD})

WORDS = ("1e308", "-1e308", "1e-320", "nan", "inf", "True", "null", "[]", "9" * 60, "label", "#")


def seeds() -> list[tuple[str, bytes]]:
    rows = [(row, row * 7 % 11 / 10, "up" if row < 20 else "down") for row in range(40)]
    forms = [
        ("ms,x,label\n", "{}0,{:.2f},{}\n"),
        ('Title\n"n";"x";"label"\n', '{};{};"{}"\r\n'),
        ("", "10:00:{:02}.000 -> x:{} label:{}\n"),
        ("", "2026-01-01 10:00:{:02},{}\n\n"),
        ("x y\n", "{} {}\nsaved\n"),
        ("", "1;{} 1:{} 2:5\n"),
    ]
    tables = [head + "".join(form.format(*row) for row in rows) for head, form in forms]
    spans = [{"startIndex": 0, "endIndex": 2, "label": "up"}]
    index = {"files": [{"path": "b.json", "category": "testing", "label": {"labels": spans}}]}
    packed, arrays = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("training/up.1.json", SAMPLE)
        archive.writestr("testing/up.2.json", SAMPLE, zipfile.ZIP_DEFLATED)
    np.savez(arrays, x=np.ones((2, 3, 2)), y=[0, 1])
    texts = [("a.json", SAMPLE), ("info.labels", json.dumps(index))]
    texts += [("a.ts", "@dimensions 2\n@classLabel true a b\n@data\n1,2:4,?:a\n7:9:b\n")]
    texts += [("a.csv", table) for table in tables]
    binary = [("a.zip", packed.getvalue()), ("a.npz", arrays.getvalue())]
    return [(name, text.encode()) for name, text in texts] + binary


def attempt(folder: Path, given: bytes) -> None:
    if len(given) < 2:
        return
    path, reading = folder / NAMES[given[0] % len(NAMES)], READINGS[given[1] % len(READINGS)]
    path.write_bytes(given[2:])
    with suppress(DataError):
        data = load(folder if path.name == "info.labels" else path, reading)
        assert data.cases and all(case.size and np.isfinite(case).all() for case in data.cases)
        if data.labels and reading.layout is not Layout.STEPS:
            assert split(data)[0].classes()
    path.unlink()


def main() -> None:
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as corpus:
        Path(folder, "b.json").write_text(SAMPLE)
        for number, (name, content) in enumerate(seeds()):
            for reading in range(len(READINGS)):
                choice = bytes([NAMES.index(name), reading])
                Path(corpus, f"{number}-{reading}").write_bytes(choice + content)
        words = Path(folder, "words")
        words.write_text("".join(f'"{word}"\n' for word in WORDS))
        seconds = sys.argv[1] if len(sys.argv) > 1 else 180
        options = [
            f"-max_total_time={seconds}",
            "-timeout=10",
            "-rss_limit_mb=2048",
            f"-dict={words}",
        ]
        atheris.Setup([sys.argv[0], corpus, *options], lambda given: attempt(Path(folder), given))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
