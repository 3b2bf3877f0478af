"""A chain of Linear and LIF nodes from a NIR file, as Qualia-CodeGen-Plugin-SNN writes it in C."""

import tempfile
from pathlib import Path

import nir
import torch
from qualia_codegen_core.graph import Quantization
from qualia_codegen_core.graph.RoundMode import RoundMode
from qualia_codegen_plugin_snn import Converter
from qualia_codegen_plugin_snn.graph import TorchModelGraph
from spikingjelly.activation_based import neuron

FRACTION_BITS = 11
_STEP_SECONDS = 1e-4

# The calls that the rig makes. As spikec's do, they count the output spikes.
_HEADER = """\
#include <stdint.h>
typedef struct { int32_t spikes[%d]; } m0_state;
void m0_reset(m0_state *state);
void m0_step(m0_state *state, const int16_t *sample);
int m0_class(const m0_state *state);
#define m0_finish(state) (void)0
#define m0_trace(state, visit, context) (void)0
"""
_CALLS = """
#include "m0.h"
void m0_reset(m0_state *state) {
    *state = (m0_state){{0}};
    reset();
}
void m0_step(m0_state *state, const int16_t *sample) {
    output_t output;
    cnn(sample, output);
    for (int k = 0; k < MODEL_OUTPUT_SAMPLES; k++) state->spikes[k] += output[k] != 0;
}
int m0_class(const m0_state *state) {
    int all = 0;
    for (int k = 0; k < MODEL_OUTPUT_SAMPLES; k++) all += state->spikes[k];
    return all;
}
"""


def _module(path: Path) -> torch.nn.Module:
    graph, layers = nir.read(path), []
    following, name = dict(graph.edges), "input"
    while (name := following[name]) != "output":
        node = graph.nodes[name]
        if isinstance(node, nir.Linear):
            layers.append(torch.nn.Linear(*node.weight.shape[::-1]))
            layers[-1].weight.data = torch.tensor(node.weight)
        else:
            tau, threshold = float(node.tau[0]) / _STEP_SECONDS, float(node.v_threshold[0])
            layers.append(neuron.LIFNode(tau=tau, decay_input=False, v_threshold=threshold))
    module = torch.nn.Sequential(*layers)
    module.input_shape = (layers[0].in_features,)
    return module


def sources(path: Path) -> dict[str, str]:
    """In int16, behind the calls of a model named m0, whose class is its count of spikes."""
    module = _module(path)
    graph = TorchModelGraph(module).convert()
    for node in graph.nodes:
        node.layer.use_bias = False  # it cannot read a Linear without one
        node.q = Quantization(
            number_type=int,
            width=16,
            long_width=32,
            weights_width=16,
            bias_width=16,
            output_width=16,
            weights_scale_factor=FRACTION_BITS,
            output_scale_factor=FRACTION_BITS,
            weights_round_mode=RoundMode.NEAREST,
            output_round_mode=RoundMode.FLOOR,
        )
    with tempfile.TemporaryDirectory() as scratch:
        code = Converter(output_path=Path(scratch)).convert_model(graph)
    return {"m0.c": code + _CALLS, "m0.h": _HEADER % module[-2].out_features}
