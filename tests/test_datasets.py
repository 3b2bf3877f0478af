import zipfile

import numpy as np
import pytest
from aeon.datasets import load_from_ts_file

from spikec.commands.demonstration import bundled_data
from spikec.datasets import DataError, Dataset, load

TS = "@dimensions 2\n@classLabel true Up Down\n@data\n1,2,3:4,5,6:Up\n7,8:9,10:Down\n"


@pytest.mark.parametrize("name", ["BasicMotions", "JapaneseVowels", "GunPoint"])
def test_ts_files_read_as_in_aeon(name):
    path = bundled_data(name, "TRAIN")
    data, (cases, labels) = load(path), load_from_ts_file(str(path))
    assert [label.lower() for label in data.labels] == list(labels)
    for ours, theirs in zip(data.cases, cases, strict=True):
        np.testing.assert_array_equal(ours, theirs.T.astype(np.float32))


@pytest.mark.parametrize(
    "text",
    [
        TS,
        TS.replace("\n", "\r\n"),
        "\ufeff" + TS,
        pytest.param(TS.replace("2\n", "9" * 5000 + "\n", 1), id="absurd count"),
        "My recordings\n# made today\n" + TS.replace("\n", "\n\n"),
        TS.replace("@classLabel", "@CLASSLABEL").replace(",", ", ").replace(":", " : "),
        TS.replace("7,8:9,10", "7,8,?:9,10,NaN").rstrip(),
    ],
)
def test_spellings_of_a_ts_file(text, tmp_path):
    (tmp_path / "a.TS").write_bytes(text.encode())
    data = load(tmp_path / "a.TS")
    assert [case.tolist() for case in data.cases] == [[[1, 4], [2, 5], [3, 6]], [[7, 9], [8, 10]]]
    assert data.labels == ["Up", "Down"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (TS[:20], "no @data line"),
        (TS[: TS.index("1,")], "no cases"),
        (TS[:-8], "line 5: it ends in '9,'.*cut short"),
        (TS.replace("5,", "?,"), "line 4, sample 2, channel 2: the value is nan"),
        (TS.replace("5,", "1e99,"), "not a finite 32-bit number"),
        (TS.replace("5,", "five,"), "line 4: .*five"),
        (TS.replace("5,", ""), "line 4: channel 2 has 2 values, not 3"),
        (TS.replace(":9,10", ""), "line 5: 1 channel.*has 2"),
        ("@timeStamps true\n" + TS, "line 1: time stamps"),
    ],
)
def test_faults_in_a_ts_file_are_placed(text, message, tmp_path):
    (tmp_path / "a.ts").write_text(text)
    with pytest.raises(DataError, match=rf"a\.ts: .*{message}"):
        load(tmp_path / "a.ts")


def test_in_a_ts_file_only_the_labels_must_be_utf8(tmp_path):
    (tmp_path / "a.ts").write_text("# café\n" + TS, "latin-1")
    assert load(tmp_path / "a.ts").labels == ["Up", "Down"]
    (tmp_path / "a.ts").write_text(TS.replace("Up", "Café"), "latin-1")
    with pytest.raises(DataError, match=r"'Caf.' is not UTF-8"):
        load(tmp_path / "a.ts")


def test_labels_are_the_same_by_value_and_underscores_make_no_number():
    data = Dataset("", [], ["1_10", "11_0", "110", "110.0", "1.1e2"])
    assert data.classes() == ("110", "11_0", "1_10")


def test_npz_shapes_padding_and_labels(tmp_path):
    path, x = tmp_path / "a.npz", np.arange(24.0).reshape(2, 3, 2, 2)
    x[1, 2] = np.nan
    np.savez(path, x=x, y=[10.0, 2.0])
    data = load(path)
    assert [case.shape for case in data.cases] == [(3, 4), (2, 4)]
    assert data.cases[0][1].tolist() == [4, 5, 6, 7]
    assert data.classes() == ("2", "10")
    assert data.class_indices(["2.0", "other"]).tolist() == [2, 0]
    np.savez(path, x=np.ones((5, 2), np.uint8))
    assert (load(path).cases[0].shape, load(path).labels) == ((5, 2), None)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": [1]}, r"no array named x \(it holds data\)"),
        ({"x": np.ones((0, 3, 2))}, "x has shape"),
        ({"x": np.ones((2, 3, 2)), "y": [1]}, "x reads as 2 case"),
        ({"x": np.ones((2, 3, 2)), "y": [1, np.nan]}, "label of case 2 is missing"),
        ({"x": [[[1], [np.nan], [1]]]}, "case 1, sample 2, channel 1"),
        ({"x": np.ones((2, 3, 2)), "y": ["up", " "]}, "one of the labels is empty"),
        ({"x": np.ones((2, 3, 2)), "y": [b"up", b"caf\xe9"]}, "'caf.' is not UTF-8"),
        ({"x": np.array([{}], object)}, "cannot read x.npy"),
    ],
)
def test_faults_in_an_npz_file_are_named(arrays, message, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(DataError, match=message):
        load(tmp_path / "a.npz")


@pytest.mark.parametrize("damage", [b"'descr': ',,,'", b"[]:      '|i1'", b"'descr': ()   "])
def test_a_damaged_header_of_an_array_is_refused(damage, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((2, 2), np.int8))
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr(
            "x.npy", (tmp_path / "x.npy").read_bytes().replace(b"'descr': '|i1'", damage)
        )
    with pytest.raises(DataError, match="damaged"):
        load(tmp_path / "a.npz")


def test_every_truncation_of_an_npz_file_is_refused(tmp_path):
    path = tmp_path / "a.npz"
    np.savez_compressed(path, x=np.ones((2, 3, 2)), y=[0, 1])
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(DataError, match=r"empty|truncated"):
            load(path)
