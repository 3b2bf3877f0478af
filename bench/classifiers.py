"""Accuracy and cost of the SRM presets on UEA data sets, from the emulated firmware.

Usage: python bench/classifiers.py FOLDER PRESET NAME..., where FOLDER holds NAME/NAME_TRAIN.ts
and NAME/NAME_TEST.ts. Each figure is the mean of seeds 0, 1 and 2 on the test split.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import spikec

BOARDS = {"small": ("nucleo_f411re", "uno"), "paper": ("nucleo_f411re",)}


def measure(stem: Path, preset: str, seed: int) -> dict[str, float]:
    test, boards = f"{stem}_TEST.ts", BOARDS[preset]
    with tempfile.TemporaryDirectory() as scratch:
        started, model = time.monotonic(), Path(scratch, "model.onnx")
        spikec.train(
            f"{stem}_TRAIN.ts", model, preset=preset, board=boards[-1], seed=seed, validate=False
        )
        figures = {"training seconds": time.monotonic() - started}
        evaluation = spikec.eval(model, test)
        figures["float accuracy"] = evaluation.accuracy_float
        figures["integer accuracy"] = evaluation.accuracy_integer
        for board in boards:
            built = spikec.compile(model, Path(scratch, board), board=board)
            started = time.monotonic()
            checked = spikec.verify(built.project, test)
            figures |= {
                f"{board} verifying seconds": time.monotonic() - started,
                f"{board} mismatches": checked.mismatches,
                f"{board} {checked.unit} a case": checked.cost_per_case,
                f"{board} flash": built.model_flash_bytes,
                f"{board} RAM": built.model_ram_bytes,
            }
    return figures


def main(folder: str, preset: str, *names: str) -> None:
    for name in names:
        runs = [measure(Path(folder, name, name), preset, seed) for seed in range(3)]
        print(f"{name}, preset {preset}")
        for key in runs[0]:
            values = [run[key] for run in runs]
            each = ", ".join(f"{value:,.7g}" for value in values)
            print(f"  {key:36} {mean(values):>14,.3f}  ({each})", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
