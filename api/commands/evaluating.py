"""`eval`: a model's accuracy on the host, in floats and in the integers that firmware computes."""

from pathlib import Path

from spikec.commands.kinds import kind_named
from spikec.commands.labelled import load_for, read_for
from spikec.commands.results import Evaluation
from spikec.commands.units import warn_of_units
from spikec.compiler import model_file
from spikec.compiler.kinds import kind_of


def eval(model: str | Path, data: str | Path) -> Evaluation:
    """Runs both forms of a model over the cases. It needs no compiler and no emulator."""
    loaded = model_file.load(model)
    kind = kind_of(loaded.integers)
    # Discovered states have no names, so no label is foreign to them.
    dataset = (read_for if kind == "hmm" else load_for)(loaded, data)
    warn_of_units(loaded, dataset)
    return kind_named(kind).evaluate(loaded, dataset)
