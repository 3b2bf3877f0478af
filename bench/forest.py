"""The peer for users' recordings: ten trees of depth 8 on six features a channel, by emlearn."""

from pathlib import Path

import numpy as np
from avr_peer import built, emlearn_header, run
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

from spikec.datasets import Dataset
from spikec.targets.footprint import image_size

# Samples wait in a window as 16-bit counts, since floats would not fit an Uno.
WINDOWED = """
static int16_t readings[{length}][{channels}];
static float features[6][{channels}];
static void prepare(void) {{
    for (int channel = 0; channel < {channels}; channel++) {{
        float last = readings[0][channel], low = last, high = last, sum = 0, squares = 0, moved = 0;
        for (int at = 0; at < {length}; at++) {{
            const float x = readings[at][channel];
            sum += x, squares += x * x, moved += fabs(x - last), last = x;
            if (x < low) low = x; else if (x > high) high = x;
        }}
        const float mean = sum / {length}, power = squares / {length};
        features[0][channel] = mean, features[1][channel] = sqrt(fmax(power - mean * mean, 0));
        features[2][channel] = low, features[3][channel] = high;
        features[4][channel] = sqrt(power), features[5][channel] = moved / ({length} - 1);
    }}
}}
static int predict(void) {{ return peer_predict(features[0], 6 * {channels}); }}
"""
ROWS = """
static float readings[{channels}];
static void prepare(void) {{}}
static int predict(void) {{ return peer_predict(readings, {channels}); }}
"""
EMPTY = "static uint8_t readings[1];\n#define prepare()\n#define predict() 0\n"


def features(case: np.ndarray) -> np.ndarray:
    if len(case) == 1:
        return case[0]
    x = case.astype(float)
    moved = np.abs(np.diff(x, axis=0)).mean(0)
    return np.hstack([x.mean(0), x.std(0), x.min(0), x.max(0), np.sqrt((x * x).mean(0)), moved])


def forest_figures(training: Dataset, test: Dataset, scratch: Path) -> dict[str, float]:
    """Accuracy over ten seeds, and the first seed's costs. Sizes leave out the stack."""
    length = int(np.median([len(case) for case in training.cases]))
    joined = np.concatenate(training.cases)
    center, scale = joined.mean(0), 32_000 / np.abs(joined - joined.mean(0)).max(0)

    def on_device(case: np.ndarray) -> np.ndarray:
        return case if length == 1 else ((case - center) * scale).clip(-32e3, 32e3).astype("<i2")

    def fitted(seed: int, x: list) -> RandomForestClassifier:
        return RandomForestClassifier(10, max_depth=8, random_state=seed).fit(x, y)

    y, truth = (data.class_indices(training.classes()) for data in (training, test))
    x, unseen = (list(map(features, data.cases)) for data in (training, test))
    answers = [fitted(seed, x).predict(unseen) for seed in range(10)]
    deployed = fitted(0, [features(on_device(case)) for case in training.cases])
    program = (ROWS if length == 1 else WINDOWED).format(length=length, channels=test.channels)
    firmware = built(scratch / "forest", emlearn_header(deployed, scratch, dtype="float") + program)
    some = [on_device(case) for case in test.cases if len(case) == length]
    some = some[:: 1 + len(some) // 40]
    preparing, predicting, labels = run(firmware, [case.tobytes() for case in some])
    # emlearn lets the trees vote where scikit-learn averages them.
    assert np.mean(labels == deployed.predict(list(map(features, some)))) > 0.7
    flash, ram = np.subtract(image_size(firmware), image_size(built(scratch / "empty", EMPTY)))
    return {
        "accuracy": np.mean([answer == truth for answer in answers]),
        "balanced": np.mean([balanced_accuracy_score(truth, answer) for answer in answers]),
        "cycles": np.mean(preparing + predicting),
        "flash": flash,
        "RAM": ram,
    }
