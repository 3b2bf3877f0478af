"""Users' data files, read into one in-memory form, the `Dataset`.

- Reading: `loading` picks `ts`, `npz` or `collection`. That lists the `files`, has `tables` or
  `edge_impulse` make a `recording` of each, and labels them by their `places`. `cutting` then
  makes the cases.
- Preparing: `splitting` holds data out, `streams` says what a recogniser is to tell, and
  `splicing` joins cases into streams, with made-up `rest` between them.
- Recording: `live` reads a device's lines, `motion_trigger` cuts cases out of them, and
  `appending` saves those.
"""

from spikec.datasets.dataset import DataError, Dataset, Layout, Reading, Source
from spikec.datasets.loading import load
from spikec.datasets.splitting import split, split_by_group, windows

__all__ = [
    "DataError",
    "Dataset",
    "Layout",
    "Reading",
    "Source",
    "load",
    "split",
    "split_by_group",
    "windows",
]
