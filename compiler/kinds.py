"""The kinds of model. A graph's last node tells which it is."""

from spikec.compiler import check as network
from spikec.compiler import ir
from spikec.compiler.hmm import nodes as hmm
from spikec.compiler.rank import nodes as rank

NODE_TYPES: tuple[type[ir.Node], ...] = (*ir.NODE_TYPES, *rank.NODE_TYPES, *hmm.NODE_TYPES)


def kind_of(graph: ir.Graph) -> str:
    """The name that `spikec train --kind` knows it by; imported networks count as `srm`."""
    last = graph.nodes[-1] if graph.nodes else None
    if isinstance(last, hmm.WinnerTakeAll):
        return "hmm"
    return "rank" if isinstance(last, rank.RankMatcher) else "srm"


def is_network(graph: ir.Graph) -> bool:
    return kind_of(graph) == "srm"


def check(graph: ir.Graph) -> ir.Graph:
    return {"srm": network.check, "rank": rank.check, "hmm": hmm.check}[kind_of(graph)](graph)
