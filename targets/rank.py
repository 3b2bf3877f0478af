"""A rank-order matcher on a board."""

from dataclasses import replace

from spikec.compiler import journal
from spikec.compiler.learning import Learning
from spikec.compiler.model import Model
from spikec.compiler.rank.emit import RankPlan, emit
from spikec.compiler.rank.learned import MAX_CAPACITY, learned_bytes
from spikec.compiler.rank.nodes import MAX_PROTOTYPES, matcher_of
from spikec.targets.board_table import Board
from spikec.targets.errors import FitError, ProjectError
from spikec.targets.library import Library, Options, store_region

_USUAL_CAPACITY = 64
# What the example application needs beside the model, apart from its samples.
_FIRMWARE_RAM_BYTES = 560
_FIRMWARE_FLASH_BYTES = 17_000


def most_prototypes(board: Board, sensors: int) -> int:
    """That leave room for the firmware, and for a few learned ones."""
    if board.flash_bytes is None or board.ram_bytes is None:
        return MAX_PROTOTYPES
    ram = board.ram_bytes - _FIRMWARE_RAM_BYTES - 16 * sensors
    flash = board.flash_bytes - _FIRMWARE_FLASH_BYTES
    return min(flash // (sensors + 2), ram // 2)


def library(model: Model, board: Board, name: str, options: Options) -> Library:
    options.allow_only("capacity", "retire", "log", "store")
    node, store = matcher_of(model.integers), store_region(board, options.store)
    record_bytes = learned_bytes(node, 1) - learned_bytes(node, 0)
    room = 0 if store is None else journal.room(store.size) - learned_bytes(node, 0)
    saveable = min(room // record_bytes, MAX_CAPACITY)
    log = max(min(4, 64 // node.sensors), 1) if options.log is None else options.log
    learning, capacity = Learning(0, options.retire, log), options.capacity
    plan = RankPlan(model.integers, learning)
    sample_bytes = 4 * node.sensors * plan.has_encoder
    if capacity is None:
        spare = (
            (board.ram_bytes or 1 << 20) - plan.state_bytes - 2 * sample_bytes - _FIRMWARE_RAM_BYTES
        )
        capacity = max(min(spare // (record_bytes + 2), _USUAL_CAPACITY), 0)
        capacity = min(capacity, max(saveable, 0)) if store else capacity
    if not (0 <= capacity <= MAX_CAPACITY and 0 <= log <= 255):
        raise ProjectError("--capacity and --log must each be from 0 to 255")
    if store and saveable < 0:
        raise FitError(f"the store {store} is too small for any save; name a larger --store")
    if store and capacity > saveable:
        raise FitError(
            f"the store {store} can safely hold {saveable} learned prototypes, not "
            f"{capacity}; lower --capacity, name a larger --store, or pass --store none"
        )
    plan = replace(plan, learning=replace(learning, capacity=capacity))
    return Library(
        kind="rank",
        files=emit(model, name, plan.learning),
        constant_bytes=plan.constant_bytes,
        state_bytes=plan.state_bytes,
        sample_stack_bytes=sample_bytes,
        largest_payload=8 + node.sensors * (4 if plan.has_encoder else 1),
        servers=("calls.h", "calls.c", "rank.c"),
        context={"takes_events": False, "takes_floats": plan.has_encoder},
        learning=plan.learning,
        store=store,
        saveable=saveable if store else None,
        near_arrays=[node.ranks.size],
    )
