"""A serial cable between a pseudo-terminal and an emulated board, which can misbehave."""

import os
import select
import threading
import tty
from contextlib import contextmanager, suppress


@contextmanager
def cable(device, fault=lambda towards_board, data: data):
    """Yields the port's name. `fault` may change what passes, or return None to pull the cable."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    unplugged = threading.Event()

    def carry():
        waiting = b""
        try:
            while not unplugged.is_set():
                if select.select([ours], [], [], 0)[0]:
                    if (data := fault(True, os.read(ours, 4096))) is None:
                        return
                    device.write(data)
                if not waiting and (data := device.receive(0.0005)):
                    waiting = fault(False, data)
                if waiting is None:
                    return
                # Nobody may be reading, and a write that blocked would outlast the test.
                if waiting and select.select([], [ours], [], 0.01)[1]:
                    with suppress(BlockingIOError):
                        waiting = waiting[os.write(ours, waiting) :]
        finally:
            os.close(ours)

    thread = threading.Thread(target=carry)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        unplugged.set()
        thread.join()
        os.close(theirs)
