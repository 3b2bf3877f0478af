"""What each of our ONNX operators computes, in standard operators.

The bodies let any ONNX runtime run the float form, one step at a time. spikec never reads them.
"""

from dataclasses import dataclass, field

from spikec.compiler import ir
from spikec.compiler.ir import Node, Reset


@dataclass(frozen=True)
class Body:
    """`lines` take `x` and each state to `y` and each `<state>_next`, in ONNX's text syntax.

    They may use the node's parameters by name, as float32. `states` holds each state's width.
    """

    lines: list[str]
    states: dict[str, int] = field(default_factory=dict)


def body_of(node: Node) -> Body:
    match node:
        case ir.ValueInput():
            return Body(["centred = Sub(x, center)", "y = Mul(centred, scale)"])
        case ir.SpikeInput():
            return Body(
                [_number("half", 0.5), "on = GreaterOrEqual(x, half)", _as_float("y", "on")]
            )
        case ir.Decimate():
            return _decimate(node)
        case ir.Connection():
            return _connection(node)
        case ir.Neurons():
            return _neurons(node)
        case ir.BinnedSum():
            return _binned_sum(node)
    return Body(["scores_next = Add(scores, x)", *_DECISION], {"scores": node.size})


def _number(name: str, value: float) -> str:
    return f"{name} = Constant<value_float = {float(value)!r}>()"


def _integers(name: str, *values: int) -> str:
    return f"{name} = Constant<value_ints = {list(values)}>()"


def _as_float(name: str, source: str) -> str:
    return f"{name} = Cast<to = 1>({source})"


_DECISION = [
    "best = ArgMax<axis = 1, keepdims = 0>(scores_next)",
    "highest = ReduceMax<keepdims = 0>(scores_next)",
    "lowest = ReduceMin<keepdims = 0>(scores_next)",
    "known = Greater(highest, lowest)",
    _integers("unknown", -1),
    "y = Where(known, best, unknown)",
]


def _decimate(node: ir.Decimate) -> Body:
    lines = [
        _integers("zero", 0),
        "mean = ReduceMean(x, zero)",
        _number("level_gain", node.factor / 2**node.level_shift),
        "level = Mul(mean, level_gain)",
    ]
    if node.motion_shift is None:
        return Body([*lines, "y = Identity(level)"])
    lines += [
        _integers("one", 1),
        _integers("last", -1),
        _integers("end", node.factor),
        "later = Slice(x, one, end, zero)",
        "earlier = Slice(x, zero, last, zero)",
        "differences = Sub(later, earlier)",
        "moved = ReduceL1(differences, zero)",
        _number("divisor", 2**node.motion_shift),
        "motion = Div(moved, divisor)",
        "y = Concat<axis = 1>(level, motion)",
    ]
    return Body(lines)


def _connection(node: ir.Connection) -> Body:
    if isinstance(node, ir.Spread):
        lines = [
            "column = Transpose(x)",
            "products = Mul(column, weights)",
            "sums = Flatten<axis = 0>(products)",
        ]
    else:
        lines = ["sums = MatMul(x, weights)"]
    return Body([*lines, "y = Identity(sums)" if node.bias is None else "y = Add(sums, bias)"])


def _neurons(node: ir.Neurons) -> Body:
    lines, felt, level = [], "x", "charged"
    if node.current_decay is not None:
        lines += ["lasting = Mul(current, current_decay)", "current_next = Add(lasting, x)"]
        felt = "current" if node.current_delayed else "current_next"
    lines += ["kept = Mul(voltage, decay)", f"charged = Add(kept, {felt})"]
    if node.reset is Reset.TRACE:
        lines += ["faded = Mul(reset_trace, trace_decay)", "level = Sub(charged, faded)"]
        level = "level"
    comparison = "GreaterOrEqual" if node.inclusive else "Greater"
    lines += [f"fired = {comparison}({level}, threshold)", _as_float("y", "fired")]
    lines.append(f"drop = Mul(y, {'charged' if node.reset is Reset.ZERO else 'reset_drop'})")
    if node.reset is Reset.TRACE:
        lines += ["reset_trace_next = Add(faded, drop)", "voltage_next = Identity(charged)"]
    else:
        lines.append("voltage_next = Sub(charged, drop)")
    return Body(lines, dict.fromkeys(node.states, node.size))


def _binned_sum(node: ir.BinnedSum) -> Body:
    lines = [
        _number("one", 1),
        _number("last_bin", len(node.weights) - 1),
        "steps_next = Add(steps, one)",
        "elapsed = Div(steps, steps_per_bin)",
        "capped = Min(elapsed, last_bin)",
        "scalar = Squeeze(capped)",
        "bin = Cast<to = 7>(scalar)",
        "rows = Gather(weights, bin)",
        "sums = MatMul(x, rows)",
        "scores_next = Add(scores, sums)",
    ]
    return Body([*lines, *_DECISION], {"scores": node.size, "steps": 1})
