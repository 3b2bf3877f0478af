"""The layers of an SRM classifier. Tensors are cases x steps x features; thresholds are 1."""

import math

import torch
from torch import Tensor, nn

from spikec.training.dynamics import counted_spikes, cuba_spikes, srm_spikes
from spikec.training.synapses import weighted


def within(lengths: Tensor, steps: int) -> Tensor:
    """Cases x steps x 1: true before each case's end."""
    return (torch.arange(steps, device=lengths.device) < lengths[:, None]).unsqueeze(-1)


def tau_of(decay_in_256ths: int) -> float:
    """Decays of eight bits cost an AVR two multiplies in place of a library call."""
    return -1 / math.log(decay_in_256ths / 256)


class Sampler(nn.Module):
    """Standardises raw samples and turns each `factor` of them into one step.

    A step holds each channel's mean. With `motion` it also holds each channel's summed absolute
    difference between the step's samples, over a power of two. Last come the means of the
    `history` steps before, which let an encoder see slopes and rhythms.
    """

    center: Tensor
    spread: Tensor
    low: Tensor
    high: Tensor
    motion_shift: Tensor

    def __init__(
        self, channels: int, factor: int = 1, motion: bool = False, history: int = 0
    ) -> None:
        super().__init__()
        if (motion or history) and factor < 2:
            raise ValueError("motion and history need at least 2 samples a step")
        self.factor, self.motion, self.history = factor, motion, history
        self.size = channels * (1 + motion + history)
        self.register_buffer("center", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.register_buffer("low", torch.full((channels,), -4.0))
        self.register_buffer("high", torch.full((channels,), 4.0))
        self.register_buffer("motion_shift", torch.tensor(0))

    def fit(self, cases: list[Tensor]) -> None:
        """Measures the channels on training cases, each samples x channels."""
        samples = torch.cat(cases).double()
        low, high = samples.aminmax(dim=0)
        center = samples.mean(0)
        # Outliers widen the spread, so that the integer input has room for twice the range.
        reach = torch.maximum(high - center, center - low)
        spread = torch.maximum(samples.std(0, correction=0), reach / 8)
        self.low.copy_(low)
        self.high.copy_(high)
        self.center.copy_(center)
        self.spread.copy_(torch.where(spread > 1e-30, spread, center.abs().clamp(min=1)))
        if self.motion:
            differences = torch.cat([case.diff(dim=0) for case in cases]) / self.spread
            typical = float(differences.square().mean().nan_to_num().sqrt()) * (self.factor - 1)
            self.motion_shift.fill_(round(math.log2(max(typical, 1))))

    def steps(self, lengths: Tensor) -> Tensor:
        return (lengths + self.factor - 1) // self.factor

    def forward(self, samples: Tensor, lengths: Tensor) -> Tensor:
        standard = (samples - self.center) / self.spread
        standard = nn.functional.pad(standard, (0, 0, 0, -samples.shape[1] % self.factor))
        present = within(lengths, standard.shape[1])
        blocks = torch.where(present, standard, 0).unflatten(1, (-1, self.factor))
        present = present.unflatten(1, (-1, self.factor))
        means: Tensor = blocks.sum(2) / present.sum(2).clamp(min=1)
        motion = (blocks.diff(dim=2).abs() * present[:, :, 1:]).sum(2) if self.motion else None
        return self.joined(means, motion)

    def joined(self, means: Tensor, motion: Tensor | None) -> Tensor:
        """Whole steps, from their standardised means and summed differences."""
        parts = [means] if motion is None else [means, motion / 2.0**self.motion_shift]
        parts += [
            nn.functional.pad(means, (0, 0, lag, 0))[:, :-lag] for lag in range(1, self.history + 1)
        ]
        return torch.cat(parts, dim=-1)


class CubaEncoder(nn.Module):
    """Current-based neurons that turn values into spikes: V = decay * V + gain * x + bias.

    Each feature gets `size // features` neurons of its own, or with `mix` every neuron reads a
    trained mixture of all features. `tau`, in steps, is one number or one a neuron.
    """

    decay: Tensor

    def __init__(
        self,
        features: int,
        size: int,
        *,
        mix: bool = False,
        tau: float | Tensor = 4.0,
        peak_rates: tuple[float, float] = (0.2, 0.5),
        sharpness: float = 4.0,
    ) -> None:
        super().__init__()
        if not mix and size % features:
            raise ValueError(f"{size} neurons cannot be shared equally by {features} features")
        self.size, self.mix, self.peak_rates, self.sharpness = size, mix, peak_rates, sharpness
        self.gain = nn.Parameter(torch.empty(features, size if mix else size // features))
        self.bias = nn.Parameter(torch.empty(size))
        self.register_buffer("decay", torch.exp(-1 / (torch.ones(size) * tau)))
        self.fit(torch.linspace(-2, 2, 64)[:, None].expand(-1, features))

    @torch.no_grad()
    def fit(self, values: Tensor) -> None:
        """NEF initialisation over the range of `values`, steps x features.

        Each neuron gets a preferred direction, an intercept along it at which it starts to fire,
        and a peak rate at the end of the range; gain and bias follow from those.
        """
        columns = self.gain.shape[1]
        if self.mix:
            self.gain.normal_()
            place = torch.rand(self.size)
        else:
            neuron = torch.arange(columns)
            self.gain.copy_(1 - 2 * (neuron % 2))
            same_sign = (columns + 1 - neuron % 2) // 2
            place = ((neuron // 2 + 0.5) / same_sign).repeat(len(self.gain))
        along = self._project(values)
        radius = (2 * along.std(0, correction=0)).clamp(min=0.5)
        intercept = along.mean(0) + radius * (1.5 * place - 0.75)
        rate = torch.empty(self.size).uniform_(*self.peak_rates)
        onset_drive = 1 - self.decay
        peak_drive = onset_drive / (1 - self.decay ** (1 / rate))
        slope = (peak_drive - onset_drive) / (along.mean(0) + radius - intercept)
        self.gain.mul_(slope.view(-1, columns))
        self.bias.copy_(onset_drive - slope * intercept)

    def gain_and_bias(self) -> tuple[Tensor, Tensor]:
        return self.gain, self.bias

    def _project(self, values: Tensor) -> Tensor:
        return values @ self.gain if self.mix else (values[..., None] * self.gain).flatten(-2)

    def forward(self, values: Tensor) -> Tensor:
        return cuba_spikes(self._project(values) + self.bias, self.decay, self.sharpness)


class CountingEncoder(nn.Module):
    """Leaky neurons that mix all features and fire several times a step: V = decay * V + drive.

    A neuron fires once for each threshold in V, up to `max_spikes` times, and keeps the rest. One
    such step carries as much as many steps of single spikes.
    """

    # Spikes for a standardised input of 1 through a weight of 1.
    SPIKES_A_UNIT = 4.0
    mix = True
    center: Tensor
    spread: Tensor

    def __init__(
        self, features: int, size: int, *, decay: float = 0.25, max_spikes: int = 15
    ) -> None:
        super().__init__()
        self.size, self.decay, self.max_spikes = size, decay, max_spikes
        self.weight = nn.Parameter(torch.randn(features, size) * 0.5 / math.sqrt(features))
        self.offset = nn.Parameter(torch.randn(size) * 0.2)
        self.register_buffer("center", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    @torch.no_grad()
    def fit(self, values: Tensor) -> None:
        """Standardises `values`, steps x features, as far as 8-bit weights can make up for."""
        spread = values.std(0, correction=0)
        self.center.copy_(values.mean(0))
        self.spread.copy_(spread.clamp(min=max(float(spread.max()) / 4, 1e-3)))

    def gain_and_bias(self) -> tuple[Tensor, Tensor]:
        """drive = x @ gain + bias"""
        gain = self.weight * (self.SPIKES_A_UNIT / self.spread[:, None])
        return gain, self.offset * self.SPIKES_A_UNIT + 0.5 - self.center @ gain

    def forward(self, values: Tensor) -> Tensor:
        gain, bias = self.gain_and_bias()
        return counted_spikes(values @ gain + bias, self.decay, self.max_spikes)


Encoder = CubaEncoder | CountingEncoder


class SrmLayer(nn.Module):
    """Fully connected spike response neurons. With times in steps and input spikes S:

    M[t] = exp(-1/tau_m) M[t-1] + S[t]          H[t] = exp(-1/tau_s) H[t-1] + S[t]
    R[t] = exp(-1/tau_r) R[t-1] + O[t-1]        O[t] = V0 (M[t] - H[t]) W - R[t] >= 1

    V0 makes the response to one spike peak at its weight. `tau_r` defaults to `tau_m`, which
    saves a state on the device. Gradients take the step as sigmoid(sharpness * (V - 1)); from a
    sharpness of about 8 they explode through the reset. `weight_scale` sizes the first weights.
    """

    def __init__(
        self,
        inputs: int,
        size: int,
        *,
        tau_m: float = 8.0,
        tau_s: float = 2.0,
        tau_r: float | None = None,
        sharpness: float = 4.0,
        weight_scale: float = 1.0,
    ) -> None:
        super().__init__()
        tau_r = tau_m if tau_r is None else tau_r
        if not (tau_m > tau_s > 0 and tau_r > 0):
            raise ValueError("time constants must be positive, and tau_m above tau_s")
        self.size, self.sharpness = size, sharpness
        self.decays = (math.exp(-1 / tau_m), math.exp(-1 / tau_s), math.exp(-1 / tau_r))
        ratio = tau_m / tau_s
        v0: float = ratio ** (ratio / (ratio - 1)) / (ratio - 1)
        self.current_gain = v0 * (self.decays[0] - self.decays[1])
        self.weight = nn.Parameter(torch.randn(inputs, size) * weight_scale / math.sqrt(inputs))

    def forward(self, spikes: Tensor) -> Tensor:
        drive = weighted(spikes, self.weight * self.current_gain)
        return srm_spikes(drive, self.decays, self.sharpness)


def spike_trains(encoder: Encoder, layers: nn.ModuleList, values: Tensor) -> list[Tensor]:
    """Of the encoder and of each layer, from the sampler's output."""
    trains = [encoder(values)]
    for layer in layers:
        trains.append(layer(trains[-1]))
    return trains


class CountReadout(nn.Module):
    """Scores each class by the spikes of its neuron; `gain` turns counts into logits."""

    def __init__(self, gain: float = 1.0) -> None:
        super().__init__()
        self.gain = gain

    def forward(self, spikes: Tensor) -> Tensor:
        return spikes.sum(1) * self.gain


class BinnedReadout(nn.Module):
    """Linear scores, with a set of weights for each stretch of `steps_per_bin` steps.

    The last bin lasts until the case ends. `gain` scales the weights into logits. With
    `smoothing`, what one bin learns spreads to its neighbours, by a Gaussian of that many bins.
    """

    blur: Tensor

    def __init__(
        self,
        inputs: int,
        classes: int,
        bins: int = 1,
        steps_per_bin: int = 1,
        gain: float = 1.0,
        smoothing: float = 0.0,
    ) -> None:
        super().__init__()
        self.steps_per_bin, self.gain = steps_per_bin, gain
        self.weight = nn.Parameter(torch.randn(bins, inputs, classes) * 0.1 / math.sqrt(inputs))
        apart = torch.arange(bins)[:, None] - torch.arange(bins)
        blur = torch.exp(-0.5 * (apart / max(smoothing, 1e-3)) ** 2)
        blur = blur * (blur > 1e-6)  # products of tiny numbers are denormal, and slow
        self.register_buffer("blur", nn.functional.normalize(blur))

    def bin_weights(self) -> Tensor:
        """Bins x inputs x classes, after smoothing."""
        return (self.blur @ self.weight.flatten(1)).view_as(self.weight)

    def binned(self, spikes: Tensor) -> Tensor:
        """Cases x bins x inputs: the spikes in each bin."""
        bins = len(self.weight)
        steps = torch.arange(spikes.shape[1], device=spikes.device)
        membership = nn.functional.one_hot((steps // self.steps_per_bin).clamp(max=bins - 1), bins)
        return membership.T.to(spikes.dtype) @ spikes

    def forward(self, spikes: Tensor) -> Tensor:
        return self.binned(spikes).flatten(1) @ self.bin_weights().flatten(0, 1) * self.gain


class SrmClassifier(nn.Module):
    """Raw samples to logits: sampler, encoder, any number of SRM layers, readout.

    Without decimation each sample may last for `hold` steps, which gives short cases more spikes.
    """

    def __init__(
        self,
        sampler: Sampler,
        encoder: Encoder,
        layers: list[SrmLayer],
        readout: CountReadout | BinnedReadout,
        hold: int = 1,
    ) -> None:
        super().__init__()
        if hold > 1 and sampler.factor > 1:
            raise ValueError("only a sampler with a factor of 1 can hold its samples")
        self.hold = hold
        self.sampler, self.encoder, self.readout = sampler, encoder, readout
        self.layers = nn.ModuleList(layers)

    @torch.no_grad()
    def fit_input(self, cases: list[Tensor]) -> None:
        """Fits the sampler and initialises the encoder on training cases, before training."""
        self.sampler.fit(cases)
        some = cases[:: 1 + len(cases) // 512]
        steps = [self.sampler(case[None], torch.tensor([len(case)]))[0] for case in some]
        self.encoder.fit(torch.cat(steps))

    def spikes(self, samples: Tensor, lengths: Tensor | None = None) -> list[Tensor]:
        """The spikes of the encoder and of each layer; none after a case's end."""
        if lengths is None:
            lengths = torch.full((len(samples),), samples.shape[1], device=samples.device)
        return self.respond(self.sampler(samples, lengths), self.sampler.steps(lengths))

    def respond(self, values: Tensor, steps: Tensor) -> list[Tensor]:
        """`spikes`, from the sampler's output and each case's number of steps."""
        if self.hold > 1:
            values, steps = values.repeat_interleave(self.hold, 1), steps * self.hold
        trains = spike_trains(self.encoder, self.layers, values)
        running = within(steps, trains[0].shape[1])
        return trains if running.all() else [train * running for train in trains]

    def forward(self, samples: Tensor, lengths: Tensor | None = None) -> Tensor:
        logits: Tensor = self.readout(self.spikes(samples, lengths)[-1])
        return logits
