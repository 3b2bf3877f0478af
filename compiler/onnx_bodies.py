"""What each of our ONNX operators computes, in standard operators.

The bodies let any ONNX runtime run the float form, one step at a time. spikec never reads them.
"""

from dataclasses import dataclass, field

from spikec.compiler import ir
from spikec.compiler.ir import Graph, Node, Reset, Summary, Timing


@dataclass(frozen=True)
class Body:
    """`lines` take `inputs` and each state to `y` and each `<state>_next`, in ONNX's syntax.

    They may use the node's parameters by name, as float32. `states` holds each state's width.
    """

    lines: list[str]
    states: dict[str, int] = field(default_factory=dict)
    inputs: tuple[str, ...] = ("x",)


def edges_into(graph: Graph, node: Node) -> list[str]:
    """What a body's `inputs` are wired to. A delay's readers take its state: ONNX has no cycles."""
    if isinstance(node, ir.Membrane):
        return [f"{node.source}.voltage_next"]
    delayed = node.source != ir.SAMPLES and isinstance(graph[node.source], ir.Delay)
    onto = [node.onto] if isinstance(node, ir.Connection) and node.onto else []
    return [f"{node.source}.due" if delayed else node.source, *onto]


def body_of(node: Node) -> Body:
    match node:
        case ir.ValueInput():
            return Body(["centred = Sub(x, center)", "y = Mul(centred, scale)"])
        case ir.SpikeInput():
            level = _number("half", ir.SPIKE_LEVEL)
            return Body([level, "on = GreaterOrEqual(x, half)", _as_float("y", "on")])
        case ir.Decimate():
            return _decimate(node)
        case ir.Connection():
            return _connection(node)
        case ir.Neurons():
            return _neurons(node)
        case ir.Pool():
            return _pool(node)
        case ir.Delay():
            return _delay(node)
        case ir.Membrane():
            return _membrane(node)
        case ir.BinnedSum():
            return _binned_sum(node)
        case ir.Recogniser():
            return _recogniser(node)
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
    parts, states = ["level"], {}
    if node.motion_shift is not None:
        parts.append("motion")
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
        ]
    if node.history:
        states["past"] = node.size // (len(parts) + node.history) * node.history
        parts.append("past")
        lines += [
            "levels = Concat<axis = 1>(level, past)",
            _integers("kept", states["past"]),
            _integers("across", 1),
            "past_next = Slice(levels, zero, kept, across)",
        ]
    return Body([*lines, f"y = Concat<axis = 1>({', '.join(parts)})"], states)


def _connection(node: ir.Connection) -> Body:
    if isinstance(node, ir.Spread):
        lines = [
            "column = Transpose(x)",
            "products = Mul(column, weights)",
            "sums = Flatten<axis = 0>(products)",
        ]
    elif isinstance(node, ir.Conv):
        lines = [
            *_padded_image(node, 0),
            "kernels = Transpose<perm = [3, 0, 1, 2]>(weights)",
            f"maps = Conv<{_strides(node)}>(padded, kernels)",
            "sums = Flatten<axis = 0>(maps)",
        ]
    else:
        lines = ["sums = MatMul(x, weights)"]
    inputs = ("x", "earlier") if node.onto else ("x",)
    terms = ["sums", *inputs[1:], *([] if node.bias is None else ["bias"])]
    return Body([*lines, f"y = Sum({', '.join(terms)})"], inputs=inputs)


def _strides(node: ir.Conv | ir.Pool) -> str:
    return f"strides = [{node.rows.stride}, {node.columns.stride}]"


def _padded_image(node: ir.Conv | ir.Pool, absent: float) -> list[str]:
    """Pads, or crops with a negative margin, to just what the windows cover."""
    axes = (node.rows, node.columns)
    after = (axis.span - axis.padding - axis.inputs for axis in axes)
    return [
        _integers("shape", 1, -1, *(axis.inputs for axis in axes)),
        "image = Reshape(x, shape)",
        _integers("margins", 0, 0, *(axis.padding for axis in axes), 0, 0, *after),
        _number("absent", absent),
        "padded = Pad(image, margins, absent)",
    ]


def _pool(node: ir.Pool) -> Body:
    window = f"kernel_shape = [{node.rows.kernel}, {node.columns.kernel}], {_strides(node)}"
    lines = [
        *_padded_image(node, -3e38 if node.maximum else 0),
        f"maps = {'MaxPool' if node.maximum else 'AveragePool'}<{window}>(padded)",
        "flat = Flatten<axis = 0>(maps)",
        _number("area", node.growth),
        "y = Mul(flat, area)",
    ]
    return Body(lines)


def _delay(node: ir.Delay) -> Body:
    if node.steps == 1:
        return Body(["y = Identity(due)", "due_next = Identity(x)"], {"due": node.size})
    waiting = node.size * (node.steps - 1)
    lines = [
        "y = Identity(due)",
        "joined = Concat<axis = 1>(queue, x)",
        _integers("widths", node.size, waiting),
        "due_next, queue_next = Split<axis = 1>(joined, widths)",
    ]
    return Body(lines, {"due": node.size, "queue": waiting})


# Every state is 0 at first, so `started` tells the first step from the others.
_FIRST_STEP = [
    _number("whole", 1),
    "started_next = Max(started, whole)",
    "is_first = Less(started, whole)",
]


def _neurons(node: ir.Neurons) -> Body:
    lines, states = [_number("zero", 0)], dict.fromkeys(node.states, node.size)
    before, felt = "voltage", "x"
    if node.initial is not None:
        lines += [*_FIRST_STEP, "before = Where(is_first, initial, voltage)"]
        before, states["started"] = "before", 1
    if node.current_decay is not None:
        lines += ["lasting = Mul(current, current_decay)", "current_next = Add(lasting, x)"]
        felt = "current" if node.current_delayed else "current_next"
    constant = "zero" if node.voltage_bias is None else "voltage_bias"
    lines += [f"added = Add({felt}, {constant})", f"kept = Mul({before}, decay)"]
    if node.threshold is None:
        lines += ["voltage_next = Add(kept, added)", "y = Identity(voltage_next)"]
        return Body(lines, states)
    return Body([*lines, *_charge_and_fire(node, before), *_reset(node)], states)


def _charge_and_fire(node: ir.Neurons, before: str) -> list[str]:
    reaches = "GreaterOrEqual" if node.inclusive else "Greater"
    lines, level = ["charged = Add(kept, added)"], "charged"
    if node.timing is not Timing.AT_ONCE:
        cleared = f"Identity({'added' if node.timing is Timing.BEFORE_INPUT else 'zero'})"
        lines = [
            "plain = Add(kept, added)",
            f"is_due = {reaches}({before}, threshold)",
            f"lowered = {cleared if node.reset is Reset.ZERO else 'Sub(plain, reset_drop)'}",
            "charged = Where(is_due, lowered, plain)",
        ]
    if node.reset is Reset.TRACE:
        lines += ["faded = Mul(reset_trace, trace_decay)", "level = Sub(charged, faded)"]
        level = "level"
    lines.append(f"fired = {reaches}({level}, threshold)")
    if node.max_spikes == 1:
        return [*lines, _as_float("y", "fired")]
    counting = ["ratio = Div(charged, threshold)", "count = Floor(ratio)"]
    return [*lines, *counting, _number("most", node.max_spikes), "y = Clip(count, zero, most)"]


def _reset(node: ir.Neurons) -> list[str]:
    drop, unchanged = "drop = Mul(y, reset_drop)", "voltage_next = Identity(charged)"
    match node.reset, node.timing:
        case Reset.ZERO, Timing.AT_ONCE:
            return ["voltage_next = Where(fired, zero, charged)"]
        case Reset.SUBTRACT, Timing.AT_ONCE:
            return [drop, "voltage_next = Sub(charged, drop)"]
        case Reset.SUBTRACT, Timing.TWICE:
            return [drop, "voltage_next = Sub(plain, drop)"]
        case Reset.TRACE, _:
            return [drop, "reset_trace_next = Add(faded, drop)", unchanged]
    return [unchanged]


def _membrane(node: ir.Membrane) -> Body:
    later = {
        Summary.SUM: "Add(scores, x)",
        Summary.PEAK: "Max(scores, x)",
        Summary.LAST: "Identity(x)",
    }[node.summary]
    lines = [*_FIRST_STEP, f"later = {later}", "scores_next = Where(is_first, x, later)"]
    return Body([*lines, *_DECISION], {"scores": node.size, "started": 1})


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


def _recogniser(node: ir.Recogniser) -> Body:
    """Gives the scores and the best class. Debouncing them into events is left to the firmware."""
    kept = [1 - 0.5**node.fast_leak, 1 - 0.5**node.slow_leak]
    lines = [
        f"kept = Constant<value_floats = {kept * node.size}>()",
        "faded = Mul(traces, kept)",
        "sums = MatMul(x, weights)",
        "traces_next = Add(faded, sums)",
        _integers("shape", 1, -1, 2),
        _integers("last", 2),
        "pairs = Reshape(traces_next, shape)",
        "joined = ReduceSum<keepdims = 0>(pairs, last)",
        "scores_next = Add(joined, bias)",
    ]
    return Body([*lines, *_DECISION], {"scores": node.size, "traces": 2 * node.size})
