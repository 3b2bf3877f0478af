"""Do the tests notice faults? Changes one token of a kernel or the quantiser at a time, in a copy.

Each mutant meets only the tests nearest to it, until one fails. A survivor is then run on generated
models: if any shows a difference, the tests have missed a fault.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from mutating.operators import mutations_of

ROOT = Path(__file__).resolve().parent.parent
CPU_SECONDS = 900  # for each process, so that a mutant that never ends is stopped


@dataclass(frozen=True)
class Watch:
    """The test files for some sources, which of their tests, and where the code runs."""

    files: tuple[str, ...]
    selection: str
    cores: tuple[str, ...]


NETWORK, HMM, RANK = ("kernels", "generated"), ("generated", "hmm_firmware"), ("generated",)
EXACT = "(limits or networks_match_the_reference)"
# The first that matches counts.
WATCHES = {
    "quantise.py": Watch(("quantise", "lowering", "import_nir"), "", ("quantiser",)),
    "spk_journal.h": Watch(("journal", "stored"), "", ("host",)),
    "spk_units.h": Watch(("units",), "c_calls", ()),
    "spk_float.h": Watch(("c_api", "units", *NETWORK), f"nan or c_calls or {EXACT}", ("host",)),
    "spk_text.h": Watch(("kernels", "c_api"), "stay_text or nan", ()),
    "spk_hmm*_avr.h": Watch(HMM, "(hmms and avr) or (bit_exact and (uno or atmega))", ("avr",)),
    "spk_hmm*": Watch(
        (*HMM, "hostile_firmware", "c_api"),
        "hmms or bit_exact or sound_record or nan",
        ("host", "avr"),
    ),
    "spk_rank_avr.h": Watch(RANK, "matchers and avr", ("avr",)),
    "spk_rank_dsp.h": Watch(RANK, "matchers and m4", ("m4",)),
    "spk_rank*": Watch(
        ("kernels", *RANK, "c_api"), "limits or matchers or nan", ("host", "avr", "m4")
    ),
    "*_avr.h": Watch(NETWORK, f"avr and {EXACT}", ("avr",)),
    "*_dsp.h": Watch(NETWORK, f"m4 and {EXACT}", ("m4",)),
    "*_thumb*.h": Watch(NETWORK, f"(m0plus or m3) and {EXACT}", ("m0plus", "m3")),
    "*": Watch(NETWORK, EXACT, ("host", "avr", "m0plus", "m4")),
}


def watch_over(path):
    return next(watch for pattern, watch in WATCHES.items() if fnmatch(path.name, pattern))


class Copy:
    """The package in a scratch folder, which programs that are run here import instead."""

    def __init__(self, folder, models):
        self.folder, self.models = folder, models
        layout = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
        for package, source in layout["package-dir"].items():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(
                ROOT / source, folder / package.replace(".", "/"), ignore=ignore, dirs_exist_ok=True
            )
        assert (
            str(folder) in self.run("-c", "import spikec.compiler as c; print(c.__file__)").stdout
        )
        self.sound_witness, self.sound_test = cache(self.witness), cache(self.pytest)

    def run(self, *arguments):
        # Python would take a mutant of the same size and second for the file that it has cached.
        variables = {"PYTHONPATH": str(self.folder), "PYTHONDONTWRITEBYTECODE": "1"}
        limited = ["sh", "-c", f'ulimit -t {CPU_SECONDS}; exec "$@"', "sh", sys.executable]
        return subprocess.run(
            [*limited, *map(str, arguments)],
            cwd=ROOT,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )

    def pytest(self, *arguments):
        options = ("-xq", "--tb=short", "-pno:cacheprovider", f"--basetemp={self.folder / 'tests'}")
        return self.run("-m", "pytest", *options, *arguments)

    def witness(self, cores):
        done = self.run(ROOT / "bench/mutating/witness.py", self.models, *cores)
        return done.stdout.splitlines() + done.stderr.splitlines()[-1:] * bool(done.returncode)

    @contextmanager
    def mutated(self, mutation):
        copy = self.folder / "spikec" / mutation.path.relative_to(ROOT)
        sound = copy.read_text()
        copy.write_text(mutation.applied())
        yield
        copy.write_text(sound)

    def verdict(self, mutation):
        watch = watch_over(mutation.path)
        with self.mutated(mutation):
            done = self.pytest("-k", watch.selection, *(f"tests/test_{n}.py" for n in watch.files))
        if mutation.path.suffix == ".h" and re.search(
            r"(?<!runtime) error: | Error: ", done.stdout
        ):
            return "not compiled", ""
        if done.returncode < 0:
            return "caught", "the tests crash or never end"
        if done.returncode:
            failed = re.search(r"^(?:FAILED|ERROR) (.+?)(?: - |$)", done.stdout, re.MULTILINE)
            if not failed or self.sound_test(failed[1]).returncode:
                sys.exit(f"The tests fail without a mutation too:\n{done.stdout}{done.stderr}")
            return "caught", failed[1]
        with self.mutated(mutation):
            seen = self.witness(watch.cores)
        difference = next(
            (line for line in seen if line not in self.sound_witness(watch.cores)), ""
        )
        return "MISSED" if difference else "no difference seen", difference


def chosen(patterns, seed):
    """In a random order, with about a fifth from the quantiser."""
    paths = [*sorted((ROOT / "runtime_c").glob("*.h")), ROOT / "compiler/quantise.py"]
    paths = [path for path in paths if any(fnmatch(path.name, each) for each in patterns)]
    left = [mutation for path in paths for mutation in mutations_of(path)]
    generator = random.Random(seed)
    generator.shuffle(left)
    kernels, quantiser = (
        [each for each in left if each.path.suffix == suffix] for suffix in (".h", ".py")
    )
    while kernels or quantiser:
        yield (
            quantiser if quantiser and (not kernels or generator.random() < 0.2) else kernels
        ).pop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50, help="mutants that compile")
    parser.add_argument("--files", nargs="+", default=["*"], help="patterns, such as '*_avr.h'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=int, default=60, help="on which to run a survivor")
    given, tally = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory(prefix="spikec-mutations-") as folder:
        copy = Copy(Path(folder), given.models)
        for mutation in chosen(given.files, given.seed):
            verdict, detail = copy.verdict(mutation)
            print(f"{verdict}: {mutation}  {detail}", flush=True)
            tally[verdict] += 1
            if tally.total() - tally["not compiled"] == given.count:
                break
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    sys.exit(bool(tally["MISSED"]))


if __name__ == "__main__":
    main()
