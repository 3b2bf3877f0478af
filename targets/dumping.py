"""What a device has learned, asked of the example application with its `dump` command."""

import re
import time
from functools import reduce

from spikec.compiler import journal
from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model
from spikec.targets.device import Device
from spikec.targets.errors import ToolError

_DUMP = re.compile(r"learned (\d+)((?: \d{1,3})+) check (\d+)")
_PATIENCE_SECONDS = 20


def dumped(device: Device, model: Model) -> bytes:
    """Asks again while the board restarts, as an Arduino does when its port is opened."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    device.write(b"\ndump\n")
    while time.monotonic() < deadline:
        if not device.has_data(1):
            device.write(b"\ndump\n")
        elif dump := _DUMP.fullmatch(device.read_line()):
            numbers = [int(number) % 256 for number in dump[2].split()]
            if reduce(lambda check, byte: (check * 31 + byte) % 256, numbers, 0) != int(dump[3]):
                continue
            if int(dump[1]) != journal.model_id(model):
                raise ModelError("the device runs another model; pass the file that was compiled")
            return bytes(numbers)
    raise ToolError("the device does not answer `dump` as the example application does")
