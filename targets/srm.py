"""A neuron network on a board."""

from spikec.compiler import ir
from spikec.compiler.emit import emit
from spikec.compiler.model import Model
from spikec.compiler.plan import Plan, plan
from spikec.targets.board_table import Board
from spikec.targets.library import Library, Options, Part
from spikec.targets.stress import index_dtype


def library(model: Model, board: Board, name: str, options: Options) -> Library:
    options.allow_only()
    planned, channels = plan(model.integers), model.integers.input.size
    takes_events = isinstance(model.integers.input, ir.SpikeInput)
    return Library(
        kind="srm",
        files=emit(model, name),
        constant_bytes=planned.constant_bytes,
        state_bytes=planned.state_bytes,
        sample_stack_bytes=0 if takes_events else 2 * channels,
        largest_payload=2 + channels * (index_dtype(channels).itemsize if takes_events else 2),
        parts=[
            Part(
                stage.node.name,
                Plan([stage]).constant_bytes,
                sum(each.bytes for each in stage.fields),
            )
            for stage in planned.stages
        ],
        near_arrays=[constant.bytes for constant in planned.constants if not constant.is_rows],
        servers=("cases.c",),
        context={"takes_events": takes_events, "takes_floats": not takes_events},
    )
