"""Files in each released format, which every later release must open whole.

Nothing in stored/ may change: a new format version gets a folder of its own. `known.json` has what
the release that wrote the files read from them.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from builder import CORES, sources_of, write_sources
from helpers import run

import spikec
from spikec.commands.golden_vectors import decisions_of, read_vectors
from spikec.commands.regression import DeviceUnderTest
from spikec.commands.verifying import Rig
from spikec.compiler import kinds, model_file
from spikec.compiler.learning import Stored
from spikec.compiler.model import graph_hash
from spikec.compiler.reference import final_scores
from spikec.targets.library import Options
from spikec.targets.project import Project

STORED = Path(__file__).with_name("stored")


def each(suffix):
    paths = sorted(STORED.glob(f"*/*{suffix}"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.stem}")


def known(path):
    return json.loads(path.with_name("known.json").read_text("utf-8"))[path.name]


def facts(model):
    described = ("hash", "channels", "classes", "rate", "label", "input_scale", "traffic")
    found = {key: getattr(model, key) for key in described} | {"floats": graph_hash(model.floats)}
    return json.loads(json.dumps(found))


def outcomes(vectors):
    model, data = vectors.model, vectors.data
    found = {"labels": data.labels, "decisions": decisions_of(model, data)}
    if kinds.is_network(model.integers):
        found["scores"] = final_scores(model.integers, data.cases).tolist()
    return found


@each(".onnx")
def test_a_model_file_opens_whole(path):
    assert facts(model_file.load(path)) == known(path)


def test_every_operator_is_in_a_stored_model():
    models = map(model_file.load, STORED.glob("*/*.onnx"))
    assert {type(node) for model in models for node in model.integers.nodes} == {*kinds.NODE_TYPES}


@each(".golden")
def test_golden_vectors_open_and_their_model_still_gives_the_same_bits(path):
    vectors = read_vectors(path)
    assert facts(vectors.model) == known(path.with_suffix(".onnx"))
    assert outcomes(vectors) == known(path)
    assert vectors.decisions == known(path)["decisions"]


@pytest.mark.parametrize("name", ["1/gestures", "1/nose", "1/modes"])
def test_new_firmware_passes_the_golden_vectors(name, tmp_path):
    spikec.compile(STORED / f"{name}.onnx", tmp_path, board="native", build=False)
    device = DeviceUnderTest(Rig(Project.open(tmp_path)))
    assert device.assert_matches_golden(STORED / f"{name}.golden").cases > 0


def model_of(store):
    return store.with_name(f"{store.stem.partition('-')[0]}.onnx")


def answers(store, options, folder):
    """Of firmware with this store, on the samples of its model's golden vectors."""
    vectors = read_vectors(model_of(store).with_suffix(".golden"))
    write_sources(sources_of(vectors.model, Options(**options), CORES["host"]), folder)
    run("gcc", "-I.", STORED / "device.c", "model.c", "-o", "device", cwd=folder)
    samples = np.concatenate(vectors.data.cases).astype("<f4").tobytes()
    return subprocess.check_output([folder / "device", store], input=samples).decode().splitlines()


@each(".store")
def test_new_firmware_takes_up_a_store(path, tmp_path):
    assert answers(path, known(path)["options"], tmp_path) == known(path)["answers"]


@each(".store")
def test_a_store_is_pulled(path, tmp_path):
    pulled = spikec.pull(model_of(path), tmp_path / "new.onnx", image=path)
    assert pulled.hash == known(path)["pulled"]


@pytest.mark.parametrize(
    ("name", "packed", "refusal"),
    [("modes-packed", False, Stored.FOREIGN), ("modes-wide", True, Stored.TOO_BIG)],
)
def test_weights_of_the_other_width_are_neither_read_nor_replaced(name, packed, refusal, tmp_path):
    found = answers(STORED / "1" / f"{name}.store", {"packed": packed}, tmp_path)
    assert found[:2] == [str(refusal.value)] * 2
