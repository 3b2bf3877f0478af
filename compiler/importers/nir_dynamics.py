"""What a NIR neuron does in discrete time, which depends on the framework that wrote it."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from scipy.special import lambertw

from spikec.compiler.errors import ModelError
from spikec.compiler.importers.network import Dynamics, NamedError, blaming, is_unreachable
from spikec.compiler.importers.nir_file import NirGraph, NirNode
from spikec.compiler.ir import STATE_MAX, Array, Reset, Timing

NEURON_KINDS = {
    "I": "integrator",
    "IF": "integrate and fire",
    "LI": "leaky integrator",
    "LIF": "leaky integrate and fire",
    "CubaLI": "current-based leaky integrator",
    "CubaLIF": "current-based leaky integrate and fire",
    "Threshold": "threshold without state",
}
_USUAL_STEP = 1e-4


class Framework(StrEnum):
    SNNTORCH = "snntorch"
    NORSE = "norse"
    SINABS = "sinabs"
    ROCKPOOL = "rockpool"
    SPIKINGJELLY = "spikingjelly"


_DROPPED = {
    Framework.NORSE: "Norse's default reset_method and v_reset, which the export drops",
    Framework.SINABS: "the defaults of norm_input, tau_syn and min_v_mem, which the export drops",
    Framework.ROCKPOOL: "no neuron bias and no recurrent weights, which the export drops",
}


class ResetChoice(StrEnum):
    ZERO = "zero"
    SUBTRACT = "subtract"
    NONE = "none"


def snntorch_timing(reset: Reset, delayed: bool, clears_first: bool) -> Timing:
    """Only `Leaky` clears the old voltage first; the other neurons lose the step's input too."""
    if reset is Reset.SUBTRACT:
        return Timing.BEFORE_INPUT if delayed else Timing.TWICE
    if reset is Reset.ZERO and delayed:
        return Timing.BEFORE_INPUT if clears_first else Timing.AFTER_INPUT
    return Timing.AT_ONCE


@dataclass(eq=False)
class Dialect:
    """How to read one file. None is an option that the user has not given.

    `assumptions` collects what the file leaves open and spikec has taken from the framework.
    """

    graph: NirGraph
    framework: Framework
    reset: ResetChoice | None = None
    dt: float | None = None
    reset_delay: bool | None = None
    assumptions: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.dt is not None and not (math.isfinite(self.dt) and self.dt > 0):
            raise ModelError(f"the time step must be a positive number of seconds, not {self.dt}")
        if self.reset_delay is not None and self.framework is not Framework.SNNTORCH:
            raise ModelError("only snnTorch has a reset delay; leave that option out")

    def _assume(self, assumption: str) -> None:
        self.assumptions[assumption] = None

    @property
    def step(self) -> float:
        """The time step, in the units of the file's time constants."""
        if self.dt is None:
            self.dt = self._implied_step()
        return self.dt

    def _implied_step(self) -> float:
        if self.framework is Framework.NORSE:
            raise NamedError(
                "Norse does not write its time step; give --dt (Norse's default is 0.001)"
            )
        for name, node in self.graph.nodes.items():
            with blaming(f"node {name!r}"):
                if self.framework is Framework.SPIKINGJELLY and node.kind == "IF":
                    return float(1 / node.numbers("r").flat[0])
                if self.framework is Framework.ROCKPOOL and "LI" in node.kind:
                    # It writes r = exp(-x) / x, where x = dt / tau.
                    tau = node.numbers("tau_mem" if "Cuba" in node.kind else "tau").flat[0]
                    return float(f"{tau * lambertw(1 / node.numbers('r').flat[0]).real:.6g}")
        if self.framework is Framework.SINABS:
            return 1
        if self.framework is not Framework.SNNTORCH:
            self._assume(f"a time step of {_USUAL_STEP:g}; if it was another, give --dt")
        return _USUAL_STEP

    def dynamics(self, node: NirNode, recurrent: bool) -> Dynamics:
        if node.kind == "Threshold":
            return Dynamics(decay=0, threshold=node.numbers("threshold"), reset=Reset.ZERO)
        if self.framework in _DROPPED:
            self._assume(_DROPPED[self.framework])
        if node.kind in ("I", "IF"):
            in_seconds = self.framework is Framework.SPIKINGJELLY
            dynamics = Dynamics(decay=1, gain=node.numbers("r") * (self.step if in_seconds else 1))
        else:
            dynamics = self._leaky(node)
        return self._firing(node, dynamics, recurrent) if node.kind.endswith("F") else dynamics

    def _leak(self, node: NirNode, key: str) -> tuple[Array, Array]:
        """A step as a share of the time constant, and the decay over a step."""
        tau = node.numbers(key, finite=False)
        if self.framework is Framework.SNNTORCH:
            # It writes a beta of 1 as an infinite tau, and clamps any beta to 0 to 1.
            return self.step / tau, (1 - self.step / tau).clip(0, 1)
        if not (tau > 0).all():
            raise ModelError(f"has a {key} that is not positive")
        share = self.step / tau
        if self.framework is Framework.NORSE and (share > 1.001).all():
            self._assume("time constants that Norse 1.1's exporter has multiplied by the step")
            if not np.isclose(self.step, 1e-3):
                self._assume(
                    f"an export with to_nir(..., dt={self.step:g}); else the decays are wrong"
                )
            share = share * self.step
        if self.framework in (Framework.SINABS, Framework.ROCKPOOL):
            return share, np.exp(-share)
        # In float32 a time constant of one step can come out just under it.
        return share, np.where(np.isclose(share, 1), 0, 1 - share)

    def _leaky(self, node: NirNode) -> Dynamics:
        has_current, framework = "Cuba" in node.kind, self.framework
        share, decay = self._leak(node, "tau_mem" if has_current else "tau")
        resistance = node.numbers("r", finite=framework is not Framework.SNNTORCH)
        gain = np.where(np.isinf(resistance), 1, resistance * share)
        if framework is Framework.SINABS:
            normalised = node.kind != "LI"
            gain = resistance * (1 - decay if normalised else 1)
        elif framework is Framework.ROCKPOOL:
            gain = gain if node.kind == "LI" else gain / decay
        current_decay = None
        if has_current:
            share, current_decay = self._leak(node, "tau_syn")
            weight = node.numbers("w_in", 1.0, finite=framework is not Framework.SNNTORCH)
            if framework in (Framework.SINABS, Framework.ROCKPOOL):
                weight = weight * current_decay
            elif framework is not Framework.NORSE:
                weight = np.where(np.isinf(weight), 1, weight * share)
            gain = gain * weight
        rest = node.numbers("v_leak", 0.0)
        return Dynamics(
            decay=decay,
            gain=gain,
            current_decay=current_decay,
            voltage_bias=(1 - decay) * rest,
            initial=rest if framework is Framework.NORSE else 0.0,
        )

    def _reset(self) -> Reset:
        if self.reset is not None:
            return Reset(self.reset)
        if self.framework is Framework.SNNTORCH:
            raise NamedError(
                "snnTorch does not write its reset mechanism; give --reset subtract (snnTorch's "
                "default) or --reset zero"
            )
        if self.framework is Framework.SINABS:
            self._assume("Sinabs's default reset by subtraction; otherwise give --reset zero")
        subtracts = self.framework in (Framework.SINABS, Framework.ROCKPOOL)
        return Reset.SUBTRACT if subtracts else Reset.ZERO

    def _timing(self, reset: Reset, clears_first: bool) -> Timing:
        if self.framework is not Framework.SNNTORCH:
            return Timing.AT_ONCE
        delayed = self.reset_delay
        if delayed is None:
            # The NIR authors' exporter, which wrote the files before version 1, had no delay.
            delayed = not self.graph.version.startswith("0.")
            if reset is Reset.SUBTRACT or (reset is Reset.ZERO and not clears_first):
                other = "--no-reset-delay" if delayed else "--reset-delay"
                self._assume(f"reset_delay={delayed}, which snnTorch drops; otherwise give {other}")
        return snntorch_timing(reset, delayed, clears_first)

    def _firing(self, node: NirNode, dynamics: Dynamics, recurrent: bool) -> Dynamics:
        framework, level = self.framework, node.numbers("v_reset", 0.0)
        threshold = node.numbers("v_threshold", finite=False)
        reset = Reset.NONE if is_unreachable(threshold) else self._reset()
        several = framework in (Framework.SINABS, Framework.ROCKPOOL) and reset is not Reset.NONE
        if several:
            self._assume("several spikes a step, as is the framework's default")
        starts_at_level = framework is Framework.SPIKINGJELLY or (
            framework is Framework.NORSE and node.kind == "IF"
        )
        return replace(
            dynamics,
            threshold=threshold,
            inclusive=framework not in (Framework.SNNTORCH, Framework.NORSE),
            reset=reset,
            timing=self._timing(reset, clears_first=node.kind != "CubaLIF" and not recurrent),
            max_spikes=STATE_MAX if several else 1,
            reset_level=level,
            initial=level if starts_at_level else dynamics.initial,
        )
