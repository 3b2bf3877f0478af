"""`make bench`: measures the headline figures and writes their table in docs/benchmarks.md.

Usage: python bench/headline.py DATA [PART...]. Each part replaces its own rows when it ends.
"""

import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import classifiers
import host
import recordings
import same_network
import streams
import sweep
import training

from spikec.compiler.files import write_atomically

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
HEAD = "| Part | Measure | spikec | Beside it | Target |\n| --- | --- | --: | --- | --- |\n"
# What is measured, spikec's figure, the peers', and the target.
Rows = Iterator[tuple[str, str, str, str]]

# Quoted, where the peer is not on PyPI. The page gives the sources.
SNN2MCU = {"cortex-m4": 4938, "cortex-m0plus": 11_466, "flash": 13_204, "ram": 7252}
SAME_TARGETS = {"cortex-m4": 985, "cortex-m0plus": 2290, "avr": 4200, "flash": 4400, "ram": 360}
# The CNN's accuracy and instructions on M4 and M0+; the paper's accuracy; the best published.
PUBLISHED = {
    "ArticularyWordRecognition": (0.983, 47_796, 116_462, 0.98, 0.993),
    "BasicMotions": (1.0, 16_574, 33_361, 1.0, 1.0),
    "JapaneseVowels": (0.984, 15_395, 36_107, 0.97, 0.992),
    "RacketSports": (0.884, 27_924, 64_756, 0.87, 0.934),
}


def at_most(found: float, target: float | None, form: str = ",.0f") -> str:
    return "" if target is None else f"≤ {target:{form}}" + ", **missed**" * bool(found > target)


def at_least(found: float, target: float, form: str = ".3f") -> str:
    return f"≥ {target:{form}}" + ", **missed**" * bool(found < target - 1e-9)


def same(data: Path) -> Rows:
    found = {(row["build"], row["core"]): row for row in same_network.measure(data / "bench")}
    for core in same_network.BOARDS:
        cost, plain = (found[build, core]["cost"] for build in ("spikec", "spikec -DSPK_PLAIN"))
        qualia = min(found[f"Qualia {flag}", core]["cost"] for flag in ("-Os", "-O2"))
        quoted = f"snn2mcu {SNN2MCU[core]:,}; " if core in SNN2MCU else ""
        beside = f"{quoted}Qualia {qualia:,.0f}; our plain C {plain:,.0f}"
        yield f"A step on {core}", f"{cost:,.0f}", beside, at_most(cost, SAME_TARGETS.get(core))
    for key, title in (("flash", "Flash"), ("ram", "RAM")):
        size, beside = found["spikec", "cortex-m4"][key], f"snn2mcu {SNN2MCU[key]:,}"
        yield f"{title} on cortex-m4", f"{size:,}", beside, at_most(size, SAME_TARGETS[key])


def preset(name: str, data: Path) -> Rows:
    for data_set, (cnn, cnn_m4, cnn_m0, papers, best) in PUBLISHED.items():
        figures = classifiers.figures(data / "uea", name, data_set)
        found = {key: figure["mean"] for key, figure in figures.items()}
        assert not any(value for key, value in found.items() if key.endswith("mismatches"))
        accuracy = found["integer accuracy"]
        beside, least = {
            "large": (f"best published {best:.3f}", best - 0.01),
            "paper": (f"the paper {papers:.2f}", papers - 0.01),
        }.get(name, (f"CNN {cnn:.3f}; the paper {papers:.2f}", max(cnn - 0.005, papers)))
        target = "" if name == "layered" else at_least(accuracy, least)
        yield f"{data_set}: accuracy", f"{accuracy:.3f}", beside, target
        if name == "small":
            for core, board, peer in (
                ("m4", classifiers.M4, cnn_m4),
                ("m0plus", classifiers.M0, cnn_m0),
            ):
                cost = found[f"{board} instructions a case"]
                yield (
                    f"… on cortex-{core}",
                    f"{cost:,.0f}",
                    f"CNN {peer:,}",
                    at_most(cost, peer // 2),
                )
            sizes = (found[f"uno {key}"] for key in ("cycles a case", "flash", "RAM"))
            yield "… on an Uno; flash; RAM", "; ".join(f"{size:,.0f}" for size in sizes), "", ""
        elif costs := [
            value for key, value in found.items() if key.endswith("instructions a case")
        ]:
            cores = "; m0plus" * (len(costs) > 1)
            yield f"… on cortex-m4{cores}", "; ".join(f"{cost:,.0f}" for cost in costs), "", ""
        for code in ("temporal", "rate") if name == "paper" else ():
            ours, theirs = (
                [f"{value:,.1f}" for key, value in found.items() if key.startswith(prefix)]
                for prefix in (f"{code} code", f"paper's {code} code")
            )
            beside = "the paper " * bool(theirs) + "; ".join(theirs)
            yield f"… {code} code: spikes; % firing; inputs", "; ".join(ours), beside, ""


def users_recordings(data: Path) -> Rows:
    for name in recordings.OPTIONS:
        found = recordings.figures(data / "recordings" / name)
        ours, forest = found["spikec"], found["forest"]
        scores = [f"{each['accuracy']:.3f}; {each['balanced']:.3f}" for each in (ours, forest)]
        target = at_least(ours["accuracy"], forest["accuracy"])
        yield f"`{name}`: accuracy; balanced", scores[0], f"forest {scores[1]}", target
        for key in ("cycles", "flash", "RAM"):
            target = at_most(ours[key], None if key == "flash" else forest[key] / 2)
            yield f"… {key} on an Uno", f"{ours[key]:,.0f}", f"forest {forest[key]:,.0f}", target


def endless_streams(data: Path) -> Rows:
    found = streams.gestures(data / "recordings")
    yield "Gestures: F1", f"{found['F1']:.3f}", "", at_least(found["F1"], 0.95)
    yield "… median latency, samples", f"{found['latency, samples']:.0f}", "", ""
    for what, count in streams.resting(data / "recordings").items():
        yield f"At rest and turning: {what}", str(count), "", at_most(count, 0)
    for label, share in streams.unfamiliar(data / "recordings").items():
        target = at_most(share, 0.01 if label == "idle" else None, ".0%")
        yield f"Recordings with an event: {label}", f"{share:.1%}", "", target


def training_pass(_: Path) -> Rows:
    for (network, found), times in zip(training.figures().items(), (10, 3), strict=True):
        ours, theirs = found["spikec"], found["snnTorch"]
        yield (
            f"{network}, ms",
            f"{ours:.1f}",
            f"snnTorch {theirs:.1f}",
            at_most(ours, theirs / times, ".1f"),
        )


def corners(_: Path) -> Rows:
    found = sweep.measure()
    for core in same_network.BOARDS:
        rows = [row for row in found if row["core"] == core]
        gain, idle_gain, bend, error, margin = (
            [abs(row[key]) for row in rows if row[key] is not None]
            for key in (
                "least gain",
                "gain at rest",
                "off a line",
                "estimate's error",
                "worst over measured",
            )
        )
        least = min(gain + idle_gain)
        yield f"{core}: least gain over plain C", f"{least:.2f}", "", at_least(least, 1, ".0f")
        yield "… a step's most off a line", f"{max(bend):.0%}", "", ""
        within = f"{sum(each <= 0.2 for each in error)} of {len(rows)} networks are within 20%"
        yield (
            "… the estimate's largest error",
            f"{max(error):.0%}",
            within,
            at_most(max(error), 0.2, ".0%"),
        )
        yield (
            "… worst case, stated over measured",
            f"{min(margin):.2f} to {max(margin):.2f}",
            "",
            at_least(min(margin), 1, ".0f"),
        )


def commands(data: Path) -> Rows:
    found = host.figures(data / "bench")

    def both(what: str) -> str:
        return "; ".join(f"{found[f'{what} x{times}']:.2f}" for times in (1, 10))

    yield "`--help`, s", f"{found['help']:.2f}", "", at_most(found["help"], 0.3, ".1f")
    yield "`compile`, s: 64; 640 neurons", both("compile"), "", at_most(found["compile x1"], 5)
    for title, ours, theirs in (
        ("`spikec eval`", "eval command", "snnTorch script"),
        ("`spikec.eval`", "eval", "snnTorch"),
        ("Its integer form alone", "integer form", "snnTorch"),
    ):
        target = at_most(found[f"{ours} x1"], found[f"{theirs} x1"] / 10, ".2f")
        yield f"{title}, s: 2,000; 20,000 cases", both(ours), f"{theirs} {both(theirs)}", target


PARTS = {
    "same": same,
    **{name: partial(preset, name) for name in ("small", "layered", "large", "paper")},
    "recordings": users_recordings,
    "streams": endless_streams,
    "training": training_pass,
    "sweep": corners,
    "host": commands,
}


def write(part: str, rows: Rows) -> None:
    new = [f"| {' | '.join((part, *row))} |\n" for row in rows]
    before, _, rest = PAGE.read_text("utf-8").partition(HEAD)
    old, after = re.fullmatch(r"((?:\|[^\n]*\n)*)(.*)", rest, re.DOTALL).groups()
    kept = [line for line in old.splitlines(keepends=True) if line.split()[1] != part]
    table = sorted(kept + new, key=lambda line: list(PARTS).index(line.split()[1]))
    write_atomically(PAGE, "".join([before, HEAD, *table, after]).encode())
    print(*new, sep="", flush=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        write(name, PARTS[name](Path(sys.argv[1])))
