"""docs/rank.md, with values worked out from its rules."""

from dataclasses import replace

import numpy as np
import pytest
from matchers import random_matcher

from spikec.compiler.ir import SAMPLES, Graph
from spikec.compiler.learning import Learning
from spikec.compiler.rank.learned import with_learned
from spikec.compiler.rank.machine import EVERYTHING, Lesson, RankMachine, Status
from spikec.compiler.rank.nodes import Distance, OrderInput, RankMatcher, matcher_of
from spikec.compiler.rank.reference import (
    distances_between,
    firing_orders,
    latencies,
    read_readings,
    recognise_rows,
)
from spikec.targets.rank_script import inputs_of

RISING, FALLING, STRANGE, ODD = [0, 1, 2, 3], [3, 2, 1, 0], [2, 3, 0, 1], [1, 3, 0, 2]


def machine(**learning):
    matcher = RankMatcher(
        name="matcher",
        source="input",
        size=2,
        ranks=np.array([RISING, FALLING]),
        owners=np.array([0, 1]),
        fields=np.array([2, 2]),
        distance=Distance.FOOTRULE,
        margin=2,
        max_field=2,
        usual=16,
    )
    nodes = (OrderInput(name="input", source=SAMPLES, size=4), matcher)
    return RankMachine(Graph(nodes, integer=True), Learning(**learning))


def answer(matcher, order):
    matcher.step(np.array(order))
    matcher.finish()
    return matcher.decision


def test_distances_are_half_the_footrule_or_the_l1_of_sensor_numbers():
    ranks = np.argsort(np.random.default_rng(0).random((9, 16)))
    orders = np.argsort(ranks)
    footrule, l1 = (np.abs(each[:, None] - each).sum(2) for each in (ranks, orders))
    assert (2 * distances_between(Distance.FOOTRULE, ranks, ranks) == footrule).all()
    assert (distances_between(Distance.L1, ranks, ranks) == l1).all()


def test_an_early_answer_is_provisional_and_may_end_unknown():
    matcher = machine(log=1)
    assert matcher.spike(3)
    assert (matcher.decision, matcher.nearest()) == (1, [1, 0, 0, 3])
    for sensor in (0, 1, 2):
        matcher.spike(sensor)
    matcher.finish()
    assert (matcher.decision, matcher.judge()[0]) == (-1, Status.UNFAMILIAR)
    assert (matcher.log, matcher.drift()) == ([[3, 0, 1, 2]], 112)


def test_repeats_and_foreign_sensors_are_ignored_and_a_short_frame_stays_provisional():
    matcher = machine(capacity=1)
    assert answer(matcher, [0, 0, 9, 1]) == 0
    assert (matcher.order, matcher.finished) == ([0, 1], False)
    assert matcher.learn(1) is Lesson.INCOMPLETE
    assert answer(matcher, [9, 9, 9, 9]) == -1


def test_zero_negative_and_missing_readings_count_as_the_lowest():
    encoder = random_matcher(1).integers.input
    rows = np.repeat([[0], [-5], [np.nan], [1e-9]], 16, axis=1)
    assert (read_readings(encoder, rows) == 1).all()
    plain = replace(encoder, centred=False, offset=np.zeros(16, int), gain=np.full(16, 256))
    readings = np.array([0, 1, 2, 3, 10**8, 2**32 - 1, *[1] * 10])
    assert latencies(plain, readings)[:6].tolist() == [0, 0, 256, 406, 6803, 8191]


def test_learning_a_new_class_a_full_store_and_forgetting():
    matcher = machine(capacity=1, log=2)
    answer(matcher, RISING)
    assert matcher.learn(0) is Lesson.ALREADY_KNOWN
    answer(matcher, ODD)
    assert matcher.learn_logged(0, 7) is Lesson.LEARNED
    assert (answer(matcher, ODD), matcher.log) == (7, [])
    answer(matcher, STRANGE)
    before = matcher.learned_bytes()
    assert (matcher.learn(3), matcher.learned_bytes()) == (Lesson.FULL, before)
    matcher.forget(0)
    assert answer(matcher, RISING) == -1
    matcher.forget(EVERYTHING)
    assert (answer(matcher, RISING), answer(matcher, ODD)) == (0, -1)


def test_retiring_drops_the_prototype_that_was_nearest_longest_ago():
    matcher = machine(capacity=2, retire=True)
    for order, label in ((ODD, 5), (STRANGE, 6)):
        answer(matcher, order)
        matcher.learn(label)
    answer(matcher, ODD)
    matcher.step(np.array([3, 0, 1, 2]))
    matcher.learn(7)
    assert [each.owner for each in matcher.learned.prototypes] == [7, 5]


def test_a_lesson_shrinks_the_field_of_the_class_that_was_wrong():
    matcher = machine(capacity=1)
    assert answer(matcher, [0, 1, 3, 2]) == 0
    matcher.learn(1)
    assert matcher.fields.tolist() == [1, 1, 2]
    assert (answer(matcher, [0, 1, 3, 2]), answer(matcher, RISING)) == (1, 0)


@pytest.mark.parametrize("seed", range(12))
def test_eval_and_the_device_reference_agree_also_after_a_pull(seed):
    model, random = random_matcher(seed), np.random.default_rng(seed)
    graph, node = model.integers, matcher_of(model.integers)
    shape = (40, node.sensors)
    is_orders = isinstance(graph.input, OrderInput)
    rows = (
        random.integers(0, node.sensors + 1, shape)
        if is_orders
        else 2 ** random.uniform(0, 20, shape)
    )
    matcher = RankMachine(graph, Learning(capacity=9))
    recognition = recognise_rows(graph, rows)
    for row, sample in enumerate(inputs_of(graph, rows)):
        matcher.step(sample)
        assert matcher.decision == recognition.causal(node.margin)[0][row]
        matcher.finish()
        assert matcher.decision == recognition.verdict[row]
    rows = np.argsort(rows) if is_orders else rows
    for label, sample in enumerate(inputs_of(graph, rows[:5])):
        matcher.step(sample)
        matcher.learn(node.size + label % 2)
    pulled = with_learned(model, matcher.learned_bytes(), []).integers
    assert (firing_orders(pulled, rows) == firing_orders(graph, rows)).all()
    for sample, nearest in zip(
        inputs_of(graph, rows), recognise_rows(pulled, rows).distance, strict=True
    ):
        answer(matcher, sample)
        assert matcher.nearest()[1] == nearest
