"""Costs over layer widths, activity, neuron options and kinds of stage, on every core.

Usage: python bench/sweep.py [--fit] [CORE...]

It shows how linear each network's cost is, what the tuned kernels save, and the estimate's error.
With --fit it first rewrites targets/prices.json, and leaves out the plain twins.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from spikec.commands.reporting import table
from spikec.compiler.activity import traffic
from spikec.compiler.files import write_atomically
from spikec.compiler.ir import Conv, Graph, Neurons, SpikeInput
from spikec.compiler.reference import simulate
from spikec.targets import estimate as estimating

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))
from graphs import as_model  # noqa: E402
from rig import CORES, Costs, Job, run  # noqa: E402
from sweep_networks import networks, random_networks, samples  # noqa: E402

ACTIVITIES = (0, 0.02, 0.1, 0.25, 0.5)
STEPS, FITTED, UNSEEN = 10, 42, 24
# The worst case is this much above the fitted networks' dearest samples, for the sake of others.
SPARE = 1.1


@dataclass(frozen=True)
class Run:
    """A network on a core. The last case is the worst: a sleep, then all firing, out of order."""

    title: str
    graph: Graph
    cases: list[np.ndarray]
    costs: list[Costs]

    @property
    def means(self) -> np.ndarray:
        return np.array([costs.samples.mean() for costs in self.costs[:-1]])

    @property
    def worst(self) -> int:
        return max(costs.samples.max() for costs in self.costs)


def _job(graph: Graph) -> Job:
    cases = [samples(graph, activity, STEPS) for activity in ACTIVITIES]
    gap = 1 + max(getattr(node, "sleep_stride", None) or 0 for node in graph.nodes)
    return Job(
        as_model(graph),
        [*cases, np.vstack([samples(graph, 0, gap), samples(graph, 1, 12)])],
        len(cases),
    )


def emulate(core: str, graphs: dict[str, Graph], flags: str = "") -> list[Run]:
    jobs = list(map(_job, graphs.values()))
    runs = [
        Run(title, job.model.integers, job.cases, costs)
        for title, job, costs in zip(graphs, jobs, run(core, jobs, flags), strict=True)
    ]
    wrong = [each.title for each in runs if not all(costs.exact for costs in each.costs)]
    if wrong:
        raise SystemExit(f"{core} {flags}: these differ from the reference: {wrong}")
    return runs


def _total(stages: dict[str, dict[str, float]]) -> dict[str, float]:
    kinds = {kind for work in stages.values() for kind in work}
    return {kind: sum(work.get(kind, 0) for work in stages.values()) for kind in kinds}


def fit(core: str, runs: list[Run]) -> dict:
    """Prices that are never negative and leave the least squared relative error.

    `margin` lifts the worst case above every sample that was measured.
    """
    rows, worsts = [], []
    for each in runs:
        for case, mean in zip(each.cases, each.means, strict=False):
            work = estimating.mean_work(each.graph, core, traffic(each.graph, [case]))
            rows.append((_total(work), mean))
        rows.append((estimating.case_work(each.graph), each.costs[0].ends))
        worsts.append((_total(estimating.worst_work(each.graph, core)), each.worst))
    kinds = sorted({kind for work, _ in rows + worsts for kind in work if work[kind]})

    def relative(pairs):
        return np.array([[work.get(kind, 0) / cost for kind in kinds] for work, cost in pairs])

    # Not every network can be brought to its worst case, so those count for less.
    weights = np.repeat([1, 0.5], [len(rows), len(worsts)])
    matrix = relative(rows + worsts) * weights[:, None]
    scales = np.linalg.norm(matrix, axis=0)
    prices = (nnls(matrix / scales, weights, maxiter=100_000)[0] / scales).round(3)
    margin = round(SPARE / (relative(worsts) @ prices).min(), 2)
    return {"margin": margin, "prices": dict(zip(kinds, prices.tolist(), strict=True))}


def _bend(each: Run) -> float | None:
    """A sample's largest relative distance from the best plane through spikes in and out.

    For one layer from spikes, over the steps that have input and follow one that had.
    """
    graph, layers = each.graph, each.graph.of_type(Neurons)
    if (
        not isinstance(graph.input, SpikeInput)
        or len(layers) > 1
        or len(graph.nodes) > 4
        or graph.of_type(Conv)
    ):
        return None
    terms = []
    for case, costs in zip(each.cases[:-1], each.costs, strict=False):
        given = case.sum(axis=1)
        for step, moment in enumerate(simulate(graph, [case])):
            fired = np.count_nonzero(moment.simulation.states[layers[0].name]["output"])
            if step and given[step] and given[step - 1]:
                terms.append(np.array([1, given[step], fired]) / costs.samples[step])
    return float(np.abs(terms @ nnls(np.array(terms), np.ones(len(terms)))[0] - 1).max())


def figures(core: str, runs: list[Run], plain: list[Run]) -> list[dict]:
    rows, twins = [], {each.title: each.means for each in plain}
    for each in runs:
        gains = twins[each.title] / each.means if each.title in twins else None
        flows = [traffic(each.graph, [case]) for case in each.cases[:-1]]
        guesses = [estimating.estimate(each.graph, CORES[core], flow) for flow in flows]
        errors = np.array([guess.typical for guess in guesses]) / each.means - 1
        rows.append(
            {
                "core": core,
                "network": each.title,
                "costs": each.means.round().astype(int).tolist(),
                "off a line": _bend(each),
                "least gain": None if gains is None else float(gains[1:].min()),
                "gain at rest": None if gains is None else float(gains[0]),
                "estimate's error": float(errors[np.abs(errors).argmax()]),
                "worst over measured": guesses[0].worst / each.worst,
            }
        )
    return rows


def measure(cores=tuple(CORES), refit: bool = False) -> list[dict]:
    """A row for each core and network. `costs` are the means a sample at each of ACTIVITIES."""
    named, unseen = networks(), random_networks(UNSEEN, seed=2)
    rows, own = [], named | random_networks(FITTED, seed=0)
    for core in cores:
        runs = emulate(core, own | unseen)
        if refit:
            path = ROOT / "targets" / "prices.json"
            prices = json.loads(path.read_text()) | {core: fit(core, runs[: len(own)])}
            write_atomically(path, (json.dumps(prices, indent=1, sort_keys=True) + "\n").encode())
            estimating.prices.cache_clear()
        rows += figures(core, runs, [] if refit else emulate(core, named, "-DSPK_PLAIN"))
    return rows


if __name__ == "__main__":
    chosen = [word for word in sys.argv[1:] if word != "--fit"]
    found = measure(chosen or tuple(CORES), "--fit" in sys.argv)
    lines = [[f"{v:.2f}" if isinstance(v, float) else v for v in row.values()] for row in found]
    print(table([list(found[0]), *lines]))
