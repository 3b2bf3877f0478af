"""A serial cable between a pseudo-terminal and an emulated board, which can misbehave."""

import os
import select
import threading
import tty
from contextlib import contextmanager


@contextmanager
def cable(device, fault=lambda towards_board, data: data):
    """Yields the port's name. `fault` may change what passes, or return None to pull the cable."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    unplugged = threading.Event()

    def carry():
        try:
            while not unplugged.is_set():
                if select.select([ours], [], [], 0)[0]:
                    if (data := fault(True, os.read(ours, 4096))) is None:
                        return
                    device.write(data)
                if data := device.receive(0.0005):
                    os.write(ours, fault(False, data))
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
