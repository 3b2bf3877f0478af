"""The kinds of model. A graph's last node tells which it is."""

from spikec.compiler import ir
from spikec.compiler.check import check as check

NODE_TYPES = ir.NODE_TYPES


def is_network(graph: ir.Graph) -> bool:
    return isinstance(graph.nodes[-1], ir.Readout)
