"""What a model takes of a board: as planned, and where there are tools, as built and emulated."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from spikec.commands.compiling import Compilation, compile
from spikec.commands.reporting import note
from spikec.commands.results import Verification
from spikec.commands.verifying import Rig
from spikec.compiler.activity import traffic
from spikec.compiler.kinds import is_network
from spikec.compiler.model import Model
from spikec.compiler.reference import read_samples
from spikec.datasets import Dataset
from spikec.targets.board_table import Board
from spikec.targets.errors import FitError, ToolError
from spikec.targets.estimate import Estimate, StageCost, estimate
from spikec.targets.kinds import library_for
from spikec.targets.library import Options, Part
from spikec.targets.project import Project


@dataclass(frozen=True)
class Costs:
    """`obstacle` says why `built` or `verified` is None. Only a network has an `estimate`."""

    board: Board
    rate: float | None
    layers: list[Part]
    estimate: Estimate | None
    built: Compilation | None = None
    verified: Verification | None = None
    obstacle: str | None = None

    @property
    def cost_per_sample(self) -> float | None:
        return self.verified.cost_per_sample if self.verified else None

    @property
    def stages(self) -> dict[str, StageCost]:
        return {stage.name: stage for stage in self.estimate.stages} if self.estimate else {}

    @property
    def is_timed(self) -> bool:
        """Only cycles are time. An instruction takes a cycle or more."""
        return self.board.cost_unit == "cycles"

    @property
    def load(self) -> float | None:
        return self.load_at(self.cost_per_sample)

    def load_at(self, cost: float | None) -> float | None:
        """The processor's share at the sample rate; unless `is_timed`, a lower bound."""
        cycles = self.board.cycles_between_samples(self.rate)
        return cost / cycles if cost and cycles else None


def _estimated(model: Model, board: Board, data: Dataset) -> Estimate | None:
    graph = model.integers
    if not is_network(graph):
        return None
    return estimate(
        graph, board, traffic(graph, [read_samples(graph, case) for case in data.cases])
    )


def costs_of(
    path: Path, model: Model, board_name: str | Path, board: Board, data: Dataset
) -> Costs:
    costs = Costs(board, model.rate, [], _estimated(model, board, data))
    try:
        library = library_for(model, board, "model", Options())
        whole = Part(model.integers.nodes[-1].name, library.constant_bytes, library.state_bytes)
        costs = replace(costs, layers=library.parts or [whole])
        with tempfile.TemporaryDirectory(prefix="spikec-report-") as folder:
            built = compile(path, folder, board=board_name)
            whole = replace(whole, stack_bytes=built.model_stack_bytes)
            costs = replace(costs, built=built, layers=built.layers or [whole])
            return replace(costs, verified=Rig(Project.open(built.project)).verify(data))
    except (FitError, ToolError) as error:
        note(f"warning: the page lacks measurements: {error}")
        return replace(costs, obstacle=str(error))
