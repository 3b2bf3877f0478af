"""`import` and `from_torch`: a network that was trained elsewhere becomes a model file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from spikec.commands.arguments import Names, listed, model_path
from spikec.commands.reading import load_aloud
from spikec.commands.reporting import Rows, percent
from spikec.commands.results import NewModel
from spikec.compiler import ir, model_file
from spikec.compiler.bounds import weight_bits
from spikec.compiler.check import check
from spikec.compiler.errors import ModelError
from spikec.compiler.importers import nir_file
from spikec.compiler.importers.lowering import lower
from spikec.compiler.importers.network import Encoding, chosen
from spikec.compiler.importers.nir_dynamics import Dialect, Framework, ResetChoice
from spikec.compiler.importers.nir_network import to_network
from spikec.compiler.importers.typical_input import generated_cases, interface_for
from spikec.compiler.ir import Array, Graph
from spikec.compiler.model import check_rate
from spikec.compiler.passes import named_model
from spikec.compiler.tuning import tune
from spikec.datasets import DataError, Dataset, Reading
from spikec.datasets.dataset import checked_case

MIN_AGREEMENT = 0.95


@dataclass(frozen=True)
class ImportedModel(NewModel):
    """`agreement` is the share of `cases` in which the integers keep the float decision.

    `weight_bits` has each connection's. `assumptions` is what the source left open.
    """

    neurons: list[int]
    encoding: str
    weight_bits: dict[str, int]
    cases: int
    generated_input: bool
    agreement: float
    assumptions: list[str]

    def rows(self) -> Rows:
        origin = "generated" if self.generated_input else "given"
        return [
            *super().rows(),
            ("neurons", "-".join(map(str, self.neurons))),
            ("input", self.encoding),
            ("bits a weight", "-".join(map(str, self.weight_bits.values()))),
            ("decisions kept", f"{percent(self.agreement)} of {self.cases} {origin} case(s)"),
            *(("assumed", assumption) for assumption in self.assumptions),
        ]


@dataclass(frozen=True)
class _Request:
    """What both importers are told about the model file."""

    path: Path
    classes: Sequence[str] | None
    channels: Sequence[str] | None
    rate: float | None
    min_agreement: float
    widen: bool

    def __post_init__(self) -> None:
        check_rate(self.rate)
        if not 0 <= self.min_agreement <= 1:
            raise ModelError(f"the least agreement is from 0 to 1, not {self.min_agreement}")

    def saved(
        self,
        graph: Graph,
        encoding: Encoding,
        cases: Sequence[Array],
        generated: bool = False,
        assumptions: Sequence[str] = (),
    ) -> ImportedModel:
        tuned = tune(check(graph), cases, widen=self.widen, generated=generated)
        if tuned.clear_agreement < self.min_agreement:
            raise ModelError(
                f"integers keep only {tuned.clear_agreement:.0%} of the network's clear decisions "
                f"on {tuned.cases} {'generated' if generated else 'given'} case(s), with weights "
                f"of up to {16 if self.widen else 8} bits; give typical data, retrain, or lower "
                "the least agreement"
            )
        if not tuned.decided and graph.readout.size > 1:
            undecided = "that the scales suit real input: no case here led to a decision"
            assumptions = [*assumptions, undecided]
        model = named_model(graph, tuned.integers, cases, self.classes, self.channels, self.rate)
        model_file.save(model, self.path)
        return ImportedModel(
            model=self.path,
            hash=model.hash,
            neurons=[node.size for node in graph.of_type(ir.Neurons)],
            encoding=encoding.value,
            weight_bits={n.name: weight_bits(n) for n in model.integers.of_type(ir.Connection)},
            cases=tuned.cases,
            generated_input=generated,
            agreement=tuned.agreement,
            assumptions=list(assumptions),
        )


def import_nir(
    file: str | Path,
    output: str | Path,
    *,
    framework: str,
    reset: str | None = None,
    dt: float | None = None,
    data: str | Path | None = None,
    reset_delay: bool | None = None,
    encoding: str | None = None,
    steps: int | None = None,
    readout: str | None = None,
    classes: Names | None = None,
    channels: Names | None = None,
    rate: float | None = None,
    min_agreement: float = MIN_AGREEMENT,
    widen: bool = True,
) -> ImportedModel:
    """Reads a NIR file as `framework` would run it, quantises it and writes the model file.

    `data` is typical input, on which the integers are tuned; without it input is generated.
    """
    path = model_path(output)
    request = _Request(path, listed(classes), listed(channels), rate, min_agreement, widen)
    source = chosen(Framework, framework, "framework")
    reset_choice = None if reset is None else chosen(ResetChoice, reset, "reset")
    dataset = None if data is None else _typical(data, request)
    try:
        dialect = Dialect(nir_file.read(Path(file)), source, reset_choice, dt, reset_delay)
        network = to_network(dialect)
        assumptions = [*dialect.graph.repairs, *dialect.assumptions]
        size = math.prod(network.input_shape)
        if dataset is None:
            if encoding is None:
                assumptions.append("spikes as input; for real values give --data or --encoding")
            coding = chosen(Encoding, encoding or Encoding.SPIKES, "encoding")
            if coding in (Encoding.VALUES, Encoding.CONSTANT):
                assumptions.append("input values from 0 to 1; for another range give --data")
            cases = generated_cases(coding, size)
        else:
            coding, cases = _encoding_of(dataset.cases, encoding), list(dataset.cases)
            if dataset.channels != size:
                raise DataError(
                    f"{data}: the data has {dataset.channels} channel(s), but the network takes "
                    f"{size}, in the shape {list(network.input_shape)}"
                )
            if classes is None:
                request = replace(request, classes=_classes(dataset, network.output.size))
        if not coding.is_static and steps is not None:
            raise ModelError(f"with {coding} as input a sample is one step; leave the steps out")
        with np.errstate(all="ignore"):
            graph = lower(network, interface_for(coding, steps, readout, cases)).graph
        return request.saved(graph, coding, cases, dataset is None, assumptions)
    except ModelError as error:
        raise ModelError(f"{file}: {error}") from None


def from_torch(
    module: Any,
    example: Any,
    output: str | Path,
    *,
    steps: int | None = None,
    encoding: str | None = None,
    readout: str | None = None,
    batch_first: bool = False,
    classes: Names | None = None,
    channels: Names | None = None,
    rate: float | None = None,
    min_agreement: float = MIN_AGREEMENT,
    widen: bool = True,
) -> ImportedModel:
    """Reads a network of snnTorch, SpikingJelly, Norse or spikec, and writes the model file.

    `example` is typical input, on which the integers are tuned; a few hundred cases are best.

    - `encoding` "constant" or "rate": it is cases x features, and `steps` is needed.
    - "spikes" or "values": it is steps x cases x features, or with `batch_first` cases first.
    - For a `spikec.training.SrmClassifier`: it is cases, each samples x channels.

    `readout` is "count", "membrane" (summed over the steps), "membrane_peak" or "membrane_last".
    """
    import torch

    from spikec.compiler.importers.torch_network import read_module
    from spikec.compiler.importers.torch_neurons import array
    from spikec.training import SrmClassifier
    from spikec.training.export import to_graph

    path = model_path(output)
    request = _Request(path, listed(classes), listed(channels), rate, min_agreement, widen)
    if not isinstance(module, torch.nn.Module):
        raise ModelError(f"cannot import a {type(module).__name__}; pass a torch.nn.Module")
    if isinstance(module, SrmClassifier):
        if (steps, encoding, readout) != (None, None, None):
            raise ModelError("an SrmClassifier has its own steps, encoding and readout")
        graph, cases = to_graph(module), [array(case) for case in example]
        if {case.shape[1:] for case in cases} != {(graph.input.size,)} or not all(map(len, cases)):
            raise DataError(f"the example must be cases of samples x {graph.input.size} channel(s)")
        return request.saved(graph, Encoding.VALUES, _checked(cases))
    if encoding is None:
        raise ModelError(f"say how the input is encoded; choose from {', '.join(Encoding)}")
    try:
        given = array(example)
    except (TypeError, ValueError) as error:
        raise DataError(f"the example must be one tensor or array of numbers ({error})") from None
    coding = chosen(Encoding, encoding, "encoding")
    given = _cases_first(given, coding, steps, batch_first)
    cases = _checked([case.reshape(len(case), -1) for case in given])
    _encoding_of(cases, coding)
    interface = interface_for(coding, steps if coding.is_static else given.shape[1], readout, cases)
    network, assumptions = read_module(module, given, interface)
    return request.saved(lower(network, interface).graph, coding, cases, False, assumptions)


def _typical(path: str | Path, request: _Request) -> Dataset:
    """A table that has the named channels gives them in the network's order, as it will in eval."""
    data = load_aloud(path, Reading(rate=request.rate))
    names, wanted = data.channel_names or (), request.channels
    if not wanted or not set(wanted) <= set(names):
        return data
    order = [names.index(name) for name in wanted]
    return replace(data, cases=[case[:, order] for case in data.cases])


def _checked(cases: Sequence[Array]) -> list[Array]:
    return [checked_case(case, f"example case {number}") for number, case in enumerate(cases, 1)]


def _cases_first(example: Array, coding: Encoding, steps: int | None, batch_first: bool) -> Array:
    """The example as cases x samples x features."""
    order = "cases x steps" if batch_first else "steps x cases"
    layout = "cases" if coding.is_static else order
    if example.ndim < (2 if coding.is_static else 3) or not example.size:
        raise DataError(f"the example must be {layout} x features, not {list(example.shape)}")
    if coding.is_static:
        return example[:, None]
    cases = example if batch_first else np.swapaxes(example, 0, 1)
    if steps not in (None, cases.shape[1]):
        raise DataError(
            f"as {layout} x features the example has {cases.shape[1]} steps, not {steps}; check "
            "`batch_first`"
        )
    return cases


def _encoding_of(cases: Sequence[Array], stated: str | None) -> Encoding:
    """The stated encoding if the cases suit it; or else spikes, if they hold only 0 and 1."""
    binary = all(((case == 0) | (case == 1)).all() for case in cases)
    coding = chosen(Encoding, stated or ("spikes" if binary else "values"), "encoding")
    if coding is Encoding.SPIKES and not binary:
        raise DataError("spikes are 0 or 1, but the input has other values; encode it as values")
    if coding is Encoding.RATE and not all(((case >= 0) & (case <= 1)).all() for case in cases):
        raise DataError("a rate is from 0 to 1 spike a step, but the input has other values")
    return coding


def _classes(dataset: Dataset, outputs: int) -> Sequence[str] | None:
    """The data's labels in sorted order, if there is one for each output."""
    names = () if dataset.labels is None else dataset.classes()
    return names if len(names) == outputs else None
