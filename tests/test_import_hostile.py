"""Broken and hostile NIR files are refused in a line, quickly and in little memory."""

import json
import sys

import h5py
import numpy as np
import pytest
from helpers import run

import spikec
from spikec import ModelError
from spikec.commands.importing import import_nir

LIF = {"type": "LIF", "tau": [1e-3] * 2, "r": [10.0] * 2, "v_leak": [0.0] * 2, "v_threshold": 1.0}


def write(group, contents):
    for key, value in contents.items():
        if isinstance(value, dict):
            write(group.create_group(key), value)
        else:
            group[key] = value


def chain(**middle):
    nodes = {"in": {"type": "Input", "shape": [2]}, **middle, "out": {"type": "Output"}}
    edges = [list(edge) for edge in zip(list(nodes)[:-1], list(nodes)[1:], strict=True)]
    return {"type": "NIRGraph", "nodes": nodes, "edges": edges}


def sound():
    return chain(fc={"type": "Linear", "weight": np.eye(2)}, lif=LIF)


def with_weight(make):
    def change(file):
        del file["node/nodes/fc/weight"]
        make(file["node/nodes/fc"])

    return sound(), change


def virtual(group):
    layout = h5py.VirtualLayout((2, 2), "f8")
    layout[:] = h5py.VirtualSource("other.h5", "weight", (2, 2))
    group.create_virtual_dataset("weight", layout)


def nested(depth):
    return chain(inner=nested(depth - 1)) if depth else sound()


def with_edges(graph, *edges):
    return graph | {"edges": [*graph["edges"], *map(list, edges)]}


def doubling_links(file):
    group = file["node/nodes/fc"]
    for level in range(14):
        inner = group.create_group("0")
        for copy in range(1, 8):
            group[f"{level}{copy}"] = inner
        group = inner


def image(**middle):
    graph = chain(**middle, lif=LIF)
    graph["nodes"]["in"]["shape"] = [1, 128, 128]
    return graph


SCALE = {"type": "Scale", "scale": 1.0}
CONV = {"type": "Conv2d", "weight": np.ones((1, 1, 3, 3))}
FILES = {
    "past 8,388,608 numbers": with_weight(
        lambda group: group.create_dataset("weight", (10**6, 10**6), "f8", chunks=(64, 64))
    ),
    "of shape [2, 2], takes it past": with_weight(
        lambda group: group.create_dataset(
            "weight", (2, 2), "f8", chunks=(20_000, 20_000), maxshape=(None, None)
        )
    ),
    "past 32,768 chunks": with_weight(
        lambda group: group.create_dataset("weight", (2000, 2000), "f8", chunks=(1, 1))
    ),
    "past 131,072 neurons": (image(**{f"i{n}": {"type": "I", "r": 1.0} for n in range(99)}), None),
    "is a link": with_weight(lambda g: g.__setitem__("weight", h5py.ExternalLink("other.h5", "w"))),
    "refers to data in another file": with_weight(
        lambda group: group.create_dataset("weight", (2, 2), "f8", external=[("other.bin", 0, 32)])
    ),
    "another file, which spikec never opens": with_weight(virtual),
    "'fc' has NaN or infinity in its weight": with_weight(
        lambda group: write(group, {"weight": np.full((2, 2), np.nan)})
    ),
    "'fc' has weights of shape [2, 3]": with_weight(
        lambda g: write(g, {"weight": np.ones((2, 3))})
    ),
    "'fc' has no numbers for its weight": with_weight(lambda group: write(group, {"weight": "os"})),
    "nested more than 8 deep": (nested(60), None),
    "graphs are nested": (sound(), lambda file: file["node/nodes"].__setitem__("me", file["node"])),
    "more than 8,192 fields": (sound(), doubling_links),
    "a cycle that has no neurons": (with_edges(chain(a=SCALE, b=SCALE, lif=LIF), "ba"), None),
    "'x', which does not exist": (with_edges(sound(), ("lif", "x")), None),
    "'odd' is a 'Izhikevich'": (chain(odd={"type": "Izhikevich"}, lif=LIF), None),
    "it has no neurons": (chain(a=SCALE), None),
    "'in' has the shape [1000000, 1000000]": (
        sound()
        | {
            "nodes": chain(fc=SCALE, lif=LIF)["nodes"]
            | {"in": {"type": "Input", "shape": [10**6] * 2}}
        },
        None,
    ),
    "'conv' has windows too large": (image(conv=CONV | {"padding": 30_000, "stride": 1000}), None),
    "'conv' has the window size": (image(conv=CONV | {"stride": 0}), None),
    "'late' must delay by 0 to 255": (chain(late={"type": "Delay", "delay": 1e6}, lif=LIF), None),
    "'lif' has a threshold that is not above": (chain(lif=LIF | {"v_threshold": -1.0}), None),
}

IMPORT_UNDER_A_CAP = """
import json, resource, sys, time
from spikec import ModelError
from spikec.commands.importing import import_nir
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (512 << 20),) * 2)
for path in sys.argv[1:]:
    start = time.monotonic()
    try:
        print(json.dumps([str(import_nir(path, path + ".onnx", framework="spikingjelly")), 0]))
    except ModelError as error:
        print(json.dumps([str(error), time.monotonic() - start]))
assert "torch" not in sys.modules
"""


def written(path, graph, change=None):
    with h5py.File(path, "w") as file:
        write(file, {"version": "1.0.0", "node": graph})
        if change:
            change(file)
    return path


def test_hostile_files_are_refused_within_seconds_under_a_memory_cap(tmp_path):
    paths = [written(tmp_path / f"{n}.nir", *recipe) for n, recipe in enumerate(FILES.values())]
    answers = run(sys.executable, "-P", "-c", IMPORT_UNDER_A_CAP, *paths).splitlines()
    for complaint, (message, seconds) in zip(FILES, map(json.loads, answers), strict=True):
        assert complaint in message
        assert "\n" not in message
        assert seconds < 10
    assert not list(tmp_path.glob("*.onnx"))


def test_a_nested_graph_within_the_limit_imports(tmp_path):
    path = written(tmp_path / "deep.nir", nested(7))
    assert import_nir(path, tmp_path / "model.onnx", framework="spikingjelly").neurons == [2]


def test_truncated_and_foreign_files_are_refused(tmp_path):
    path = written(tmp_path / "cut.nir", sound())
    whole = path.read_bytes()
    for length in range(0, len(whole), 4999):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelError, match=r"cut\.nir: (truncated|not a NIR file; spikec takes)"):
            import_nir(path, tmp_path / "model.onnx", framework="sinabs")


def test_damage_that_hangs_the_hdf5_library_is_refused(tmp_path):
    path = written(tmp_path / "hang.nir", sound())
    contents = bytearray(path.read_bytes())
    # The heap of strings now starts with free space of no length, which the library never passes.
    first_object = contents.index(b"GCOL") + 16
    contents[first_object : first_object + 16] = bytes(16)
    path.write_bytes(contents)
    with pytest.raises(ModelError, match="damaged"):
        import_nir(path, tmp_path / "model.onnx", framework="sinabs")


def test_inspect_lists_each_node_with_its_support(tmp_path):
    path = written(tmp_path / "odd.nir", chain(odd={"type": "Izhikevich"}, lif=LIF))
    layers = {layer.name: layer for layer in spikec.inspect(path).layers}
    assert [name for name, layer in layers.items() if not layer.supported] == ["odd"]
    assert "leaky integrate and fire" in layers["lif"].dynamics
    assert "tau 0.001" in str(spikec.inspect(path))
    model = import_nir(written(path, sound()), tmp_path / "m.onnx", framework="spikingjelly").model
    assert "decay 0.9, fires at V >= 1, resets to zero at once" in str(spikec.inspect(model))
