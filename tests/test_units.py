"""Raw counts, the device's range checks, and warnings of wrong units."""

import re
from dataclasses import replace

import numpy as np
import pytest
from builder import STRICT
from graphs import as_model, random_graph
from helpers import cli, run, saved
from matchers import random_matcher

import spikec
from spikec.commands.input_scale import stated_scale, with_input_scale
from spikec.commands.wrong_units import unit_warnings
from spikec.compiler import model_file
from spikec.compiler.rank.reference import read_readings
from spikec.compiler.reference import read_samples
from spikec.compiler.units import measured_input, usual_range
from spikec.datasets import Dataset, Reading, load
from spikec.targets.board_table import BOARDS
from spikec.targets.simavr import simavr_device

MOTION_SCALE = (1 / 512, -1 / 700, 0.003, 1 / 16.4, 1 / 1000, 1.0)
DROP_UNUSED = "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"
AVR_GCC = "avr-gcc", "-mmcu=atmega328p", *DROP_UNUSED
# Prints, for each sample of counts, what `_step` is handed and the three range checks.
PROBE = """
#include "thing.h"
static void say(long number);
static void thing_taken(thing_state *state, const thing_input *sample) {
    (void)state;
    for (int channel = 0; channel < THING_CHANNELS; channel++) {
        say((long)(sample[channel] >> 8));
        say((long)(sample[channel] & 255));
    }
    say(thing_out_of_range(sample));
}
#include "thing.c"
#include <stdio.h>
#ifdef __AVR__
#include <avr/io.h>
static void say(long number) {
    char text[16];
    sprintf(text, "%ld\\n", number);
    for (char *next = text; *next; UDR0 = (uint8_t)*next++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
    }
}
#else
static void say(long number) { printf("%ld\\n", number); }
#endif
static const int16_t table[] SPK_FLASH = {COUNTS};
int main(void) {
    static const float scale[] = THING_INPUT_SCALE;
#ifdef __AVR__
    UCSR0B = _BV(TXEN0);
#endif
    for (unsigned at = 0; at < sizeof table / 2; at += THING_CHANNELS) {
        int16_t counts[THING_CHANNELS];
        float values[THING_CHANNELS];
        for (unsigned channel = 0; channel < THING_CHANNELS; channel++) {
            counts[channel] = spk_flash_i16(table + at + channel);
            values[channel] = counts[channel] * scale[channel];
        }
        thing_step_counts(NULL, counts);
        say(thing_out_of_range_counts(counts));
        say(thing_out_of_range_float(values));
    }
}
"""


@pytest.fixture(scope="module")
def motion(motion_model):
    return model_file.load(motion_model)


@pytest.fixture(params=["srm", "rank"])
def scaled(request, motion):
    if request.param == "srm":
        return replace(motion, input_scale=MOTION_SCALE)
    return replace(random_matcher(3), input_scale=(1e-3, 1, 7.3, -40, 900, 2e5, 3e6))


def some_counts(model, samples):
    """Half in the training range; the rest of every size, in one channel at a time."""
    random, node = np.random.default_rng(0), model.integers.input
    counts = random.uniform(node.low, node.high, (samples, node.size)) / model.input_scale
    wild = random.choice([-1, 1], samples) * 2 ** random.uniform(0, 16, samples)
    rows = np.arange(0, samples, 2)
    counts[rows, random.integers(0, node.size, len(rows))] = wild[rows]
    counts[:2] = [[-32768], [32767]]
    return counts.clip(-32768, 32767).astype(np.int16)


def test_counts_give_the_input_that_their_values_would(scaled):
    counts = some_counts(scaled, 20_000)
    node, values = scaled.integers.input, counts * np.array(scaled.input_scale)
    is_rank = len(scaled.integers.nodes) == 2
    exact = read_readings(node, values) if is_rank else read_samples(scaled.integers, values)
    assert (np.abs(scaled.count_scaling().read(counts) - exact) <= 1 + np.abs(exact) / 2**14).all()


@pytest.mark.parametrize("chip", ["host", "avr"])
def test_the_c_calls_match_their_reference(scaled, chip, tmp_path):
    spikec.compile(saved(scaled, tmp_path), tmp_path, format="c", name="thing")
    source = tmp_path / "thing.c"
    network, _, units = source.read_text().partition("/* ---- Units")
    source.write_text(network + "/*" + units.replace("thing_step(", "thing_taken("))
    counts = some_counts(scaled, 200)
    (tmp_path / "probe.c").write_text(PROBE.replace("COUNTS", ",".join(map(str, counts.flat))))
    length, build = counts.size * 2 + len(counts) * 3, ("-Os", *STRICT, "probe.c", "-o", "probe")
    if chip == "host":
        run("gcc", "-fsanitize=undefined", *build, cwd=tmp_path)
        said = run(tmp_path / "probe").split()
    else:
        run(*AVR_GCC, *build, cwd=tmp_path)
        with simavr_device(BOARDS["uno"], tmp_path / "probe") as device:
            said = [device.read_line() for _ in range(length)]
    said = np.array(said, np.int64).reshape(len(counts), -1)
    inputs = said[:, 0:-3:2] * 256 + said[:, 1:-3:2]
    assert (inputs == scaled.count_scaling().read(counts)).all()

    values, (least, most) = counts * scaled.input_scale, usual_range(scaled.integers.input)
    is_far = (values < least) | (values > most)
    first = np.where(is_far.any(1), is_far.argmax(1), -1)
    assert len(set(first)) > 3 and (said[:, -1] == first).all()
    # The other two round their limits, and input also saturates.
    for checked in said[:, -3:-1].T:
        assert (checked[3::2] == -1).all() and np.mean(checked == first) > 0.8


def test_the_scale_is_stored_and_costs_nothing_unless_it_is_used(motion, tmp_path):
    path = saved(replace(motion, input_scale=MOTION_SCALE), tmp_path, "motion")
    assert model_file.load(path).input_scale == MOTION_SCALE
    spikec.compile(path, tmp_path, format="c")
    (tmp_path / "main.c").write_text(
        '#include "motion.h"\n'
        "motion_state state;\n"
        "motion_input sample[MOTION_CHANNELS];\n"
        "int main(void) { motion_init(&state); motion_step(&state, sample); }\n"
    )
    run(*AVR_GCC, "-Os", *STRICT, "main.c", "motion.c", "-o", "main", cwd=tmp_path)
    linked = run("avr-nm", tmp_path / "main")
    assert "motion_step" in linked and not re.search("step_counts|count_gains|range", linked)


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("1/512", (1 / 512,) * 6),
        (0.5, (0.5,) * 6),
        ("1,1,1,-1/16.4,2,3", (1, 1, 1, -1 / 16.4, 2, 3)),
    ],
)
def test_a_scale_is_one_number_or_one_a_channel(option, expected, motions):
    assert stated_scale(option, load(motions)) == expected


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("16384", "too coarse for channel 0.* pass 1/16384"),
        ("1,2", "has 2 numbers, but there are 6 channels"),
        ("0", "other than 0"),
        ("nan", "finite"),
        ("1/0", "numbers or fractions"),
        ("g", "numbers or fractions"),
    ],
)
def test_a_bad_scale_is_refused_before_training(option, message, motions, tmp_path):
    with pytest.raises(spikec.ModelError, match=message):
        spikec.train(motions, tmp_path / "model.onnx", input_scale=option)


def test_a_scale_follows_its_channel_when_the_columns_are_sorted(tmp_path):
    (tmp_path / "data.csv").write_text("gX,aY,aX,label\n1,5,3,a\n7,2,9,a\n\n4,1,2,b\n3,6,1,b\n")
    data = load(tmp_path / "data.csv", Reading(rate=10, sort_channels=True))
    assert stated_scale("gx=0.5,ay=-1,A*=1/8", data) == (1 / 8, -1, 0.5)
    for option, message in (
        ("0.5,1,1", "not in the files' order.* aX=0.5"),
        ("a*=1", "lacks the channel 'gX'"),
        ("m*=1", "the channels are aX, aY, gX"),
    ):
        with pytest.raises(spikec.ModelError, match=message):
            stated_scale(option, data)


def test_whole_numbers_are_counts_but_spikes_are_not(motion, motions):
    data = load(motions)
    whole = Dataset("whole", [np.rint(case) for case in data.cases])
    assert with_input_scale(motion, None, data).input_scale is None
    assert with_input_scale(motion, None, whole).input_scale == (1,) * 6
    spiking = next(
        model
        for seed in range(50)
        if not measured_input((model := as_model(random_graph(seed))).integers)
    )
    spikes = Dataset("spikes", [np.ones((3, len(spiking.channels)), np.float32)])
    assert with_input_scale(spiking, None, spikes).input_scale is None


@pytest.mark.parametrize(
    ("factor", "offset", "cause"),
    [
        (9.81, 0, "likely 9.81 times too large, as with m/s^2 in place of g"),
        (1 / 9.81, 0, "likely 9.81 times too small, as with g in place of m/s^2, unless"),
        (1 / 57.3, 0, "likely 57.3 times too small, as with radians in place of degrees"),
        (8192, 0, "likely 8192 times too large, as with raw counts"),
        (200, 0, "likely about 2"),
        (1, 273, "likely offset by about 27"),
    ],
)
def test_wrong_units_are_named(factor, offset, cause, motion, motions):
    cases = [case.copy() for case in load(motions).cases]
    model = replace(motion, input_scale=(1 / 8192,) * 6)
    assert unit_warnings(model, cases) == []
    for case in cases:
        case[:, 1] = case[:, 1] * factor + offset
    (warning,) = unit_warnings(model, cases)
    node, given = motion.integers.input, np.concatenate(cases)[:, 1]
    assert warning.startswith(
        f"channel 1 is {given.min():.5g} to {given.max():.5g}, but was "
        f"{node.low[1]:.5g} to {node.high[1]:.5g} in training: {cause}"
    )


def test_eval_warns_of_wrong_units(motion_model, motions, tmp_path):
    np.savez(tmp_path / "milli.npz", x=np.array(load(motions).cases) * 1000)
    done = cli("eval", motion_model, tmp_path / "milli.npz")
    assert (done.returncode, done.stderr.count("1000 times too large")) == (0, 6)
