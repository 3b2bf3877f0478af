"""Learns a four-state hidden Markov model from 225 Poisson inputs, without labels.

Writes chain_train.npz, chain_test.npz, chain.onnx and the plot chain.png.
"""

import matplotlib.pyplot as plt
import numpy as np

import spikec
from spikec.compiler.ir import Array

CHAIN = np.array([[0.9, 0.08, 0.02, 0], [0, 0.85, 0.15, 0], [0, 0, 0.9, 0.1], [0.15, 0.05, 0, 0.8]])
RAISED = ((0, 60), (45, 120), (105, 165), (150, 225))
# Background and raised rates, in hertz.
EASY, NOISY = (10, 50), (20, 30)
STEP_SECONDS = 0.01


def firing_chances(rates: tuple[int, int]) -> Array:
    """States x inputs: the chance of a spike within a step."""
    hertz = np.full((len(RAISED), 225), rates[0])
    for state, (start, end) in enumerate(RAISED):
        hertz[state, start:end] = rates[1]
    return 1 - np.exp(-hertz * STEP_SECONDS)


def walk(chain: Array, steps: int, random: np.random.Generator) -> Array:
    states, edges = [0], chain.cumsum(1)[:, :-1]
    for draw in random.random(steps - 1):
        states.append(edges[states[-1]].searchsorted(draw, "right"))
    return np.array(states)


def observe(states: Array, rates: tuple[int, int], random: np.random.Generator) -> Array:
    return (random.random((len(states), 225)) < firing_chances(rates)[states]).astype(np.uint8)


def main() -> None:
    random = np.random.default_rng(0)
    training, truth = walk(CHAIN, 60_000, random), walk(CHAIN, 1000, random)
    spikes = observe(truth, NOISY, random)
    np.savez("chain_train.npz", x=observe(training, NOISY, random))
    np.savez("chain_test.npz", x=spikes, y=truth)
    spikec.train("chain_train.npz", "chain.onnx", kind="hmm", states=4)
    report = spikec.eval("chain.onnx", "chain_test.npz")
    print(report)

    labels = np.array(report.matching, int)
    found = labels[[report.states.index(state) for state in report.decisions]]
    learned = np.array(report.transitions[0])[np.ix_(labels.argsort(), labels.argsort())]
    figure, axes = plt.subplot_mosaic("aat;bbl", figsize=(10, 5), layout="constrained")
    axes["a"].imshow(spikes[:300].T, cmap="binary", aspect="auto")
    axes["a"].set(ylabel="input")
    axes["b"].plot(truth[:300], linewidth=4, alpha=0.4, label="true")
    axes["b"].plot(found[:300], ".", label="winner")
    axes["b"].set(xlabel="step", ylabel="state", xlim=(0, 300), yticks=range(4))
    axes["b"].legend()
    for key, title, chain in (("t", "true", CHAIN), ("l", "learned", learned)):
        axes[key].imshow(chain, vmin=0, vmax=1)
        axes[key].set(title=f"{title} transitions", xlabel="to", ylabel="from")
    figure.savefig("chain.png")


if __name__ == "__main__":
    main()
