"""A new table in a data folder, which grows by whole cases and touches no earlier file."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from spikec.datasets.tables.dialect import quoted


class GrowingTable:
    """The file appears with its first rows. Each row ends with the label, which so stays exact."""

    def __init__(self, folder: Path, label: str, names: Sequence[str]) -> None:
        self._folder, self._label, self._names = folder, label, names
        self.path: Path | None = None
        self.cases = self.rows = 0

    def append(self, rows: Sequence[Sequence[str]], starts_case: bool) -> None:
        """The rows are on the disk when it returns. If they cannot all be, none is."""
        lead = [""] * starts_case if self.rows else [",".join([*self._names, "label"])]
        lines = (",".join([*row, quoted(self._label)]) for row in rows)
        text = "".join(f"{line}\n" for line in (*lead, *lines)).encode()
        path = self.path or self._new_file()
        size = path.stat().st_size
        try:
            with path.open("ab") as stream:
                stream.write(text)
                stream.flush()
                os.fsync(stream.fileno())
        except BaseException:
            if self.path:
                os.truncate(path, size)
            else:
                path.unlink()
            raise
        self.path = path
        self.cases += starts_case or not self.rows
        self.rows += len(rows)

    def _new_file(self) -> Path:
        stem = "_".join(re.findall(r"[^\W_]+", self._label))[:40] or "class"
        paths = (self._folder / f"{stem}-{take:03}.csv" for take in itertools.count(1))
        return next(filter(_created, paths))


def _created(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
