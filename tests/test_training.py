import numpy as np
import pytest
import torch

import spikec
from spikec.commands.demonstration import bundled_data
from spikec.training.presets import paper
from spikec.training.rules import default_design
from spikec.training.task import Task


@pytest.fixture(scope="module")
def default_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("default") / "motion.onnx"
    return spikec.train(bundled_data("BasicMotions", "TRAIN"), path, validate=False).model


# Half the instructions of an int8 CNN on CMSIS-NN.
@pytest.mark.parametrize(("board", "most"), [("nucleo_f411re", 8287), ("nucleo_l073rz", 16_680)])
def test_the_default_classifier_stays_cheap(board, most, default_model, tmp_path):
    project = spikec.compile(default_model, tmp_path / "project", board=board).project
    checked = spikec.verify(project, bundled_data("BasicMotions", "TRAIN"))
    assert (checked.mismatches, checked.accuracy) == (0, 1)
    assert checked.cost_per_case <= most


def test_classes_that_differ_only_in_pitch_get_short_steps_and_one_bin(tmp_path):
    random, y = np.random.default_rng(0), np.arange(120) % 3
    pitch, (phase, size) = np.array([0.3, 0.45, 0.7])[y, None], random.random((2, 120, 1))
    x = (0.5 + 1.5 * size) * np.sin(pitch * np.arange(400) + 7 * phase)
    x = (x + 0.3 * random.normal(size=x.shape))[..., None]
    design = default_design(Task(list(torch.tensor(x[:90]).float()), torch.tensor(y[:90]), 3))
    assert (design.factor <= 10, design.bins) == (True, 1)
    np.savez(tmp_path / "train.npz", x=x[:90], y=y[:90])
    np.savez(tmp_path / "test.npz", x=x[90:], y=y[90:])
    model = spikec.train(tmp_path / "train.npz", tmp_path / "model.onnx", validate=False).model
    assert spikec.eval(model, tmp_path / "test.npz").accuracy_integer >= 0.9


def test_unequal_lengths(tmp_path):
    model = spikec.train(
        bundled_data("JapaneseVowels", "TRAIN"), tmp_path / "vowels.onnx", validate=False
    ).model
    result = spikec.eval(model, bundled_data("JapaneseVowels", "TEST"))
    assert result.accuracy_integer > 0.94
    assert result.agreement > 0.98


def test_awkward_channels_train_and_the_network_shrinks_to_fit_an_uno(tmp_path):
    random, y = np.random.default_rng(0), np.arange(60) % 2
    x = random.normal(size=(60, 8, 28)) * 10.0 ** random.integers(-6, 6, 28)
    x[:, :, 0] = 101_325 + random.normal(size=(60, 8)) + 4 * y[:, None]
    x[:, :, 1] = 7
    np.savez(tmp_path / "train.npz", x=x[:40], y=y[:40])
    np.savez(tmp_path / "test.npz", x=x[40:], y=y[40:])
    trained = spikec.train(
        tmp_path / "train.npz", tmp_path / "model.onnx", board="uno", validate=False
    )
    spikec.compile(trained.model, tmp_path / "project", board="uno")
    checked = spikec.verify(tmp_path / "project", tmp_path / "test.npz")
    assert (checked.mismatches, checked.accuracy >= 0.9) == (0, True)


def test_the_paper_preset_has_the_papers_shape():
    ((network, _),) = paper(Task([torch.zeros(144, 9)], torch.zeros(1), classes=25))
    assert [layer.weight.shape for layer in network.layers] == [(45, 300), (300, 300), (300, 25)]
    assert network.sampler.factor == 1


def test_what_cannot_fit_is_refused_before_training(motions, tmp_path):
    with pytest.raises(spikec.FitError, match="does not fit uno"):
        spikec.train(motions, tmp_path / "model.onnx", preset="paper", board="uno")


@pytest.mark.long
def test_articulary_words_on_an_uno(public_data, tmp_path):
    stem = public_data / "uea" / "ArticularyWordRecognition" / "ArticularyWordRecognition"
    model = spikec.train(
        f"{stem}_TRAIN.ts", tmp_path / "words.onnx", board="uno", validate=False
    ).model
    spikec.compile(model, tmp_path / "project", board="uno")
    checked = spikec.verify(tmp_path / "project", f"{stem}_TEST.ts")
    assert (checked.cases, checked.mismatches) == (300, 0)
    assert checked.accuracy >= 0.96
