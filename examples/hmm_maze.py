"""Learns a finite-state machine: where each move leads, in a walled 2 x 2 maze and on a ring.

Each pair of a state and a move has a transition neuron, which is a row of the network's
transitions. Afterwards the network follows the walk from the moves alone. Writes maze.onnx,
ring.onnx and the plot maze.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from hmm_chain import EASY, firing_chances, observe

from spikec.compiler import model_file
from spikec.compiler.hmm.learned import with_learned
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.training import untrained_hmm

# Moves x states: where a move leads. The maze's are up, down, left and right; a wall means stay.
MAZE = np.array([[0, 1, 0, 1], [2, 3, 2, 3], [0, 0, 2, 2], [1, 1, 3, 3]])
RING = (np.arange(4) + np.arange(4)[:, None]) % 4
REMINDER_STEPS = 100


def wander(world: Array, steps: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Random moves, and the state after each."""
    moves, states = random.integers(len(world), size=steps), [0]
    for move in moves:
        states.append(world[move, states[-1]])
    return moves, np.array(states[1:])


def learn(world: Array, seed: int) -> tuple[Model, Array]:
    """The model, and the unit that has come to stand for each state."""
    random = np.random.default_rng(seed)
    activity = firing_chances(EASY).mean(0)
    model = untrained_hmm(
        activity, 4, seed=seed, moves=4, stickiness=0, homeostasis=92, settling=2000
    )
    machine, (moves, states) = HmmMachine(model.integers), wander(world, 8000, random)
    machine.set_learning(True)
    wins = np.zeros((4, 4), int)
    for move, state, spikes in zip(moves, states, observe(states, EASY, random), strict=True):
        machine.move(move)
        machine.step(spikes)
        wins[state, machine.decision] += 1
    return with_learned(model, machine.learned_bytes(), []), wins.argmax(1)


def follow_blind(model: Model, moves: Array, units: Array) -> Array:
    """The winners from moves alone. The true unit is given once in a hundred steps."""
    machine, winners = HmmMachine(model.integers), []
    for step, move in enumerate(moves[1:]):
        if step % REMINDER_STEPS == 0:
            machine.assume(units[step])
        machine.move(move)
        machine.predict()
        winners.append(machine.decision)
    return np.array(winners)


def main() -> None:
    figure, axes = plt.subplots(2, figsize=(10, 5), sharex=True, layout="constrained")
    for plot, name, world in zip(axes, ("maze", "ring"), (MAZE, RING), strict=True):
        model, units = learn(world, seed=0)
        model_file.save(model, f"{name}.onnx")
        moves, states = wander(world, 2001, np.random.default_rng(100))
        winners, truth = follow_blind(model, moves, units[states]), units[states[1:]]
        print(f"{name}: {np.mean(winners == truth):.1%} of states right from moves alone")
        plot.plot(truth[:100], linewidth=4, alpha=0.4, label="true")
        plot.plot(winners[:100], ".", label="winner")
        plot.set(title=name, xlabel="move", ylabel="unit", yticks=range(4))
    axes[0].legend()
    figure.savefig("maze.png")


if __name__ == "__main__":
    main()
