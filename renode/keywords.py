"""Robot Framework keywords for suites that `renode-test` runs: a board, and its serial port."""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robot.libraries.BuiltIn import BuiltIn

from spikec.renode.device import SlicedDevice
from spikec.renode.machine import write_machine, write_pump
from spikec.targets.board_table import Board, find_board
from spikec.targets.device import Device


def _execute(command: str) -> str:
    return str(BuiltIn().run_keyword("Execute Command", command))


def _exchange(data: bytes) -> bytes:
    return base64.b64decode(_execute(f'exchange "={base64.b64encode(data).decode()}"'))


def _started(board: Board, firmware: Path) -> Device:
    BuiltIn().run_keyword("Reset Emulation")
    with tempfile.TemporaryDirectory(prefix="spikec-renode-") as scratch:
        _execute(write_pump(Path(scratch)))
        _execute(write_machine(Path(scratch), board, firmware))
    return SlicedDevice(_exchange)


@contextmanager
def robot_device(board: Board, firmware: Path) -> Iterator[Device]:
    """A board in the Renode that is running the suite."""
    yield _started(board, firmware)


class SerialKeywords:
    """For any firmware that talks in lines, such as an application around a generated library."""

    _device: Device

    def start_firmware(self, board: str, firmware: Path) -> None:
        self._device = _started(find_board(board), firmware)

    def send_line(self, line: str = "") -> None:
        self._device.write(f"{line}\n".encode())

    def next_line_should_be(self, expected: str) -> None:
        BuiltIn().should_be_equal(self._device.read_line(), expected)
