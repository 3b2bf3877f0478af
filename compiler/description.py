"""What each node of a network does, in a line of words."""

import numpy as np

from spikec.compiler import ir
from spikec.compiler.bounds import weight_bits
from spikec.compiler.ir import Array, Node, Reset
from spikec.compiler.model import Model

_RESETS = {
    Reset.ZERO: "resets to zero",
    Reset.SUBTRACT: "subtracts",
    Reset.TRACE: "adds to a reset trace",
    Reset.NONE: "never resets",
}


def span(values: Array) -> str:
    low, high = f"{np.min(values):.4g}", f"{np.max(values):.4g}"
    return low if low == high else f"{low} to {high}"


def describe(model: Model) -> list[str]:
    """Dynamics are the float form's, and widths the integer form's."""
    return list(map(_described, model.floats.nodes, model.integers.nodes, strict=True))


def _described(node: Node, integer: Node) -> str:
    match node:
        case ir.ValueInput():
            return "values" + (f", each sample held for {node.hold} steps" if node.hold > 1 else "")
        case ir.SpikeInput():
            return "spikes"
        case ir.Decimate():
            words = [f"one step of each {node.factor} samples"]
            words += ["motion"] if node.motion_shift is not None else []
            return ", ".join(words + ([f"{node.history} steps of history"] if node.history else []))
        case ir.Connection() if isinstance(integer, ir.Connection):
            words = [f"{node.weights.size:,} {weight_bits(integer)}-bit weights from {node.source}"]
            words += [_window(node)] if isinstance(node, ir.Conv) else []
            words += ["bias"] if node.bias is not None else []
            return ", ".join(words + ([f"added to {node.onto}"] if node.onto else []))
        case ir.Pool():
            return f"{'maximum' if node.maximum else 'sum'} of {node.source}, {_window(node)}"
        case ir.Delay():
            return f"{node.source}, {node.steps} step(s) later"
        case ir.Neurons():
            return _neurons(node)
        case ir.Membrane():
            return f"{node.summary} of the voltages of {node.source}"
        case ir.Recogniser():
            return (
                f"leaky weighted spikes of {node.source}; "
                f"{'states' if node.lasting else 'events'} of about {node.window} samples"
            )
        case ir.BinnedSum():
            return f"weighted spikes of {node.source}, in {len(node.weights)} bin(s)"
    return f"spike counts of {node.source}"


def _window(node: ir.Conv | ir.Pool) -> str:
    rows, columns = node.rows, node.columns
    return f"window {rows.kernel}x{columns.kernel}, stride {rows.stride}x{columns.stride}"


def _neurons(node: ir.Neurons) -> str:
    words = [f"decay {span(node.decay)}"]
    if node.current_decay is not None:
        words.append(f"current decay {span(node.current_decay)}")
    if node.threshold is None:
        return ", ".join([*words, "no spikes"])
    words.append(f"fires at V {'>=' if node.inclusive else '>'} {span(node.threshold)}")
    words += ["several spikes a step"] if node.max_spikes > 1 else []
    drop = "" if node.reset_drop is None else f" {span(node.reset_drop)}"
    timing = "" if node.reset is Reset.NONE else f" {node.timing}"
    return ", ".join([*words, _RESETS[node.reset] + drop + timing])
