"""The one reader of text tables: finds how a file is laid out, and lets pandas parse it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from spikec.datasets.dataset import DataError
from spikec.datasets.files import File

_SAMPLE_LINES = 200
_SEPARATORS = ("\t", ";", ",", "|", " ")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_MONITOR_STAMP = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -> ", re.MULTILINE)  # the Arduino IDE's
_NUMBERED_START = re.compile(r"""[\s,"]1:[^\s:]+[\s,"]+2:""")
_NUMBERED_VALUES = re.compile(r"[^\s:]+( \d+:[^\s:]+)+")


@dataclass(frozen=True)
class Table:
    """`rows` is indexed by line number. Without a header, columns are named 1, 2, 3 and so on.

    `suggested` names the channels where the format itself says which they are.
    """

    path: File
    rows: pd.DataFrame
    suggested: list[str] | None = None

    def find(self, name: str) -> str | None:
        """The column of this name in any letter case, or else at this place, counting from 1."""
        wanted, names = name.strip().casefold(), list(self.rows.columns)
        named = [column for column in names if column.casefold() == wanted]
        if len(named) > 1:
            raise DataError(f"{self.path}: two columns are named {name!r}; rename one")
        if not named and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        return named[0] if named else None

    def require(self, name: str) -> str:
        column = self.find(name)
        if column is None:
            shown = ", ".join(self.rows.columns[:12])
            raise DataError(f"{self.path}: there is no column {name!r}; it has {shown}")
        return column


def read_table(path: File, known_names: Collection[str] = ()) -> Table:
    """A line that holds one of `known_names` is a header, even if its other cells are numbers."""
    text = _MONITOR_STAMP.sub("", path.text())
    sample = [
        (number, line)
        for number, line in enumerate(text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES], 1)
        if line.strip(' \t,;|"') and not line.startswith("sep=")
    ]
    if not sample:
        raise DataError(f"{path}: the file is empty")
    try:
        if any(_NUMBERED_START.search(line) for _, line in sample[:5]):
            return _numbered_values(path, text)
        return _delimited(path, text, sample, {name.casefold() for name in known_names})
    except (pd.errors.ParserError, csv.Error) as error:
        raise DataError(f"{path}: {str(error).rpartition('error: ')[2].strip()}") from error


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def _delimited(path: File, text: str, sample: list[tuple[int, str]], known: set[str]) -> Table:
    separator, width = _separator([line for _, line in sample])
    cells = {number: _split(line, separator) for number, line in sample}
    first = _first_row(path, cells, width, known)
    above = [row for number, row in cells.items() if number < first]
    ends_empty = not any(row[-1] for number, row in cells.items() if number >= first)
    names = _header(above, width, ends_empty)
    try:
        rows = pd.read_csv(
            io.StringIO(text.split("\n", first - 1)[-1]),
            sep=r"\s+" if separator == " " else separator,
            decimal=_decimal_mark(
                path, separator, [cells[line] for line in cells if line >= first]
            ),
            names=range(width),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            float_precision="round_trip",
        )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        place = re.search(r"line (\d+)", str(error))
        line = f"line {int(place[1]) + first - 1}" if place else "a line"
        raise DataError(f"{path}: {line} has more than the {width} cells of the others") from error
    rows.index += first
    rows.columns = pd.Index(names)
    return Table(path, rows.dropna(how="all"))


def _separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that cuts most lines into the same number of cells, and that number."""
    for separator in _SEPARATORS:
        widths = Counter(len(_split(line, separator)) for line in lines)
        width = max(widths, key=lambda width: (widths[width], width))
        if width > 1 and 2 * (len(lines) - widths[1]) >= len(lines):
            return separator, width
    return ",", 1


def _first_row(path: File, cells: dict[int, list[str]], width: int, known: set[str]) -> int:
    """The first line with numbers where most lines have them. Under a header, one is enough."""
    numeric = Counter(
        place for row in cells.values() for place, cell in enumerate(row) if _NUMBER.fullmatch(cell)
    )
    most = max(numeric.values(), default=0)
    places = [place for place, count in numeric.items() if 2 * count > most]
    has_header = False
    for number, row in cells.items():
        numbers = sum(place < len(row) and bool(_NUMBER.fullmatch(row[place])) for place in places)
        enough = 1 if has_header else max(len(places) / 2, 1)
        is_data = numbers >= enough or all(_NUMBER.fullmatch(cell) for cell in row if cell)
        is_named = not has_header and (
            known & set(map(str.casefold, row)) or _counts_columns(row, cells)
        )
        if is_data and not is_named:
            if len(row) > width:
                raise DataError(
                    f"{path}: line {number} has more than the {width} cells of the others"
                )
            return number
        has_header = has_header or _could_be_header(row, width)
    raise DataError(f"{path}: there are no rows of numbers")


def _counts_columns(row: list[str], cells: dict[int, list[str]]) -> bool:
    """The header 0, 1, 2 that pandas writes, unless the rows are orders of those very numbers."""
    counted = [cell for cell in row if cell]
    is_count = len(counted) > 2 and counted == list(map(str, range(len(counted))))
    return is_count and not all(set(counted) <= set(other) for other in cells.values())


def _could_be_header(row: list[str], width: int) -> bool:
    """Titles have other widths, or one cell. R writes its row numbers under no heading."""
    return len(row) in (width, width - 1) and sum(map(bool, row)) >= min(width, 2)


def _header(above: list[list[str]], width: int, ends_empty: bool) -> list[str]:
    """Names from the lines above the data. Of two that could be the header, the second is units."""
    headers = [row for row in above if _could_be_header(row, width)]
    if not headers:
        return [str(place) for place in range(1, width + 1)]
    row = headers[-2] if len(headers) > 1 and len(headers[-2]) == len(headers[-1]) else headers[-1]
    if len(row) < width:
        row = [*row, ""] if ends_empty else ["", *row]
    unnamed = ["row", *map(str, range(2, width + 1))]
    return [name.removeprefix("# ") or place for name, place in zip(row, unnamed, strict=True)]


def _decimal_mark(path: File, separator: str, rows: list[list[str]]) -> str:
    with_comma = [cell for row in rows for cell in row if "," in cell and _NUMBER.fullmatch(cell)]
    if not with_comma:
        return "."
    if separator != ";" and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in with_comma):
        raise DataError(
            f"{path}: the comma in {with_comma[0]} could mark decimals or thousands; "
            "save the numbers with a decimal point and no thousands separator"
        )
    return ","


def _numbered_values(path: File, text: str) -> Table:
    """Lines of `label 1:value 2:value`. The UCI gas files write the label as `gas;ppm`."""
    rows = {}
    for number, typed in enumerate(text.split("\n"), 1):
        line = re.sub(r"; ", ";", " ".join(re.split(r'[\s,"]+', typed))).strip("; ")
        if _NUMBERED_VALUES.fullmatch(line):
            head, *pairs = line.split()
            rows[number] = dict(pair.split(":") for pair in pairs)
            rows[number] |= zip(("label", "ppm"), head.split(";"), strict=False)
        elif line and (rows or _NUMBERED_START.search(line)):
            raise DataError(
                f"{path}: line {number} is not `label 1:value 2:value`; is it cut short?"
            )
    frame = pd.DataFrame.from_dict(rows, orient="index")
    # There each of 16 sensors has eight features, of which the first is its change in resistance.
    is_gas = "ppm" in frame and "128" in frame and "129" not in frame
    return Table(path, frame, [str(number) for number in range(1, 129, 8)] if is_gas else None)
