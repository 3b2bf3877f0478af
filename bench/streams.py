"""Recognisers on endless streams, with default settings.

Usage: python bench/streams.py FOLDER [PART...], where FOLDER holds arduino_gestures and
edge_impulse_motion. The parts are gestures, resting and unfamiliar.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import spikec
from spikec.commands import srm
from spikec.commands.streaming import evaluate_streams
from spikec.commands.verifying import Rig
from spikec.compiler import model_file
from spikec.compiler.model import Model
from spikec.compiler.reference import stream_events
from spikec.datasets import Dataset, Reading, load
from spikec.datasets.rest import Postures, rest
from spikec.targets.board_table import BOARDS
from spikec.targets.project import Project

RATE = 119  # of Arduino's gesture tutorial
HOUR = 3600 * RATE


def trained(data: Dataset) -> Model:
    return replace(srm.train(data, BOARDS["uno"], 0), rate=data.rate)


def on_the_uno(model: Model, data: Dataset):
    with tempfile.TemporaryDirectory() as scratch:
        model_file.save(model, Path(scratch, "model.onnx"))
        built = spikec.compile(Path(scratch, "model.onnx"), Path(scratch, "uno"), board="uno")
        verified = Rig(Project.open(built.project)).verify(data, stream=True)
    assert verified.mismatches == 0
    return verified.stream


def folds(folder: Path):
    """Each holds out a fifth of each file, in one piece."""
    data = load(folder / "arduino_gestures", Reading(rate=RATE))
    pieces = [np.array_split(cases, 5) for cases in data.recordings()]
    for held in map(np.concatenate, zip(*pieces, strict=True)):
        yield data.subset(np.delete(np.arange(len(data.cases)), held)), data.subset(held)


def gestures(folder: Path) -> dict[str, float]:
    """Every held-out gesture ten times, each at a new offset and after a new posture."""
    runs = [
        on_the_uno(trained(training), held.subset([*range(len(held.cases))] * 10))
        for training, held in folds(folder)
    ]
    events, due = sum(len(run.events) for run in runs), sum(run.occurrences for run in runs)
    right = events - sum(run.false_alarms for run in runs)
    return {
        "occurrences": due,
        "precision": right / events,
        "recall": right / due,
        "F1": 2 * right / (events + due),
        "latency, samples": float(np.median([run.latency_samples for run in runs])),
    }


def resting(folder: Path) -> dict[str, float]:
    """Events in an hour of each posture and 200 turns of 1 to 10 s; the first fold on the Uno."""
    random, counts = np.random.default_rng(0), []
    for number, (training, held) in enumerate(folds(folder)):
        one, other = (Postures(held.cases).final(held.cases[index]) for index in (0, -1))
        streams = [rest(posture, posture, HOUR, (0, 1), random) for posture in (one, other)]
        turns = [
            rest(*pair, 12 * RATE, (0, random.uniform(1, 10) * RATE), random)
            for pair in [(one, other), (other, one)] * 100
        ]
        data = Dataset("rest", [*streams, np.concatenate(turns)], continuous=True)
        model = trained(training)
        found = evaluate_streams(model, data) if number else on_the_uno(model, data)
        counts.append(len(found.events))
    return {"events on the Uno": counts[0], "events in the other four folds": sum(counts[1:])}


def unfamiliar(folder: Path) -> dict[str, float]:
    """The share of test recordings of a class that give any event, in the integer reference."""
    training, test = (
        load(folder / "edge_impulse_motion", Reading(part=part)) for part in ("training", "testing")
    )

    def share(model: Model, label: str) -> float:
        cases = [case for case, own in zip(test.cases, test.labels, strict=True) if own == label]
        return float(np.mean([bool(found) for found in stream_events(model.integers, cases)]))

    shares = {"idle": share(trained(training), "idle")}
    for label in training.classes():
        others = training.subset(np.flatnonzero(np.array(training.labels) != label))
        shares[f"{label}, withheld"] = share(trained(others), label)
    return shares


PARTS = {part.__name__: part for part in (gestures, resting, unfamiliar)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        print(name, PARTS[name](Path(sys.argv[1])), flush=True)
