"""Damaged golden vectors are refused in a line, before anything uses them."""

import json
import zipfile

import numpy as np
import pytest
from helpers import saved
from matchers import random_matcher

import spikec
from spikec.commands.golden_vectors import read_vectors


@pytest.fixture
def vectors(tmp_path):
    np.savez(tmp_path / "rows.npz", x=np.ones((2, 16)), y=["0", "1"])
    model = saved(random_matcher(1), tmp_path)
    return spikec.golden(model, tmp_path / "rows.npz", tmp_path / "vectors.golden").file


def repack(path, index=(), members=(), packing=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    contents["vectors.json"] = json.dumps(json.loads(contents["vectors.json"]) | dict(index))
    with zipfile.ZipFile(path, "w", packing) as archive:
        for name, member in (contents | dict(members)).items():
            archive.writestr(name, member)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ({"index": {"labels": ["0", 1.5]}}, "labels do not fit"),
        ({"index": {"labels": ["0"]}}, "labels do not fit"),
        ({"index": {"labels": 3}}, "not readable"),
        ({"index": {"lengths": [2, 0]}}, "lengths"),
        ({"index": {"lengths": [3, -1]}}, "lengths"),
        ({"index": {"lengths": [2], "labels": None}}, "lengths"),
        ({"members": {"samples.f32": np.full(32, np.nan, "<f4").tobytes()}}, "not a finite"),
        ({"members": {"model.onnx": b"\xff" * 9}}, "not readable"),
        ({"members": {"vectors.json": b" " * (17 << 20)}}, "at most 16 MiB"),
        ({"packing": zipfile.ZIP_BZIP2}, "not packed with deflate"),
    ],
)
def test_contents_that_do_not_fit_together_are_refused(damage, complaint, vectors):
    repack(vectors)
    assert read_vectors(vectors).data.labels == ["0", "1"]
    repack(vectors, **damage)
    with pytest.raises(spikec.DataError, match=rf"vectors\.golden: .*{complaint}"):
        read_vectors(vectors)


def test_any_changed_byte_of_the_directory_is_harmless_or_refused(vectors):
    sound, refused = vectors.read_bytes(), 0
    for at in range(sound.index(b"PK\1\2"), len(sound)):
        vectors.write_bytes(sound[:at] + bytes([sound[at] ^ 0xA1]) + sound[at + 1 :])
        try:
            assert read_vectors(vectors).data.labels == ["0", "1"]
        except spikec.DataError:
            refused += 1
    assert refused > 50
