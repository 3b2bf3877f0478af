"""What a neuron network will cost on a core, without building it.

It counts each stage's work, and prices that from prices.json, which bench/sweep.py fits to
emulated firmware.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from math import ceil
from typing import Any

from spikec.compiler import ir
from spikec.compiler.activity import Traffic, full_traffic
from spikec.compiler.ir import Graph
from spikec.compiler.plan import plan
from spikec.targets.board_table import Board
from spikec.targets.errors import ToolError
from spikec.targets.work import Work

_REMEDY = "use a smaller model or a faster board"


@dataclass(frozen=True)
class StageCost:
    """The mean cost a sample, and this stage's part of the dearest sample."""

    name: str
    typical: float | None
    worst: float


@dataclass(frozen=True)
class Estimate:
    """Costs a sample of `_step`, or `_step_events`, in `unit`: cycles or instructions.

    `typical` is the mean at the given traffic, and None without any. `worst` is for the sample that
    ends a step in which every input and neuron fires. `case_overhead` is what `_reset`, `_finish`
    and `_class` add to a case.
    """

    unit: str
    typical: float | None
    worst: float
    case_overhead: float
    stages: list[StageCost]

    def case(self, samples: float) -> float | None:
        return None if self.typical is None else self.case_overhead + samples * self.typical


def core_of(board: Board) -> str | None:
    """The name that the board's prices go by. This computer has none."""
    return {"atmelavr": "avr", "ststm32": board.core, "native": None}[board.platform]


def estimate(graph: Graph, board: Board, traffic: Mapping[str, Traffic] | None) -> Estimate | None:
    """For an integer graph. `traffic` is a model's own, or from `activity.traffic`.

    None for a board that has no emulator to count costs.
    """
    core = core_of(board)
    if core is None or board.cost_unit is None:
        return None
    listed, margin = prices()[core]["prices"], prices()[core]["margin"]

    def cost(work: Mapping[str, float]) -> float:
        if unpriced := [kind for kind, amount in work.items() if amount and kind not in listed]:
            raise ToolError(f"prices.json has no price on {core} for: {', '.join(unpriced)}")
        return float(sum(listed[kind] * amount for kind, amount in work.items() if amount))

    worst = {name: margin * cost(work) for name, work in worst_work(graph, core).items()}
    typical = {} if traffic is None else mean_work(graph, core, traffic)
    stages = [
        StageCost(name, cost(typical[name]) if typical else None, worst[name]) for name in worst
    ]
    total = sum(map(cost, typical.values())) if typical else None
    return Estimate(board.cost_unit, total, sum(worst.values()), cost(case_work(graph)), stages)


def rate_verdict(cost: Estimate, board: Board, rate: float | None) -> str | None:
    """Whether the board keeps up with `rate` samples a second, as far as the unit can tell."""
    cycles = board.cycles_between_samples(rate)
    if cycles is None:
        return None
    budget = f"the {cycles:,.0f} cycles between samples at {rate:g} Hz"
    if cost.typical is not None and cost.typical > cycles:
        return f"MISSED: even the mean sample needs more than {budget}; {_REMEDY}"
    if cost.worst > cycles:
        return f"AT RISK: the worst sample needs more than {budget}; buffer samples, or {_REMEDY}"
    share = f"{cost.worst / cycles:.1%} of {budget}"
    if cost.unit == "cycles":
        return f"kept: the worst sample takes {share}"
    return f"the worst sample's instructions are {share}; each takes a cycle or more"


def mean_work(graph: Graph, core: str, traffic: Mapping[str, Traffic]) -> dict[str, Counter[str]]:
    """Each stage's mean work a sample."""
    return _work(graph, core, traffic, graph.steps_per_sample / graph.samples_per_step)


def worst_work(graph: Graph, core: str) -> dict[str, Counter[str]]:
    work = _work(graph, core, full_traffic(graph), graph.steps_per_sample)
    for stage in work.values():
        stage.update(
            {f"{kind}, saturated": n for kind, n in stage.items() if kind.endswith("neuron")}
        )
    if isinstance(graph.input, ir.SpikeInput):
        work[graph.input.name]["input unordered"] = graph.input.size
    return work


def case_work(graph: Graph) -> Counter[str]:
    charged = sum(node.size for node in graph.of_type(ir.Neurons) if node.initial is not None)
    amounts = {"call": 1, "word": ceil(plan(graph).state_bytes / 4), "class": graph.readout.size}
    return Counter({f"case {kind}": n for kind, n in (amounts | {"initial": charged}).items()})


def _work(
    graph: Graph, core: str, traffic: Mapping[str, Traffic], steps: float
) -> dict[str, Counter[str]]:
    found = {}
    for stage in plan(graph).stages:
        work = Work(graph, stage, core, dict(traffic))
        found[stage.node.name] = total = work.sample
        total.update({kind: steps * amount for kind, amount in work.step.items()})
    return found


@cache
def prices() -> Any:
    return json.loads((resources.files("spikec.targets") / "prices.json").read_text("utf-8"))
