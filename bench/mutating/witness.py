"""Prints what the spikec on the path does with generated models: witness.py COUNT CORE...

For a kernel that is any difference from the reference, and for the core `quantiser` the hash of
each integer graph. A mutant that prints something else has changed behaviour.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
from generated import random_model
from soak import run_batch

from spikec.compiler import ir
from spikec.compiler.errors import ModelError
from spikec.compiler.kinds import is_network
from spikec.compiler.model import graph_hash
from spikec.compiler.quantise import Recipe, quantise, state_peaks


def quantised(seed):
    graph, random = random_model(seed)[0].floats, np.random.default_rng(seed)
    if not is_network(graph):
        return
    cases = random.random((2, 24, graph.input.size)).round()
    peaks, names = state_peaks(graph, list(cases)), {n.name for n in graph.of_type(ir.Neurons)}
    for recipe in (Recipe(), Recipe(thrifty=False, wide=frozenset(names))):
        try:
            yield graph_hash(quantise(graph, peaks, recipe))[:8]
        except ModelError:
            yield "refused"


if __name__ == "__main__":
    seeds = list(range(int(sys.argv[1])))
    for core in sys.argv[2:]:
        if core == "quantiser":
            for seed in seeds:
                print(f"seed {seed} is quantised to", *quantised(seed))
        else:
            for record in run_batch(core, seeds, ["-O0" if core == "host" else "-Os"]):
                for seed in record["faults"]:
                    print(f"seed {seed} fails on {core}")
