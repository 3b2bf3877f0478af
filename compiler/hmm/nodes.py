"""The nodes of a winner-take-all network, and what later stages assume of them."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.ir import Array, Graph, Node, SpikeInput, ValueInput
from spikec.compiler.rules import Rules

MAX_INPUTS = 4096
MAX_STATES = 32
MAX_MOVES = 16
MAX_LEVELS = 64
# A level is this many units of input, and a bit this many of drive or surprise.
LEVEL = BIT = 256
WEIGHT_ONE = 255
ROW_TOTAL = 0xFFFF
TRANSITION_FLOOR = 64
FIRST_COUNT, EARLY_COUNT, LAST_COUNT = 16, 256, 2048


class Mode(StrEnum):
    BELIEF = "belief"
    SAMPLE = "sample"


@dataclass(frozen=True, eq=False, kw_only=True)
class PlaceCode(Node):
    """Each channel has `levels` neurons, of which exactly one fires in a step.

    level = clip(floor(x / 256) + levels / 2, 0, levels - 1)

    Each level that the clip takes off adds a bit to the step's surprise.
    """

    levels: int


@dataclass(frozen=True, eq=False, kw_only=True)
class WinnerTakeAll(Node):
    """A unit for each hidden state. y is the step's spikes, and m the current move.

    drive[k] = log P(y | weights[k]) + bias[k]
    belief'[k] ~ exp(drive[k]) * sum over j of belief[j] * transitions[m, j, k]

    The class is the likeliest unit. In SAMPLE mode it is drawn, and then holds all the belief.
    Learning draws a winner k and its predecessor j; a rate is about 1 / its count:

    weights[k] += rate * (y - weights[k])
    transitions[m, j] += rate * (one at k - transitions[m, j])

    `age` counts learning steps. Until `settling`, transitions are frozen and each win costs
    `homeostasis` of bias. Until `annealing`, counts stop at 256, and then at 2,048. Training seldom
    saw a surprise over `unusual`. Only weights and transitions differ between the two forms.
    """

    weights: Array
    transitions: Array
    bias: Array
    unit_counts: Array
    row_counts: Array
    mode: Mode
    homeostasis: int
    settling: int
    annealing: int
    age: int
    seed: int
    unusual: int

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[1])

    @property
    def moves(self) -> int:
        return len(self.transitions)


NODE_TYPES = (PlaceCode, WinnerTakeAll)


def circuit_of(graph: Graph) -> WinnerTakeAll:
    return graph.of_type(WinnerTakeAll)[-1]


def levels_of(graph: Graph) -> int:
    """0 for spike input."""
    return next((node.levels for node in graph.of_type(PlaceCode)), 0)


def quantised(node: WinnerTakeAll) -> WinnerTakeAll:
    """What rounding and the floor add to a row comes off its largest entry."""
    weights = np.rint(node.weights * WEIGHT_ONE).clip(1, WEIGHT_ONE - 1).astype(np.int64)
    rows = np.rint(node.transitions * ROW_TOTAL).clip(min=TRANSITION_FLOOR).astype(np.int64)
    is_largest = np.arange(node.size) == rows.argmax(-1)[..., None]
    rows += is_largest * (ROW_TOTAL - rows.sum(-1, keepdims=True))
    return replace(node, weights=weights, transitions=rows)


def check(graph: Graph) -> Graph:
    first, node = graph.input, circuit_of(graph)
    if [type(each) for each in graph.nodes[:-1]] not in ([SpikeInput], [ValueInput, PlaceCode]):
        raise ModelError("a winner-take-all network must follow spike input or a place code")
    if isinstance(first, ValueInput):
        _check_encoder(graph, first, graph.of_type(PlaceCode)[0])

    states, inputs, rules = node.size, graph.nodes[-2].size, Rules(graph, node)
    moves = len(np.atleast_1d(node.transitions))
    rules.require(2 <= states <= MAX_STATES, f"needs 2 to {MAX_STATES} states, not {states}")
    rules.require(1 <= inputs <= MAX_INPUTS, f"needs 1 to {MAX_INPUTS} inputs, not {inputs}")
    rules.require(1 <= moves <= MAX_MOVES, f"needs 1 to {MAX_MOVES} moves, not {moves}")
    rules.array("weights", [(states, inputs)], (1, WEIGHT_ONE - 1), (1e-9, 1 - 1e-9))
    rules.array("transitions", [(moves, states, states)], (TRANSITION_FLOOR, ROW_TOTAL), (1e-9, 1))
    error = np.abs(node.transitions.sum(-1) - (ROW_TOTAL if graph.integer else 1)).max()
    rules.require(error < 1e-6, "has transitions whose probabilities do not add up to one")

    rules = Rules(replace(graph, integer=True), node)
    rules.array("bias", [(states,)], (-(1 << 26), 0))
    rules.array("unit_counts", [(states,)], (FIRST_COUNT, LAST_COUNT))
    rules.array("row_counts", [(moves, states)], (2, LAST_COUNT))
    for setting, low, high in (
        ("homeostasis", 0, 4 * BIT),
        ("annealing", 0, 0xFFFF),
        ("settling", 0, node.annealing),
        ("age", 0, node.annealing),
        ("seed", 1, 0xFFFF),
        ("unusual", 0, 1 << 30),
    ):
        rules.require(low <= getattr(node, setting) <= high, f"needs {setting} of {low} to {high}")
    return graph


def _check_encoder(graph: Graph, values: ValueInput, code: PlaceCode) -> None:
    Rules(graph, values).scaling()
    rules = Rules(graph, code)
    rules.require(code.levels in range(2, MAX_LEVELS + 1, 2), "needs an even 2 to 64 levels")
    rules.require(code.size == values.size * code.levels, "does not match its input's size")
