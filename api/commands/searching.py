"""`train --search`: the design that scores best on held-out data within a board's budgets."""

import hashlib
import math
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spikec.commands import srm
from spikec.commands.reporting import percent, progress, table
from spikec.commands.streaming import held_out_events
from spikec.commands.validating import is_telling
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model
from spikec.compiler.plan import plan
from spikec.datasets import DataError, Dataset, split
from spikec.datasets.streams import StreamTask
from spikec.targets.board_table import BOARDS, Board
from spikec.targets.errors import FitError
from spikec.targets.estimate import estimate
from spikec.training import search
from spikec.training.rules import default_design
from spikec.training.search_space import AnyDesign, with_settings
from spikec.training.sizing import require_fit
from spikec.training.streams import default_stream_design
from spikec.training.task import Task

# Where no board is named, or it counts no costs.
_PRICED_ON = "nucleo_f411re"
# Few held-out cases tell designs apart only by chance, so small data is split several ways.
_ENOUGH_CASES, _MOST_SPLITS = 200, 3


@dataclass(frozen=True)
class Search:
    """`trade_off` has, from the cheapest on, each design that scored above all before it."""

    board: str
    unit: str
    trials: int
    chosen: int
    trade_off: list[search.Candidate]

    def __str__(self) -> str:
        heads = ("trial", "score", f"{self.unit} a sample", "constants (B)", "state (B)", "neurons")
        rows = [
            (
                each.trial,
                percent(each.score),
                each.cost,
                each.constant_bytes,
                each.state_bytes,
                "-".join(
                    str(each.settings[key]) for key in ("encoders", "hidden") if each.settings[key]
                ),
                "chosen" if each.trial == self.chosen else "" if each.within_budget else "too dear",
            )
            for each in self.trade_off
        ]
        return f"{self.trials} trial(s); costs are estimates for {self.board}\n" + table(
            [(*heads, ""), *rows]
        )


def searched(
    data: Dataset,
    board: Board | None,
    seed: int,
    trials: int,
    study: str | Path,
    max_cost: float | None,
    **options: Any,
) -> tuple[AnyDesign, Search]:
    """`options` are those of `train` that say what the task is."""
    if "preset" in options:
        raise ModelError("--search finds the design, and so takes no --preset")
    if trials < 1 or (max_cost is not None and not max_cost > 0):
        raise ModelError("--trials and --max-cost must be above 0")
    task = srm.task_of(data, **options)
    usual = default_stream_design(data, task) if task else default_design(Task.of(data))
    priced = board if board and board.cost_unit else BOARDS[_PRICED_ON]
    # An instruction takes a cycle or more, so no dearer sample can keep up with the rate.
    between_samples = priced.cycles_between_samples(data.rate) or math.inf
    budget, splits = min(max_cost or math.inf, between_samples), _splits(data, seed)

    def measure(design: AnyDesign) -> search.Measurement:
        scores = []
        for number, (training, held) in enumerate(splits):
            model = srm.trained(training, task, design, None, seed + number)
            if board:
                require_fit(model, board)
            scores.append(_score(model, held, task))
        graph = model.integers
        cost = estimate(graph, priced, model.traffic)
        assert cost is not None and cost.typical is not None
        overhead = 0 if task else cost.case_overhead / statistics.mean(map(len, data.cases))
        planned = plan(graph)
        sizes = planned.constant_bytes, planned.state_bytes
        return search.Measurement(statistics.mean(scores), cost.typical + overhead, *sizes)

    name = _study_name(data, task, usual, priced.id, board and board.id, seed)
    with progress("Searching") as show:
        tried = search.search(usual, measure, budget, trials, study, name, show)
    front = search.trade_off(tried)
    if (best := search.chosen(front)) is None:
        cheapest = f"; the cheapest takes {front[0].cost:,.0f}" if front else ""
        raise FitError(
            f"no design fits {priced.id} at {budget:,.0f} {priced.cost_unit} a sample{cheapest}; "
            "raise --max-cost or --trials, or take a larger board"
        )
    found = Search(priced.id, str(priced.cost_unit), len(tried), best.trial, front)
    return with_settings(usual, best.settings), found


def _splits(data: Dataset, seed: int) -> list[tuple[Dataset, Dataset]]:
    first = split(data, seed=seed)
    if not is_telling(first[1], data):
        raise DataError(f"{data.origin}: too few cases to hold any out for a search; record more")
    count = 1 if data.continuous else math.ceil(_ENOUGH_CASES / len(first[1].cases))
    return [first, *(split(data, seed=seed + n) for n in range(1, min(count, _MOST_SPLITS)))]


def _score(model: Model, held: Dataset, task: StreamTask | None) -> float:
    """Balanced accuracy; for gestures, its mean with the events' F1 on a stream."""
    accuracy = srm.evaluate(model, held).accuracy_balanced or 0
    events = held_out_events(model, held) if task and not task.lasting else None
    return accuracy if events is None else (accuracy + (events.f1 or 0)) / 2


def _study_name(data: Dataset, *terms: object) -> str:
    """Trials count only towards a search of the same data on the same terms."""
    digest = hashlib.sha256(repr((data.labels, terms)).encode())
    for case in data.cases:
        digest.update(case.tobytes())
    return f"spikec-{digest.hexdigest()[:16]}"
