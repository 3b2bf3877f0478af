"""The C emitter for neuron networks: a model becomes a library, as files in memory."""

from spikec.compiler import ir
from spikec.compiler.bounds import drive_bound, weight_bits
from spikec.compiler.model import Model
from spikec.compiler.plan import plan
from spikec.compiler.rendering import render_library
from spikec.compiler.stages import NEURON_PARAMETERS, index_type, jumps_owner
from spikec.compiler.trace import parts


def emit(model: Model, name: str) -> dict[str, str]:
    """File names and contents. The same model and name always give the same bytes."""
    graph = model.integers
    return render_library(
        "model",
        model,
        name,
        plan=plan(graph),
        spike_input=isinstance(graph.input, ir.SpikeInput),
        is_stream=graph.recogniser is not None,
        trace_parts=parts(graph),
        neuron_parameters=NEURON_PARAMETERS,
        index_type=index_type,
        jumps_owner=jumps_owner,
        weight_bits=weight_bits,
        drive_bound=drive_bound,
    )
