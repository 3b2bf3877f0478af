"""Users' recordings with default settings, beside a random forest, on the emulated Uno.

Usage: python bench/recordings.py FOLDER [NAME...], where FOLDER holds the four data sets.
"""

import sys
import tempfile
from itertools import groupby
from pathlib import Path
from statistics import mean

from forest import forest_figures

import spikec
from spikec.commands.reading import in_windows, read_for
from spikec.compiler import model_file
from spikec.datasets import Layout, Reading, load

OPTIONS = {
    "arduino_gestures": {},
    "edge_impulse_motion": {},
    "chest_accelerometer": {"rate": 52, "label": "5"},
    "bme688_smells": {"kind": "rank"},
}


def halves(name: str, text: str) -> tuple[str, str]:
    """A file's training and test parts."""
    lines = text.splitlines(keepends=True)
    if name == "bme688_smells":
        return "".join(lines[:210]), "".join(lines[210:])
    if name == "arduino_gestures":
        cases = "".join(lines[1:]).strip().split("\n\n")
        cut = int(0.7 * len(cases))
        return tuple(lines[0] + "\n\n".join(part) + "\n" for part in (cases[:cut], cases[cut:]))
    blocks = [list(rows) for _, rows in groupby(lines, lambda line: line.strip().split(",")[-1])]
    cuts = [int(0.7 * len(block)) for block in blocks[:-1]]  # the last is one stray row
    return (
        "".join(row for block, cut in zip(blocks, cuts, strict=False) for row in block[:cut]),
        "".join(row for block, cut in zip(blocks, cuts, strict=False) for row in block[cut:]),
    )


def split_files(folder: Path, scratch: Path) -> tuple[Path, Path]:
    if folder.name == "edge_impulse_motion":
        return folder, folder  # the export has its own parts
    parts = scratch / "first", scratch / "last"
    for file in folder.glob("*.csv"):
        for part, text in zip(parts, halves(folder.name, file.read_text()), strict=True):
            part.mkdir(exist_ok=True)
            (part / file.name).write_text(text)
    return parts


def figures(folder: Path) -> dict[str, dict[str, float]]:
    """Means of three seeds; costs are the first seed's, for a case or a window."""
    options = OPTIONS[folder.name]
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        training, test = split_files(folder, scratch)
        paths = [scratch / f"model{seed}.onnx" for seed in range(3)]
        for seed, path in enumerate(paths):
            spikec.train(training, path, board="uno", seed=seed, validate=False, **options)
        scores = [spikec.eval(path, test) for path in paths]
        print(folder.name, "by seed:", [round(each.accuracy_integer, 3) for each in scores])
        compiled = spikec.compile(paths[0], scratch / "project", board="uno")
        verified = spikec.verify(compiled.project, test)
        assert (verified.mismatches, verified.accuracy) == (0, scores[0].accuracy_integer)
        model = model_file.load(paths[0])
        layout = Layout.ROWS if "kind" in options else Layout.CASES
        seen = in_windows(model, load(training, Reading(layout, model.label, rate=model.rate)))
        return {
            "spikec": {
                "accuracy": mean(each.accuracy_integer for each in scores),
                "balanced": mean(each.accuracy_balanced for each in scores),
                "cycles": verified.cost_per_case,
                "flash": compiled.model_flash_bytes,
                "RAM": compiled.model_ram_bytes,
            },
            "forest": forest_figures(seen, read_for(model, test), scratch),
        }


if __name__ == "__main__":
    for name in sys.argv[2:] or OPTIONS:
        for tool, found in figures(Path(sys.argv[1], name)).items():
            print(name, tool, *(f"{key} {value:,.6g}" for key, value in found.items()), flush=True)
