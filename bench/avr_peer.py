"""A peer's C program in simavr, built as spikec's firmware is.

emlearn keeps tables in RAM, so peers run on a Mega, whose instructions take an Uno's cycles.
"""

import struct
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path

import emlearn
import numpy as np

from spikec.compiler.ir import Array
from spikec.targets.board_table import BOARDS
from spikec.targets.pio import pio_run
from spikec.targets.project import write_tree
from spikec.targets.project_files import board_support
from spikec.targets.simavr import simavr_device

BOARD = BOARDS["megaatmega2560"]
# The peer defines `readings`, `prepare` to make features of them, and `predict`.
MAIN = """
#include "spikec_board.h"
int main(void) {
    board_init();
    for (;;) {
        uint32_t reply[3];
        for (unsigned at = 0; at < sizeof readings; at++) {
            ((uint8_t *)readings)[at] = board_read();
            if (at % 32 == 31) board_write(0);
        }
        board_flush();
        board_timer_start();
        prepare();
        reply[0] = board_timer_stop();
        board_timer_start();
        reply[2] = predict();
        reply[1] = board_timer_stop();
        for (unsigned at = 0; at < sizeof reply; at++) board_write(((uint8_t *)reply)[at]);
    }
}
"""


def emlearn_header(estimator, scratch: Path, **options) -> str:
    with chdir(scratch):  # emlearn builds in the working folder
        return emlearn.convert(estimator, **options).save(name="peer")


def built(folder: Path, program: str) -> Path:
    ini = f"[env:{BOARD.id}]\nplatform = atmelavr\nboard = {BOARD.id}\nframework = arduino\n"
    files = {
        **{f"lib/board/{name}": text for name, text in board_support(BOARD).items()},
        "platformio.ini": f"{ini}build_flags = -O2 -I{emlearn.includedir}\n".encode(),
        "src/main.c": f"#include <math.h>\n#include <stdint.h>\n{program}{MAIN}".encode(),
    }
    write_tree(folder, files)
    return pio_run(folder, BOARD)


def run(firmware: Path, cases: Iterable[bytes]) -> tuple[Array, Array, Array]:
    """For each case the cycles of its features, those of the prediction, and its class."""
    replies = []
    with simavr_device(BOARD, firmware) as device:
        device.has_data(0.5)
        for case in cases:
            for start in range(0, len(case), 32):
                device.write(case[start : start + 32])
                device.read((start + 32 <= len(case)) * 1, 10)
            replies.append(struct.unpack("<III", device.read(12, 10)))
    return tuple(np.array(replies).T)
