"""`eval` through the host's C gives the reference's bits."""

import numpy as np
import pytest
from graphs import BRANCHING, COUNTING, STREAMS, as_model, random_graph

from spikec.compiler.files import write_atomically
from spikec.compiler.reference import final_scores, stream_events
from spikec.targets import host_evaluation


@pytest.mark.parametrize("seed", [0, COUNTING[0], BRANCHING + 3, STREAMS + 4, STREAMS + 6])
def test_scores_and_events(seed):
    graph, random = random_graph(seed), np.random.default_rng(seed)
    low, high = (getattr(graph.input, key, default) for key, default in (("low", 0), ("high", 0.6)))
    cases = [random.uniform(low, high, (n, graph.input.size)).astype("f4") for n in (1, 7, 300, 23)]
    scores, events = host_evaluation.run_compiled(as_model(graph), cases)
    np.testing.assert_array_equal(scores, final_scores(graph, cases))
    if seed >= STREAMS:
        assert any(events) and events == stream_events(graph, cases)
    else:
        assert [[event.sample for event in each] for each in events[2:]] == [[299], [22]]


def test_a_long_stream_needs_no_compiler_that_works(monkeypatch, tmp_path):
    model = as_model(random_graph(STREAMS + 4))
    stream = [np.ones((6000 * model.integers.samples_per_step, len(model.channels)), "f4")]
    assert host_evaluation._compiling_pays(model.integers, stream)
    compiled = host_evaluation.integer_events(model, stream)
    # As on a Mac without the developer tools, which has a `gcc` that only complains.
    write_atomically(tmp_path / "gcc", b"#!/bin/sh\nexit 1\n", executable=True)
    for path in ("", str(tmp_path)):
        monkeypatch.setenv("PATH", path)
        assert host_evaluation.integer_events(model, stream) == compiled
