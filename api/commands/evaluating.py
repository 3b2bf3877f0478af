"""`eval`: a model's accuracy on the host, in floats and in the integers that firmware computes."""

from pathlib import Path
from typing import Literal, overload

from spikec.commands.kinds import evaluate
from spikec.commands.reading import note_foreign_labels, read_for, read_whole
from spikec.commands.reporting import Report
from spikec.commands.results import Evaluation
from spikec.commands.streaming import StreamEvaluation, evaluate_streams, recogniser_of
from spikec.commands.wrong_units import warn_of_units
from spikec.compiler import model_file
from spikec.compiler.kinds import kind_of


@overload
def eval(model: str | Path, data: str | Path, *, stream: Literal[False] = False) -> Evaluation: ...
@overload
def eval(model: str | Path, data: str | Path, *, stream: Literal[True]) -> StreamEvaluation: ...
@overload
def eval(model: str | Path, data: str | Path, *, stream: bool) -> Report: ...
def eval(model: str | Path, data: str | Path, *, stream: bool = False) -> Report:
    """Runs both forms of a model over the cases. It needs no compiler and no emulator.

    With `stream` it scores a recogniser's events, on data that is never cut or reset.
    """
    loaded = model_file.load(model)
    if stream:
        recogniser_of(loaded)
        whole = read_whole(loaded, data)
        warn_of_units(loaded, whole)
        return evaluate_streams(loaded, whole)
    dataset = read_for(loaded, data)
    if kind_of(loaded.integers) != "hmm":  # its states have no names, so no label is foreign
        note_foreign_labels(loaded.classes, dataset)
    warn_of_units(loaded, dataset)
    return evaluate(loaded, dataset)
