"""What each stage of a plan does, counted in the kinds of work that the cost estimate prices."""

from collections import Counter
from math import ceil

import numpy as np

from spikec.compiler import ir
from spikec.compiler.activity import Traffic, fan_out
from spikec.compiler.bounds import SHORT_DRIVE_MAX, drive_bound, weight_bits
from spikec.compiler.ir import DECAY_ONE, Graph, Node, Reset, Signal, Timing
from spikec.compiler.layout import TILE, padded
from spikec.compiler.plan import plan
from spikec.compiler.stages import NEURON_PARAMETERS, Stage, Term
from spikec.compiler.windows import Axis

# The kernels' SPK_NARROW_SPIKES, and the limit in spk_layer_avr.h.
_NARROW_SPIKES, _AVR_DRIVE = 256, 0x7E0000


class Work:
    """One stage's work in a step, and apart from that in each sample, by kind."""

    def __init__(self, graph: Graph, stage: Stage, core: str, traffic: dict[str, Traffic]) -> None:
        self._graph, self._stage, self._core, self._traffic = graph, stage, core, traffic
        self.step: Counter[str] = Counter()
        self.sample: Counter[str] = Counter()
        getattr(self, f"_{stage.kind}")(stage.node)

    def _add(self, kind: str, times: float = 1, **amounts: float) -> None:
        self.step.update({f"{kind} {what}": times * amount for what, amount in amounts.items()})

    def _into(self, node: Node) -> Traffic:
        return self._traffic[node.source]

    def _spike_input(self, node: Node) -> None:
        self._add("input", call=1, event=self._traffic[node.name].events)

    def _value_input(self, node: Node) -> None:
        if self._graph.samples_per_step == 1:
            self.sample.update({"values call": 1, "values channel": node.size})

    def _decimator(self, node: ir.Decimate) -> None:
        channels = self._graph.input.size
        kind = "level" if node.motion_shift is None else "motion"
        self.sample.update({"decimator call": 1, f"decimator {kind} taken": channels})
        self._add("decimator", step=1, history=node.history * channels, **{kind: channels})

    def _mixer(self, node: ir.Neurons) -> None:
        assert self._stage.source is not None
        quads, pairs = padded(node.size) // 4, ceil(self._stage.source.size / 2)
        few = plan(self._graph).has_few_mixing_weights
        self._add(
            "mixer", call=1, quad=quads, pair=quads * pairs, byte_pair=quads * pairs * (not few)
        )
        self._encoder_neurons("counting mixer" if node.max_spikes > 1 else "mixer", node)

    def _spreader(self, node: ir.Neurons) -> None:
        self._add("spreader", call=1)
        self._encoder_neurons("spreader", node)

    def _encoder_neurons(self, kind: str, node: ir.Neurons) -> None:
        assert self._stage.feed is not None
        self._add("drive", node.size, shifted_bit=self._stage.feed.shift % 8)
        self._neurons(kind, "plain", node, 1)

    def _neurons(self, kind: str, options: str, node: ir.Neurons, awake: float) -> None:
        """Kernels that share their code for the neurons' options share their prices too."""
        decays = [value for key, value in node.parameters() if key.endswith("decay")]
        spikes = self._traffic[node.name].events if node.threshold is not None else 0
        self._add(kind, neuron=awake * node.size, spike=spikes)
        self._add(
            options,
            awake * node.size,
            current=node.current_decay is not None,
            trace=node.reset is Reset.TRACE,
            late_reset=node.timing is not Timing.AT_ONCE,
            voltage_bias=node.voltage_bias is not None,
            decay=sum(bool(np.any(decay != DECAY_ONE)) for decay in decays),
            fine_decay=sum(decay.ndim == 0 and int(decay) % 256 != 0 for decay in decays),
            own_decay=sum(decay.ndim for decay in decays),
            own_threshold=np.ndim(node.threshold),  # type: ignore[arg-type]
        )
        self._add(
            options,
            spikes,
            spike_subtracted=node.reset is Reset.SUBTRACT and node.timing is Timing.AT_ONCE,
            spike_traced=node.reset is Reset.TRACE,
        )

    def _layer(self, node: ir.Neurons) -> None:
        stage, own = self._stage, self._traffic[node.name]
        for term in stage.terms:
            self._term(term, term is stage.terms[0])
        if node.threshold is None or node.max_spikes > 1:
            self._neurons("voltages" if node.threshold is None else "counts", "plain", node, 1)
            return
        path, awake, feed = self._path(node), 1 - own.slept, stage.feed
        self._add("layer", call=1, awake=awake)
        self._neurons(path, path, node, awake)
        based = bool(stage.terms) or (feed is not None and feed.bias is not None)
        self._add(path, awake * node.size, base=based, sum=feed is not None)
        if feed is not None:
            self._add(path, awake, tile=ceil(node.size / TILE), group=ceil(node.size / 8))
            self._rows("lif" if path == "lif" else "", node.size, self._into(feed).events)
            self._add("wide", frame=not stage.narrow_sums)
            self._add("wide", node.size * awake, sum=path == "plain" and not stage.narrow_sums)
        if node.longest_sleep:
            self._add("jump", own.jumps, call=1, state=node.size * len(node.states))
            has_current = node.current_decay is not None
            self._add("jump", own.jumps * node.size, current=has_current)
            may_be_over = node.reset is not Reset.ZERO
            self._add("calm", own.naps * node.size, voltage=may_be_over, current=has_current)
            self._add("calm", own.naps * node.size, trace=node.reset is Reset.TRACE)

    _gathering_layer = _layer

    def _path(self, node: ir.Neurons) -> str:
        """Which kernel spk_step_layer picks."""
        stage, largest = self._stage, drive_bound(self._graph, node)
        feed = stage.feed
        narrow = feed is None or stage.narrow_sums or self._into(feed).events <= _NARROW_SPIKES
        own = any(np.ndim(getattr(node, key)) for key in (*NEURON_PARAMETERS, "voltage_bias"))
        twice = node.timing is Timing.TWICE
        if not narrow or {"avr": own or twice, "cortex-m4": twice}.get(self._core):
            return "plain"
        if self._core != "avr":
            return "tuned"
        lif = (
            feed is not None
            and (feed.bias is None and not stage.terms and largest <= SHORT_DRIVE_MAX)
            and max(feed.weights.shape) < 256
            and (len(node.states), node.timing) == (1, Timing.AT_ONCE)
            and node.reset is not Reset.NONE
        )
        return "lif" if lif else "tuned" if largest < _AVR_DRIVE else "plain"

    def _rows(self, kernel: str, outputs: int, events: float) -> None:
        tiles, groups = ceil(outputs / TILE), ceil(outputs / 8)
        weights = outputs if kernel else padded(outputs)
        self._add(f"{kernel} row".strip(), events, tile=tiles, group=groups, weight=weights)

    def _term(self, term: Term, first: bool) -> None:
        node = term.node
        self._add("term", call=1)
        if isinstance(node, ir.Pool):
            self._pool_outputs(node)
            return
        given, bits, size = self._into(node), weight_bits(node), node.size
        has_bias = node.bias is not None
        self._add("drive", size, cleared=first and not has_bias, bias=has_bias)
        self._add("drive", size, bias_read=has_bias / term.bias_run, shifted=bool(node.shift))
        self._add("drive", size, shifted_bit=node.shift % 8)
        if term.kind == "add_tiles":
            self._rows("", size, given.events * bits // 8 if bits == 8 else 2 * given.events)
            self._add(f"tiles {bits}", given.busy, sum=size, tile=ceil(size / TILE))
            return
        listed = self._graph.signal_into(node) is Signal.SPIKES
        products = given.events * float(np.mean(fan_out(node)))
        kind = term.kind.removeprefix("add_")
        self._add("scan", value=0 if listed else self._graph[node.source].size)
        width, amounts = node.weights.shape[-1], "spike" if listed else "amount"
        self._add(kind, event=given.events, row=products / width)
        if kind == "scatter":
            self._add(kind, sum=given.busy * size, **{amounts: products / width * padded(width)})
        else:
            self._add(f"{bits}-bit", **{amounts: products})
        if isinstance(node, ir.Conv):
            lines = node.rows.windows_over_each_input().mean()
            self._add(kind, given.events, line=lines, axis=1 + (node.rows.inputs > 1))
            self._add("window", given.events, division=_divisions(node.rows, node.columns))

    def _pool_outputs(self, node: ir.Pool) -> None:
        rows, columns = node.rows, node.columns
        self._add("pool", node.size, output=1, line=rows.kernel, input=rows.kernel * columns.kernel)

    def _pool(self, node: ir.Pool) -> None:
        self._add("term", call=1)
        if self._graph.signal_into(node) is not Signal.SPIKES:
            self._pool_outputs(node)
            return
        events, rows, columns = self._into(node).events, node.rows, node.columns
        windows = rows.windows_over_each_input().mean() * columns.windows_over_each_input().mean()
        tiled = all(
            a.kernel == a.stride and a.span == a.inputs and not a.padding for a in (rows, columns)
        )
        self._add("pool", cleared=node.size)
        if tiled:
            divisors = (columns.inputs, columns.kernel, rows.kernel)
            self._add("pool", events, tiled=1, division=sum(n.bit_count() > 1 for n in divisors))
        else:
            self._add("pool", events, spike=1, count=windows)
            self._add("window", events, division=_divisions(rows, columns))

    def _delay(self, node: ir.Delay) -> None:
        copies = 1 if node.steps == 1 else 2
        kept = self._stage.fields[0]
        listed = self._graph.signal_into(node) is Signal.SPIKES
        amount = {"spike": self._into(node).events} if listed else {"byte": kept.bytes}
        self._add("delay", copies, call=1, **amount)

    def _spike_count(self, node: Node) -> None:
        if self._graph.signal_into(node) is Signal.SPIKES:
            self._add("score", spike=self._into(node).events)
        else:
            self._add("score", value=node.size)

    def _membrane(self, node: Node) -> None:
        self._add("score", value=node.size)

    def _binned_sum(self, node: Node) -> None:
        given, inputs = self._into(node), self._graph[node.source].size
        if self._graph.signal_into(node) is Signal.SPIKES:
            self._rows("", node.size, given.events)
            self._add("bins", call=1, sum=given.busy * node.size)
            return
        quads = padded(node.size) // 4
        self._add("counted", call=1, sum=node.size, input=inputs, input_quad=inputs * quads)
        self._add("counted", given.events, event=1, event_quad=quads)

    def _recogniser(self, node: Node) -> None:
        self._rows("", 2 * node.size, self._into(node).events)
        self._add("recogniser", call=1, score=node.size)


def _divisions(rows: Axis, columns: Axis) -> int:
    """How many of the divisions that locate an input are not shifts."""
    divisors = (rows.inputs, columns.inputs, *2 * (rows.stride, columns.stride))
    return sum(divisor.bit_count() > 1 for divisor in divisors)
