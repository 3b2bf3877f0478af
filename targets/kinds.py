"""From a model to its library, by the model's kind."""

from spikec.compiler.kinds import kind_of
from spikec.compiler.model import Model
from spikec.targets import hmm, rank, srm
from spikec.targets.board_table import Board
from spikec.targets.library import Library, Options

_KINDS = {"srm": srm.library, "rank": rank.library, "hmm": hmm.library}


def library_for(model: Model, board: Board, name: str, options: Options) -> Library:
    return _KINDS[kind_of(model.integers)](model, board, name, options)
