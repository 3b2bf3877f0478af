"""From a PyTorch module of snnTorch, SpikingJelly or Norse to a network, and the proof of it."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spikec.compiler import ir
from spikec.compiler.errors import ModelError
from spikec.compiler.importers.flows import Flow
from spikec.compiler.importers.lowering import Interface, lower
from spikec.compiler.importers.network import Encoding, Network, Population, blaming
from spikec.compiler.importers.torch_neurons import NeuronModule, array, reset_state
from spikec.compiler.importers.torch_results import explain_results
from spikec.compiler.importers.torch_trace import VOLTAGE, Tracer, tensors_in
from spikec.compiler.ir import Array
from spikec.compiler.reference import read_samples, simulate

_TRACED_CASES = 7
# In float32 a voltage now and then falls on the other side of its threshold.
_DIFFERING_SHARE = 0.01
_VOLTAGE_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class _Run:
    """`inputs` is steps x cases x the input's shape. `results` is all that the module returned."""

    tracer: Tracer
    inputs: Array
    output: Flow
    results: list[Tensor]


def read_module(module: nn.Module, cases: Array, interface: Interface) -> tuple[Network, list[str]]:
    """`cases` is cases x samples x the input's shape, with one sample for a static encoding.

    Raises unless the network, in float, does on some of the cases what the module does. Also
    returns what had to be assumed.
    """
    with _evaluating(module):
        run = _run_somehow(module, cases, interface)
    populations = {}
    for name, record in run.tracer.records.items():
        with blaming(f"module {name!r}"):
            given = run.tracer.flow_of(record.given, interface.steps - 1)
            drive = record.neurons.drive(given, Flow.of(name, record.shape))
            populations[name] = Population(record.neurons.dynamics(), drive.reshaped(record.shape))
    _add_voltages(populations, run.output)
    timeless = interface.encoding is Encoding.CONSTANT
    network = Network(cases.shape[2:], populations, run.output, timeless)
    scores = _require_same(network, run, interface)
    results = [array(result) for result in run.results]
    return network, explain_results(network, interface, results, scores, run.inputs.shape[1])


def _add_voltages(populations: dict[str, Population], output: Flow) -> None:
    """A voltage that is read comes from a twin without a threshold, which may be all it takes."""
    flows = (output, *(population.drive for population in populations.values()))
    read = {name for flow in flows for name, _ in flow.sources}
    for name, population in list(populations.items()):
        if name + VOLTAGE in read:
            silent = replace(population.dynamics, threshold=None)
            populations[name + VOLTAGE] = replace(population, dynamics=silent)
            if name not in read:
                del populations[name]


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        reset_state(module)
        for part, training in modes.items():
            part.training = training


def _inputs(cases: Array, interface: Interface) -> Array:
    inputs = np.swapaxes(cases, 0, 1)
    if interface.encoding.is_static:
        inputs = inputs.repeat(interface.steps, axis=0)
    if interface.encoding is Encoding.RATE:
        inputs = np.random.default_rng(0).random(inputs.shape) < inputs
    return np.ascontiguousarray(inputs, np.float64)


def _whole(time_axis: int | None, module: nn.Module, inputs: Tensor, tracer: Tracer) -> Any:
    """For a module with its own time loop. Without a `time_axis` it takes one static sample."""
    given = (inputs[0] if time_axis is None else inputs.movedim(0, time_axis)).contiguous()
    tracer.mark_input(given, tuple(inputs.shape[2:]), time_axis)
    with tracer.watching():
        return module(given)


def _drawing(rates: Array, steps: int, module: nn.Module, inputs: Tensor, tracer: Tracer) -> Any:
    """For a module that makes its own random spikes. They take the place of the `inputs`."""
    tracer.rates = torch.tensor(rates[: inputs.shape[1]], dtype=inputs.dtype)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        result = _whole(None, module, tracer.rates[None].clone(), tracer)
    if len(tracer.drawn) != steps:
        raise ModelError(f"it made spikes of the rates for {len(tracer.drawn)} step(s)")
    inputs.copy_(torch.stack(tracer.drawn))
    expected = float(tracer.rates.sum()) * steps
    if abs(float(inputs.sum()) - expected) > 5 * expected**0.5 + 1:
        raise ModelError("its random spikes do not come at the rates given; scale the example")
    return result


def _stepwise(module: nn.Module, inputs: Tensor, tracer: Tracer) -> Any:
    """For a module that does one step. Further arguments are its states, None at first."""
    tracer.mark_input(inputs, tuple(inputs.shape[2:]), 0)
    _, *arguments = inspect.signature(module.forward).parameters.values()
    states = [
        None
        for argument in arguments
        if argument.kind is argument.POSITIONAL_OR_KEYWORD
        and (argument.default is None or argument.default is argument.empty)
    ]
    results = []
    with tracer.watching():
        for step in inputs:
            result = module(step, *states)
            if states and isinstance(result, tuple) and len(result) == 1 + len(states):
                result, *states = result
            results.append(result)
    return results


def _stacked(each_step: list[Any]) -> list[Tensor]:
    """Each tensor that a step returns, over all steps."""
    return [torch.stack(steps) for steps in zip(*map(tensors_in, each_step), strict=False)]


def _run_somehow(module: nn.Module, cases: Array, interface: Interface) -> _Run:
    """Tries the ways in which networks are called, until each neuron runs once a step."""
    parts = dict(module.named_modules())
    for name, part in parts.items():
        with blaming(f"module {name!r}"):
            NeuronModule.of(part)
    if not any(map(NeuronModule.of, parts.values())):
        raise ModelError(
            f"the {type(module).__name__} has no neurons of snnTorch, SpikingJelly or Norse; "
            "spikec takes spiking networks only, and those of other frameworks through NIR"
        )
    calls: dict[str, Callable[[nn.Module, Tensor, Tracer], Any]] = {
        "one step a call": _stepwise,
        "steps x cases": partial(_whole, 0),
        "cases x steps": partial(_whole, 1),
    }
    if interface.encoding is Encoding.CONSTANT:
        calls = {"one sample": partial(_whole, None)} | calls
    if interface.encoding is Encoding.RATE:
        calls = {"rates": partial(_drawing, cases[:, 0], interface.steps)} | calls
    like = next(
        (t for t in (*module.parameters(), *module.buffers()) if t.is_floating_point()), None
    )
    if like is not None and like.device.type != "cpu":
        raise ModelError(f"the module is on {like.device}; pass module.cpu()")
    failures = {}
    # Few cases are quicker, but some modules have their batch size written in.
    few = min(len(cases), _TRACED_CASES + (interface.steps == _TRACED_CASES))
    for count in dict.fromkeys((few, len(cases))):
        inputs = _inputs(cases[:count], interface)
        for title, call in calls.items():
            reset_state(module)
            tracer = Tracer(module)
            given = torch.tensor(inputs, dtype=torch.float32 if like is None else like.dtype)
            try:
                result = call(module, given, tracer)
            except Exception as error:  # The user's code, called in a way that it may not expect.
                failures[title] = " ".join(f"{type(error).__name__}: {error}".split())[:120]
                continue
            if complaint := _misfit(tracer, interface.steps, count):
                failures[title] = complaint
                continue
            results, last = (
                (_stacked(result), result[-1])
                if call is _stepwise
                else (list(tensors_in(result)), result)
            )
            return _Run(tracer, array(given), tracer.output(last, count), results)
    tried = "; ".join(f"as {title}, {failure}" for title, failure in failures.items())
    raise ModelError(f"cannot run the module for {interface.steps} steps on the example: {tried}")


def _misfit(tracer: Tracer, steps: int, cases: int) -> str | None:
    for name, record in tracer.records.items():
        if (len(record.outputs), record.cases) != (steps, cases) or not record.shape:
            return f"{name!r} ran {len(record.outputs)} step(s) on {record.cases} of {cases} cases"
    return None if tracer.records else "no neuron ran"


def _differs(found: Array, wanted: Array, is_voltage: bool) -> bool:
    """Both are steps x cases x neurons."""
    wrong = np.abs(found - wanted) > _VOLTAGE_TOLERANCE * (
        np.abs(wanted).max() if is_voltage else 1
    )
    some_cases_right = wrong.any(axis=(0, 2)).mean() < 0.5
    return not (some_cases_right or wrong.sum() <= _DIFFERING_SHARE * np.count_nonzero(wanted))


def _require_same(network: Network, run: _Run, interface: Interface) -> Array:
    """Compares every population's output. Returns the scores of the cases compared."""
    if interface.encoding is Encoding.RATE:
        interface = replace(interface, encoding=Encoding.SPIKES)
    lowered, records = lower(network, interface), run.tracer.records
    names = {name: lowered.names.get(name) or lowered.names[name + VOLTAGE] for name in records}
    graph, count = lowered.graph, len(next(iter(records.values())).outputs[0])
    samples = run.inputs[: 1 if interface.encoding.is_static else None, :count]
    cases = [read_samples(graph, samples[:, n].reshape(len(samples), -1)) for n in range(count)]
    found = {name: np.zeros((interface.steps, count, graph[names[name]].size)) for name in records}
    scores = np.zeros((count, graph.readout.size))
    for moment in simulate(graph, cases, every_step=True):
        simulation = moment.simulation
        scores[moment.cases] = simulation.scores
        for name, outputs in found.items():
            output = simulation.states[names[name]]["output"]
            outputs[simulation.steps_done - 1, moment.cases] = output
    for name, record in records.items():
        node = graph[names[name]]
        is_voltage = isinstance(node, ir.Neurons) and node.threshold is None
        wanted = np.reshape(record.outputs, found[name].shape)
        if is_voltage and record.last_voltage is not None:
            wanted = record.last_voltage.reshape(1, count, -1)
        if _differs(found[name][-len(wanted) :], wanted, is_voltage):
            raise ModelError(
                f"module {name!r} does not behave as spikec has read it; its forward, or what "
                "feeds it, does something that spikec does not follow, such as changing its state"
            )
    return scores
