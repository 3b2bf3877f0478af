"""`train`: from data to a model file."""

from pathlib import Path

from spikec.commands.labelled import accuracy
from spikec.commands.reporting import note, progress
from spikec.commands.saving import NewModel, model_path, saved
from spikec.compiler.errors import ModelError
from spikec.compiler.model import check_rate
from spikec.compiler.reference import decide, final_scores
from spikec.datasets import load
from spikec.targets.board_table import find_board


def train(
    data: str | Path,
    output: str | Path,
    *,
    kind: str = "srm",
    preset: str = "small",
    board: str | None = None,
    rate: float | None = None,
    seed: int = 0,
) -> NewModel:
    """Trains a network on labelled cases, quantises it, and writes the model file."""
    if kind != "srm":
        raise ModelError(f"unknown model kind {kind!r}; choose srm")
    check_rate(rate)
    target, path = None if board is None else find_board(board), model_path(output)
    dataset = load(data)
    dataset.required_labels()
    shortest, longest = (extreme(map(len, dataset.cases)) for extreme in (min, max))
    note(
        f"{data}: {len(dataset.cases)} cases of {shortest if shortest < longest else ''}"
        f"{' to ' if shortest < longest else ''}{longest} samples, {dataset.channels} channel(s), "
        f"{len(dataset.classes())} class(es)"
    )
    from spikec.training.srm import train_srm  # PyTorch is slow to load; bad input is refused first

    with progress("Training") as show:
        model = train_srm(dataset, preset, target, rate, seed, show)
    decisions = decide(final_scores(model.integers, dataset.cases))
    return saved(model, path, accuracy(model, dataset, decisions))
