"""Generated models against the reference: on the host under sanitizers, and on each emulated core.

A run goes on where the last one of the same sources stopped. A failure prints its seed, and the
command that runs that model alone.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
from batches import Batch  # noqa: E402
from builder import CORES  # noqa: E402

from spikec.commands.reporting import table  # noqa: E402

LEVELS = ("-O0", "-Os", "-O2")
BATCH = 50
SOURCES = ("compiler", "runtime_c", "targets", "renode", "tests")


def fingerprint():
    """Results stand only for the sources that gave them."""
    paths = sorted(path for folder in SOURCES for path in (ROOT / folder).rglob("*.*"))
    read = (path for path in paths if path.suffix != ".pyc" and not path.name.startswith("test_"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, read))).hexdigest()[:12]


def cpu_seconds():
    """With those of the compilers and emulators."""
    return sum(os.times()[:4])


def records_of(batch, levels=None):
    for level in levels or (["-O0"] if batch.core == "host" else LEVELS):
        began, faults = cpu_seconds(), dict(batch.faults(level))
        record = {"core": batch.core, "level": level, "seeds": batch.seeds, "faults": faults}
        yield record | {"seconds": cpu_seconds() - began}


def run_batch(core, seeds, levels=None):
    with tempfile.TemporaryDirectory(prefix="spikec-soak-") as folder:
        return list(records_of(Batch(core, seeds, Path(folder)), levels))


def show_faults(records):
    for record in records:
        for seed, fault in record["faults"].items():
            again = f"python bench/soak.py --cores {record['core']} --seed {seed}"
            print(f"FAILED seed {seed} at {record['level']} ({again}):\n{fault}", flush=True)


def soak(counts, jobs):
    log = ROOT / "build" / "soak" / f"{fingerprint()}.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    # A line that a kill cut short has no end.
    lines = [line for line in log.read_text().splitlines() if line.endswith("}]")]
    records = [record for line in lines for record in json.loads(line) if record["core"] in counts]
    show_faults(records)
    batches = []
    for core, count in counts.items():
        done = {seed for record in records if record["core"] == core for seed in record["seeds"]}
        left = [seed for seed in range(count) if seed not in done]
        batches += [(core, left[at : at + BATCH]) for at in range(0, len(left), BATCH)]
    # Every core has its turn early, so that a run that is cut short has still seen them all.
    batches.sort(key=lambda batch: batch[1][0] / counts[batch[0]])
    pool = ProcessPoolExecutor(jobs)
    try:
        running = [pool.submit(run_batch, *batch) for batch in batches]
        for number, finished in enumerate(as_completed(running), 1):
            with log.open("a") as stream:
                stream.write("\n" + json.dumps(finished.result()))
            show_faults(finished.result())
            records += finished.result()
            print(f"{number} of {len(batches)} batches", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    return records


def summary(records):
    rows = [("core", "level", "models", "failed", "CPU seconds")]
    for key in sorted({(record["core"], record["level"]) for record in records}):
        same = [record for record in records if (record["core"], record["level"]) == key]
        models, failed = (sum(len(record[part]) for record in same) for part in ("seeds", "faults"))
        rows.append((*key, models, failed, round(sum(record["seconds"] for record in same))))
    return table(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", type=int, default=10_000, help="models on the host")
    parser.add_argument("--each", type=int, default=300, help="models on each emulated core")
    parser.add_argument("--cores", nargs="+", choices=CORES, default=list(CORES))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, help="only this model; its files stay in build/soak")
    given = parser.parse_args()
    if given.seed is None:
        counts = {core: given.host if core == "host" else given.each for core in given.cores}
        records = soak(counts, given.jobs)
    else:
        folder = ROOT / "build" / "soak" / f"seed{given.seed}"
        shutil.rmtree(folder, ignore_errors=True)
        batches = (Batch(core, [given.seed], folder) for core in given.cores)
        show_faults(records := [record for batch in batches for record in records_of(batch)])
    print(summary(records))
    sys.exit(any(record["faults"] for record in records))


if __name__ == "__main__":
    main()
