"""The quantiser's scales, shifts, gains and refusals, with values worked out from its rules.

A threshold is 1 unless a test says otherwise, so its integer is the population's scale.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from spikec import ModelError
from spikec.compiler import ir
from spikec.compiler.check import check
from spikec.compiler.quantise import Recipe, quantise, state_peaks
from spikec.compiler.windows import Axis

THRIFTY = Recipe()
EXACT = Recipe(thrifty=False)
WIDE = Recipe(thrifty=False, wide=frozenset({"layer"}))
# Under 127 counts at any scale, so that it leaves a population's scale alone.
LIGHT = 1 / 128
TOO_FAR_APART = "node 'layer': its weights, bias and threshold are too far apart in size"
COUNTING = {"max_spikes": 3}
SILENT = {"threshold": None, "reset": ir.Reset.NONE}


def arrays(fields):
    """Floats and lists become the arrays that nodes hold; whole numbers are options."""
    return {k: np.array(v, float) if type(v) in (float, list) else v for k, v in fields.items()}


def spikes(size=1):
    return ir.SpikeInput(name="input", source=ir.SAMPLES, size=size)


def values(size=1, scale=1.0, hold=1):
    fields = {"center": [0] * size, "scale": [scale] * size, "low": [0] * size, "high": [1] * size}
    return ir.ValueInput(name="input", source=ir.SAMPLES, size=size, hold=hold, **arrays(fields))


def dense(weights, name="feed", source="input", kind=ir.Dense, **fields):
    weights = np.array(weights, float, ndmin=2)
    return kind(name=name, source=source, size=weights.shape[1], weights=weights, **arrays(fields))


def neurons(feed, name="layer", **fields):
    fields = arrays({"decay": 0.5, "threshold": 1.0} | fields)
    return ir.Neurons(name=name, source=feed.name, size=feed.size, **fields)


def pool(source, name="pool", maximum=False, kernel=None):
    kernel = kernel or source.size
    rows, columns = Axis(1, 1, 1, 1, 0), Axis(source.size, source.size // kernel, kernel, kernel, 0)
    window = {"maximum": maximum, "rows": rows, "columns": columns}
    return ir.Pool(name=name, source=source.name, size=columns.outputs, **window)


def readout(source, kind=ir.SpikeCount, **fields):
    fields = arrays({"size": source.size, "unit": 1.0} | fields)
    return kind(name="readout", source=source.name, **fields)


def membrane(source, **fields):
    return readout(source, ir.Membrane, summary=ir.Summary.SUM, **fields)


def network(*nodes, **fields):
    """Ends the nodes with a population, and with the readout that suits it."""
    layer = neurons(nodes[-1], **fields)
    last = membrane(layer) if layer.threshold is None else readout(layer)
    return check(ir.Graph((*nodes, layer, last)))


def integers(graph, recipe=EXACT, peak=0.0):
    peaks = {node.name: peak for node in graph.of_type(ir.Neurons)}
    return check(quantise(check(graph), peaks, recipe))


def read_by(graph, last):
    return replace(graph, nodes=(*graph.nodes[:-1], last))


def fields(node, *names):
    return [np.asarray(getattr(node, name)).tolist() for name in names]


def threshold(graph, recipe=EXACT, peak=0.0):
    return integers(graph, recipe, peak)["layer"].threshold.tolist()


@pytest.mark.parametrize(
    ("weight", "options", "cases", "peak"),
    [
        (-1, {}, [[1, 1, 0]], 1.5),
        # The short case is over, though its row of the batch goes on firing.
        (-1, {}, [[1], [0, 0, 0]], 1),
        (-4, {"current_decay": 0.5, "current_delayed": True}, [[1]], 4),
        (1, {"reset": ir.Reset.TRACE, "reset_drop": 5.0, "trace_decay": 0.5}, [[1]], 5),
        # What counts is the voltage before the reset: two spikes of a threshold of 3.
        (7, {"threshold": 3.0, "max_spikes": 2}, [[1]], 6),
        (7, {"threshold": 3.0}, [[1]], 0),
    ],
)
def test_a_peak_is_the_largest_magnitude_of_any_state(weight, options, cases, peak):
    graph = network(spikes(), dense(weight), **options)
    assert state_peaks(graph, [np.array(case)[:, None] for case in cases]) == {"layer": peak}


def test_a_peak_may_come_while_a_sample_is_held():
    graph = network(values(hold=2), dense(1))
    assert state_peaks(graph, [np.array([[0.75]])]) == {"layer": 0.75}


@pytest.mark.parametrize(
    ("level", "peak", "counts"),
    [
        (1.0, 0, 8192),
        (1.0, 7, 4096),  # 32,767 / (7 + 1), rounded up
        (1.0, 100, 2048),
        (4.0, 0, 8192),
        (4.0, 16, 6554),  # 4 * 32,767 / (16 + 4)
        (4.0, 400, 2048),
        ([1, 0.25], 0, [8192, 2048]),
        ([1, 1], 0, 8192),
    ],
)
def test_peak_and_threshold_fill_the_state_within_the_thresholds_counts(level, peak, counts):
    graph = network(spikes(), dense([LIGHT, 0]), threshold=level)
    assert threshold(graph, peak=peak) == counts


def test_a_recipe_moves_the_thresholds_counts():
    graph, recipe = network(spikes(), dense(LIGHT / 2)), Recipe(False, (256, 16_384))
    assert [threshold(graph, recipe, peak) for peak in (0.0, 1000.0)] == [16_384, 256]


def test_a_voltage_that_is_read_gets_three_times_the_room():
    plain = network(spikes(), dense(LIGHT))
    watched = read_by(plain, membrane(plain["layer"], unit=2.0))
    found = integers(watched, peak=7)  # 32,767 / (7 + 1) / 3 = 1,365.3
    assert (found["layer"].threshold, found.readout.unit) == (1366, 2731)
    assert threshold(watched, peak=0) == 8192
    silent = network(spikes(), dense(LIGHT), **SILENT)
    assert [integers(silent, peak=peak).readout.unit for peak in (0, 4)] == [10_922, 2731]


def test_only_the_population_that_is_read_gets_that_room():
    first = neurons(dense(LIGHT), "first")
    graph = network(spikes(), dense(LIGHT), first, dense(LIGHT, "next", "first"), **SILENT)
    assert integers(graph, peak=7)["first"].threshold == 4096


def test_a_thrifty_scale_keeps_the_worst_drive_and_a_threshold_within_16_bits():
    feed = dense(np.full((768, 1), LIGHT))
    graph = network(spikes(768), feed, threshold=2.0)
    assert threshold(graph, THRIFTY) == 7863  # 2 * 0.975 * 32,255 / (768 / 128 + 2)
    assert threshold(graph, THRIFTY, peak=14) == 4096
    assert threshold(graph, EXACT) == 8192
    assert threshold(graph, Recipe(threshold_counts=(0.975 * 32_255 / 4, 8192))) == 7863
    for other in (
        network(spikes(768), replace(feed, bias=np.zeros(1)), threshold=2.0),
        network(spikes(768), feed, threshold=2.0, current_decay=0.5),
        network(spikes(768), feed, threshold=2.0, initial=[0]),
        network(spikes(768), feed, threshold=4096.0, initial=[0]),
        # It would leave the threshold 1,850 counts.
        network(spikes(2048), dense(np.full((2048, 1), LIGHT))),
    ):
        assert threshold(other, THRIFTY) == 8192


@pytest.mark.parametrize(
    ("name", "value", "options", "found"),
    [
        ("reset_drop", 16.0, {"reset": ir.Reset.SUBTRACT}, 32_767),
        ("voltage_bias", [-16], {"current_decay": 0.5}, [-32_767]),
        ("initial", [16], {}, [32_767]),
    ],
)
def test_no_parameter_of_a_neuron_leaves_the_state(name, value, options, found):
    graph = network(spikes(), dense(LIGHT), **options, **{name: value})
    assert fields(integers(graph)["layer"], name, "threshold") == [found, 2048]


def test_a_threshold_is_the_first_count_that_fires():
    def first_firing(level, inclusive):
        graph = network(spikes(), dense([LIGHT, 0]), threshold=[1, level], inclusive=inclusive)
        return threshold(graph)[1]

    assert [first_firing(100 / 8192, inclusive) for inclusive in (True, False)] == [100, 101]
    assert [first_firing(100.25 / 8192, inclusive) for inclusive in (True, False)] == [101, 101]
    assert first_firing(100 / 8192 + 1e-15, inclusive=True) == 100


def test_a_reset_drop_is_rounded_but_never_to_nothing():
    graph = network(spikes(), dense([LIGHT, 0]), reset=ir.Reset.SUBTRACT, reset_drop=[0.3, 1e-9])
    assert integers(graph)["layer"].reset_drop.tolist() == [2458, 1]


@pytest.mark.parametrize(
    ("decay", "exact", "thrifty"),
    [
        (0.0, 1, 1),
        (1.0, 65_536, 65_536),
        (0.5, 32_768, 32_768),
        (0.9, 58_982, 230 * 256),  # the leak changes by 1.6%
        (0.8, 52_429, 205 * 256),
        (0.93, 60_948, 238 * 256),
        (0.92, 60_293, 60_293),  # 236 / 256 would change it by 2.3%
        (0.99, 64_881, 64_881),
        ([0.9, 0.99], [58_982, 64_881], [230 * 256, 64_881]),
        ([0.9, 0.899], [58_982, 58_917], 230 * 256),
    ],
)
def test_a_thrifty_decay_is_whole_256ths_if_it_leaks_within_2_percent(decay, exact, thrifty):
    decays = dict.fromkeys(("decay", "current_decay", "trace_decay"), decay)
    graph = network(spikes(), dense([LIGHT, 0]), reset=ir.Reset.TRACE, reset_drop=1.0, **decays)
    assert fields(integers(graph, EXACT)["layer"], *decays) == [exact] * 3
    assert fields(integers(graph, THRIFTY)["layer"], *decays) == [thrifty] * 3


@pytest.mark.parametrize(
    ("weights", "recipe", "found", "gain", "scale"),
    [
        ([LIGHT, -LIGHT / 3], EXACT, [64, -21], 1, 8192),
        ([0, 0], EXACT, [0, 0], 1, 8192),
        # 8,192 would need a gain of 64.5, so the scale drops until 64 fills the weights.
        ([1, -0.3], EXACT, [127, -38], 64, 64 * 127),
        ([-0.03, 0], EXACT, [-127, 0], 1, 4234),  # a gain of 1.9 becomes 1: 127 / 0.03
        ([5, 1], EXACT, [127, 25], 255, 255 * 127 // 5),
        ([1, -0.3], WIDE, [8192, -2458], 1, 8192),
        ([10, 1], WIDE, [32_767, 3277], 2, 6554),  # 2 * 32,767 / 10
        ([2000, 1], WIDE, [32_767, 16], 255, 4178),  # 255 * 32,767 / 2,000
    ],
)
def test_weights_from_spikes_fill_their_range_at_a_whole_gain(weights, recipe, found, gain, scale):
    graph = integers(network(spikes(), dense(weights)), recipe)
    assert fields(graph["feed"], "weights", "gain", "bias") == [[found], gain, None]
    assert graph["feed"].bound == max(map(abs, found))
    assert graph["layer"].threshold == scale


def test_a_gain_that_is_whole_but_for_float_error_stays_as_it_is():
    for weight in np.linspace(4.1, 9, 50):
        assert integers(network(spikes(), dense(weight)))["feed"].gain == 255


def test_a_neurons_only_weight_has_16_bits():
    graph = integers(network(spikes(), dense([1, -0.3], kind=ir.Spread)))
    assert fields(graph["feed"], "weights", "gain") == [[[8192, -2458]], 1]


def test_the_heaviest_connection_sets_the_scale_and_each_has_its_own_gain():
    graph = integers(network(spikes(), dense(0.1), dense(1, "second", onto="feed")))
    assert fields(graph["second"], "weights", "gain") == [[[127]], 64]
    assert fields(graph["feed"], "weights", "gain") == [[[116]], 7]  # 812.8 counts


def test_a_population_that_hands_on_voltages_keeps_its_scale_and_rounds_its_gain_up():
    graph = integers(network(spikes(), dense(1), **SILENT), peak=4)
    assert fields(graph["feed"], "weights", "gain") == [[[124]], 22]  # 2,730.6 counts
    assert graph.readout.unit == 2731


@pytest.mark.parametrize(
    ("decays", "bias"),
    [
        ({"decay": 0.5}, 101),
        ({"decay": [1, 0.5]}, 101),
        ({"decay": 1.0}, 100),
        ({"decay": 0.0}, 100),
        ({"decay": 1.0, "current_decay": 0.5}, 101),
        ({"decay": 0.5, "current_decay": 1.0}, 100),
    ],
)
def test_a_bias_returns_the_half_count_that_the_first_decay_floors_away(decays, bias):
    graph = network(spikes(), dense([LIGHT, 0], bias=[100.25 / 8192] * 2), **decays)
    assert integers(graph)["feed"].bias.tolist() == [bias] * 2


def test_a_standardised_value_has_2048_counts_less_what_its_pools_need_beyond_two():
    def scale(*pools):
        feed = dense(np.ones((pools[-1].size, 1)), source=pools[-1].name)
        return integers(network(first, *pools, feed)).input.scale[0]

    first = values(16, scale=3.0)
    fours = pool(first, kernel=4)
    assert scale(pool(first, maximum=True)) == scale(pool(first, kernel=2)) == 3 * 2048
    assert scale(fours) == 3 * 1024
    assert scale(fours, pool(fours, "again")) == 3 * 256


# A weight w is w / 2048 a count of input, so sums that fill 8 bits have a scale of 127 * 2048 / w.
@pytest.mark.parametrize(
    ("weight", "recipe", "found", "shift", "scale"),
    [
        (1, EXACT, 127, 5, 127 * 2048 // 32),
        (64, EXACT, 127, 0, 127 * 2048 // 64),
        (2**-20, EXACT, 64, 24, 8192),
        (0, EXACT, 0, 0, 127),
        (1, THRIFTY, 127, 8, 127 * 2048 // 256),
        (2**-3, THRIFTY, 127, 8, 8128),
        (2**-4, THRIFTY, 127, 9, 8128),  # 16 would leave the threshold 63.5 counts
        (2**-7, THRIFTY, 127, 16, 508),
        (127 / 32, THRIFTY, 127, 8, 256),
        (4, THRIFTY, 127, 3, 8128),  # 8 would leave it 254
        (1, WIDE, 32_767, 13, 8192),
    ],
)
def test_weights_from_values_fill_their_range_and_a_shift_brings_sums_to_scale(
    weight, recipe, found, shift, scale
):
    graph = integers(network(values(), dense(weight)), recipe)
    assert fields(graph["feed"], "weights", "shift", "gain") == [[[found]], shift, 1]
    assert graph["feed"].bound == found * 32_768
    assert graph["layer"].threshold == scale


def test_a_shift_by_bytes_goes_by_the_largest_threshold():
    graph = network(values(), dense([16, 0]), threshold=[8, 1])
    assert threshold(graph, THRIFTY) == [508, 64]  # 127 * 2048 / 16 / 256 = 63.5


def test_a_bias_rounds_the_shift_and_returns_what_the_decay_floors_away():
    def bias(decay, **feed):
        return integers(network(values(), dense(1, **feed), decay=decay))["feed"].bias.tolist()

    assert [bias(1.0), bias(0.5)] == [[16], [32]]
    assert bias(0.5, bias=[-0.25]) == [32 - 127 * 2048 // 4]


# Half of 32 bits holds weights that add up to 32,767, and twice that for each bit of input less.
@pytest.mark.parametrize(
    ("inputs", "recipe", "input_shift", "weight"),
    [
        (516, EXACT, 0, 64),
        (517, EXACT, 1, 127),
        (32, WIDE, 0, 1024),
        (33, WIDE, 1, 1986),
        (257, WIDE, 4, 2040),
        (2048, WIDE, 4, 256),
    ],
)
def test_inputs_give_up_bits_before_weights_fall_under_half_of_ample(
    inputs, recipe, input_shift, weight
):
    weights = np.resize([[1, 0], [-1, 0]], (inputs, 2))
    graph = integers(network(values(inputs), dense(weights)), recipe)
    feed = graph["feed"]
    assert (feed.input_shift, feed.weights.tolist()) == (input_shift, (weights * weight).tolist())
    # A value of 1 still drives a neuron by one threshold.
    drive = (2048 >> input_shift) * weight >> feed.shift
    assert drive == pytest.approx(graph["layer"].threshold, rel=0.01)


def test_exactly_half_of_ample_is_enough():
    feed = dense([[2047]] * 32 + [[30]])
    found = integers(network(values(33), feed), WIDE)["feed"]
    assert (found.input_shift, found.weights.max()) == (0, 1024)


def test_a_bias_takes_its_share_of_the_room():
    feed = integers(network(values(), dense([1, 0], bias=[-48, 1])), WIDE)["feed"]
    assert feed.weights.tolist() == [[8192, 0]]  # the largest input is 16, a quarter of 16 + 48


def test_connections_from_values_share_one_scale_and_the_last_shifts():
    feeds = dense(1, bias=[1]), dense(0.25, "second", onto="feed")
    graph = integers(network(values(), *feeds), THRIFTY)
    assert fields(graph["feed"], "weights", "shift", "bias") == [[[127]], 0, [127 * 2048]]
    assert fields(graph["second"], "weights", "shift", "bias") == [[[32]], 5, [32]]


def test_weights_that_are_all_zero_do_not_hold_the_others_down():
    graph = integers(network(values(), dense(0), dense(1, "second", onto="feed")))
    assert fields(graph["second"], "weights", "shift") == [[[127]], 5]
    assert graph["layer"].threshold == 8128


def test_spikes_follow_the_scale_that_values_have_set_and_must_come_after_them():
    def recurrent(first, second):
        layer, delay = neurons(second), ir.Delay(name="before", source="layer", size=1, steps=1)
        return ir.Graph((values(), first, second, layer, delay, readout(layer)))

    back = dense(0.1, "back", "before", bias=[100.25 / 8128])
    graph = integers(recurrent(dense(1), replace(back, onto="feed")))
    assert graph["layer"].threshold == 8128
    assert fields(graph["back"], "weights", "gain", "bias") == [[[116]], 7, [100]]
    with pytest.raises(ModelError, match="node 'layer' must take values before spikes"):
        integers(recurrent(back, dense(1, onto="back")))


@pytest.mark.parametrize(("weight", "found", "shift"), [(1, 85, 6), (64, 85, 0)])
def test_a_population_that_hands_on_voltages_keeps_its_scale_and_rounds_its_shift_down(
    weight, found, shift
):
    graph = integers(network(values(), dense(weight), **SILENT), peak=4)
    assert fields(graph["feed"], "weights", "shift") == [[[found]], shift]  # 2,730.6 * 64 / 2048
    assert graph.readout.unit == 2731


def test_pooled_voltages_leave_room_for_their_sum_and_their_readers_know_their_scale():
    first = neurons(dense([LIGHT] * 4), "first", **SILENT)
    nodes = spikes(), dense([LIGHT] * 4), first, pool(first), dense(1, "next", "pool")
    graph = integers(network(*nodes), peak=1)
    assert graph["feed"].weights.tolist() == [[21] * 4]  # 32,767 / 3 / 4 = 2,730.6 counts
    assert fields(graph["next"], "weights", "shift") == [[[127]], 6]
    assert graph["layer"].threshold == 5419  # 127 * 2,730.6 / 64


def test_decimated_and_convolved_values_keep_the_inputs_scale():
    steps = ir.Decimate(name="steps", source="input", size=2, factor=2, level_shift=1)
    window = {"rows": Axis(1, 1, 1, 1, 0), "columns": Axis(2, 1, 2, 1, 0)}
    kernel = np.reshape([1, -0.25], (1, 1, 2, 1))
    feed = ir.Conv(name="feed", source="steps", size=1, weights=kernel, **window)
    graph = integers(network(values(2), steps, feed))
    assert graph["feed"].weights.ravel().tolist() == [127, -32]
    assert (graph["feed"].bound, graph["layer"].threshold) == ((127 + 32) * 32_768, 8128)


@pytest.mark.parametrize(
    ("weight", "level", "recipe", "found", "shift", "counts"),
    [
        (1, 1.0, EXACT, 64, 4, 8192),  # 2**17 is the last power of two under 127 * 2048
        (1, 6.0, EXACT, 85, 7, 8192),  # 2**20 / 6 / 2048
        (32, 1.0, EXACT, 64, 0, 4096),
        (1, 1.0, THRIFTY, 64, 8, 512),
        (2**-5, 1.0, THRIFTY, 64, 9, 8192),
        (8, 1.0, THRIFTY, 64, 8, 64),
        (16, 1.0, THRIFTY, 64, 0, 8192),  # 8 would leave the threshold 32 counts
    ],
)
def test_neurons_that_count_get_a_power_of_two_as_their_threshold(
    weight, level, recipe, found, shift, counts
):
    graph = integers(network(values(), dense(weight), threshold=level, max_spikes=2), recipe)
    assert fields(graph["feed"], "weights", "shift") == [[[found]], shift]
    assert graph["layer"].threshold == counts


def test_other_neurons_that_count_fill_their_weights_instead():
    assert threshold(network(values(), dense([1, 1]), threshold=[1, 0.5], **COUNTING))[0] == 8128
    assert threshold(network(values(), dense(1), dense(1, "more", onto="feed"), **COUNTING)) == 8128
    assert threshold(network(values(), dense(3), **COUNTING), WIDE) == 5462  # 32,767 / 6


def test_a_threshold_of_under_16_counts_is_refused():
    assert threshold(network(spikes(), dense([LIGHT, 0]), threshold=[1, 16 / 8192])) == [8192, 16]
    for graph in (
        network(spikes(), dense([LIGHT, 0]), threshold=[1, 15.9 / 8192]),
        network(spikes(), dense(2100)),
        network(values(), dense(20_000)),
    ):
        with pytest.raises(ModelError, match=TOO_FAR_APART):
            integers(graph)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", [spikes, values])
@pytest.mark.parametrize("options", [{"threshold": 1e-29}, {"threshold": 1e29}, COUNTING, SILENT])
def test_numbers_at_the_ends_of_the_floats_are_quantised_or_refused(source, options):
    outcomes = set()
    for weight, bias, peak in product((5e-324, 1e-29, 1.0, 1e29, 1e38, 1e308), repeat=3):
        try:
            integers(network(source(), dense(weight, bias=[bias]), **options), THRIFTY, peak)
            outcomes.add("quantised")
        except ModelError:
            outcomes.add("refused")
    assert outcomes == {"quantised", "refused"}


def test_a_voltage_that_would_need_a_shift_to_the_left_is_refused():
    at_1024 = network(values(), dense(254), initial=[32_767 / 1024], **SILENT)
    assert fields(integers(at_1024)["feed"], "weights", "shift") == [[[127]], 0]
    with pytest.raises(ModelError, match=TOO_FAR_APART):
        integers(network(values(), dense(96), **SILENT), peak=4)


def test_a_drive_past_32_bits_is_refused():
    def with_bias(counts):
        return integers(network(spikes(), dense(LIGHT, bias=[counts / 8192]), decay=1.0))

    most = 2**31 - 2**16 - 64
    assert with_bias(most)["feed"].bias == most
    for counts in (most + 1, -most - 1, 1e30, -1e30):
        with pytest.raises(ModelError, match=TOO_FAR_APART):
            with_bias(counts)


@pytest.mark.parametrize(("unit", "found"), [(2.6, 3), (0.01, 1), (1e9, 2**23)])
def test_a_logit_of_spikes_is_1_to_2_to_the_23(unit, found):
    graph = network(spikes(), dense(LIGHT))
    assert integers(read_by(graph, readout(graph["layer"], unit=unit))).readout.unit == found


@pytest.mark.parametrize(
    ("weights", "found", "unit"),
    [([[[-4, 1]], [[0, 3]]], [[[-127, 32]], [[0, 95]]], 127), ([[[0, 0]]], [[[0, 0]]], 508)],
)
def test_all_bins_share_the_scale_that_fills_8_bits(weights, found, unit):
    graph = network(spikes(), dense(LIGHT))
    last = readout(graph["layer"], ir.BinnedSum, size=2, weights=weights, steps_per_bin=1, unit=4.0)
    assert fields(integers(read_by(graph, last)).readout, "weights", "unit") == [found, unit]


@pytest.mark.parametrize(
    ("weights", "bias", "found", "gains", "scale"),
    [
        # The heaviest weight is 255 * 127 counts, and the slow bank's 3 / 10 of that.
        ([5, 0.5, -1, -1.5], [1, -2], [127, 42, -25, -126], [255, 77], 6477),
        ([1e-9, 5, 0, 1], [1, -2], [0, 127, 0, 25], [1, 255], 6477),
        # The bias counts as a weight of 1 / 4096 of its size.
        ([0.5, 0.001, 0, 0], [1, -4096], [127, 32, 0, 0], [128, 1], 32_385),
    ],
)
def test_a_recognisers_banks_each_fill_their_weights(weights, bias, found, gains, scale):
    graph = network(spikes(), dense(LIGHT))
    timing = dict.fromkeys(("fast_leak", "slow_leak", "patience", "takeover", "release"), 1)
    options = {"size": 2, "silent": [0, 1], "window": 1, "lasting": False, **timing}
    last = readout(graph["layer"], ir.Recogniser, weights=[weights], bias=bias, **options)
    node = integers(read_by(graph, last)).readout
    assert fields(node, "weights", "fast_gain", "slow_gain") == [[found], *gains]
    assert fields(node, "bias", "unit", "silent") == [[scale * b for b in bias], scale, [0, 1]]
