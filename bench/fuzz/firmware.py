"""Fuzzes the test firmware's frame parser and the store loader with libFuzzer. It needs clang.

Each kind of model gets a share of the time. The corpora, and any input that fails, are kept in
build/fuzz.
"""

import argparse
import re
import struct
import subprocess
import sys
from importlib import resources
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))
from builder import SANITIZERS, sources_of, write_sources  # noqa: E402
from circuits import random_case  # noqa: E402
from graphs import FAMILIES, as_model  # noqa: E402
from matchers import random_matcher  # noqa: E402

from spikec.compiler.hmm.nodes import Mode  # noqa: E402
from spikec.targets.board_table import BOARDS  # noqa: E402
from spikec.targets.library import Options  # noqa: E402
from spikec.targets.link import Command  # noqa: E402

# The Uno's frame is short, so the fuzzer soon reaches its end.
BOARD, OVER_TRAINED = BOARDS["uno"], 8
SUBJECTS = {
    **{
        f"{family.__name__}{seed}": (as_model(family(seed)), Options())
        for family in FAMILIES
        for seed in (1, 7)
    },
    "rank_readings": (random_matcher(1, 6, 5), Options(capacity=3, retire=True, log=2)),
    "rank_orders": (random_matcher(2, 5, 4), Options(capacity=2, log=1)),
    "hmm_values": (random_case(2, 4, 3, Mode.BELIEF, 2)[0], Options(packed=False)),
    "hmm_spikes": (random_case(11, 0, 2, Mode.SAMPLE)[0], Options(packed=True)),
}


def first_inputs():
    """A frame of each command, one of each call, and a full one of each without arguments."""
    calls = [struct.pack("<BBxH", Command.CALLS, each, 24) + bytes(24) for each in range(20)]
    frames = [bytes([command]) + bytes(24) for command in Command]
    crowded = [bytes([Command.CALLS, *[each, 0, 0, 0] * 16]) for each in range(20)]
    for chosen in (*([frame] for frame in frames + calls + crowded), frames + calls[4:]):
        pieces = (struct.pack("<H", len(piece)) + piece for piece in (bytes(64), *chosen))
        yield bytes([OVER_TRAINED]) + b"".join(pieces)


def built(name, seconds):
    folder = ROOT / "build" / "fuzz" / name
    sources = sources_of(*SUBJECTS[name], BOARD)
    write_sources(sources, folder)
    headers = (resources.files("spikec.runtime_c"), resources.files("spikec.targets") / "firmware")
    clang = ["clang", "-g", "-O1", *SANITIZERS, "-I.", *(f"-I{each}" for each in headers)]
    renamed = ["-fsanitize=fuzzer-no-link", "-Dmain=firmware_main", "-c", "link.c"]
    rest = ["model.c", *(file for file in sources.library.servers if file.endswith(".c")), "link.o"]
    fuzzer = ["-fsanitize=fuzzer", f"-DCPU_SECONDS={seconds}", Path(__file__).with_suffix(".c")]
    for arguments in (renamed, [*fuzzer, *rest, "-o", "fuzzer"]):
        subprocess.run([*clang, *arguments], cwd=folder, check=True)
    return folder


def survives(name, seconds):
    folder = built(name, seconds)
    (folder / "corpus").mkdir(exist_ok=True)
    for number, contents in enumerate(first_inputs()):
        (folder / "corpus" / f"first{number}").write_bytes(contents)
    options = ["-seed=1", "-max_len=1024", "-timeout=30", "-rss_limit_mb=1024"]
    done = subprocess.run(
        ["./fuzzer", *options, "corpus"], cwd=folder, capture_output=True, text=True
    )
    runs, edges = [("0", "0"), *re.findall(r"^#(\d+)\s.*cov: (\d+)", done.stderr, re.MULTILINE)][-1]
    print(
        f"{name}: {int(runs):,} inputs, {edges} edges, {'FAILED' if done.returncode else 'sound'}"
    )
    for line in done.stderr.splitlines() if done.returncode else ():
        if re.search(r"runtime error|ERROR|SUMMARY|^ +#[0-4] |Test unit", line):
            print(f"    {line.strip()}")
    return done.returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument("--seconds", type=int, default=30, help="of CPU time, for each subject")
    given = parser.parse_args()
    failed = [name for name in given.subjects if not survives(name, given.seconds)]
    sys.exit(bool(failed))
