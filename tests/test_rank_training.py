import json

import numpy as np
import pytest
from helpers import cli

import spikec
from spikec.training.rank_references import shares


def smells(folder, name, cases=90, seed=0, shuffled=False):
    """Three smells over eight sensors, each case at its own concentration."""
    random = np.random.default_rng(seed)
    labels = np.arange(cases) * 3 // cases
    signatures = np.random.default_rng(99).normal(0, 1, (3, 8)) + np.linspace(3, 16, 8)
    rows = np.exp(
        signatures[labels] + random.normal(0, 0.1, (cases, 8)) + random.normal(size=(cases, 1))
    )
    order = random.permutation(cases) if shuffled else slice(None)
    np.savez(folder / name, x=rows[order], y=labels[order])
    return folder / name


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"references": "score"},
        {"references": "rce", "distance": "l1"},
        {"encoder": "early"},
        {"encoder": "paper", "constants": np.linspace(3, 16, 8).tolist()},
    ],
    ids=str,
)
def test_each_option_learns_and_the_row_order_changes_nothing(options, tmp_path):
    hashes = {
        spikec.train(
            smells(tmp_path, "a.npz", shuffled=shuffled),
            tmp_path / "m.onnx",
            kind="rank",
            validate=shuffled,
            **options,
        ).hash
        for shuffled in (False, True)
    }
    result = spikec.eval(tmp_path / "m.onnx", smells(tmp_path, "b.npz", seed=1))
    assert len(hashes) == 1
    assert result.accuracy_forced > 0.9
    assert result.agreement > 0.95
    assert result.spikes_to_decision < 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margin": 0}, "--margin must be from 1 to 17"),
        ({"encoder": "paper", "constants": [1, np.nan] * 4}, "must be 8 positive numbers"),
        ({"encoder": "paper", "constants": [1, np.inf] * 4}, "must be 8 positive numbers"),
    ],
)
def test_bad_options_are_named(options, message, tmp_path):
    with pytest.raises(spikec.ModelError, match=message):
        spikec.train(smells(tmp_path, "a.npz", 9), tmp_path / "m.onnx", kind="rank", **options)


def test_orders_of_spikes_as_training_data(tmp_path):
    table = tmp_path / "orders.csv"
    table.write_text("p,q,r,s,label\n" + "0,1,2,3,up\n3,2,1,0,down\n1,0,2,3,up\n3,2,0,1,down\n")
    cli("train", table, "-o", tmp_path / "m.onnx", "--kind", "rank", "--encoder", "orders")
    report = json.loads(cli("eval", tmp_path / "m.onnx", table, "--json").stdout)
    assert (report["accuracy_forced"], report["spikes_to_decision"], report["prototypes"]) == (
        1,
        1,
        2,
    )
    table.write_text("0,1,2,3,up\n3,3,1,0,down\n")
    with pytest.raises(spikec.DataError, match="case 2 is not an order"):
        spikec.train(table, tmp_path / "m.onnx", kind="rank", encoder="orders", label="5")


def test_eval_finds_the_label_and_the_columns_that_training_used(tmp_path):
    table = tmp_path / "a.csv"
    table.write_text("smell,p,q,r\n" + "up,1,50,900\ndown,900,50,1\n" * 3)
    spikec.train(table, tmp_path / "m.onnx", kind="rank", label="smell", columns="p,r")
    table.write_text("R;Smell;P\n900;UP;1\n1;down;900\n")
    assert spikec.eval(tmp_path / "m.onnx", table).accuracy_forced == 1


def test_a_budget_is_shared_equally_as_far_as_classes_can_use_it():
    assert shares(np.array([100, 2, 100]), 24).tolist() == [11, 2, 11]


def test_the_device_learns_drifted_gases(public_data, tmp_path):
    gas = public_data / "gas"
    lines = (gas / "batch5.dat").read_text().splitlines(keepends=True)
    (tmp_path / "lessons.dat").write_text("".join(lines[::9]))
    (tmp_path / "rest.dat").write_text("".join(line for line in lines if line not in lines[::9]))
    model = spikec.train(
        gas / "batch1.dat", tmp_path / "nose.onnx", kind="rank", validate=False
    ).model
    spikec.compile(model, tmp_path / "nose", board="uno")
    before = spikec.eval(model, tmp_path / "rest.dat")
    after = spikec.verify(tmp_path / "nose", tmp_path / "rest.dat", learn=tmp_path / "lessons.dat")
    assert after.mismatches == 0
    assert before.accuracy_forced < 0.7 < 0.9 < after.accuracy_forced
