"""How a text table is written, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from spikec.datasets.dataset import DataError
from spikec.datasets.files import UNREADABLE, File
from spikec.datasets.header import require_width

NUMBER = re.compile(
    r"[-+\u2212]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?|[-+]?(nan|inf)", re.IGNORECASE
)
# A board's first bytes after a reset. The second is how the Arduino IDE shows them.
NOISE = f"{UNREADABLE}\u2e2e\0"
_SEPARATORS = ("\t", ";", ",", "|", " ")
_PAIR_START, _PAIR_END = r"[\s>{]*+", r"(?:[\s,;|}]++|$)"
_NUMBER_OR_WORD = r'"?([-+]?[\d.]++(?:[eE][-+]?\d++)?+|[^\s,;|:="}]++)"?'
# A name, a value and a unit. After a space, a unit must not run on into the next name.
_PAIR = re.compile(
    rf'"?([^\W\d][\w ()./%°-]{{0,40}}+)"?[:=]\s*+{_NUMBER_OR_WORD}'
    rf"([^\s,;|:=}}]++| [^\s,;|:=\d][^\s,;|:=]*+(?=[,;|\t]|  | ?$)|){_PAIR_END}"
)
_UNIT = re.compile(
    r"\W*|[(\[].*[)\]]|[^(\[]*[/%°²^][^(\[]*|[kmunµ]?(s|g|v|a|pa|ohms?)|hpa|dps|deg|lux|ppm|raw",
    re.IGNORECASE,
)

Lines = dict[int, str]


class NoNumbersError(DataError):
    """Text that is no table at all."""


@dataclass(frozen=True)
class Dialect:
    """Rows start at the line `first`. `headings` are the lines above, which a reset repeats.

    A row may leave out its cells after the first `filled`. `titles` are lines that say nothing.
    With `pairs`, rows are written `name:value name:value`.
    """

    separator: str
    decimal: str
    names: list[str]
    named: bool
    first: int
    filled: int
    headings: frozenset[str] = frozenset()
    titles: tuple[int, ...] = ()
    pairs: re.Pattern[str] | None = None


def split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return [cell.strip() for cell in line.split(None if separator == " " else separator)]
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def is_blank(line: str) -> bool:
    return not line.strip(' \t\n,;|"')


def dialect_of(file: File, lines: Lines, known_names: Collection[str]) -> Dialect:
    """A line that holds one of `known_names` is a header, even if its other cells are numbers."""
    lines = {
        number: line
        for number, line in lines.items()
        if not is_blank(line) and not line.startswith("sep=")
    }
    if not lines:
        raise DataError(f"{file}: the file is empty")
    return _plotted(lines) or _delimited(file, lines, {name.casefold() for name in known_names})


def _shape(line: str) -> tuple[tuple[str, str], ...]:
    """The names and units of a line that holds nothing but pairs."""
    shape, pair = [], re.match(_PAIR_START, line)
    while pair and pair.end() < len(line):
        pair = _PAIR.match(line, pair.end())
        shape += [(pair[1].strip(), pair[3])] if pair else []
    return tuple(shape) if pair else ()


def _plotted(lines: Lines) -> Dialect | None:
    """The lines that Arduino's serial plotter takes, and flat JSON objects."""
    shapes = {number: _shape(line) for number, line in lines.items()}
    [(shape, count)] = Counter(shapes.values()).most_common(1)
    if not 0 < len(shape) <= 256 or 2 * count <= len(lines):
        return None
    cells = (
        rf'"?{re.escape(name)} *+"?[:=]\s*+{_NUMBER_OR_WORD}{re.escape(unit)}{_PAIR_END}'
        for name, unit in shape
    )
    pairs, names = re.compile(_PAIR_START + "".join(cells)), [name for name, _ in shape]
    first = next(number for number in shapes if shapes[number] == shape)
    above = [number for number in lines if number < first]
    headings = frozenset(lines[number] for number in above)
    return Dialect(",", ".", names, True, first, len(names), headings, tuple(above), pairs)


def _delimited(file: File, lines: Lines, known: set[str]) -> Dialect:
    # Comments can outnumber the rows.
    proper = [line for line in lines.values() if not line.startswith("#")] or [*lines.values()]
    separator, width = _separator(proper)
    require_width(file, width)
    cells = {number: split(line.lstrip(NOISE), separator) for number, line in lines.items()}
    first = _first_row(cells, width, known)
    if first is None:
        raise NoNumbersError(
            f"{file}: there are no rows of numbers; a table must be UTF-8 text, and its numbers "
            "have no units or thousands separators"
        )
    rows = [row for number, row in cells.items() if number >= first]
    ends_empty = 2 * sum(not row[-1] for row in rows if row) > len(rows)
    may_lack_a_name = ends_empty or lines[first].startswith('"') or _are_numbered(rows)
    headers = _headers(cells, first, width, width - may_lack_a_name)
    names = _names(cells[headers[0]] if headers else None, width, ends_empty)
    above = [number for number in lines if number < first]
    return Dialect(
        separator,
        _decimal_mark(file, separator, rows),
        names,
        bool(headers),
        first,
        width - ends_empty,
        frozenset(lines[number] for number in [*above, *headers]),
        tuple(number for number in above if number not in headers),
    )


def _separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that cuts most lines into the same number of cells, and that number.

    One that sets no number apart, such as a semicolon within every label, comes last.
    """
    fallback = None
    for separator in _SEPARATORS:
        rows = [split(line, separator) for line in lines if separator in line]
        numeric = [row for row in rows if any(map(NUMBER.fullmatch, row))]
        widths = Counter(len(row) for row in numeric or rows if len(row) > 1)
        if widths and 2 * sum(len(row) > 1 for row in rows) >= len(lines):
            found = separator, max(widths, key=lambda width: (widths[width], width))
            if numeric:
                return found
            fallback = fallback or found
    return fallback or (",", 1)


def _first_row(cells: dict[int, list[str]], width: int, known: set[str]) -> int | None:
    """The first line with numbers where most lines have them. Under a header, one is enough."""
    numbers = {
        line: {place for place, cell in enumerate(row) if NUMBER.fullmatch(cell)}
        for line, row in cells.items()
    }
    counts = Counter(place for places in numbers.values() for place in places)
    most = max(counts.values(), default=0)
    usual = {place for place, count in counts.items() if 2 * count > most}
    has_header = False
    for line, row in cells.items():
        enough = 1 if has_header else max(len(usual) / 2, 1)
        is_data = len(numbers[line] & usual) >= enough or len(numbers[line]) == sum(map(bool, row))
        is_named = not has_header and (
            known & set(map(str.casefold, row)) or _counts_columns(row, cells)
        )
        # Settings such as `rate,100` above a wider table are titles.
        is_setting = len(row) < width and numbers[line] and 0 not in numbers[line] and 0 in usual
        if is_data and numbers[line] and not (is_named or (is_setting and not has_header)):
            return line
        has_header = has_header or _could_be_header(row, width)
    return None


def _counts_columns(row: list[str], cells: dict[int, list[str]]) -> bool:
    """The header 0, 1, 2 that pandas writes, unless the rows are orders of those very numbers."""
    counted = [cell for cell in row if cell]
    is_count = len(counted) > 2 and counted == list(map(str, range(len(counted))))
    return is_count and not all(set(counted) <= set(other) for other in cells.values())


def _could_be_header(row: list[str], width: int) -> bool:
    """Titles have other widths, or one cell."""
    fits = len(row) >= width - 1 and not any(row[width:]) and any(map(str.isalnum, "".join(row)))
    is_setting = len(row) < width and any(map(NUMBER.fullmatch, row[1:2])) and not any(row[2:])
    is_noise = UNREADABLE in "".join(row) and any(map(NUMBER.fullmatch, row))
    return fits and sum(map(bool, row)) >= min(width, 2) and not (is_setting or is_noise)


def _are_numbered(rows: list[list[str]]) -> bool:
    """R writes its row numbers under no heading."""
    numbers = [float(row[0]) for row in rows if row and row[0].isdecimal()]
    return 2 * sum(after == before + 1 for before, after in pairwise(numbers)) >= len(rows)


def _headers(cells: dict[int, list[str]], first: int, width: int, narrowest: int) -> list[int]:
    """The header's line, and that of its units. A log that starts before a reset has it later."""
    above = [
        line
        for line, row in cells.items()
        if line < first and len(row) >= narrowest and _could_be_header(row, width)
    ]
    if len(above) > 1:
        lower = cells[above[-1]]
        repeats = len(set(lower)) < len(lower) - (not lower[-1])
        if repeats or 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in lower) > len(lower):
            return above[-2:]
    later = (
        line
        for line, row in cells.items()
        if len(set(row)) == len(row) == width > 1
        and all(cell[:1].isalpha() and not NUMBER.fullmatch(cell) for cell in row)
    )
    return above[-1:] or [line for line in [next(later, None)] if line]


def _names(header: list[str] | None, width: int, ends_empty: bool) -> list[str]:
    places = [str(place) for place in range(1, width + 1)]
    if header is None:
        return places
    if len(header) < width:
        header = [*header, ""] if ends_empty and header[-1] else ["", *header]
    pairs = zip(header, ["row", *places[1:]], strict=False)
    return [name.removeprefix("#").strip() or name or place for name, place in pairs]


def _decimal_mark(file: File, separator: str, rows: list[list[str]]) -> str:
    with_comma = [cell for row in rows for cell in row if "," in cell and NUMBER.fullmatch(cell)]
    if not with_comma:
        # Whole numbers between semicolons may yet turn out to have decimal commas.
        points = ("." in cell and NUMBER.fullmatch(cell) for row in rows for cell in row)
        return "," if separator == ";" and not any(points) else "."
    if separator != ";" and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in with_comma):
        raise DataError(
            f"{file}: the comma in {with_comma[0]} could mark decimals or thousands; "
            "save the numbers with a decimal point and no thousands separator"
        )
    return ","
