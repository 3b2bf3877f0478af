import numpy as np
import pytest
import torch
from equation9 import equation9, fire

from spikec.training import CountingEncoder, CubaEncoder, Sampler, SrmLayer
from spikec.training.augmentation import UNCHANGED, RunningSums
from spikec.training.layers import within
from spikec.training.synapses import weighted


def gradients(output, inputs):
    cotangent = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    return torch.autograd.grad((output * cotangent).sum(), inputs)


@pytest.mark.parametrize(("tau_r", "sharpness"), [(8.0, 1.0), (8.0, 4.0), (3.0, 4.0)])
def test_fused_srm_matches_autograd_on_equation_9(tau_r, sharpness):
    torch.manual_seed(0)
    layer = SrmLayer(20, 13, tau_m=8, tau_s=2, tau_r=tau_r, sharpness=sharpness).double()
    spikes = (torch.rand(3, 60, 20) < 0.2).double().requires_grad_()
    fused, literal = layer(spikes), equation9(spikes, layer.weight, 8, 2, tau_r, sharpness)
    assert 0.02 < fused.mean() < 0.5
    assert torch.equal(fused, literal)
    inputs = [spikes, layer.weight]
    torch.testing.assert_close(gradients(fused, inputs), gradients(literal, inputs))


def test_event_driven_synapses_match_the_matrix_product():
    torch.manual_seed(0)
    weight = torch.randn(130, 70, dtype=torch.float64, requires_grad=True)
    spikes = ((torch.rand(2, 9, 130) < 0.05) * torch.randint(1, 4, (130,))).double()
    inputs = [spikes.requires_grad_(), weight]
    sparse, dense = weighted(*inputs), spikes @ weight
    assert type(sparse.grad_fn) is not type(dense.grad_fn)
    torch.testing.assert_close(sparse, dense)
    torch.testing.assert_close(gradients(sparse, inputs), gradients(dense, inputs))


def test_fused_encoder_matches_autograd():
    torch.manual_seed(0)
    encoder = CubaEncoder(3, 11, mix=True, tau=torch.linspace(1, 9, 11)).double()
    values = torch.randn(2, 40, 3, dtype=torch.float64, requires_grad=True)
    voltage, outputs = 0, []
    for step in values.unbind(1):
        voltage = encoder.decay * voltage + step @ encoder.gain + encoder.bias
        outputs.append(fire(voltage, encoder.sharpness, inclusive=False))
        voltage = voltage * (1 - outputs[-1])
    fused, literal = encoder(values), torch.stack(outputs, 1)
    assert fused.any()
    assert torch.equal(fused, literal)
    inputs = [values, encoder.gain, encoder.bias]
    torch.testing.assert_close(gradients(fused, inputs), gradients(literal, inputs))


def test_fused_counting_encoder_matches_autograd():
    torch.manual_seed(0)
    encoder = CountingEncoder(3, 11, decay=0.5, max_spikes=4).double()
    values = torch.randn(2, 40, 3, dtype=torch.float64, requires_grad=True)
    gain, bias = encoder.gain_and_bias()
    voltage, outputs = 0, []
    for step in values.unbind(1):
        voltage = 0.5 * voltage + step @ gain + bias
        ramp = voltage.clamp(0, 1) ** 2 / 2 + voltage.clamp(1, 5)
        outputs.append(voltage.detach().floor().clamp(0, 4) + (ramp - ramp.detach()))
        voltage = voltage - outputs[-1]
    fused, literal = encoder(values), torch.stack(outputs, 1)
    assert fused.unique().tolist() == [0, 1, 2, 3, 4]
    assert torch.equal(fused, literal)
    inputs = [values, encoder.weight, encoder.offset]
    torch.testing.assert_close(gradients(fused, inputs), gradients(literal, inputs))


@pytest.mark.parametrize("options", [(1,), (4, True, 2), (7, False, 1)])
def test_running_sums_give_the_samplers_steps(options):
    torch.manual_seed(0)
    cases = [torch.randn(length, 2) * 5 + 100 for length in (1, 2, 9, 28, 30)]
    sampler = Sampler(2, *options)
    sampler.fit(cases)
    sums = RunningSums(cases, sampler)
    found = sums.steps(torch.arange(5), sums.lengths, sampler, UNCHANGED)
    wanted = sampler(torch.nn.utils.rnn.pad_sequence(cases, batch_first=True), sums.lengths)
    running = within(sampler.steps(sums.lengths), wanted.shape[1])
    torch.testing.assert_close(found * running, wanted * running)


def test_nef_initialisation_tiles_the_range_with_both_signs():
    encoder = CubaEncoder(1, 6, tau=10, peak_rates=(0.21, 0.21))
    encoder.fit(torch.tensor([[4.0], [6.0]]))  # a range of 5 +- 2
    levels = torch.linspace(3, 7, 41)
    rates = encoder(levels[:, None, None].expand(-1, 1000, 1)).mean(1).detach().numpy()
    rising, falling = rates[:, 0::2], rates[::-1, 1::2]
    for curves in (rising, falling):
        assert (np.diff(curves, axis=0) >= 0).all()
        assert (curves[0] == 0).all()
        np.testing.assert_allclose(curves[-1], 0.2, atol=0.002)
        assert len(set((curves > 0).argmax(axis=0))) == 3


def test_sampler_ignores_what_follows_a_case():
    samples = torch.tensor([[1.0, 3, 2, 10, 14, torch.nan, torch.nan]])[..., None]
    steps = Sampler(1, factor=3, motion=True)(samples, torch.tensor([5]))
    assert steps[0, :2].tolist() == [[2, 3], [12, 4]]
