"""Fuzzes a reader of files with atheris (pip install atheris).

Any exception but a clear refusal is a finding, as is taking over 5 CPU seconds or 4 GiB. Each
target's corpus, findings and libFuzzer's log are kept in build/fuzz.
"""

import argparse
import os
import pkgutil
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

# A target takes a scratch folder, has `first_inputs` and libFuzzer's `options`, and is called
# with each input.
TARGETS = {
    "table": "data_files:Tables",
    "ts": "data_files:TsFiles",
    "npz": "data_files:NpzFiles",
    "zip": "data_files:Archives",
    "edge_impulse": "data_files:EdgeImpulseExports",
    "live": "data_files:SerialLines",
    "model": "model_files:ModelFiles",
    "golden": "model_files:GoldenVectors",
    "store": "model_files:Stores",
    "nir": "model_files:NirFiles",
}
JIT_COMPILED = ["spikec.compiler.hmm.reference"]
SLOW_SECONDS, MEMORY_BYTES = 5, 4 << 30


class Campaign:
    """Goes on after a finding, and reports each place once."""

    def __init__(self, name, seconds):
        with atheris.instrument_imports(["spikec"], JIT_COMPILED, enable_loader_override=False):
            target_class = pkgutil.resolve_name(TARGETS[name])
            from spikec import DataError, FitError, ModelError
        self.refusals = DataError, FitError, ModelError
        self.folder = ROOT / "build" / "fuzz" / name
        self.scratch = Path(tempfile.mkdtemp(prefix="spikec-fuzz-"))
        self.target, self.seconds = target_class(self.scratch), seconds
        self.inputs, self.accepted, self.places = 0, 0, set()

    def run(self):
        corpus = self.folder / "corpus"
        corpus.mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(self.target.first_inputs):
            (corpus / f"first{number}").write_bytes(contents)
        signal.signal(signal.SIGPROF, too_slow)
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        with (self.folder / "log").open("w") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())  # only there does libFuzzer tell coverage
        options = ["-seed=1", "-len_control=0", "-rss_limit_mb=0", *self.target.options]
        self.end = time.process_time() + self.seconds
        atheris.Setup(
            [sys.argv[0], *options, f"-artifact_prefix={self.folder}/", str(corpus)], self
        )
        atheris.Fuzz()

    def __call__(self, data):
        self.inputs += 1
        signal.setitimer(signal.ITIMER_PROF, SLOW_SECONDS)
        try:
            with suppress(*self.refusals):
                self.target(atheris.FuzzedDataProvider(data))
                self.accepted += 1
        except Exception as error:
            self.report(error, data)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if time.process_time() > self.end:
            self.finish()

    def report(self, error, data):
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if frame.filename.startswith(str(ROOT))][-3:]
        if (place := (type(error), ours[-1].filename, ours[-1].lineno)) not in self.places:
            self.places.add(place)
            (path := self.folder / f"finding{len(self.places)}").write_bytes(data)
            print(f"FOUND {error!r:.200} with {path}")
            print(*traceback.format_list(ours), sep="", flush=True)

    def finish(self):
        edges = ["0", *re.findall(r"cov: (\d+)", (self.folder / "log").read_text("latin-1"))][-1]
        print(
            f"{self.inputs:,} inputs, {self.accepted:,} accepted, {int(edges):,} edges, "
            f"{len(self.places)} found",
            flush=True,
        )
        shutil.rmtree(self.scratch)
        os._exit(bool(self.places))  # libFuzzer never returns


class TooSlowError(Exception):
    pass


def too_slow(*_):
    raise TooSlowError


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=120, help="of CPU time")
    parser.add_argument("--replay", type=Path, help="a finding, for its whole traceback")
    given = parser.parse_args()
    campaign = Campaign(given.target, given.seconds)
    if given.replay:
        print(f"The files that it writes stay in {campaign.scratch}")
        campaign.target(atheris.FuzzedDataProvider(given.replay.read_bytes()))
    else:
        campaign.run()
