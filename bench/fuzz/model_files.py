"""Targets of readers.py: model files, golden vectors, device stores and NIR graphs.

An input picks a sound file and damages it: byte by byte, or field by field with its checksums made
right, as a careless tool might. What is accepted is then used.
"""

import io
import json
import struct
import zipfile
import zlib
from contextlib import suppress
from itertools import pairwise
from unittest import mock

import numpy as np
import onnx
from edits import edited, spliced, zipped
from generated import random_model
from helpers import saved
from onnx import numpy_helper

from spikec.commands import golden_vectors, importing
from spikec.commands.kinds import kind_named
from spikec.compiler import journal, kinds, model_file
from spikec.compiler.errors import ModelError
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.importers import nir_file, typical_input
from spikec.compiler.importers.network import Encoding
from spikec.compiler.importers.nir_dynamics import Framework, ResetChoice
from spikec.compiler.importers.nir_network import KINDS
from spikec.compiler.learning import Learning
from spikec.compiler.rank.machine import RankMachine
from spikec.datasets import DataError, Dataset
from spikec.targets.board_table import BOARDS
from spikec.targets.kinds import library_for
from spikec.targets.library import Options

MODELS = [random_model(seed)[0] for seed in (*range(1, 20), 28, 29)]


def rows(model):
    """A case that any model takes: a matcher's is one order of its sensors."""
    order = np.arange(len(model.channels), dtype=np.float32)[None]
    return order.repeat(1 if kinds.kind_of(model.integers) == "rank" else 3, axis=0)


def use(model):
    golden_vectors.decisions_of(model, Dataset("case", [rows(model)]))
    library_for(model, BOARDS["native"], "model", Options())


def repeatedly(fuzz):
    return range(fuzz.ConsumeIntInRange(1, 3))


class Target:
    """An input is a list of choices, so random bytes make a sound start."""

    def __init__(self):
        for model in MODELS[7:9]:
            use(model)  # so that no input pays for imports
        self.first_inputs = [np.random.default_rng(seed).bytes(64) for seed in range(64)]
        self.options = ["-max_len=96"]


class ModelFiles(Target):
    def __init__(self, folder):
        super().__init__()
        self.path, self.files = folder / "model.onnx", list(map(model_file.serialise, MODELS))
        texts = (
            each.s.decode()
            for file in self.files
            for call in onnx.load_from_string(file).graph.node
            for each in call.attribute
        )
        self.words = sorted(
            {
                *texts,
                *(node.name for m in MODELS for node in m.integers.nodes),
                *(kind.__name__ for kind in kinds.NODE_TYPES),
            }
        )

    def __call__(self, fuzz):
        contents = fuzz.PickValueInList(self.files)
        damage = self.with_edits if fuzz.ConsumeIntInRange(0, 3) else spliced
        self.path.write_bytes(damage(fuzz, contents))
        # A wrong checksum alone is no refusal: a tool could have made it right.
        made, make = [], model_file.Model
        with (
            mock.patch.object(
                model_file, "Model", lambda *parts: made.append(make(*parts)) or made[0]
            ),
            suppress(ModelError),
        ):
            model_file.load(self.path)
        if not made:
            raise ModelError("refused")
        use(*made)

    def with_edits(self, fuzz, contents):
        proto = onnx.load_from_string(contents)
        for _ in repeatedly(fuzz):
            call, how = fuzz.PickValueInList(list(proto.graph.node)), fuzz.ConsumeIntInRange(0, 15)
            if how == 15:
                entry = proto.metadata_props[0]
                entry.value = json.dumps(edited(fuzz, json.loads(entry.value), self.words))
            elif how == 14:
                call.op_type = fuzz.PickValueInList(self.words)
            elif how == 13:
                (call.input if fuzz.ConsumeBool() else call.output)[0] = fuzz.PickValueInList(
                    self.words
                )
            elif call.attribute:
                self.edit_parameter(fuzz, call, remove=how == 12)
        return proto.SerializeToString()

    def edit_parameter(self, fuzz, call, remove):
        """In one form of the graph, or in both."""
        chosen = fuzz.PickValueInList(list(call.attribute))
        names = {chosen.name, *[f"integer_{chosen.name}"] * fuzz.ConsumeBool()}
        array = numpy_helper.to_array(chosen.t) if chosen.HasField("t") else np.array("")
        value = edited(
            fuzz, array.astype(np.int32) if array.dtype.kind == "i" else array, self.words
        )
        for attribute in [each for each in call.attribute if each.name in names]:
            if remove:
                call.attribute.remove(attribute)
            elif value.dtype.kind == "U":
                attribute.s = "".join(value.flat).encode()
            else:
                attribute.t.CopyFrom(
                    numpy_helper.from_array(
                        value.astype(np.int32 if value.dtype.kind == "i" else float)
                    )
                )


class GoldenVectors(Target):
    def __init__(self, folder):
        super().__init__()
        self.path, self.files = folder / "vectors.zip", []
        for model in MODELS[::4] + MODELS[7:9]:
            np.savez(folder / "x.npz", x=np.stack([rows(model)] * 2), y=model.classes[:1] * 2)
            with suppress(DataError):
                golden_vectors.golden(saved(model, folder), folder / "x.npz", self.path)
                self.files.append(self.path.read_bytes())

    def __call__(self, fuzz):
        damage = self.with_edits if fuzz.ConsumeBool() else self.with_damaged_directory
        self.path.write_bytes(damage(fuzz, fuzz.PickValueInList(self.files)))
        vectors = golden_vectors.read_vectors(self.path)
        golden_vectors.decisions_of(vectors.model, vectors.data)

    @staticmethod
    def with_damaged_directory(fuzz, contents):
        """Elsewhere any damage is only a wrong CRC."""
        return (
            spliced(fuzz, contents[:99]) + contents[99:]
            if fuzz.ConsumeBool()
            else contents[:-200] + spliced(fuzz, contents[-200:])
        )

    @staticmethod
    def with_edits(fuzz, contents):
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        for _ in repeatedly(fuzz):
            name = fuzz.PickValueInList(["vectors.json"] * 4 + list(members))
            with suppress(ValueError):  # after a splice it may be JSON no more
                if name == "vectors.json" and fuzz.ConsumeIntInRange(0, 7):
                    index = edited(fuzz, json.loads(members[name]), ["0", "other"])
                    members[name] = json.dumps(index).encode()
                    continue
            members[name] = spliced(fuzz, members[name]) or b"?"
        return zipped(members)


class Stores(Target):
    """The host's reader of a device's store, as `pull` uses it."""

    def __init__(self, folder):
        super().__init__()
        learning = Learning(capacity=4, enabled=True)
        self.subjects = []
        for model in MODELS:
            if (kind := kinds.kind_of(model.integers)) != "srm":
                machine = {"rank": RankMachine, "hmm": HmmMachine}[kind](model.integers, learning)
                if kind == "rank":
                    for sensor in reversed(range(len(model.channels))):
                        machine.spike(sensor)
                    machine.learn(200)
                self.subjects.append((model, kind_named(kind), machine.learned_bytes()))

    def __call__(self, fuzz):
        model, kind, learned = fuzz.PickValueInList(self.subjects)
        learned = spliced(fuzz, learned)
        head = struct.pack("<2sBxIHH", b"SK", 1, journal.model_id(model), len(learned), 1)
        image = (head + struct.pack("<I", zlib.crc32(head + learned)) + learned).ljust(
            2 * len(learned) + 48
        )
        image = image if fuzz.ConsumeIntInRange(0, 7) else spliced(fuzz, image)
        use(kind.with_learned(model, journal.latest(image, model), []))


def nir_graphs():
    def graph(shape, extra=(), **middle):
        nodes = {"in": {"type": "Input", "shape": shape}, **middle, "out": {"type": "Output"}}
        return {"type": "NIRGraph", "nodes": nodes, "edges": [*pairwise(nodes), *extra]}

    def node(kind, **fields):
        return {"type": kind, **fields}

    ones, random = np.ones(3), np.random.default_rng(0).normal
    leak = {"r": 10 * ones, "v_leak": 0 * ones, "v_threshold": ones, "v_reset": 0 * ones}
    lif = node("LIF", tau=0.01 * ones, **leak)
    cuba = node("CubaLIF", tau_mem=0.01 * ones, tau_syn=0.005 * ones, w_in=ones, **leak)
    affine = node("Affine", weight=random(size=(3, 3)), bias=random(size=3))
    delay, fire = node("Delay", delay=0.002 * ones), node("IF", r=1, v_threshold=1)
    sliding = {"bias": [0, 1], "stride": 1, "padding": 1, "dilation": 1, "groups": 1}
    pooling = {"kernel_size": [2, 2], "stride": [2, 2], "padding": [0, 0]}
    yield graph([3], a=affine, b=lif, c=delay, d=node("Scale", scale=ones), e=lif | {"type": "LI"})
    yield graph([3], [("c", "a")], a=affine, b=cuba, c=node("Linear", weight=np.eye(3)), d=lif)
    yield graph(
        [3], a=affine, b=graph([3], [("a", "a")], a=cuba), c=node("Threshold", threshold=ones)
    )
    for pool in ("SumPool2d", "AvgPool2d"):
        conv = node("Conv2d", weight=random(size=(2, 1, 3, 3)), input_shape=[4, 4], **sliding)
        flatten = node("Flatten", start_dim=0, end_dim=-1)
        yield graph([1, 4, 4], a=conv, b=fire, c=node(pool, **pooling), d=flatten, e=fire)
    conv = node("Conv1d", weight=random(size=(2, 2, 3)), input_shape=5, **sliding)
    yield graph([2, 5], a=conv | {"padding": "same"}, b=node("I", r=1))


def as_read(value):
    """HDF5 gives only groups, and arrays of floats or of text."""
    if isinstance(value, dict):
        return {key: as_read(each) for key, each in value.items()}
    array = np.array(value)
    return (
        array
        if array.dtype.kind == "U"
        else np.zeros(0)
        if array.dtype == object
        else array.astype(float)
    )


class NirFiles(Target):
    """From the plain data that hdf5_reader.py hands over; that runs apart, under a watchdog."""

    def __init__(self, folder):
        super().__init__()
        self.path = folder / "graph.nir"
        self.path.write_bytes(b"\x89HDF")
        self.trees = [as_read({"version": "1.0.4", "node": graph}) for graph in nir_graphs()]
        self.words = [*KINDS, "NIRGraph", "same", "valid", "in", "out", *"abcde", "b.in", "b.out"]
        typical_input._GENERATED_CASES, typical_input._GENERATED_STEPS = 2, 3

    def __call__(self, fuzz):
        tree = fuzz.PickValueInList(self.trees)
        options = {
            "framework": fuzz.PickValueInList(list(Framework)),
            "encoding": fuzz.PickValueInList([Encoding.SPIKES, Encoding.VALUES]),
            "reset": fuzz.PickValueInList([*ResetChoice, None]),
            "dt": fuzz.PickValueInList([1e-3, 1e-3, None]),
        }
        nodes = dict(tree["node"]["nodes"])
        for _ in repeatedly(fuzz):
            name = fuzz.PickValueInList(list(nodes))
            nodes[name] = edited(fuzz, nodes[name], self.words)
        tree = tree | {"node": tree["node"] | {"nodes": nodes}}
        tree = as_read(edited(fuzz, tree, self.words) if fuzz.ConsumeBool() else tree)
        with mock.patch.object(
            nir_file, "_contents", lambda _: tree if isinstance(tree, dict) else {}
        ):
            importing.import_nir(
                self.path, self.path.with_suffix(".onnx"), min_agreement=0, **options
            )
