"""Users' data files, read into one in-memory form."""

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
