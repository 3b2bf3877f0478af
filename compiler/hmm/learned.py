"""What a winner-take-all network has learned on a device, as the bytes that it keeps and saves."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.hmm.nodes import ROW_TOTAL, WEIGHT_ONE, WinnerTakeAll, circuit_of
from spikec.compiler.ir import Array
from spikec.compiler.model import Model

if TYPE_CHECKING:  # The reference loads Numba, which compiling a model does not need.
    from spikec.compiler.hmm.reference import State


def layout(states: int, inputs: int, moves: int, packed: bool) -> np.dtype[np.void]:
    """As the C struct. Inference reads only the weights' high bytes, so they lie apart."""
    even = inputs + inputs % 2
    fractions = even // 2 if packed else even
    fields: list[Any] = [
        ("bias", "<i4", (states,)),
        ("age", "<u2"),
        ("unit_counts", "<u2", (states,)),
        ("row_counts", "<u2", (moves, states)),
        ("transitions", "<u2", (moves, states, states)),
        ("high", "u1", (inputs, states)),
        ("low", "u1", (states, fractions)),
        ("padding", "u1", (states * (inputs + fractions) % 2,)),
    ]
    return np.dtype(fields)


def learned_size(node: WinnerTakeAll, packed: bool) -> int:
    return layout(node.size, node.inputs, node.moves, packed).itemsize


def to_bytes(state: State, packed: bool) -> bytes:
    states, inputs = state.weights.shape
    record = np.zeros((), layout(states, inputs, len(state.transitions), packed))
    for field in ("bias", "unit_counts", "row_counts", "transitions"):
        record[field] = getattr(state, field)
    low = np.full((states, inputs + inputs % 2), 0x80)
    low[:, :inputs] = state.weights & 0xFF
    record["low"] = low[:, ::2] | low[:, 1::2] >> 4 if packed else low
    record["age"], record["high"] = state.now[-1], state.weights.T >> 8
    return record.tobytes()


def _parts(node: WinnerTakeAll, data: bytes) -> dict[str, Array]:
    """The fields of a node that learning changes, with weights of 16 bits."""
    if len(data) not in (learned_size(node, False), learned_size(node, True)):
        raise ModelError("what the device has learned does not fit this model")
    packed = len(data) != learned_size(node, False)
    record = np.frombuffer(data, layout(node.size, node.inputs, node.moves, packed))
    parts = {field: record[field][0].astype(np.int64) for field in record.dtype.names or ()}
    high, low, _ = parts.pop("high"), parts.pop("low"), parts.pop("padding")
    if packed:
        low = np.stack([low & 0xF0, low << 4 & 0xF0], axis=-1).reshape(node.size, -1)
    return parts | {"weights": high.T << 8 | low[:, : node.inputs]}


def restore(state: State, node: WinnerTakeAll, data: bytes) -> None:
    parts = _parts(node, data)
    state.now[-1] = parts.pop("age")
    for field, values in parts.items():
        getattr(state, field)[:] = values


def with_learned(model: Model, learned: bytes, new_classes: list[str]) -> Model:
    """A model that decides as the device does, and goes on learning at the device's rates."""
    if new_classes:
        raise ModelError("--classes does not apply: this kind of model never adds a state")
    node = circuit_of(model.integers)
    parts: dict[str, Any] = _parts(node, learned)
    parts |= {"weights": parts["weights"] >> 8, "age": int(parts["age"])}
    integers = replace(node, **parts)
    floats = replace(
        integers,
        weights=integers.weights / WEIGHT_ONE,
        transitions=integers.transitions / ROW_TOTAL,
    )
    return replace(
        model,
        floats=replace(model.floats, nodes=(*model.floats.nodes[:-1], floats)),
        integers=replace(model.integers, nodes=(*model.integers.nodes[:-1], integers)),
    )
