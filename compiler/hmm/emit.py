"""The C emitter for a winner-take-all network."""

from dataclasses import dataclass

from spikec.compiler.hmm.encoding import HALVINGS, tables
from spikec.compiler.hmm.learned import layout, learned_size
from spikec.compiler.hmm.nodes import circuit_of, levels_of
from spikec.compiler.ir import Graph
from spikec.compiler.journal import model_id
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.compiler.rendering import render_library

# A model that learns has `tables` in flash: a byte and a 16-bit word for each of 256 weights.
_TABLE_BYTES = 3 * 256
# The state's `evidence` and `now`.
_SCALAR_BYTES = 20


@dataclass(frozen=True)
class HmmPlan:
    """Sizes in bytes, which tell before a build whether a model can fit a board."""

    graph: Graph
    learning: Learning

    @property
    def learned_bytes(self) -> int:
        return learned_size(circuit_of(self.graph), self.learning.packed) * self.learning.enabled

    @property
    def constant_bytes(self) -> int:
        node = circuit_of(self.graph)
        scales = 8 * self.graph.input.size * (levels_of(self.graph) > 0)
        lookup = _TABLE_BYTES * self.learning.enabled
        return node.weights.size + 2 * node.transitions.size + scales + lookup

    @property
    def state_bytes(self) -> int:
        per_state = 6 if self.learning.enabled else 2
        return _SCALAR_BYTES + per_state * circuit_of(self.graph).size + self.learned_bytes

    @property
    def stack_bytes(self) -> int:
        """An estimate of a step's."""
        node = circuit_of(self.graph)
        return 64 + node.inputs // 8 + 6 * node.size


def emit(model: Model, name: str, learning: Learning, saves: bool) -> dict[str, str]:
    node, levels = circuit_of(model.integers), levels_of(model.integers)
    firing, silence = tables(model.integers)
    return render_library(
        "hmm",
        model,
        name,
        node=node,
        levels=levels,
        plan=HmmPlan(model.integers, learning),
        learning=learning,
        saves=saves,
        layout=layout(node.size, node.inputs, node.moves, learning.packed),
        firing=firing,
        silence=silence,
        halvings=HALVINGS,
        model_id=model_id(model),
    )
