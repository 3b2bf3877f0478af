"""The one reader of text tables: finds how a file is laid out, and lets pandas parse it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from spikec.datasets.dataset import DataError, read_text

_SAMPLE_LINES = 200
_SEPARATORS = ("\t", ";", ",", "|", " ")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_NUMBERED_START = re.compile(r"""[\s,"]1:[^\s:]+[\s,"]+2:""")
_NUMBERED_VALUES = re.compile(r"[^\s:]+( \d+:[^\s:]+)+")


@dataclass(frozen=True)
class Table:
    """`rows` is indexed by line number. Without a header, columns are named 1, 2, 3 and so on.

    `suggested` names the channels where the format itself says which they are.
    """

    path: Path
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


def read_table(path: Path) -> Table:
    text = read_text(path)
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
        return _delimited(path, text, sample)
    except (pd.errors.ParserError, csv.Error) as error:
        raise DataError(f"{path}: {str(error).rpartition('error: ')[2].strip()}") from error


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def _delimited(path: Path, text: str, sample: list[tuple[int, str]]) -> Table:
    separator, width = _separator([line for _, line in sample])
    cells = {number: _split(line, separator) for number, line in sample}
    first = _first_row(path, cells, width)
    above = [row for number, row in cells.items() if number < first]
    names = _header(above, width)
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
    return Table(path, rows.dropna(how="all").dropna(how="all", axis=1))


def _separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that cuts most lines into the same number of cells, and that number."""
    for separator in _SEPARATORS:
        widths = Counter(len(_split(line, separator)) for line in lines)
        width = max(widths, key=lambda width: (widths[width], width))
        if width > 1 and 2 * (len(lines) - widths[1]) >= len(lines):
            return separator, width
    return ",", 1


def _first_row(path: Path, cells: dict[int, list[str]], width: int) -> int:
    """The first line with a number wherever most lines have one, or with nothing but numbers."""
    numeric = Counter(
        place for row in cells.values() for place, cell in enumerate(row) if _NUMBER.fullmatch(cell)
    )
    most = max(numeric.values(), default=0)
    places = [place for place, count in numeric.items() if 2 * count > most]
    for number, row in cells.items():
        numbers = sum(place < len(row) and bool(_NUMBER.fullmatch(row[place])) for place in places)
        only_numbers = all(_NUMBER.fullmatch(cell) for cell in row if cell)
        if (2 * numbers >= len(places) > 0 or only_numbers) and "label" not in map(
            str.casefold, row
        ):
            if len(row) > width:
                raise DataError(
                    f"{path}: line {number} has more than the {width} cells of the others"
                )
            return number
    raise DataError(f"{path}: there are no rows of numbers")


def _header(above: list[list[str]], width: int) -> list[str]:
    """Names from the lines above the data. Titles have other widths; units follow the names."""
    # R writes a row number under no heading.
    last_lines = [["row", *row] if len(row) == width - 1 > 1 else row for row in above[-1:]]
    headers = [
        row
        for row in above[-2:-1] * (width > 2) + last_lines
        if len(row) == width and sum(map(bool, row)) >= min(width, 2)
    ]
    names = [cell.removeprefix("# ") for cell in headers[0]] if headers else [""] * width
    unnamed = ["row" if headers else "1", *map(str, range(2, width + 1))]
    return [name or place for name, place in zip(names, unnamed, strict=True)]


def _decimal_mark(path: Path, separator: str, rows: list[list[str]]) -> str:
    with_comma = [cell for row in rows for cell in row if "," in cell and _NUMBER.fullmatch(cell)]
    if not with_comma:
        return "."
    if separator != ";" and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in with_comma):
        raise DataError(
            f"{path}: the comma in {with_comma[0]} could mark decimals or thousands; "
            "save the numbers with a decimal point and no thousands separator"
        )
    return ","


def _numbered_values(path: Path, text: str) -> Table:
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
