"""The neuron modules of snnTorch, SpikingJelly and Norse, read without importing any of them.

A module is known by its class, or by the nearest known base class. A subclass that changes the
dynamics is caught when the imported network is compared with the module.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spikec.compiler.errors import ModelError
from spikec.compiler.importers.flows import Flow
from spikec.compiler.importers.network import Dynamics, is_unreachable
from spikec.compiler.importers.nir_dynamics import snntorch_timing
from spikec.compiler.ir import Array, Reset

# Base classes of neurons. What derives from them and is not listed below is refused by name.
_NEURON_BASES = {
    "snntorch.SpikingNeuron",
    "snntorch.LeakyParallel",
    "spikingjelly.BaseNode",
    "spikingjelly.NonSpikingBaseNode",
    "norse.SNNCell",
    "norse.SNN",
    "norse.SNNRecurrentCell",
    "norse.SNNRecurrent",
}


def array(value: Any) -> Array:
    if isinstance(value, Tensor):
        value = value.detach().cpu().double().numpy()
    return np.array(value, np.float64)


def _lineage(module: nn.Module) -> list[str]:
    return [f"{kind.__module__.split('.')[0]}.{kind.__name__}" for kind in type(module).__mro__]


def _snntorch(module: Any, kind: str) -> Dynamics:
    if module.inhibition or module.state_quant:
        raise ModelError("uses inhibition or state_quant, which spikec does not have")
    if (array(module.graded_spikes_factor) != 1).any():
        raise ModelError("has graded spikes; fold their factor into the next layer's weights")
    reset = Reset(module.reset_mechanism)
    # snnTorch 1.0's RSynaptic works out the undelayed reset and then discards it.
    delayed = kind == "RSynaptic" or getattr(module, "reset_delay", True)
    decay, gain = array(module.beta).clip(0, 1), np.array(1.0)
    if kind == "Lapicque":
        share = array(module.time_step) / (array(module.R) * array(module.C))
        decay, gain = 1 - share, share * array(module.R)
    return Dynamics(
        decay=decay,
        gain=gain,
        current_decay=array(module.alpha).clip(0, 1) if "Synaptic" in kind else None,
        threshold=array(module.threshold),
        reset=reset,
        timing=snntorch_timing(reset, delayed, clears_first=kind == "Leaky"),
    )


def _spikingjelly(module: Any, kind: str) -> Dynamics:
    if kind == "NonSpikingIFNode":
        return Dynamics(decay=1)
    if kind == "NonSpikingLIFNode":
        return Dynamics(decay=1 - 1 / array(module.tau), gain=1 / array(module.tau))
    level = module.v_reset or 0.0
    reset = Reset.SUBTRACT if module.v_reset is None else Reset.ZERO
    dynamics = Dynamics(
        decay=1,
        threshold=array(module.v_threshold),
        inclusive=True,
        reset=Reset.NONE if is_unreachable(array(module.v_threshold)) else reset,
        reset_level=level,
        initial=level,
    )
    if kind == "IFNode":
        return dynamics
    if kind == "CUBALIFNode":
        return replace(dynamics, decay=module.v_decay, current_decay=module.c_decay)
    share = array(module.w.sigmoid()) if kind == "ParametricLIFNode" else 1 / array(module.tau)
    gain = share if module.decay_input else 1.0
    return replace(dynamics, decay=1 - share, gain=gain, voltage_bias=share * level)


def _norse(module: Any, kind: str) -> Dynamics:
    p = module.p
    if kind.startswith("IAF"):
        dynamics = Dynamics(decay=1, initial=array(p.v_reset))
    else:
        share, rest = array(module.dt * p.tau_mem_inv), array(p.v_leak)
        dynamics = Dynamics(decay=1 - share, gain=share, voltage_bias=share * rest, initial=rest)
    if kind == "ConstantCurrentLIFEncoder":
        dynamics = replace(dynamics, initial=0.0)
    elif hasattr(p, "tau_syn_inv"):
        dynamics = replace(dynamics, current_decay=1 - array(module.dt * p.tau_syn_inv))
    if not hasattr(p, "v_th"):
        return dynamics
    method = getattr(getattr(p, "reset_method", None), "__name__", "reset_value")
    reset = Reset.SUBTRACT if method == "reset_subtract" else Reset.ZERO
    return replace(dynamics, threshold=array(p.v_th), reset=reset, reset_level=array(p.v_reset))


_READERS: dict[str, tuple[Callable[[Any, str], Dynamics], str]] = {
    "snntorch": (_snntorch, "Leaky Synaptic RLeaky RSynaptic Lapicque"),
    "spikingjelly": (
        _spikingjelly,
        "IFNode LIFNode ParametricLIFNode CUBALIFNode NonSpikingIFNode NonSpikingLIFNode",
    ),
    "norse": (
        _norse,
        "LIFCell LIF LIFRecurrentCell LIFRecurrent LIFBoxCell IAFCell IAF LICell LI LIBoxCell "
        "LILinearCell ConstantCurrentLIFEncoder",
    ),
}
_KNOWN = {f"{name}.{kind}" for name, (_, kinds) in _READERS.items() for kind in kinds.split()}


@dataclass(frozen=True, eq=False)
class NeuronModule:
    module: Any
    framework: str
    kind: str

    @staticmethod
    def of(module: nn.Module) -> NeuronModule | None:
        """None for a module that is no neuron."""
        lineage = _lineage(module)
        known = next((name for name in lineage if name in _KNOWN), None)
        if known is None and _NEURON_BASES.isdisjoint(lineage):
            return None
        # The frameworks' own variants of a known neuron have other dynamics.
        own = next(name for name in lineage if name.split(".")[0] in _READERS)
        framework, kind = own.split(".")
        if own != known:
            supported = _READERS[framework][1].replace(" ", ", ")
            raise ModelError(f"is a {kind}; of {framework}'s neurons spikec has {supported}")
        return NeuronModule(module, framework, kind)

    @property
    def fires(self) -> bool:
        if self.framework == "norse":
            return hasattr(self.module.p, "v_th")
        return not self.kind.startswith("NonSpiking")

    @property
    def only_integrates(self) -> bool:
        """Whether it spikes, but to no effect on the voltage that it hands back."""
        return self.framework == "snntorch" and self.module.reset_mechanism == "none"

    def output(self, given: Tensor, result: Tensor) -> tuple[Tensor, bool]:
        """A call's spikes or voltages, and whether their first axis is time."""
        if self.framework == "norse":
            return result, not self.kind.endswith("Cell")
        if self.fires:
            return result, getattr(self.module, "step_mode", "s") == "m"
        # These return a summary over the steps, unless they are told of none.
        twin = copy.copy(self.module)
        twin.decode = None
        return torch.stack(twin.forward(given)), True

    def dynamics(self) -> Dynamics:
        return _READERS[self.framework][0](self.module, self.kind)

    def voltage(self) -> Tensor | None:
        """What the last call has left, where the module shows it."""
        return getattr(self.module, "mem" if self.framework == "snntorch" else "v", None)

    def drive(self, given: Flow, own_output: Flow) -> Flow:
        """Applies the weights that the module holds itself."""
        module, before = self.module, own_output.delayed(1)
        if hasattr(module, "input_weights"):
            given = given.times(array(module.input_weights).T)
        if hasattr(module, "recurrent_weights"):
            return given.plus(before.times(array(module.recurrent_weights).T))
        back = getattr(module, "recurrent", None)
        if back is None:
            return given
        if not hasattr(back, "weight"):
            return given.plus(before.scaled(array(back.V)))
        weights, bias = array(back.weight), array(0 if back.bias is None else back.bias)
        if isinstance(back, nn.Linear):
            return given.plus(before.times(weights.T).offset(bias))
        window = back.stride, back.padding, back.dilation, back.groups
        return given.plus(before.convolved(weights, bias, *window))


def reset_state(network: nn.Module) -> None:
    """Clears what snnTorch and SpikingJelly keep from one call to the next."""
    for module in network.modules():
        lineage = _lineage(module)
        for base, method in (
            ("snntorch.SpikingNeuron", "reset_mem"),
            ("spikingjelly.MemoryModule", "reset"),
        ):
            if base in lineage and hasattr(module, method):
                getattr(module, method)()
