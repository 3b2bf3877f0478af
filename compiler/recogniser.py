"""The reference for a Recogniser's step: leaky scores, and events from them.

Arrays are cases x width. Classes count from 1 in `debounce` and `event`, and 0 is none.
"""

import numpy as np

from spikec.compiler.arithmetic import FloatArithmetic
from spikec.compiler.ir import Array, Recogniser

# Firmware counts the steps for which a class has led in one byte.
LONGEST_RUN = 255


def first_state(node: Recogniser, cases: int, math: FloatArithmetic) -> dict[str, Array]:
    """`debounce` is the leader, its run and the held class."""
    return {
        "leaky_sum": np.zeros((cases, 2 * node.size), math.dtype),
        "debounce": np.zeros((cases, 3), np.int64),
    }


def recognise(
    node: Recogniser, state: dict[str, Array], sums: Array, math: FloatArithmetic
) -> dict[str, Array]:
    old, leaks = state["leaky_sum"], np.tile([node.fast_leak, node.slow_leak], node.size)
    traces = (
        old - math.shift(old, leaks) + sums * np.tile([node.fast_gain, node.slow_gain], node.size)
    )
    scores = node.bias + traces[:, 0::2] + traces[:, 1::2]
    best = scores.argmax(axis=1)
    leader = (best + 1) * ((scores.max(axis=1) > 0) & (node.silent[best] == 0))
    last_leader, run, held = state["debounce"].T
    run = np.minimum(run * (leader == last_leader) + 1, LONGEST_RUN)
    wait = np.where(held > 0, node.takeover, node.patience)
    settled = run >= np.where(leader > 0, wait, node.release)
    return {
        "leaky_sum": traces,
        "output": scores,
        "debounce": np.stack([leader, run, np.where(settled, leader, held)], axis=1),
        "event": leader * (settled & (leader != held)),
    }
