"""What a module does to its last layer's output is followed or refused, never ignored."""

import numpy as np
import pytest
import snntorch as snn
import torch
from torch import nn

import spikec
from spikec.compiler import model_file
from spikec.compiler.reference import final_scores


class TwoHeads(nn.Module):
    def __init__(self, combine, outputs=4, reset="subtract"):
        super().__init__()
        torch.manual_seed(0)
        self.combine, self.first = combine, nn.Linear(8, 24)
        self.heads = nn.ModuleList(nn.Linear(24, outputs) for _ in range(2))
        self.hidden = snn.Leaky(0.9)
        self.outputs = nn.ModuleList(snn.Leaky(0.9, reset_mechanism=reset) for _ in range(2))
        for parameter in self.parameters():
            parameter.data *= 3

    def forward(self, x):
        voltages, steps = [neurons.init_leaky() for neurons in (self.hidden, *self.outputs)], []
        for _ in range(12):
            hidden, voltages[0] = self.hidden(self.first(x), voltages[0])
            one, voltages[1] = self.outputs[0](self.heads[0](hidden), voltages[1])
            other, voltages[2] = self.outputs[1](self.heads[1](hidden), voltages[2])
            steps.append((one, other, voltages[2]))
        return self.combine(*map(torch.stack, zip(*steps, strict=True)))


def imported(module, folder, **options):
    example = torch.randn(60, 8, generator=torch.Generator().manual_seed(1))
    path = folder / "model.onnx"
    spikec.from_torch(module, example, path, encoding="constant", steps=12, **options)
    return example, model_file.load(path)


def test_an_output_that_is_the_last_layers_keeps_its_counts(tmp_path):
    module = TwoHeads(lambda one, other, _: other)
    example, model = imported(module, tmp_path)
    found = final_scores(model.floats, list(example[:, None].numpy()))
    np.testing.assert_array_equal(found, module(example).sum(0).detach())


@pytest.mark.parametrize(
    "combine",
    [
        lambda one, other, _: other[:, :, [2, 0, 3, 1]],
        lambda one, other, _: torch.cat([one, other], 2),
        lambda one, other, _: other[:, :, :2],
        lambda one, other, _: other[-2:],
        lambda one, other, _: one + other,
        lambda one, other, _: (one + other).sum(0),
    ],
    ids=["reordered", "joined", "some classes", "some steps", "added", "added and summed"],
)
def test_an_output_that_is_not_the_last_layers_is_refused(combine, tmp_path):
    with pytest.raises(spikec.ModelError, match="the module"):
        imported(TwoHeads(combine), tmp_path)


def test_a_single_output_keeps_its_value(tmp_path):
    module = TwoHeads(lambda one, other, voltage: voltage, outputs=1, reset="none")
    module.heads[1].weight.data[0, 0] = 400
    module.first.bias.data[0] = -100  # so that weight only takes up the range
    example, model = imported(module, tmp_path, readout="membrane")
    found = final_scores(model.integers, list(example[:, None].numpy()))
    assert np.corrcoef(found[:, 0], module(example).sum(0)[:, 0].detach())[0, 1] > 0.99
