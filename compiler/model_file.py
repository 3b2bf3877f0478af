"""The model file: ONNX, with one operator of our own domain for each IR node.

A node's attributes hold its float parameters, and its integer ones under `integer_<name>`.
"""

import json
import re
import typing
import zlib
from enum import EnumType
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from spikec.compiler import ir, kinds
from spikec.compiler.activity import Traffic
from spikec.compiler.errors import ModelError
from spikec.compiler.files import write_atomically
from spikec.compiler.ir import Graph, Node
from spikec.compiler.model import Model, graph_hash
from spikec.compiler.onnx_bodies import Body, body_of, edges_into
from spikec.compiler.windows import Axis

FORMAT_VERSION = 1
MAX_FILE_BYTES = 256 << 20
DOMAIN = "spikec"
_ONNX_IR_VERSION = 10
_ONNX_OPSET = 18
_INTEGER = "integer_"
_NODE_TYPES = {kind.__name__: kind for kind in kinds.NODE_TYPES}
_FIELD_TYPES = {kind: typing.get_type_hints(kind) for kind in kinds.NODE_TYPES}
_STORED_TYPES = (TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.DOUBLE)
_DAMAGE = (DecodeError, ValueError, TypeError, LookupError, OverflowError, RecursionError)
_CUT = "truncated, or not a spikec model; `spikec train` writes one"
_NOT_OURS = (
    "an ordinary ONNX network, not a spikec model; spikec takes spiking networks only: use "
    "`spikec import` on a NIR file, `spikec.from_torch` on a PyTorch module, or `spikec train`"
)


def save(model: Model, path: str | Path) -> None:
    write_atomically(Path(path), serialise(model))


def serialise(model: Model) -> bytes:
    graph = model.floats
    samples = "samples_in_step" if graph.samples_per_step > 1 else 1
    inputs = [_floats(ir.SAMPLES, samples, graph.input.size)]
    outputs = [helper.make_tensor_value_info(graph.nodes[-1].name, TensorProto.INT64, [1])]
    calls, functions = [], []
    # The coarse nodes of the other kinds have no bodies.
    has_bodies = kinds.is_network(graph)
    for node, integer_node in zip(graph.nodes, model.integers.nodes, strict=True):
        body = body_of(node) if has_bodies else Body([])
        states = {f"{node.name}.{state}": width for state, width in body.states.items()}
        inputs += [_floats(state, 1, width) for state, width in states.items()]
        outputs += [_floats(f"{state}_next", 1, width) for state, width in states.items()]
        attributes: dict[str, Any] = {key: _stored(value) for key, value in node.parameters()}
        attributes |= {_INTEGER + key: _stored(value) for key, value in integer_node.parameters()}
        read = edges_into(graph, node) if has_bodies else [node.source]
        edges = [*read, *states], [node.name, *(f"{state}_next" for state in states)]
        call = helper.make_node(type(node).__name__, *edges, node.name, domain=DOMAIN, **attributes)
        call.overload = node.name
        calls.append(call)
        if has_bodies:
            functions.append(_function(node, body, list(attributes)))
    proto = helper.make_model(
        helper.make_graph(calls, "step", inputs, outputs),
        functions=functions,
        opset_imports=[helper.make_opsetid("", _ONNX_OPSET), helper.make_opsetid(DOMAIN, 1)],
        ir_version=_ONNX_IR_VERSION,
        producer_name="spikec",
    )
    description = {
        "format_version": FORMAT_VERSION,
        "hash": model.hash,
        "checksum": _checksum(model),
        "channels": model.channels,
        "classes": model.classes,
        "rate": model.rate,
        "label": model.label,
        "input_scale": model.input_scale,
        "traffic": model.traffic,
    }
    helper.set_model_props(proto, {DOMAIN: json.dumps(description)})
    return bytes(proto.SerializeToString(deterministic=True))


def _checksum(model: Model) -> int:
    """Covers all that the loader reads and the hash leaves out."""
    rest = [graph_hash(model.floats), model.channels, model.classes, model.rate, model.label]
    return zlib.crc32(json.dumps([*rest, *(model.input_scale or ()), model.traffic]).encode())


def _floats(name: str, rows: int | str, columns: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, columns])


def _stored(value: Any) -> str | TensorProto:
    if isinstance(value, str):
        return str(value)
    array = np.asarray(value)
    if array.dtype.kind != "f":
        widths = (np.int8, np.int16, np.int32)
        array = array.astype(next(kind for kind in widths if (array.astype(kind) == array).all()))
    return numpy_helper.from_array(array)


def _function(node: Node, body: Body, attributes: list[str]) -> onnx.FunctionProto:
    text = "\n".join(body.lines)
    used = [key for key in attributes if re.search(rf"\b{key}\b", text)]
    constants = "".join(
        f"stored_{key} = Constant<value: tensor = @{key}>()\n{key} = Cast<to = 1>(stored_{key})\n"
        for key in used
    )
    inputs = ", ".join([*body.inputs, *body.states])
    outputs = ", ".join(["y", *(f"{state}_next" for state in body.states)])
    return onnx.parser.parse_function(
        f'<domain: "{DOMAIN}", overload: "{node.name}", opset_import: ["": {_ONNX_OPSET}]>\n'
        f"{type(node).__name__} <{', '.join(attributes)}> ({inputs}) => ({outputs})\n"
        f"{{\n{constants}{text}\n}}"
    )


def load(path: str | Path) -> Model:
    """Reads a model file and checks all of it. Nothing in the file is run."""
    path = Path(path)
    try:
        size = path.stat().st_size
        if not 0 < size <= MAX_FILE_BYTES:
            raise ModelError("the file is larger than 256 MiB" if size else "the file is empty")
        return parse(path.read_bytes())
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    except _DAMAGE as error:
        raise ModelError(f"{path}: truncated, damaged or not a model file ({error})") from error


def _uses_our_operators(proto: onnx.ModelProto) -> bool:
    return any(call.domain == DOMAIN for call in proto.graph.node)


def parse(contents: bytes) -> Model:
    proto = onnx.load_model_from_string(contents)
    properties = {entry.key: entry.value for entry in proto.metadata_props}
    if DOMAIN not in properties:
        raise ModelError(_NOT_OURS if proto.graph.node and not _uses_our_operators(proto) else _CUT)
    description = json.loads(properties[DOMAIN])
    if description["format_version"] != FORMAT_VERSION:
        raise ModelError(
            f"its format version is {description['format_version']!r}, and this spikec reads "
            f"version {FORMAT_VERSION}; upgrade spikec"
        )
    model = Model(
        Graph(tuple(_node(call, "") for call in proto.graph.node)),
        Graph(tuple(_node(call, _INTEGER) for call in proto.graph.node), integer=True),
        tuple(description["channels"]),
        tuple(description["classes"]),
        description["rate"],
        description["label"],
        tuple(description["input_scale"] or ()) or None,
        {name: Traffic(*means) for name, means in dict(description["traffic"] or {}).items()}
        or None,
    )
    if (model.hash, _checksum(model)) != (description["hash"], description["checksum"]):
        raise ModelError("damaged: it does not match its checksum; copy or train it again")
    if kinds.is_network(model.floats) and len(proto.functions) < len(model.floats.nodes):
        raise ModelError("truncated: its last operators are missing; copy or train it again")
    return model


def _node(call: onnx.NodeProto, prefix: str) -> Node:
    kind = _NODE_TYPES.get(call.op_type) if call.domain == DOMAIN else None
    if kind is None:
        raise ModelError(f"node {call.name!r} has the unknown operator {call.op_type!r}")
    attributes = {attribute.name: attribute for attribute in call.attribute}
    parameters = {
        key: _parameter(attributes[prefix + key], hint)
        for key, hint in _FIELD_TYPES[kind].items()
        if prefix + key in attributes
    }
    # An edge is a node's output, or one of its states as `node.state`.
    return kind(name=call.output[0], source=call.input[0].partition(".")[0], **parameters)


def _parameter(attribute: onnx.AttributeProto, hint: Any) -> Any:
    if isinstance(hint, EnumType):
        return hint(attribute.s.decode())
    if hint in (str, str | None):
        return attribute.s.decode()
    tensor = attribute.t
    # An external tensor would make onnx open a file that the model names.
    if tensor.data_location != TensorProto.DEFAULT or tensor.data_type not in _STORED_TYPES:
        raise ModelError(f"the attribute {attribute.name!r} is not a plain array of numbers")
    array = numpy_helper.to_array(tensor)
    array = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
    if hint in (bool, int, int | None):
        number = array.astype(np.int64, casting="safe").item()
        return bool(number) if hint is bool else number
    if hint is Axis:
        return Axis(*map(int, array.astype(np.int64, casting="safe")))
    return array
