"""`report`: one self-contained HTML page about a model of any kind."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from spikec.commands.arguments import output_path
from spikec.commands.inspecting import layers_of
from spikec.commands.kinds import evaluate
from spikec.commands.page import examples
from spikec.commands.page.confusion import confusion
from spikec.commands.page.costs import costs_of
from spikec.commands.page.figures import scatter
from spikec.commands.page.insides import insides_of
from spikec.commands.reading import in_windows, read_whole
from spikec.commands.reporting import Report, cell
from spikec.commands.streaming import evaluate_streams, streams_of
from spikec.commands.wrong_units import unit_warnings
from spikec.compiler import model_file
from spikec.compiler.files import write_atomically
from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.compiler.rendering import GENERATED_MARK
from spikec.compiler.units import measured_input
from spikec.datasets import Dataset
from spikec.datasets.splicing import Stream
from spikec.targets.board_table import find_board

_MOST_CASES_COMPARED, _MOST_POINTS = 500, 3000


@dataclass(frozen=True)
class Page(Report):
    """`cpu_load` is a share, and None unless there is a sample rate and a count of true cycles.

    `mismatches` is as in `verify`, and None if the firmware was not run.
    """

    page: Path
    board: str
    unit: str | None
    cost_per_sample: float | None
    cpu_load: float | None
    mismatches: int | None

    @property
    def exit_status(self) -> int:
        return 1 if self.mismatches else 0

    def __str__(self) -> str:
        differs = "; the firmware differs from the model, so run `spikec verify`"
        return f"wrote {self.page}" + (differs if self.mismatches else "")


def report(
    model: str | Path,
    output: str | Path,
    *,
    data: str | Path | None = None,
    board: str | Path = "uno",
) -> Page:
    """Without `data` it shows made-up input, and no scores.

    With a compiler and an emulator it measures memory and cost on `board`; else it plans them.
    """
    loaded, target = model_file.load(model), find_board(board)
    path = output_path(output, "page", ".html", ".htm")
    dataset = examples.made_up(loaded) if data is None else read_whole(loaded, data)
    is_stream = data is not None and loaded.integers.recogniser is not None
    streams = streams_of(loaded, dataset) if is_stream else []
    measured = examples.measured(loaded, [each.samples for each in streams] or dataset.cases)
    costs = costs_of(Path(model), loaded, board, target, measured)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spikec.commands.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell
    text = environment.get_template("page.html.j2").render(
        mark=GENERATED_MARK,
        title=Path(model).name,
        origin=data and Path(data).absolute().name,
        model=loaded,
        kind=kind_of(loaded.integers),
        input=measured_input(loaded.integers),
        layers=layers_of(loaded),
        costs=costs,
        measured=measured,
        warnings=unit_warnings(loaded, dataset.cases) if data else [],
        **_findings(loaded, dataset, streams),
    )
    write_atomically(path, text.encode(errors="replace"))
    load = costs.load if costs.is_timed else None
    mismatches = costs.verified.mismatches if costs.verified else None
    return Page(path, target.id, target.cost_unit, costs.cost_per_sample, load, mismatches)


def _findings(model: Model, whole: Dataset, streams: list[Stream]) -> dict[str, Any]:
    data = in_windows(model, whole)
    evaluation = evaluate(model, data)
    # An HMM's states have no names, and are paired with the labels.
    meant = getattr(evaluation, "matching", None) or model.classes
    meanings = dict(zip(model.classes, meant, strict=True))
    insides, shown = insides_of(model), examples.shown(model, data, evaluation.decisions)
    shown[:0] = [examples.of_stream(model, whole, stream) for stream in streams[:1]]
    return {
        "events": evaluate_streams(model, whole, streams) if streams else None,
        "evaluation": evaluation,
        "confusion": data.labels and confusion(data, evaluation.decisions, meanings),
        "examples": [(each, insides.panels(model, each.samples)) for each in shown],
        "comparison": _comparison(model, data),
    }


def _comparison(model: Model, data: Dataset) -> dict[str, Any] | None:
    insides = insides_of(model)
    if insides.compared is None:
        return None
    cases = data.cases[:: 1 + len(data.cases) // _MOST_CASES_COMPARED]
    floats, integers = (insides.compared(graph, cases) for graph in (model.floats, model.integers))
    errors, drawn = np.abs(floats - integers), slice(None, None, 1 + len(floats) // _MOST_POINTS)
    return {
        "quantity": insides.quantity,
        "picture": scatter(floats[drawn], integers[drawn]),
        "mean": errors.mean(),
        "worst": errors.max(),
    }
