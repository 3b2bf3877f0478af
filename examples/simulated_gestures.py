"""Writes recordings as `spikec record` would, of simulated gestures, for trying without a sensor.

Usage: python examples/simulated_gestures.py FOLDER SEED
"""

import sys
from pathlib import Path

import numpy as np

RATE = 100
# Raw counts of an MPU6050: ax, ay, az, gx, gy, gz.
POSTURE = np.array([400, -800, 3970, 0, 0, 0])
NOISE = np.array([30, 30, 30, 12, 12, 12])
# Each is a swing on every axis, and how often it goes to and fro.
GESTURES = {
    "punch": ([8000, 0, 2000, 0, 2500, 0], 1),
    "twist": ([0, 2800, 0, 6500, 0, -1600], 1),
    "wave": ([0, 4000, 1000, 0, 0, 4000], 3),
}


def gesture(name: str, random: np.random.Generator) -> np.ndarray:
    swing, cycles = GESTURES[name]
    wave = np.sin(np.linspace(0, 2 * np.pi * cycles, random.integers(50, 70)))
    moves = np.outer(np.pad(wave, (30, 40)), swing * random.uniform(0.7, 1.3, 6))
    tilt = random.normal(0, 10 * NOISE) * [1, 1, 1, 0, 0, 0]
    return POSTURE + tilt + moves + random.normal(0, NOISE, moves.shape)


def main(folder: str, seed: str) -> None:
    random = np.random.default_rng(int(seed))
    Path(folder).mkdir(exist_ok=True)
    for name in GESTURES:
        lines, time = ["time_ms,ax,ay,az,gx,gy,gz"], 0
        for _ in range(15):
            for sample in gesture(name, random):
                time += 1000 // RATE
                lines.append(",".join([str(time), *(f"{value:.0f}" for value in sample)]))
            lines.append("")
            time += 2000
        Path(folder, f"{name}.csv").write_text("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
