"""Lines of `label 1:value 2:value`. The UCI gas files write the label as `gas;ppm`."""

import re
from collections.abc import Iterable

import numpy as np

from spikec.datasets.dataset import DataError
from spikec.datasets.files import File
from spikec.datasets.header import require_width
from spikec.datasets.tables.table import Column, Table

START = re.compile(r"""[\s,"]1:[^\s:,"]++[\s,"]++2:""")
_LINE = re.compile(r"[^\s:]++( \d++:[^\s:]++)++")


def read_numbered(file: File, lines: Iterable[str]) -> Table:
    rows: dict[int, list[str]] = {}
    names: list[str] = []
    for number, typed in enumerate(lines, 1):
        line = " ".join(re.split(r'[\s,"]+', typed)).replace("; ", ";").strip("; ")
        if not line or not (rows or START.search(line)):
            continue
        head, *pairs = line.split()
        own = [pair.partition(":")[0] for pair in pairs]
        require_width(file, len(own))
        names = names or own
        if not _LINE.fullmatch(line) or own != names:
            raise DataError(
                f"{file}: line {number} is not `label 1:value 2:value` with the first line's "
                "numbers; is it cut short?"
            )
        label, _, ppm = head.partition(";")
        rows[number] = [*(pair.partition(":")[2] for pair in pairs), label, ppm]
    if not rows:
        raise DataError(f"{file}: there are no rows of numbers")
    columns = [Column.of_cells(cells) for cells in np.array(list(rows.values()), object).T]
    # There each of 16 sensors has eight features, of which the first is its change in resistance.
    is_gas = len(names) == 128 and bool(columns[-1].word(0))
    table = Table(file, [*names, "label", "ppm"], columns, np.array(list(rows)))
    table.suggested = names[::8] if is_gas else names
    return table
