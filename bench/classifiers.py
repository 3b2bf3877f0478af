"""Accuracy and cost of the SRM presets on UEA data sets, from the emulated firmware.

Usage: python bench/classifiers.py FOLDER PRESET [NAME...], where FOLDER holds NAME/NAME_TRAIN.ts
and NAME/NAME_TEST.ts. It prints a line of JSON for each data set, with each figure's values for
seeds 0, 1 and 2 on the test split, and their mean. Emulation is slow, so all but the default's
Cortex-M costs are of seed 0 alone.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import numpy as np

import spikec
from spikec.compiler import model_file
from spikec.compiler.activity import activity
from spikec.compiler.reference import read_samples
from spikec.datasets import load

NAMES = ("ArticularyWordRecognition", "BasicMotions", "JapaneseVowels", "RacketSports")
M4, M0, UNO = "nucleo_f411re", "nucleo_l073rz", "uno"
# A model is sized for the last of its boards.
BOARDS = {"small": (M4, M0, UNO), "layered": (M4, M0), "large": (M4,), "paper": (M4,)}

# Table I of Fang, Shrestha and Qiu (2020): spikes a case, per cent of inputs firing, inputs.
_QUANTITIES = ("spikes", "firing, %", "inputs")
_PAPERS_CODING = {
    "ArticularyWordRecognition": {"rate": (65_653.8, 16.90, 1296), "temporal": (518.7, 3.84, 45)},
    "BasicMotions": {"rate": (15_061.7, 8.36, 600), "temporal": (122.4, 1.13, 30)},
}
_RATE_WINDOW = 300


def coding(model: Path, test: Path, name: str) -> dict[str, float]:
    """The trained encoder against a rate code, with the paper's figures where it has them.

    The rate code gives each sample of each channel an input for the paper's 300 steps. That fires
    never at the channel's lowest training value and always at its highest.
    """
    graph, cases = model_file.load(model).integers, load(test).cases
    encoder = activity(graph, [read_samples(graph, case) for case in cases])[0]
    low, high = graph.input.low, graph.input.high
    rates = np.clip((np.concatenate(cases) - low) / (high - low), 0, 1)
    inputs = rates.size / len(cases)
    ours = {
        "rate": (rates.mean() * inputs * _RATE_WINDOW, 100 * rates.mean(), inputs),
        "temporal": (encoder.spikes_per_case, 100 * encoder.firing, graph[encoder.name].size),
    }
    return {
        f"{whose}{code} code: {quantity}": float(value)
        for whose, codes in (("", ours), ("paper's ", _PAPERS_CODING.get(name, {})))
        for code, values in codes.items()
        for quantity, value in zip(_QUANTITIES, values, strict=True)
    }


def emulated(preset: str, name: str, seed: int) -> tuple[str, ...]:
    if seed > 0:
        return (M4, M0) if preset == "small" else ()
    # The paper compares costs on one data set.
    return BOARDS[preset] if preset != "paper" or name == NAMES[0] else ()


def measure(folder: Path, preset: str, name: str, seed: int) -> dict[str, float]:
    training, test = (folder / name / f"{name}_{part}.ts" for part in ("TRAIN", "TEST"))
    with tempfile.TemporaryDirectory() as scratch:
        started, model = time.process_time(), Path(scratch, "model.onnx")
        spikec.train(
            training, model, preset=preset, board=BOARDS[preset][-1], seed=seed, validate=False
        )
        found = {"training seconds": time.process_time() - started}
        evaluation = spikec.eval(model, test)
        found["float accuracy"] = evaluation.accuracy_float
        found["integer accuracy"] = evaluation.accuracy_integer
        for board in emulated(preset, name, seed):
            built = spikec.compile(model, Path(scratch, board), board=board)
            checked = spikec.verify(built.project, test)
            found |= {
                f"{board} mismatches": checked.mismatches,
                f"{board} {checked.unit} a case": checked.cost_per_case,
                f"{board} flash": built.model_flash_bytes,
                f"{board} RAM": built.model_ram_bytes,
            }
        return found | (coding(model, test, name) if preset == "paper" else {})


def figures(folder: Path, preset: str, name: str) -> dict[str, dict[str, float | list[float]]]:
    """For each figure, its `seeds` and their `mean`."""
    runs = [measure(folder, preset, name, seed) for seed in range(3)]
    by_key = {key: [run[key] for run in runs if key in run] for key in runs[0]}
    return {key: {"mean": mean(values), "seeds": values} for key, values in by_key.items()}


if __name__ == "__main__":
    folder, preset, *names = sys.argv[1:]
    for name in names or NAMES:
        found = figures(Path(folder), preset, name)
        print(json.dumps({"preset": preset, "name": name, "figures": found}), flush=True)
