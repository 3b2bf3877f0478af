"""A real board, on a serial port."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import serial
from serial.tools import list_ports

from spikec.targets.device import Device
from spikec.targets.errors import ProjectError, ToolError

BAUD = 115_200
_LONGEST_LINE = 1 << 16


def find_port() -> str:
    """The one USB serial port."""
    ports = [port.device for port in list_ports.comports() if port.vid is not None]
    if len(ports) != 1:
        cause = (
            f"there are several boards ({', '.join(ports)})" if ports else "no board is connected"
        )
        raise ToolError(
            f"{cause}; name its port with --port, or check the cable, which must carry data"
        )
    return ports[0]


@contextmanager
def opened_port(name: str, baud: int = BAUD) -> Iterator[serial.Serial]:
    try:
        port = serial.Serial(name, baud, exclusive=True, write_timeout=10)
    except serial.SerialException as error:
        busy = "another program has it open; close the serial monitor"
        causes = {
            errno.ENOENT: "there is no such port; is the board connected?",
            errno.EACCES: "permission denied; on Linux, join the group `dialout` and log in again",
            errno.EBUSY: busy,
            errno.EAGAIN: busy,
        }
        raise ToolError(f"{name}: {causes.get(error.errno or 0, error)}") from error
    except (ValueError, OverflowError) as error:
        raise ProjectError(f"{name}: it cannot run at {baud} baud") from error
    with port:
        yield port


class _SerialDevice(Device):
    patience = 6

    def __init__(self, port: serial.Serial) -> None:
        super().__init__(f"the board on {port.name}")
        self._port = port

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ToolError(f"{self._port.name}: the board has gone; is the cable in?") from error

    def write(self, data: bytes) -> None:
        with self._connected():
            self._port.write(data)

    def receive(self, timeout: float) -> bytes:
        with self._connected():
            if self._port.timeout != timeout:
                self._port.timeout = timeout
            return self._port.read(max(self._port.in_waiting, 1))


@contextmanager
def serial_device(name: str, baud: int = BAUD) -> Iterator[Device]:
    with opened_port(name, baud) as port:
        yield _SerialDevice(port)


def lines_from(device: Device, timeout: float) -> Iterator[str | None]:
    """Whole lines for ever, and None whenever `timeout` seconds or a read bring none."""
    rest = b""
    while True:
        *lines, rest = (rest[-_LONGEST_LINE:] + device.receive(timeout)).split(b"\n")
        if not lines:
            yield None
        for line in lines:
            yield line.decode(errors="replace").removesuffix("\r")
