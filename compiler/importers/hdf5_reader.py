"""A program that turns an HDF5 file into plain arrays, within limits: hdf5_reader.py FILE NUMBERS

It is a process of its own because a damaged file can hang or crash the HDF5 library. It writes an
.npz of the arrays and a JSON `tree` of their places; or it ends with a complaint on stderr.
"""

import faulthandler
import io
import json
import math
import sys
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

_SECONDS = 4
_MAX_NESTING = 8
_MAX_ITEMS = 8192
_MAX_TEXT = 256
_MAX_CHUNKS = 1 << 15
_FILTERS = {
    h5py.h5z.FILTER_DEFLATE,
    h5py.h5z.FILTER_SHUFFLE,
    h5py.h5z.FILTER_FLETCHER32,
    h5py.h5z.FILTER_LZF,
}


class _Reader:
    """Counts what it reads, since links and compression let a small file declare a lot."""

    def __init__(self, max_numbers: int) -> None:
        self.max_numbers = max_numbers
        self.items = self.numbers = self.chunks = 0
        self.arrays: dict[str, Any] = {}

    def _count(self, items: int) -> None:
        self.items += items
        if self.items > _MAX_ITEMS:
            sys.exit(f"it has more than {_MAX_ITEMS:,} fields and edges")

    def group(self, group: h5py.Group, depth: int) -> dict[str, Any]:
        # Each level of a NIR graph is two levels of the file.
        if depth > 2 * _MAX_NESTING + 3:
            sys.exit(f"its graphs are nested more than {_MAX_NESTING} deep")
        self._count(len(group))
        tree: dict[str, Any] = {}
        for key in group:
            if not isinstance(group.get(key, getlink=True), h5py.HardLink):
                sys.exit(f"{group.name + '/' + key!r} is a link, which spikec never follows")
            if key == "metadata" and depth % 2:
                continue
            if isinstance(item := group[key], h5py.Group):
                tree[key] = self.group(item, depth + 1)
            else:
                tree[key] = str(len(self.arrays))
                self.arrays[tree[key]] = self.dataset(item)
        return tree

    def dataset(self, dataset: h5py.Dataset) -> NDArray[Any]:
        name, layout = repr(dataset.name), dataset.id.get_create_plist()
        if dataset.is_virtual or layout.get_external_count():
            sys.exit(f"{name} refers to data in another file, which spikec never opens")
        if {layout.get_filter(at)[0] for at in range(layout.get_nfilters())} - _FILTERS:
            sys.exit(f"{name} needs a compression plug-in; write the file with gzip")
        if dataset.shape is None:
            return np.zeros(0)
        size = math.prod(dataset.shape)
        self.numbers += max(size, math.prod(dataset.chunks or ()))
        if self.numbers > self.max_numbers:
            shape = list(dataset.shape)
            sys.exit(f"{name}, of shape {shape}, takes it past {self.max_numbers:,} numbers")
        for_each_axis = zip(dataset.shape, dataset.chunks or (), strict=False)
        self.chunks += math.prod(-(-length // chunk) for length, chunk in for_each_axis)
        if self.chunks > _MAX_CHUNKS:
            sys.exit(f"{name} takes it past {_MAX_CHUNKS:,} chunks")
        if dataset.dtype.kind in "biuf":
            return np.asarray(dataset[()], np.float64)
        if not h5py.check_string_dtype(dataset.dtype) or dataset.dtype.itemsize > _MAX_TEXT:
            sys.exit(f"{name} holds neither numbers nor short text")
        self._count(size)
        texts = []
        # One at a time, because each may be as long as the file.
        for place in np.ndindex(dataset.shape):
            texts.append(dataset[place].decode(errors="replace"))
            if len(texts[-1]) > _MAX_TEXT:
                sys.exit(f"{name} holds text of more than {_MAX_TEXT} characters")
        return np.array(texts, str).reshape(dataset.shape)


def main(path: str, max_numbers: int) -> None:
    # The one watchdog that works on every system while a library holds the interpreter.
    faulthandler.dump_traceback_later(_SECONDS, exit=True, file=sys.stdout)
    reader = _Reader(max_numbers)
    try:
        with h5py.File(path, "r", locking=False) as file:
            tree = reader.group(file, 0)
    except Exception as error:  # h5py turns damage into nearly every kind.
        sys.exit(f"truncated or damaged ({' '.join(str(error).split())[:200]})")
    faulthandler.cancel_dump_traceback_later()
    packed = io.BytesIO()
    np.savez(packed, tree=json.dumps(tree), **reader.arrays)
    sys.stdout.buffer.write(packed.getbuffer())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
