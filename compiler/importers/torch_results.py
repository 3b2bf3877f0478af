"""Whether an imported network's scores are what its PyTorch module returns."""

import numpy as np

from spikec.compiler.errors import ModelError
from spikec.compiler.importers.lowering import Interface
from spikec.compiler.importers.network import Network, Scoring
from spikec.compiler.ir import Array

_UNEXPLAINED = "the module does not return its last layer's output as it is"


def explain_results(
    network: Network, interface: Interface, results: list[Array], scores: Array, cases: int
) -> list[str]:
    """Returns what had to be assumed. Steps and cases may come in either order in a result."""
    compared, classes = scores.shape
    if not results:
        return []
    for place, result in enumerate(results):
        if place == 0 and result.shape == (cases, classes):
            return _readout_assumptions(network, scores, result[:compared])
        readings = _as_scores(result, interface, cases, classes)
        if any(_mostly_proportional(scores, reading[:compared]) for reading in readings):
            # snnTorch's neurons return their spikes and then their voltages.
            is_usual = place == 0 or (
                place == 1
                and _are_own_spikes(results[0], classes, cases)
                and not np.isin(results[1], (0, 1)).all()
                and interface.scoring
            )
            return (
                [] if is_usual else [f"that returned tensor number {place + 1} holds the classes"]
            )
    # A module that returns only spikes has voltages all the same, if those are asked for.
    scoring = interface.scoring or network.default_scoring
    if scoring is not Scoring.COUNT and _are_own_spikes(results[0], classes, cases):
        return ["the last layer's voltages, though the module returns its spikes"]
    raise ModelError(
        f"{_UNEXPLAINED}: return all its neurons in order, for every step or summed; and choose "
        "the readout from count, membrane, membrane_peak and membrane_last"
    )


def _as_scores(result: Array, interface: Interface, cases: int, classes: int) -> list[Array]:
    """Each way to read a returned tensor as cases x classes."""
    if result.shape == (cases, classes):
        return [result]
    if result.ndim < 2 or result.size != interface.steps * cases * classes:
        return []
    return [
        _over_time(steps.reshape(-1, cases, classes), interface.scoring)
        for steps in (result, result.swapaxes(0, 1))
        if steps.shape[:2] == (interface.steps, cases)
    ]


def _over_time(steps: Array, scoring: Scoring | None) -> Array:
    if scoring is Scoring.MEMBRANE_LAST:
        return np.asarray(steps[-1])
    return np.asarray(steps.max(0) if scoring is Scoring.MEMBRANE_PEAK else steps.sum(0))


def _mostly_proportional(scores: Array, result: Array) -> bool:
    """In float32 a case may gain or lose a spike, so most of those that say anything must agree."""
    telling = scores.any(axis=1) | result.any(axis=1)
    lengths = np.linalg.norm(scores, axis=1) * np.linalg.norm(result, axis=1)
    alike = ((scores * result).sum(axis=1) >= 0.9999 * lengths) & (lengths > 0)
    return bool(3 * alike.sum() >= 2 * telling.sum())


def _are_own_spikes(result: Array, classes: int, cases: int) -> bool:
    fits = result.ndim == 3 and cases in result.shape[:2] and result.shape[2] == classes
    return fits and bool(np.isin(result, (0, 1)).all())


def _unread(network: Network) -> list[str]:
    """The populations from which no path leads to the output."""
    unread, waiting = dict(network.populations), [network.output]
    while waiting:
        sources = {name for name, _ in waiting.pop().sources}
        waiting += [unread.pop(name).drive for name in sources if name in unread]
    return list(unread)


def _readout_assumptions(network: Network, scores: Array, result: Array) -> list[str]:
    """For a module that returns a score for each class."""
    of_chosen = result[np.arange(len(result)), scores.argmax(axis=1)]
    if np.mean(np.isclose(of_chosen, result.max(axis=1))) < 0.75:
        raise ModelError(
            "the module's result names other classes than this readout does; choose from count, "
            "membrane (summed over the steps), membrane_peak and membrane_last"
        )
    # A scale, a mean over the steps or a softmax changes no decision.
    forms = [result, np.log(result)] if (result > 0).all() else [result]
    if any(_proportional(scores, form) for form in forms):
        return []
    if unread := _unread(network):
        raise ModelError(f"{_UNEXPLAINED}: module {unread[0]!r} would be left out")
    return ["that this readout may stand in for the module's result, which is other numbers"]


def _proportional(first: Array, second: Array) -> bool:
    first, second = (rows - rows.mean(axis=1, keepdims=True) for rows in (first, second))
    return bool((first * second).sum() >= 0.999 * np.linalg.norm(first) * np.linalg.norm(second))
