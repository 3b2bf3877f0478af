"""Learns two branching trajectories from noisy images, then replays them without any input.

Writes replay.onnx and the plot replay.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from spikec.compiler import model_file
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.hmm.nodes import Mode, circuit_of
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.datasets import Dataset
from spikec.training.hmm import train_hmm

PATHS, CHANCES = np.array([[0, 1, 2, 3, 4, 5], [0, 1, 2, 6, 7, 8]]), (0.7, 0.3)
# Each frame lights one 5 x 5 tile of a 15 x 15 image.
FRAMES = np.kron(np.eye(9).reshape(9, 3, 3), np.ones((5, 5))).reshape(9, 225).astype(bool)


def learn(seed: int) -> tuple[Model, Array]:
    """The model, and the frame that each unit has come to stand for."""
    random = np.random.default_rng(seed)
    shown = PATHS[random.choice(2, 2000, p=CHANCES)].ravel()
    images = FRAMES[shown] ^ (random.random((len(shown), 225)) < 0.05)
    model = train_hmm(Dataset("images", [images.astype(np.float32)]), 9, Mode.SAMPLE, None, seed)
    return model, (circuit_of(model.integers).weights @ FRAMES.T).argmax(1)


def replay(model: Model, frames: Array, episodes: int) -> Array:
    """Episodes x steps: the units that fire, each time from the first frame's."""
    machine, units = HmmMachine(model.integers), np.empty((episodes, PATHS.shape[1]), int)
    for episode in units:
        machine.assume(int(np.argmax(frames == 0)))
        for step in range(len(episode)):
            episode[step] = machine.decision
            machine.replay()
    return units


def shares_of_paths(episodes: Array) -> Array:
    return np.asarray((episodes[:, None] == PATHS).all(2).mean(0))


def main() -> None:
    model, frames = learn(seed=0)
    model_file.save(model, "replay.onnx")
    units = replay(model, frames, 2000)
    shares = shares_of_paths(frames[units])
    print(f"{shares.sum():.1%} of episodes are valid, and {shares[0]:.1%} take the first branch")
    figure, axes = plt.subplots(8, 6, figsize=(6, 8), layout="constrained")
    for plot, unit in zip(axes.flat, units.flat, strict=False):
        plot.imshow(circuit_of(model.integers).weights[unit].reshape(15, 15), cmap="binary")
        plot.set(xticks=[], yticks=[])
    figure.suptitle("A replayed episode a row: the weights of the units that fire")
    figure.savefig("replay.png")


if __name__ == "__main__":
    main()
