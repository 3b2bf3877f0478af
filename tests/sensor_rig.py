"""An emulated Uno with a simulated MPU6050, on a pseudo-terminal, and motions for it."""

from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import numpy as np
from cable import cable
from helpers import run

from spikec.targets.device import piped_device

# In g and degrees a second, a row a millisecond.
POSTURE, NOISE = np.array([0.1, -0.2, 0.97, 1, -2, 0.5]), np.repeat([0.004, 0.2], 3)
COUNTS_A_UNIT = np.repeat([4096, 16.4], 3)
GESTURES = {"punch": [2, 0, 0.5, 0, 150, 0], "twist": [0, 0.7, 0, 400, 0, -100]}


def motion(*parts, seed=0):
    """A part is a gesture's name, which lasts 0.6 s, or seconds of rest."""
    random = np.random.default_rng(seed)

    def rows(part):
        if part not in GESTURES:
            return np.zeros((round(part * 1000), 6))
        wave = np.sin(np.linspace(0, 2 * np.pi, 600))
        return np.outer(wave, GESTURES[part]) * random.uniform(0.8, 1.2)

    moves = np.concatenate([rows(part) for part in parts])
    return POSTURE + moves + random.normal(0, NOISE, moves.shape)


class Rig:
    def __init__(self, folder):
        self.program, self.motion, self.log = (folder / name for name in ("uno", "motion", "log"))
        sources = f"-I{resources.files('spikec.targets') / 'host'}"
        program = Path(__file__).with_name("mpu6050_uno.c")
        run("gcc", "-O2", sources, program, "-lsimavr", "-lelf", "-lm", "-o", self.program)

    @contextmanager
    def port(self, firmware, motion, *fault):
        motion.astype(np.float32).tofile(self.motion)
        command = [self.program, firmware, self.motion, self.log]
        with piped_device("Uno", command) as device, cable(device, *fault) as port:
            yield port

    def readings(self):
        """The microsecond of each reading in the last run, and the filter's setting."""
        return np.loadtxt(self.log, np.int64).T
