import json

import numpy as np
import onnx
import onnx.parser
import pytest
from graphs import BRANCHING, as_model, random_graph
from helpers import saved

from spikec import ModelError
from spikec.compiler import model_file
from spikec.compiler.emit import emit


@pytest.mark.parametrize("seed", [*range(20), *range(BRANCHING, BRANCHING + 13)])
def test_a_model_comes_back_whole(seed, tmp_path):
    model = as_model(random_graph(seed))
    path = saved(model, tmp_path)
    loaded = model_file.load(path)
    assert loaded.hash == model.hash
    assert model_file.serialise(loaded) == path.read_bytes()
    assert emit(loaded, "same") == emit(model, "same")


def test_every_truncation_is_refused(tmp_path):
    path = saved(as_model(random_graph(3)), tmp_path)
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 13), *ends_of_functions(whole)]:
        path.write_bytes(whole[:length])
        with pytest.raises(ModelError, match=r"model\.onnx: .*(empty|truncated)"):
            model_file.load(path)


def ends_of_functions(contents):
    """Where a cut leaves valid protobuf with every parameter in it."""
    proto = onnx.load_model_from_string(contents)
    while proto.functions:
        del proto.functions[-1]
        yield proto.ByteSize()


def test_any_changed_byte_is_refused_or_harmless(tmp_path):
    model = as_model(random_graph(1))
    path, random = saved(model, tmp_path), np.random.default_rng(0)
    whole, refused = path.read_bytes(), 0
    for place in random.integers(0, len(whole), 400):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            loaded = model_file.load(path)
        except ModelError:
            refused += 1
        else:
            assert model_file.serialise(loaded) == whole
    assert refused > 100


def test_an_ordinary_network_is_told_what_spikec_takes(tmp_path):
    text = "<ir_version: 10> net (float[1, 4] x) => (float[1, 4] y) { y = Relu(x) }"
    onnx.save(onnx.parser.parse_model(text), tmp_path / "ann.onnx")
    with pytest.raises(ModelError, match=r"ordinary ONNX network.*spiking networks only.*NIR"):
        model_file.load(tmp_path / "ann.onnx")


def test_a_later_format_is_named(tmp_path):
    path = saved(as_model(random_graph(1)), tmp_path)
    proto = onnx.load(path)
    entry = proto.metadata_props[0]
    entry.value = json.dumps(json.loads(entry.value) | {"format_version": 2})
    onnx.save(proto, path)
    with pytest.raises(ModelError, match="format version is 2"):
        model_file.load(path)


def test_a_model_cannot_point_at_other_files(tmp_path):
    path = saved(as_model(random_graph(1)), tmp_path)
    proto = onnx.load(path)
    tensor = proto.graph.node[0].attribute[0].t
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="other.bin")
    path.write_bytes(proto.SerializeToString())
    with pytest.raises(ModelError, match="not a plain array"):
        model_file.load(path)
