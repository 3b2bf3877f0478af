"""docs/integer-semantics.md, with values worked out from its rules."""

import itertools
import time
from dataclasses import replace

import numpy as np
import pytest
from graphs import BRANCHING, random_graph
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from spikec import ModelError
from spikec.compiler import ir
from spikec.compiler.arithmetic import IntegerArithmetic
from spikec.compiler.bounds import spike_sum_bound
from spikec.compiler.check import check
from spikec.compiler.quantise import with_bounds
from spikec.compiler.reference import confidence, decide, final_scores, read_samples, simulate
from spikec.compiler.sleep import add_sleep_tables
from spikec.compiler.windows import Axis, pool


def one_neuron(weight, gain=1, **options):
    """Two alike, since a readout needs two."""
    options = {k: np.array(v) if type(v) is int else v for k, v in options.items()}
    weights = np.full((1, 2), weight)
    feed = ir.Dense(name="weights", source="input", size=2, weights=weights, gain=gain)
    nodes = (
        ir.SpikeInput(name="input", source=ir.SAMPLES, size=1),
        feed,
        ir.Neurons(name="layer", source="weights", size=2, **options),
        ir.SpikeCount(name="readout", source="layer", size=2, unit=np.array(1)),
    )
    return check(with_bounds(ir.Graph(nodes, integer=True)))


def history(graph, spikes, state="voltage"):
    moments = simulate(graph, [np.array(spikes)[:, None]])
    return [int(moment.simulation.states["layer"][state][0, 0]) for moment in moments]


def test_decays_floor():
    assert history(one_neuron(5, decay=32768, threshold=99), [1, 0, 0, 0]) == [5, 2, 1, 0]
    assert history(one_neuron(-5, decay=32768, threshold=99), [1, 0, 0, 0]) == [-5, -3, -2, -1]


def test_a_negative_state_sticks_and_a_decay_of_one_is_exact():
    assert history(one_neuron(-127, decay=64881, threshold=99), [1] + [0] * 99)[-1] == -100
    assert history(one_neuron(7, decay=65536, threshold=99), [1, 0, 1]) == [7, 7, 14]


def test_states_saturate():
    graph = one_neuron(-127, gain=255, decay=65536, threshold=1)
    assert history(graph, [1, 1, 1]) == [-32385, -32768, -32768]


def test_resets_and_current_timing():
    still = {"decay": 65536, "threshold": 10}
    subtract = one_neuron(7, reset=ir.Reset.SUBTRACT, reset_drop=10, **still)
    assert history(one_neuron(5, **still), [1, 1, 1]) == [5, 0, 5]
    assert history(subtract, [1, 1, 1]) == [7, 4, 1]
    assert history(one_neuron(4, current_decay=32768, **still), [1, 0, 0]) == [4, 6, 7]
    delayed = one_neuron(4, current_decay=32768, current_delayed=True, **still)
    assert history(delayed, [1, 0, 0]) == [0, 4, 6]


def test_late_resets():
    def voltages(timing, **reset):
        return history(one_neuron(8, decay=32768, threshold=10, timing=timing, **reset), [1] * 4)

    subtract = {"reset": ir.Reset.SUBTRACT, "reset_drop": 10}
    assert voltages(ir.Timing.BEFORE_INPUT) == [8, 12, 8, 12]
    assert voltages(ir.Timing.AFTER_INPUT) == [8, 12, 0, 8]
    assert voltages(ir.Timing.BEFORE_INPUT, **subtract) == [8, 12, 4, 10]
    twice = one_neuron(25, decay=32768, threshold=10, timing=ir.Timing.TWICE, **subtract)
    assert history(twice, [1, 0, 0]) == [15, 7, 3]
    assert history(twice, [1, 0, 0], "output") == [1, 0, 0]


def test_several_spikes_a_step():
    options = {"decay": 65536, "threshold": 10, "reset": ir.Reset.SUBTRACT, "reset_drop": 10}
    first, feed, layer, readout = one_neuron(47, **options).nodes
    graph = check(ir.Graph((first, feed, replace(layer, max_spikes=3), readout), integer=True))
    assert history(graph, [1, 0, 0], "output") == [3, 1, 0]
    assert history(graph, [1, 0, 0]) == [17, 7, 7]


def test_a_cycle_without_a_delay_is_refused():
    first, feed, *rest = one_neuron(1, decay=1, threshold=1).nodes
    with pytest.raises(ModelError, match="must read an earlier node or a later delay"):
        check(ir.Graph((first, replace(feed, source="layer"), *rest), integer=True))


def test_only_the_input_can_be_decimated():
    one = np.ones(1)
    scaling = {"center": one, "scale": one, "low": one, "high": one}
    nodes = (
        ir.ValueInput(name="input", source=ir.SAMPLES, size=1, **scaling),
        ir.Decimate(name="steps", source="before", size=1, factor=2, level_shift=1),
        ir.Dense(name="weights", source="steps", size=1, weights=one[None]),
        ir.Neurons(name="layer", source="weights", size=1, decay=one, reset=ir.Reset.NONE),
        ir.Delay(name="before", source="layer", size=1, steps=1),
        ir.Membrane(name="readout", source="layer", size=1, unit=one[0], summary=ir.Summary.SUM),
    )
    with pytest.raises(ModelError, match="node 'steps' must follow the input"):
        check(ir.Graph(nodes))


def test_a_layer_sleeps_then_jumps_and_forgets_a_gap_beyond_its_table():
    graph = add_sleep_tables(one_neuron(-100, decay=32768, threshold=99))
    assert history(graph, [1, 0, 0, 1], "slept") == [0, 1, 2, 0]
    assert history(graph, [1, 0, 0, 1]) == [-100, -100, -100, -113]
    gap = [1] + [0] * 99 + [1]
    assert history(graph, gap, "slept")[-2] == graph["layer"].longest_sleep < 99
    assert history(graph, gap)[-1] == -100


def test_counts_of_a_sampler_with_history_go_to_their_bins():
    one, threshold = np.ones(1), np.array(4)
    nodes = (
        ir.ValueInput(
            name="input", source=ir.SAMPLES, size=1, center=0 * one, scale=one, low=one, high=one
        ),
        ir.Decimate(name="sampler", source="input", size=2, factor=2, level_shift=1, history=1),
        ir.Dense(name="mix", source="sampler", size=1, weights=np.array([[2], [-1]])),
        ir.Neurons(
            name="layer",
            source="mix",
            size=1,
            decay=np.array(32768),
            threshold=threshold,
            reset=ir.Reset.SUBTRACT,
            reset_drop=threshold,
            max_spikes=3,
        ),
        ir.BinnedSum(
            name="readout",
            source="layer",
            size=2,
            unit=np.array(1),
            weights=np.array([[[1, 0]], [[0, -10]]]),
            steps_per_bin=1,
        ),
    )
    graph, samples = check(with_bounds(ir.Graph(nodes, integer=True))), [4, 6, 12, 12, 0, 0]
    assert history(graph, samples, "output") == [2, 3, 0]
    assert history(graph, samples) == [2, 8, -8]
    assert final_scores(graph, [np.array(samples)[:, None]]).tolist() == [[2, -30]]
    assert graph.readout.bound == 30


def test_floats_round_away_from_zero_saturate_and_take_nan_as_the_center():
    one = np.ones(1)
    node = ir.ValueInput(name="x", source="", size=1, center=one, scale=2 * one, low=one, high=one)
    values = np.array([1.25, 0.75, 1.2, 1e9, -np.inf, np.nan])[:, None]
    assert IntegerArithmetic().read(values, node).ravel().tolist() == [1, -1, 0, 32767, -32768, 0]


def test_ties_go_to_the_first_class_and_all_equal_is_unknown():
    scores = np.array([[3, 9, 9], [4, 4, 4], [0, 10, -5]])
    assert decide(scores).tolist() == [1, -1, 1]
    readout = ir.SpikeCount(name="readout", source="", size=3, unit=np.array(10))
    assert confidence(readout, scores).tolist() == [0, 0, 50]


@given(arrays(np.int64, (6, 3), elements=st.integers(-127, 127)))
def test_the_bound_is_the_worst_sum_of_any_input(weights):
    every_input = np.array(list(itertools.product((0, 1), repeat=6)))
    assert spike_sum_bound(weights) == np.abs(every_input @ weights).max()


def test_a_wrong_bound_or_a_possible_overflow_is_refused():
    graph = one_neuron(100, decay=1, threshold=1)

    def changed(**changes):
        first, feed, *rest = graph.nodes
        return replace(graph, nodes=(first, replace(feed, **changes), *rest))

    with pytest.raises(ModelError, match="states the bound 99, but it is 100"):
        check(changed(bound=99))
    with pytest.raises(ModelError, match="could overflow 32 bits"):
        check(changed(bias=np.full(2, 2**31 - 2**16 - 99)))


@pytest.mark.parametrize("seed", [*range(6), *range(BRANCHING, BRANCHING + 6)])
def test_a_case_scores_the_same_alone_and_among_others(seed):
    graph, random = random_graph(seed), np.random.default_rng(seed)
    cases = [random.normal(0, 50, (length, graph.input.size)) for length in (17, 1, 40, 8)]
    alone = [final_scores(graph, [case])[0] for case in cases]
    np.testing.assert_array_equal(final_scores(graph, cases), alone)
    assert read_samples(graph, cases[0]).dtype == np.int64


def test_a_pool_over_millions_of_places_takes_no_step_of_python_for_each():
    axis, began = Axis(inputs=2, outputs=1, kernel=2000, stride=1, padding=999), time.process_time()
    assert pool(np.array([[1, 2, 3, 4]]), False, axis, axis).tolist() == [[10]]
    assert time.process_time() - began < 1
