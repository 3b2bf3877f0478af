"""Watches a PyTorch module run, and records what reaches each neuron.

Every tensor that depends on the input has a twin of tags. Functions that only move elements run on
the twin too, so any indexing, stacking or time loop is followed. An operation becomes a flow only
if the last step needs it.
"""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from spikec.compiler.errors import ModelError
from spikec.compiler.importers import torch_tags
from spikec.compiler.importers.flows import Flow, Shape
from spikec.compiler.importers.network import INPUT, blaming
from spikec.compiler.importers.torch_neurons import NeuronModule, array
from spikec.compiler.importers.torch_ops import LAYERS
from spikec.compiler.importers.torch_tags import CONSTANT, last_row, row_axes, row_steps
from spikec.compiler.ir import Array

_MOVING = {"view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze"}
_MOVING |= {"unsqueeze", "permute", "transpose", "t", "swapaxes", "movedim", "getitem", "setitem"}
_MOVING |= {"select", "narrow", "unbind", "split", "chunk", "stack", "cat", "concat", "concatenate"}
_MOVING |= {"repeat", "tile", "expand", "expand_as", "repeat_interleave", "copy", "get"}
_COPYING = {"to", "float", "double", "type", "type_as", "cpu", "clone", "detach", "contiguous"}
_COPYING |= {"requires_grad", "as_tensor", "dropout", "dropout1d", "dropout2d"}
_IGNORING = {"zeros_like", "ones_like", "full_like", "empty_like"}
_IGNORING |= {"new_zeros", "new_ones", "new_full", "new_empty"}
# What may lie between the last layer and the module's result, where the readout stands in for it.
_SUMMARISING = {"state", "add", "mul", "div", "sum", "mean", "max", "amax", "argmax"}
_SUMMARISING |= {"softmax", "log_softmax"}
_ARITHMETIC = {"add", "sub", "rsub", "mul", "div", "neg"}
_ALIASES = {"radd": "add", "iadd": "add", "rmul": "mul", "imul": "mul", "isub": "sub"}
_ALIASES |= {"truediv": "div", "itruediv": "div", "true_divide": "div"}
_RECORDED_CASES = 16
# After a module's name, it names the source that is the module's voltage and not its spikes.
VOLTAGE = " voltage"
_NOT_AN_OUTPUT = "goes on to another layer; spikec passes on only spikes, and voltages never reset"
_NO_SUCH_LAYER = "is not a layer that spikec has"


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


@dataclass(eq=False)
class Operation:
    name: str
    place: str
    parents: set[int]
    build: Callable[[], Flow]
    is_layer: bool = False

    @cached_property
    def flow(self) -> Flow:
        with blaming(f"{self.name} in {self.place}"):
            return self.build()


@dataclass(eq=False)
class NeuronRecord:
    """`given` is the tags of one case's input in the last step. `outputs` has an array a step."""

    neurons: NeuronModule
    shape: Shape = ()
    given: Array = field(default_factory=lambda: np.zeros(0))
    cases: int = 0
    outputs: list[Array] = field(default_factory=list)
    last_voltage: Array | None = None


def _unsupported(reason: str) -> Flow:
    raise ModelError(reason)


def _draws(name: str, args: Any, result: Any) -> bool:
    """Whether a call makes random spikes: by itself, or by comparing with a tensor of noise."""
    if name not in ("le", "lt", "ge", "gt"):
        return name == "bernoulli"
    return any(tensor.numel() == result.numel() for tensor in tensors_in(args[1:]))


class Tracer(TorchFunctionMode):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.records: dict[str, NeuronRecord] = {}
        self.operations = [Operation("a constant", "", set(), partial(_unsupported, ""))]
        self._tags: Any = WeakTensorKeyDictionary()
        self._places = ["the module's forward"]
        self._inside_neurons = 0
        # For a module that makes its own spikes of rates: those rates, and each step's spikes.
        self.rates: Tensor | None = None
        self.drawn: list[Tensor] = []

    def mark_input(
        self, tensor: Tensor, shape: Shape, time_axis: int | None, first: int = 0
    ) -> None:
        steps = torch.full(tensor.shape[: tensor.ndim - len(shape)], first)
        if time_axis is not None:
            steps.movedim(time_axis, -1).add_(torch.arange(tensor.shape[time_axis]))
        self._made(tensor, Operation("input", "", set(), partial(Flow.of, INPUT, shape)), steps)

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as hooks:
            for name, module in self.network.named_modules():
                name = name or type(module).__name__
                with blaming(f"module {name!r}"):
                    neurons = NeuronModule.of(module)
                enter, leave = (
                    partial(self._enter, name, neurons),
                    partial(self._leave, name, neurons),
                )
                hooks.enter_context(module.register_forward_pre_hook(enter))
                hooks.enter_context(module.register_forward_hook(leave, with_kwargs=True))
            with self:
                yield

    def _enter(self, name: str, neurons: NeuronModule | None, *_: Any) -> None:
        self._places.append(f"module {name!r}")
        self._inside_neurons += neurons is not None

    def _leave(
        self, name: str, neurons: NeuronModule | None, _: Any, args: Any, kwargs: Any, result: Any
    ) -> None:
        if neurons is not None:
            self._record(name, neurons, next(tensors_in((args, kwargs))), list(tensors_in(result)))
            self._inside_neurons -= 1
        self._places.pop()

    def _record(
        self, name: str, neurons: NeuronModule, given: Tensor, results: list[Tensor]
    ) -> None:
        record = self.records.setdefault(name, NeuronRecord(neurons))
        output, many_steps = neurons.output(given, results[0])
        frames = output if many_steps else output[None]
        steps = len(record.outputs) + torch.arange(len(frames))[:, None]
        record.cases, record.shape = frames.shape[1], tuple(frames.shape[2:])
        record.given = last_row(self._tags_of(given), len(record.shape))
        record.outputs += list(array(frames[:, :_RECORDED_CASES]))
        if (voltage := neurons.voltage()) is not None:
            record.last_voltage = array(voltage[:_RECORDED_CASES])
        kind, flow = "spikes" if neurons.fires else "voltages", partial(Flow.of, name, record.shape)
        operation = Operation(kind, self._places[-1], set(), flow, is_layer=True)
        self._made(output, operation, steps.expand(frames.shape[:2]))
        number = len(self.operations) - 1
        # A recurrent cell's state holds its spikes again.
        for state in (state for state in results if state is not output):
            if neurons.only_integrates and state is voltage:
                flow = partial(Flow.of, name + VOLTAGE, record.shape)
                operation = Operation("state", self._places[-1], {number}, flow)
                self._made(state, operation, steps.expand(frames.shape[:2]))
            else:
                self._opaque([state], "state", {number}, _NOT_AN_OUTPUT)

    def _tags_of(self, tensor: Tensor) -> Tensor:
        tags: Tensor | None = self._tags.get(tensor)
        return torch.full(tensor.shape, CONSTANT) if tags is None else tags

    def _makers(self, tensors: list[Tensor]) -> set[int]:
        return {n for tensor in tensors for n in torch_tags.operations_in(self._tags_of(tensor))}

    def _made(self, result: Tensor, operation: Operation, steps: Tensor) -> None:
        self._tags[result] = torch_tags.made(len(self.operations), steps, result.shape)
        self.operations.append(operation)

    def _opaque(self, results: list[Tensor], name: str, parents: set[int], reason: str) -> None:
        for result in results:
            operation = Operation(name, self._places[-1], parents, partial(_unsupported, reason))
            self._made(result, operation, torch.tensor(0))

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if self._inside_neurons:
            return result
        name = getattr(func, "__name__", "").strip("_")
        name = _ALIASES.get(name, name)
        traced = [tensor for tensor in tensors_in((args, kwargs)) if tensor in self._tags]
        results = [args[0]] if name == "setitem" else list(tensors_in(result))
        if not (traced and results) or name in _IGNORING:
            return result
        first_only = len(traced) == 1 and bool(args) and traced[0] is args[0]
        if name in _COPYING:
            if args[0] in self._tags:
                self._tags[result] = self._tags[args[0]]
        elif name in _MOVING:
            self._move(func, name, args, kwargs, results)
        elif _draws(name, args, result) and any(map(self._are_the_rates, traced)):
            self._draw(result)
        elif name in ("sum", "mean") and first_only and args[0].ndim:
            self._reduce(name, result, *args, **kwargs)
        elif name == "relu":
            self._relu(traced[0], result)
        elif name in LAYERS and first_only:
            self._layer(name, args, kwargs, result)
        elif name in _ARITHMETIC and not kwargs and (name in ("add", "sub") or first_only):
            self._arithmetic(name, args, result)
        else:
            self._opaque(results, name, self._makers(traced), _NO_SUCH_LAYER)
        return result

    def _move(self, func: Any, name: str, args: Any, kwargs: Any, results: list[Tensor]) -> None:
        def twin(value: Any) -> Any:
            if isinstance(value, Tensor) and value.is_floating_point():
                tags = self._tags_of(value)
                return tags if name in ("getitem", "setitem", "copy") else tags.contiguous()
            if isinstance(value, list | tuple) and any(True for _ in tensors_in(value)):
                return type(value)(map(twin, value))
            return value

        twins = [twin(value) for value in args]
        moved = func(*twins, **{key: twin(value) for key, value in kwargs.items()})
        for result, tags in zip(
            results, tensors_in(twins[0] if moved is None else moved), strict=True
        ):
            self._tags[result] = tags

    def _are_the_rates(self, tensor: Tensor) -> bool:
        if self.rates is None or tensor.numel() % self.rates.numel():
            return False
        return torch.allclose(tensor.reshape(-1, *self.rates.shape), self.rates)

    def _draw(self, spikes: Tensor) -> None:
        assert self.rates is not None
        frames = spikes.reshape(-1, *self.rates.shape)
        self.mark_input(frames, tuple(self.rates.shape[1:]), 0, first=len(self.drawn))
        self._tags[spikes] = self._tags[frames].reshape(spikes.shape)
        self.drawn += list(frames)

    def _reduce(
        self, name: str, result: Tensor, tensor: Tensor, dim: Any = None, *_: Any, **named: Any
    ) -> None:
        """A sum or mean within rows is a layer. One over time is the readout's, and later weights
        can as well act on each step."""
        tags, makers = self._tags[tensor], self._makers([tensor])
        dim = named.get("axis", dim)
        axes = {
            int(axis) % tags.ndim for axis in np.ravel(range(tags.ndim) if dim is None else dim)
        }
        factor = result.numel() / tensor.numel() if name == "mean" else 1
        for axis in axes:
            if torch_tags.runs_through_the_steps(tags, axis):
                factor *= tags.shape[axis]
                tags = tags.narrow(axis, tags.shape[axis] - 1, 1)
        width = row_axes(tags)
        first = tags.ndim - width
        if any(axis < first and tags.shape[axis] > 1 for axis in axes):
            self._add_stacked(name, tags, axes, width, factor, result)
            return
        row = last_row(tags, width)
        kept = [1 if first + axis in axes else size for axis, size in enumerate(row.shape)]
        size = math.prod(kept)

        def build() -> Flow:
            flow, places = self.flow_of(row), np.arange(size).reshape(kept)
            if size != row.size:
                flow = flow.picked(
                    np.arange(row.size), np.broadcast_to(places, row.shape).ravel(), size
                )
            return flow.scaled(factor)

        operation = Operation(name, self._places[-1], makers, build, is_layer=1 < size < row.size)
        self._made(result, operation, row_steps(tags, width))

    def _add_stacked(
        self, name: str, tags: Tensor, axes: set[int], width: int, factor: float, result: Tensor
    ) -> None:
        parts, makers = tags.movedim(min(axes), 0), torch_tags.operations_in(tags)
        rows = [last_row(part, width) for part in parts]
        if len(axes) > 1 or np.array_equal(rows[0], rows[-1]):
            self._opaque([result], name, makers, "mixes cases, which spikec does not")
            return
        steps = row_steps(parts, width).amax(0)
        step = int(steps.flatten()[-1])

        def build() -> Flow:
            return reduce(Flow.plus, (self.flow_of(row, step) for row in rows)).scaled(factor)

        self._made(result, Operation(name, self._places[-1], makers, build), steps)

    def _relu(self, tensor: Tensor, result: Tensor) -> None:
        """It changes no spike."""
        makers = self._makers([tensor])
        if all(self.operations[number].name == "spikes" for number in makers):
            self._tags[result] = self._tags[tensor]
        else:
            self._opaque([result], "relu", makers, _NO_SUCH_LAYER)

    def _layer(self, name: str, args: Any, kwargs: Any, result: Tensor) -> None:
        (axes, apply), tags = LAYERS[name], self._tags[args[0]]
        axes = axes or tags.ndim - 1
        row, rest = last_row(tags, axes), args[1:]

        def build() -> Flow:
            flow = self.flow_of(row)
            try:
                inspect.signature(apply).bind(flow, *rest, **kwargs)
            except TypeError as error:
                raise ModelError(f"cannot be read ({error}); use its layer in torch.nn") from None
            return apply(flow, *rest, **kwargs)

        self._made(
            result, Operation(name, self._places[-1], set(), build, True), row_steps(tags, axes)
        )

    def _arithmetic(self, name: str, args: Any, result: Tensor) -> None:
        traced = [value for value in args if isinstance(value, Tensor) and value in self._tags]
        twins = [self._tags[value].expand(result.shape) for value in traced]
        axes = max(map(row_axes, twins))
        steps = reduce(torch.maximum, (row_steps(tags, axes) for tags in twins))
        rows, step = [last_row(tags, axes) for tags in twins], int(steps.flatten()[-1])
        others = [value for value in args if not any(value is tensor for tensor in traced)]
        constant = np.broadcast_to(array(others[0] if others else 0), result.shape)
        constant = constant[(-1,) * (result.ndim - axes)]
        sign = -1 if name in ("neg", "rsub") or (name == "sub" and args[0] is not traced[0]) else 1

        def build() -> Flow:
            flow, *second = (self.flow_of(row, step) for row in rows)
            if name in ("mul", "div"):
                return flow.scaled(constant if name == "mul" else 1 / constant)
            other_sign = -sign if "sub" in name else 1
            flow = flow.scaled(sign).offset(other_sign * constant)
            return flow.plus(second[0].scaled(other_sign)) if second else flow

        # What treats the classes unequally is part of the network, not of the readout.
        is_layer = sign < 0 or bool(np.ptp(constant)) or (name != "add" and constant.min() < 0)
        operation = Operation(name, self._places[-1], self._makers(traced), build, is_layer)
        self._made(result, operation, steps)

    def flow_of(self, row: Array, step: int | None = None) -> Flow:
        """What a row of tags holds, seen from `step`, or else from the row's latest step."""
        makers, steps, features = torch_tags.unpacked(row.ravel())
        step = int(steps.max()) if step is None else step
        if step < steps.max():
            raise ModelError("reads a later step")
        total = Flow(row.shape, (), np.zeros(row.size))
        for maker, then in np.unique([makers, steps], axis=1).T.tolist():
            if maker == CONSTANT:
                continue
            flow = self.operations[maker].flow.delayed(step - then)
            places = np.flatnonzero((makers == maker) & (steps == then))
            if flow.size != row.size or not np.array_equal(features[places], np.arange(row.size)):
                flow = flow.picked(features[places], places, row.size)
            total = total.plus(flow)
        return total

    def output(self, result: Any, cases: int) -> Flow:
        """The last layer that the module's result comes from."""
        waiting, seen = self._makers(list(tensors_in(result))), set()
        while waiting:
            seen.add(number := waiting.pop())
            if not self.operations[number].is_layer:
                waiting |= self.operations[number].parents - seen
        layers = [number for number in seen if self.operations[number].is_layer]
        # A voltage that is read from a module's attribute has no tags.
        last = max(layers or (n for n, one in enumerate(self.operations) if one.is_layer))
        for operation in (self.operations[number] for number in sorted(seen) if number > last):
            if operation.name not in _SUMMARISING:
                raise ModelError(
                    f"{operation.name} in {operation.place} follows the last layer, and is not "
                    "part of a readout that spikec has"
                )
        flow = self.operations[last].flow
        shapes = [tensor.shape for tensor in tensors_in(result) if tensor.ndim > 1]
        if shapes and all(shape.numel() % (cases * flow.size) for shape in shapes):
            raise ModelError(
                f"the module returns the shape {list(shapes[0])}, but its last layer has "
                f"{flow.size} outputs; return that layer's output"
            )
        return flow.reshaped((flow.size,))
