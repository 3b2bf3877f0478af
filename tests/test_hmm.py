"""The winner-take-all network on the host: reference, training, and the three experiments."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, saved
from scipy.special import logsumexp

import spikec
from spikec.commands.hmm import evaluate, matched, train
from spikec.compiler import model_file
from spikec.compiler.hmm import reference
from spikec.compiler.hmm.learned import with_learned
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.hmm.nodes import BIT, ROW_TOTAL, TRANSITION_FLOOR, circuit_of, levels_of
from spikec.compiler.learning import Learning
from spikec.datasets import Dataset, Layout, Reading, load
from spikec.targets.board_table import find_board
from spikec.training import untrained_hmm
from spikec.training.hmm_start import assembled, spike_input

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))
import hmm_maze
import hmm_replay
from hmm_chain import CHAIN, EASY, NOISY, firing_chances, observe, walk


def stream(values, labels=None):
    names = None if labels is None else [str(label) for label in labels]
    return Dataset("stream", [np.asarray(values, np.float32)], names)


def modes(steps, channels, states, seed):
    """Gaussian readings around well separated means, and the sticky states behind them."""
    random = np.random.default_rng(seed)
    truth = walk(0.94 * np.eye(states) + 0.06 / states, steps, random)
    means = 6 * ((np.arange(states)[:, None] + np.arange(channels)) % states)
    return 1000 + means[truth] + random.normal(size=(steps, channels)), truth


def true_model():
    circuit = circuit_of(untrained_hmm(np.full(225, 0.2), 4).floats)
    rows = 0.996 * CHAIN[None] + 0.001
    return assembled(
        spike_input(225), replace(circuit, weights=firing_chances(NOISY), transitions=rows)
    )


def test_the_integer_filter_follows_the_forward_algorithm():
    model, random = true_model(), np.random.default_rng(0)
    spikes, node = observe(walk(CHAIN, 1000, random), NOISY, random), circuit_of(model.floats)
    logs = spikes @ np.log(node.weights).T + (1 - spikes) @ np.log(1 - node.weights).T
    belief, beliefs, surprises = np.full(4, 0.25), [], []
    for row in logs:
        joint = row + np.log(belief @ node.transitions[0])
        belief = np.exp(joint - logsumexp(joint))
        beliefs.append(belief)
        surprises.append(-logsumexp(joint) / np.log(2))
    found = HmmMachine(model.integers).follow([spikes])
    assert np.mean(found.states == np.argmax(beliefs, 1)) > 0.98
    assert np.abs(found.probability - np.max(beliefs, 1)).mean() < 0.02
    assert np.abs(found.surprise - surprises).mean() < 0.3


def test_the_random_numbers_have_a_full_period():
    state = HmmMachine(true_model().integers).state
    assert len({reference.random(state) for _ in range(0xFFFF)}) == 0xFFFF


@pytest.mark.parametrize(
    ("chain", "rates", "accuracy", "error"),
    [
        (CHAIN, EASY, 0.995, 0.03),
        (CHAIN, NOISY, 0.83, 0.08),
        (np.roll(CHAIN, 1, 1), NOISY, 0.82, 0.08),
    ],
    ids=["easy", "noisy", "cyclic"],
)
def test_training_finds_the_chain(chain, rates, accuracy, error):
    random = np.random.default_rng(1)
    model = train(stream(observe(walk(chain, 60_000, random), rates, random)), None, 0, states=4)
    truth = walk(chain, 5000, random)
    report = evaluate(model, stream(observe(truth, rates, random), truth))
    labels = np.array(report.matching, int)
    assert min(report.accuracy_integer, report.accuracy_float) >= accuracy
    assert np.abs(report.transitions[0] - chain[np.ix_(labels, labels)]).max() <= error


@pytest.mark.parametrize("packed", [False, True])
def test_one_pass_learns_from_nothing_and_can_be_pulled(packed):
    random = np.random.default_rng(2)
    spikes, truth = observe(walk(CHAIN, 60_000, random), NOISY, random), walk(CHAIN, 5000, random)
    model, test = untrained_hmm(spikes.mean(0), 4), observe(truth, NOISY, random)
    machine = HmmMachine(model.integers, Learning(enabled=True, packed=packed))
    machine.set_learning(True)
    machine.follow([spikes])
    machine.set_learning(False)
    learned, found = machine.learned_bytes(), machine.follow([test]).states
    assert machine.learned_bytes() == learned
    assert np.mean(matched(found, truth, 4)[found] == truth) > 0.81
    assert (machine.state.transitions.sum(2) == ROW_TOTAL).all()
    assert machine.state.transitions.min() >= TRANSITION_FLOOR
    pulled = with_learned(model, learned, [])
    assert (HmmMachine(pulled.integers).follow([test]).states == found).all()
    with pytest.raises(spikec.ModelError, match="does not fit this model"):
        with_learned(model, learned[:-2], [])


@pytest.mark.parametrize(
    ("steps", "channels", "states"), [(150, 2, 2), (3000, 1, 3), (1000, 60, 3), (8000, 3, 6)]
)
def test_defaults_suit_short_and_long_recordings(steps, channels, states):
    model = train(stream(modes(steps, channels, states, 0)[0]), None, 0, states=states)
    report = evaluate(model, stream(*modes(2000, channels, states, 1)))
    assert report.accuracy_integer > 0.97
    assert report.agreement > 0.99


def test_values_out_of_place_or_range_are_unusual():
    values = np.column_stack([modes(4000, 2, 2, 0)[0], np.full(4000, 5)])
    model = train(stream(values), None, 0, states=2)
    machine, limit = HmmMachine(model.integers), circuit_of(model.integers).unusual / BIT
    usual = machine.follow([values]).surprise
    assert np.mean(usual > limit) < 0.002
    mixed, far, moved = (
        machine.follow([np.vstack([values[:50], odd])]).surprise[-1]
        for odd in ([1000, 1000, 5], [1000, 1100, 5], [1000, 1006, 50])
    )
    assert mixed > np.quantile(usual, 0.95)
    assert min(far, moved) > limit


@pytest.mark.parametrize("world", [hmm_maze.MAZE, hmm_maze.RING], ids=["maze", "ring"])
def test_moves_alone_give_the_state(world):
    model, units = hmm_maze.learn(world, 0)
    moves, states = hmm_maze.wander(world, 1001, np.random.default_rng(1))
    assert sorted(units) == [0, 1, 2, 3]
    assert (hmm_maze.follow_blind(model, moves, units[states]) == units[states[1:]]).all()


def test_replay_takes_each_branch_as_often_as_training_did():
    model, frames = hmm_replay.learn(0)
    shares = hmm_replay.shares_of_paths(frames[hmm_replay.replay(model, frames, 2000)])
    assert shares.sum() >= 0.99
    assert shares[0] == pytest.approx(0.7, abs=0.05)


def test_occupancy_from_light(public_data):
    reading = Reading(Layout.STEPS, "Occupancy", ["Light"])
    training, *tests = (
        load(public_data / f"recordings/occupancy/data{name}.txt", reading)
        for name in ("training", "test", "test2")
    )
    model = train(replace(training, labels=None), None, 0, states=2)
    for data, least in zip(tests, (0.95, 0.80), strict=True):
        report = evaluate(model, data)
        assert report.matching == evaluate(model, training).matching
        assert report.accuracy_integer >= least


def test_the_command_line_trains_without_looking_at_labels(tmp_path):
    values, truth = modes(500, 2, 2, 0)
    rows = [f"{a:.2f},{b:.2f}" for a, b in values]
    named = map(",".join, zip(rows, np.array(["idle", "busy"])[truth], strict=True))
    (tmp_path / "plain.csv").write_text("\n".join(["a,b", *rows]))
    (tmp_path / "named.csv").write_text("\n".join(["a,b,label", *named]))
    model, data = tmp_path / "plain.onnx", tmp_path / "named.csv"
    done = cli(
        "train", tmp_path / "plain.csv", "-o", model, "--kind", "hmm", "--states", 2, "--json"
    )
    with_labels = spikec.train(data, tmp_path / "named.onnx", kind="hmm", states=2)
    assert json.loads(done.stdout)["hash"] == with_labels.hash
    report = json.loads(spikec.eval(model, data).to_json())
    assert report["accuracy_integer"] > 0.98
    assert sorted(report["matching"]) == ["busy", "idle"]
    assert len(report["surprise"]) == len(report["probability"]) == report["steps"] == 500
    assert spikec.eval(model, tmp_path / "plain.csv").accuracy_integer is None


def test_a_board_gets_a_coarser_code():
    data = stream(modes(2000, 14, 4, 0)[0])
    free, small = (train(data, board, 0, states=4) for board in (None, find_board("uno")))
    assert levels_of(small.integers) < levels_of(free.integers)


@pytest.mark.parametrize(
    ("values", "options", "complaint"),
    [
        (np.eye(40), {}, "needs --states"),
        (np.eye(40), {"states": 1}, "--states must be from 2 to 32, not 1"),
        (np.eye(40), {"states": 2, "mode": "viterbi"}, "unknown mode 'viterbi'"),
        (np.eye(3), {"states": 2}, r"3 step\(s\) are too few"),
        (np.full((40, 2), 7), {"states": 2}, "no channel ever changes"),
        (np.eye(10, 4097), {"states": 2}, "4097 channels are too many"),
    ],
)
def test_bad_requests_name_their_cause(values, options, complaint):
    with pytest.raises((spikec.ModelError, spikec.DataError), match=complaint):
        train(stream(values), None, 0, **options)


def test_a_model_is_checked_and_survives_its_file(tmp_path):
    model = true_model()
    assert model_file.load(saved(model, tmp_path)).hash == model.hash
    first, node = model.integers.nodes
    for change, complaint in (
        ({"weights": node.weights * 0}, "weights outside 1 to 254"),
        ({"transitions": node.transitions + 1}, "do not add up to one"),
        ({"row_counts": node.row_counts * 0}, "row_counts outside"),
        ({"seed": 0}, "needs seed of 1 to 65535"),
    ):
        with pytest.raises(spikec.ModelError, match=complaint):
            replace(model, integers=replace(model.integers, nodes=(first, replace(node, **change))))


def test_spare_states_take_their_commonest_label():
    pairs = [(0, 1)] * 5 + [(1, 0)] * 5 + [(2, 1)] * 2 + [(2, 0)]
    found, truth = np.array(pairs).T
    assert matched(found, truth, 3).tolist() == [1, 0, 1]


def test_dropouts_do_not_take_the_levels_and_values_are_not_taken_for_spikes(tmp_path):
    random = np.random.default_rng(0)
    truth = np.repeat(random.integers(0, 3, 60), 50)
    current = np.where(random.random(3000) < 0.02, -999, truth + random.normal(0, 0.1, 3000))
    np.savez(tmp_path / "values.npz", x=current[:, None], y=truth)
    trained = spikec.train(tmp_path / "values.npz", tmp_path / "m.onnx", kind="hmm", states=3)
    assert trained.accuracy_training > 0.95
    np.savez(tmp_path / "spikes.npz", x=truth[:, None] > 0)
    spikec.train(tmp_path / "spikes.npz", tmp_path / "m.onnx", kind="hmm", states=2)
    with pytest.raises(spikec.DataError, match="but the model takes spikes"):
        spikec.eval(tmp_path / "m.onnx", tmp_path / "values.npz")
