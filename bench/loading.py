"""Time and memory to load one long recording: python bench/loading.py [ROWS ...]"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from spikec.datasets import Layout, Reading, load

HEADER = "time_ms,aX,aY,aZ,gX,gY,gZ,label"
BLOCK = 10_000


def plain(row: int, values: str) -> str:
    return f"{10 * row},{values},{('walk', 'run', 'sit')[row // BLOCK % 3]}"


def time_of_day(row: int) -> str:
    return f"{row // 360_000 % 24:02}:{row // 6000 % 60:02}:{row % 6000 / 100:06.3f}"


def plotted(row: int, values: str) -> str:
    return " ".join(
        map("{}:{}".format, HEADER.split(","), plain(row, values).split(","), strict=False)
    )


# Each form's header, and its line from a row's number and values.
FORMS: dict[str, tuple[str, Callable[[int, str], str]]] = {
    "plain": (HEADER, plain),
    "decimal commas": (
        HEADER.replace(",", ";"),
        lambda row, values: plain(row, values).replace(",", ";").replace(".", ","),
    ),
    "garbled": (
        HEADER,
        lambda row, values: plain(row, values if row % 1000 != 500 else values.replace(".", "?")),
    ),
    "quoted dates": (
        HEADER,
        lambda row, values: (
            f'"2026-01-{1 + row // 8_640_000:02} {time_of_day(row)}",{values},"sit"'
        ),
    ),
    "serial monitor": (HEADER, lambda row, values: f"{time_of_day(row)} -> {plain(row, values)}"),
    "plotter": ("", plotted),
}


def write(path: Path, form: str, rows: int) -> None:
    header, line = FORMS[form]
    signal = np.random.default_rng(0).normal(0, 50, (50_021, 6))
    values = [",".join(f"{value:.3f}" for value in row) for row in signal]
    with path.open("w") as file:
        print(header, file=file)
        file.writelines(line(row, values[row % len(values)]) + "\n" for row in range(rows))


def measure(path: Path, layout: Layout) -> str:
    """In a process of its own, whose peak memory is then the reader's."""
    start = time.process_time()
    samples = sum(map(len, load(path, Reading(layout)).cases))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{samples:,} samples in {time.process_time() - start:.1f} s of CPU, peak {peak:,.0f} MiB"
    )


def main() -> None:
    """Every form at the first size, and the plain one at the others."""
    first, *others = list(map(int, sys.argv[1:])) or [1_000_000, 10_000_000]
    runs = [("plain", first, Layout.ROWS), *((form, first, Layout.CASES) for form in FORMS)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording.csv")
        for form, rows, layout in [*runs, *(("plain", rows, Layout.CASES) for rows in others)]:
            write(path, form, rows)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                result = pool.submit(measure, path, layout).result()
            print(f"{form}, {layout.name}, {path.stat().st_size >> 20:,} MiB: {result}")


if __name__ == "__main__":
    main()
