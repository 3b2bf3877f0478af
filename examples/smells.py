"""Writes made-up readings of an eight-sensor nose: smells.csv, and after the sensors have aged,
lessons.csv and drifted.csv."""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
SMELLS = {name: random.normal(10, 1, 8) for name in ("air", "coffee", "smoke")}
AGEING = random.normal(0, 1, 8)


def write(path: str, cases_a_smell: int, drift: np.ndarray | float) -> None:
    labels = np.repeat(list(SMELLS), cases_a_smell)
    levels = np.array([SMELLS[label] for label in labels]) + drift
    levels += random.normal(0, 0.1, levels.shape) + random.normal(size=(len(labels), 1))
    table = pd.DataFrame(np.exp(levels).round(), columns=[f"sensor {n}" for n in range(8)])
    table.assign(label=labels).to_csv(path, index=False)


write("smells.csv", 40, 0.0)
write("lessons.csv", 3, AGEING)
write("drifted.csv", 10, AGEING)
