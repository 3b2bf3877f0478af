"""Users' data files, read into one in-memory form."""

from spikec.datasets.dataset import DataError, Dataset, Layout, Reading
from spikec.datasets.loading import load

__all__ = ["DataError", "Dataset", "Layout", "Reading", "load"]
