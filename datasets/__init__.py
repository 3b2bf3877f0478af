"""Users' data files, read into one in-memory form."""

from spikec.datasets.dataset import DataError, Dataset
from spikec.datasets.loading import load

__all__ = ["DataError", "Dataset", "load"]
