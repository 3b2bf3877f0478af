"""A winner-take-all network on a board."""

from spikec.compiler import journal
from spikec.compiler.hmm.emit import HmmPlan, emit
from spikec.compiler.hmm.nodes import circuit_of, levels_of
from spikec.compiler.ir import Graph
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.targets.board_table import Board, Region
from spikec.targets.errors import FitError, ProjectError
from spikec.targets.library import Library, Options, store_region

# What the firmware needs beside the model's state, its stack and its samples.
_FIRMWARE_RAM_BYTES = 404
_SAVE_STACK_BYTES = 170
_FIRMWARE_FLASH_BYTES = 19_000
# The journal counts a save's bytes in 16 bits.
_MOST_LEARNED_BYTES = 0xFFF8
_LARGEST_AVR_ARRAY = 0x7FFF


def library(model: Model, board: Board, name: str, options: Options) -> Library:
    options.allow_only("learning", "packed", "store")
    graph, store = model.integers, store_region(board, options.store)
    store_is_named = store is not None and options.store is not None
    plan = _best_plan(graph, board, store, _choices(options, store_is_named))
    if plan.learned_bytes > _MOST_LEARNED_BYTES:
        raise FitError(
            f"learning needs {plan.learned_bytes:,} bytes, over the limit of "
            f"{_MOST_LEARNED_BYTES:,}; use fewer states or channels, or pass --no-learning"
        )
    if not _is_addressable(graph, board):
        raise FitError(
            f"the model has {circuit_of(graph).weights.size:,} weights, and an AVR can address "
            f"{_LARGEST_AVR_ARRAY:,}; use fewer states or channels"
        )
    if not _is_saveable(plan, store):
        if store_is_named:
            raise FitError(
                f"the store {store} cannot safely hold the {plan.learned_bytes:,} bytes that are "
                "learned, which takes room for two saves; name a larger --store, or pass "
                "--store none"
            )
        store = None
    is_coded = levels_of(graph) > 0
    return Library(
        kind="hmm",
        files=emit(model, name, plan.learning, saves=store is not None),
        constant_bytes=plan.constant_bytes,
        state_bytes=plan.state_bytes,
        sample_stack_bytes=2 * graph.input.size * is_coded,
        largest_payload=8 + _sample_bytes(graph),
        servers=("calls.h", "calls.c", "hmm.c"),
        context={"takes_events": not is_coded, "takes_floats": is_coded},
        learning=plan.learning if plan.learning.enabled else None,
        store=store,
    )


def _choices(options: Options, store_is_named: bool) -> list[Learning]:
    """What the options leave open, the most capable first."""
    implies_learning = options.packed or store_is_named
    if options.learning is False:
        if implies_learning:
            raise ProjectError("--packed and --store are for learning; drop them or --no-learning")
        return [Learning(enabled=False)]
    widths = (False, True) if options.packed is None else (options.packed,)
    frozen = [] if options.learning or implies_learning else [Learning(enabled=False)]
    return [*(Learning(enabled=True, packed=packed) for packed in widths), *frozen]


def _best_plan(
    graph: Graph, board: Board, store: Region | None, choices: list[Learning]
) -> HmmPlan:
    """If nothing seems to fit, the smallest: the build has the last word."""
    plans = [HmmPlan(graph, learning) for learning in choices]
    fitting = [plan for plan in plans if fits(plan, board, store)] or plans[-1:]
    return next((plan for plan in fitting if _is_saveable(plan, store)), fitting[0])


def fits(plan: HmmPlan, board: Board, store: Region | None) -> bool:
    stack = max(plan.stack_bytes, _SAVE_STACK_BYTES * _is_saveable(plan, store))
    # The test firmware's buffer grows with the board's RAM.
    samples = max(_sample_bytes(plan.graph) * 3 // 2 + 16, (board.ram_bytes or 0) // 32)
    ram = plan.state_bytes + stack + samples + _FIRMWARE_RAM_BYTES
    flash = plan.constant_bytes + _FIRMWARE_FLASH_BYTES
    has_room = ram <= (board.ram_bytes or ram) and flash <= (board.flash_bytes or flash)
    return (
        has_room
        and plan.learned_bytes <= _MOST_LEARNED_BYTES
        and _is_addressable(plan.graph, board)
    )


def _is_addressable(graph: Graph, board: Board) -> bool:
    return board.platform != "atmelavr" or circuit_of(graph).weights.size <= _LARGEST_AVR_ARRAY


def _is_saveable(plan: HmmPlan, store: Region | None) -> bool:
    return store is not None and 0 < plan.learned_bytes <= journal.room(store.size)


def _sample_bytes(graph: Graph) -> int:
    """As floats, or for spikes as bits."""
    return 4 * graph.input.size if levels_of(graph) else -(-graph.input.size // 8)
