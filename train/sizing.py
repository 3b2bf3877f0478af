"""Picks, before any training, the first network that a board has room for."""

from collections.abc import Callable, Iterable

import numpy as np

from spikec.compiler.ir import Graph
from spikec.compiler.model import Model
from spikec.compiler.passes import build_model
from spikec.targets.board_table import Board
from spikec.targets.budget import require_room_for_firmware
from spikec.targets.errors import FitError
from spikec.targets.kinds import library_for
from spikec.targets.library import Options
from spikec.targets.project_files import Sources


def require_fit(model: Model, board: Board) -> None:
    library = library_for(model, board, "model", Options())
    require_room_for_firmware(Sources(model, library, board, "model"))


def first_that_fits[Candidate](
    candidates: Iterable[Candidate], graph_of: Callable[[Candidate], Graph], board: Board | None
) -> Candidate:
    """Training changes no size, so what cannot be compiled is refused before it starts."""
    refusals = []
    for candidate in candidates:
        graph = graph_of(candidate)
        untrained = build_model(graph, [np.zeros((1, graph.input.size), np.float32)])
        try:
            if board:
                require_fit(untrained, board)
        except FitError as refusal:
            refusals.append(refusal)
        else:
            return candidate
    raise refusals[-1]
