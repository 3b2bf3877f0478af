"""A network's integer results on this computer: by its C where that is quicker, else by the
reference. Both give the same bits."""

import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path

import numpy as np

from spikec.compiler import ir, reference
from spikec.compiler.emit import emit
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.compiler.reference import Event
from spikec.targets.errors import ToolError
from spikec.targets.project import write_tree
from spikec.targets.tools import HOST_COMPILER

# Roughly what the reference takes for a node's step and for a number in it, and the compiler for
# a model and for a weight.
_NODE_SECONDS, _NUMBER_SECONDS = 1.5e-5, 5e-9
_BUILD_SECONDS, _WEIGHT_SECONDS = 0.3, 2e-6
Results = tuple[Array, list[list[Event]]]


def integer_scores(model: Model, cases: Sequence[Array]) -> Array:
    compiled = _compiled_if_quicker(model, cases)
    return compiled[0] if compiled else reference.final_scores(model.integers, cases)


def integer_events(model: Model, streams: Sequence[Array]) -> list[list[Event]]:
    compiled = _compiled_if_quicker(model, streams)
    return compiled[1] if compiled else reference.stream_events(model.integers, streams)


def _compiled_if_quicker(model: Model, cases: Sequence[Array]) -> Results | None:
    """Evaluating needs no compiler, so one that is missing or cannot build is passed over."""
    if _compiling_pays(model.integers, cases):
        with suppress(ToolError, OSError):
            return run_compiled(model, cases)
    return None


def _compiling_pays(graph: ir.Graph, cases: Sequence[Array]) -> bool:
    steps = (
        np.array([len(case) for case in cases]) * graph.steps_per_sample / graph.samples_per_step
    )
    numbers = steps.sum() * sum(node.size for node in graph.nodes)
    simulating = steps.max() * len(graph.nodes) * _NODE_SECONDS + numbers * _NUMBER_SECONDS
    weights = sum(node.weights.size for node in graph.of_type(ir.Connection))
    is_quicker = simulating > _BUILD_SECONDS + weights * _WEIGHT_SECONDS
    # Windows cannot delete a library that is loaded.
    return bool(is_quicker) and sys.platform != "win32"


def run_compiled(model: Model, cases: Sequence[Array]) -> Results:
    """Each case's final scores, and what `_event` gave on the way."""
    samples = np.concatenate(cases, dtype=np.float32, casting="unsafe")
    lengths = np.array([len(case) for case in cases], np.int64)
    scores = np.zeros((len(cases), model.integers.readout.size), np.int32)
    raised = np.zeros(len(samples), np.int16)
    evaluate = _library(model).evaluate
    evaluate.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int64] + [ctypes.c_void_p] * 2
    given = np.ascontiguousarray(samples)
    if evaluate(given.ctypes, lengths.ctypes, len(cases), scores.ctypes, raised.ctypes):
        raise MemoryError
    events: list[list[Event]] = [[] for _ in cases]
    starts, places = np.cumsum(lengths) - lengths, np.flatnonzero(raised >= 0)
    for place, case in zip(places, starts.searchsorted(places, "right") - 1, strict=True):
        events[case].append(Event(int(place - starts[case]), int(raised[place])))
    return scores.astype(np.int64), events


def _library(model: Model) -> ctypes.CDLL:
    files = {name: text.encode() for name, text in emit(model, "model").items()}
    files["evaluator.c"] = (resources.files("spikec.targets") / "host/evaluator.c").read_bytes()
    with tempfile.TemporaryDirectory(prefix="spikec-") as scratch:
        write_tree(Path(scratch), files)
        flags = "-O2", "-ftree-vectorize", "-shared", "-fPIC", "-o", "model.so"
        command = [str(HOST_COMPILER.require()), *flags, "model.c", "evaluator.c"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if done.returncode:
            raise ToolError(f"gcc failed on the model's C: {done.stderr[:300]}")
        return ctypes.CDLL(str(Path(scratch, "model.so")))
