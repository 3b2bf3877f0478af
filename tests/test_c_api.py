"""The generated headers: their names against the docs, and one program against every kind."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from builder import CORES, STRICT, sources_of, write_sources
from circuits import random_case
from graphs import as_model, chain_graph, stream_graph
from helpers import run
from matchers import random_matcher

from spikec.compiler.units import measured_input
from spikec.targets.library import Options

PAGE = Path(__file__).parent.parent / "docs" / "c-api.md"
INCLUDE_GUARDS = {"NAME_SPIKEC_H", "SPIKEC_STORAGE_1"}
KINDS = {
    "network": lambda: as_model(chain_graph(1)),
    "network of spikes": lambda: as_model(chain_graph(0)),
    "recogniser": lambda: as_model(stream_graph(0)),
    "matcher": lambda: random_matcher(0),
    "hmm": lambda: random_case(3, 8, 3)[0],
    "hmm of spikes": lambda: random_case(9, 0, 3)[0],
}


def sources_for(model):
    return sources_of(model, Options(), CORES["host"])


def names_in(text):
    return set(re.findall(r"\b(?:NAME|spikec|SPIKEC)_\w+", text))


def declared_names(model):
    if measured_input(model.integers):
        model = replace(model, input_scale=(0.01,) * len(model.channels))
    files = sources_for(replace(model, rate=50.0)).library.files
    code = re.sub(r"/\*.*?\*/", "", files["model.h"] + files.get("spk_storage.h", ""), flags=re.S)
    return names_in(re.sub(r"\b(model|MODEL)_", "NAME_", code)) - INCLUDE_GUARDS


def test_the_page_has_every_name_and_no_other():
    page, declared = PAGE.read_text(), [declared_names(make()) for make in KINDS.values()]
    assert names_in(page) == set.union(*declared)
    shared = re.search(r"^## Every model.*?^## ", page, re.MULTILINE | re.DOTALL)[0]
    assert names_in(shared) == set.intersection(*declared)


CONTRACT = """
#include "model.h"
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
int main(void) {
    static model_state state;
    float values[MODEL_CHANNELS];
    int events = 0;
    model_init(&state);
    for (int round = 0; round < 20; round++) {
        model_reset(&state);
        assert(model_event(&state) == MODEL_NONE);
        for (int sample = 0; sample < 40; sample++) {
            const int before = model_class(&state);
            for (int channel = 0; channel < MODEL_CHANNELS; channel++) {
                values[channel] = ldexpf((float)(rand() % 5 - 1), rand() % 12 - 3);
            }
            model_step_float(&state, values);
            const int event = model_event(&state), found = model_class(&state);
            assert(model_event(&state) == MODEL_NONE && model_confidence(&state) <= 100);
            assert(event == (MODEL_STREAM && found != before ? found : MODEL_NONE));
            events += event != MODEL_NONE;
        }
        model_finish(&state);
        const int event = model_event(&state);
        assert(event == (MODEL_STREAM ? MODEL_NONE : model_class(&state)));
        assert(model_event(&state) == MODEL_NONE);
        events += event != MODEL_NONE;
    }
    assert(events >= 10 && strcmp(model_class_name(MODEL_UNKNOWN), "unknown") == 0);

    static model_state other;
    other = state;
    for (int channel = 0; channel < MODEL_CHANNELS; channel++) values[channel] = NAN;
    model_step_float(&state, values);
#if HAS_UNITS
    assert(model_out_of_range_float(values) == 0);
#else
    memset(values, 0, sizeof values);
    model_step_float(&other, values);
    assert(memcmp(&state, &other, sizeof state) == 0);
#endif
    return 0;
}
"""


@pytest.mark.parametrize("kind", ["network", "matcher", "hmm", "hmm of spikes"])
def test_one_program_runs_each_kind_and_fast_math_hides_no_nan(kind, tmp_path):
    """A recogniser's events are in test_streams.py."""
    model = KINDS[kind]()
    write_sources(sources_for(model), tmp_path)
    (tmp_path / "main.c").write_text(CONTRACT)
    units = f"-DHAS_UNITS={measured_input(model.integers) is not None:d}"
    run("gcc", *STRICT, "-O1", "-ffast-math", "-c", "model.c", cwd=tmp_path)
    run("gcc", units, "main.c", "model.o", "-lm", "-o", "main", cwd=tmp_path)
    run(tmp_path / "main")
