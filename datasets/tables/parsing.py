"""The one reader of text tables. It sorts out lines that are no rows; pandas parses the rest."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, compress, islice
from typing import IO

import numpy as np
import pandas as pd

from spikec.datasets.dataset import DataError
from spikec.datasets.files import File
from spikec.datasets.tables import numbered
from spikec.datasets.tables.dialect import (
    NOISE,
    NUMBER,
    Dialect,
    dialect_of,
    is_blank,
    quoted,
    split,
)
from spikec.datasets.tables.table import Column, Places, Table, listed

MAX_LINE = 1 << 20
_SAMPLE_LINES, _BLOCK = 200, 1 << 21
# The Arduino IDE's, PlatformIO's and Tera Term's.
_STAMP = re.compile(r"(?:\[(?:[-\d]{10} )?)?(\d\d:\d\d:\d\d\.\d{3})(?: -?>|\]) ?")
# Python prints tuples and lists; some archives end each row with a semicolon.
_WRAPPED = re.compile(r"[(\[]([^()\[\]]*+)[)\]]\s*+|((?:[^,;]*+,){2}[^;]*+);\s*+")
_DIGIT = re.compile(r"\d")


def read_table(file: File, text_columns: Collection[str] = ()) -> Table:
    """`text_columns`, such as the label's, keep their cells as they are written."""
    with file.open() as stream:
        blocks = _blocks(file, stream)
        head = next(blocks, [])
        if any(map(numbered.START.search, islice(filter(str.strip, head), 5))):
            return numbered.read_numbered(file, chain(head, chain.from_iterable(blocks)))
        sample = dict(islice(((n, s) for n, s in enumerate(head, 1) if s.strip()), _SAMPLE_LINES))
        stamped = 2 * sum(map(bool, map(_STAMP.match, sample.values()))) > len(sample)
        texts = _unstamped([*sample.values()])[0] if stamped else [*sample.values()]
        wrapped = 2 * sum(map(bool, map(_WRAPPED.fullmatch, texts))) > len(texts)
        sample = dict(zip(sample, _unwrapped(texts) if wrapped else texts, strict=True))
        try:
            names = [name for name in text_columns if not name.isdecimal()]
            parser = _Parser(file, dialect_of(file, sample, names), text_columns)
            for block in chain([head], blocks):
                lines, stamps = _unstamped(block) if stamped else (block, [])
                parser.feed(_unwrapped(lines) if wrapped else lines, stamps)
            return parser.table()
        except (csv.Error, pd.errors.ParserError) as error:
            raise DataError(f"{file}: this is not a table ({str(error).strip()})") from error


def _blocks(file: File, stream: IO[str]) -> Iterator[list[str]]:
    """Lines without their ends. The very last is empty, unless the file stops within a line."""
    rest, count = "", 0
    text = stream.read(_BLOCK)
    while text:
        lines, text = (rest + text).split("\n"), stream.read(_BLOCK)
        if len(longest := max(lines, key=len)) > MAX_LINE:
            number = count + lines.index(longest) + 1
            raise DataError(f"{file}: line {number} is past the limit of {MAX_LINE:,} characters")
        rest = lines.pop() if text else ""
        count += len(lines)
        yield lines


def _unstamped(lines: list[str]) -> tuple[list[str], list[str]]:
    stamps = list(map(_STAMP.match, lines))
    bare = [line[at.end() :] if at else line for line, at in zip(lines, stamps, strict=True)]
    return bare, [stamp[1] if stamp else "" for stamp in stamps]


def _unwrapped(lines: list[str]) -> list[str]:
    found = zip(lines, map(_WRAPPED.fullmatch, lines), strict=True)
    return [inner[1] or inner[2] or "" if inner else line for line, inner in found]


class _Parser:
    """Takes a file block by block, and keeps the numbers of the lines that are no rows.

    Such a line is `blank`, one of the `restarts` (the header again), one of the `messages` (by its
    text without digits), or `garbled`. `faults` says what is wrong with a line.
    """

    def __init__(self, file: File, dialect: Dialect, text_columns: Collection[str]) -> None:
        self.file, self.dialect = file, dialect
        self.width = len(dialect.names)
        self.separator = "\t" if dialect.separator == " " else dialect.separator
        wanted = {name.casefold() for name in text_columns}
        self.as_text = [
            place for place, name in enumerate(dialect.names) if name.casefold() in wanted
        ]
        self.quoted_cell = re.compile(rf'(?<![^{self.separator}]) *+"(?:[^"]|"")*+"')
        self.plainly_quoted = re.compile(
            rf'(?:[^"]*+(?<![^{self.separator}])"[^"{self.separator}]*+")++[^"]*+'
        )
        self.count = 0
        self.parts: list[list[Column]] = [[] for _ in dialect.names]
        self.lines: list[Places] = []
        self.stamps: list[str] = []
        self.blank: list[int] = []
        self.restarts: list[int] = []
        self.messages: dict[str, list[int]] = defaultdict(list)
        self.garbled: list[int] = []
        self.faults: dict[int, str] = {}
        self.first_rows: list[str] = []
        self.last_rows: list[str] = []
        self.unfinished = False

    def feed(self, lines: list[str], stamps: list[str]) -> None:
        above = max(self.dialect.first - 1 - self.count, 0)
        numbers = np.arange(self.count + 1, self.count + len(lines) + 1)[above:]
        self.count += len(lines)
        lines, stamps = lines[above:], stamps[above:]
        rows = self._delimited(lines)
        headings, commas = self.dialect.headings, self.width - 1
        separator, has_digit = self.separator, _DIGIT.search
        has_plain_quotes = self.plainly_quoted.fullmatch
        is_row = [
            row.count(separator) == commas
            and ('"' not in row or has_plain_quotes(row) is not None)
            and "\0" not in row
            and has_digit(row) is not None
            and row[0] != "#"
            and line not in headings
            for row, line in zip(rows, lines, strict=True)
        ]
        for place in np.flatnonzero(np.logical_not(is_row)).tolist():
            rows[place] = self._unusual(int(numbers[place]), lines[place], rows[place])
            is_row[place] = bool(rows[place])
        rows = list(compress(rows, is_row))
        self.unfinished = bool(is_row and is_row[-1])
        if rows:
            self.lines.append(numbers[is_row])
            self.stamps += compress(stamps, is_row)
            self.first_rows = self.first_rows or rows[:30]
            self.last_rows = (self.last_rows + rows[-30:])[-30:]
            self._parse(rows)

    def _delimited(self, lines: list[str]) -> list[str]:
        """Rewrites what pandas cannot read as it is."""
        if self.dialect.pairs:
            found = map(self.dialect.pairs.fullmatch, lines)
            return [",".join(pairs.groups()) if pairs else "" for pairs in found]
        if self.dialect.separator == " ":
            return [
                "\t".join(
                    [quoted(cell) for cell in split(line, " ")] if '"' in line else line.split()
                )
                for line in lines
            ]
        return list(lines)

    def _unusual(self, number: int, line: str, row: str) -> str:
        """The row for pandas, or nothing once the line has been noted as something else."""
        if is_blank(line):
            self.blank.append(number)
            return ""
        bare = self.quoted_cell.sub("_", row) if '"' in row else row
        cells = bare.split(self.separator)
        spare = len(cells) - self.width
        fits = len(cells) >= self.dialect.filled and not "".join(cells[self.width :]).strip()
        is_open = '"' in bare and any(cell.lstrip(" ").startswith('"') for cell in cells)
        if line in self.dialect.headings:
            self.restarts.append(number)
        elif line.startswith("#") and not (fits and _DIGIT.search(line) and line[1:2] != " "):
            self.messages["#"].append(number)
        elif fits and _DIGIT.search(row) and not is_open and "\0" not in row:
            return row.rsplit(self.separator, spare)[0] if spare > 0 else row
        elif self._is_header(number, line):
            self.restarts.append(number)
        elif self._is_message(line):
            self.messages[_DIGIT.sub("", line).strip()].append(number)
            self.faults.setdefault(number, f"line {number} reads {line[:40]!r}")
        else:
            count = f"has {len(cells)} cell(s), not {self.width}"
            why = f"reads {line[:40]!r}" if fits or not row else count
            self._drop(number, f"line {number} {why}")
        return ""

    def _is_header(self, number: int, line: str) -> bool:
        cells = [cell.casefold() for cell in split(line.lstrip(NOISE), self.dialect.separator)]
        names = [name.casefold() for name in self.dialect.names]
        if cells != names and sorted(cells) == sorted(names):
            raise DataError(
                f"{self.file}: line {number}: the columns change their order; start a new file here"
            )
        return cells == names

    def _is_message(self, line: str) -> bool:
        first, *others = split(line, self.dialect.separator) or [""]
        is_prose = not any(others) or self.dialect.separator == " "
        is_value = self.width == 1 or NUMBER.match(first) or any(sign in line for sign in NOISE)
        return is_prose and not is_value and not line.startswith(self.dialect.names[0])

    def _drop(self, number: int, fault: str) -> None:
        if not self.garbled or number < self.garbled[0]:
            self.faults[number] = fault
        self.garbled.append(number)

    def _parse(self, rows: list[str]) -> None:
        frame = pd.read_csv(
            io.BytesIO("\n".join(rows).encode()),
            sep=self.separator,
            decimal=self.dialect.decimal,
            names=range(self.width),
            dtype=dict.fromkeys(self.as_text, object) or None,
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
        commas = self.dialect.decimal == ","
        for place, (_, column) in enumerate(frame.items()):
            if column.dtype.kind in "iuf":
                self.parts[place].append(Column(column.to_numpy(np.float64)))
                continue
            cells = column.to_numpy(object, na_value="")
            if pd.api.types.infer_dtype(cells) != "string":  # True and False, or huge integers
                cells = np.array(list(map(str, cells)), object)
            self.parts[place].append(Column.of_cells(cells, commas, place in self.as_text))

    def _cut_ends(self) -> tuple[bool, bool]:
        """A log can start or stop within a number, which then lacks digits that all others have."""
        starts = [split(row, self.separator)[0] for row in self.first_rows]
        ends = [split(row, self.separator)[-1] for row in reversed(self.last_rows)]
        return (
            not self.dialect.named and _lacks_digits(starts),
            self.unfinished and _lacks_digits(ends),
        )

    def table(self) -> Table:
        if not self.lines:
            raise DataError(f"{self.file}: there are no whole rows of numbers")
        lines, notes = np.concatenate(self.lines), []
        cut_start, cut_end = self._cut_ends()
        for number in compress(lines[[0, -1]].tolist(), (cut_start, cut_end)):
            self._drop(number, f"line {number} is cut short")
        rows = slice(int(cut_start), len(lines) - cut_end)
        lines = lines[rows]
        parting = list(self.restarts)
        if self.restarts:
            notes.append(f"the header comes again at {listed(self.restarts)}")
        for text, numbers in self.messages.items():
            if text != "#" and len(numbers) >= 3:
                parting += numbers
                notes.append(f"took the message at {listed(numbers)} to part cases")
            elif text != "#":
                self.garbled += numbers
        if self.dialect.titles:
            notes.append(f"passed over {listed(self.dialect.titles)}, above the table")
        after_blank, counts = np.unique(np.searchsorted(lines, self.blank), return_counts=True)
        if len(after_blank) >= 0.9 * (len(lines) - 1):  # merely double-spaced
            after_blank = after_blank[counts > np.median(counts)] if len(counts) else after_blank
        breaks = np.union1d(after_blank, np.searchsorted(lines, parting))
        self.garbled.sort()
        columns = [Column.joined(self.parts.pop(0)) for _ in range(self.width)]
        return Table(
            self.file,
            self.dialect.names,
            [Column(c.numbers[rows], None if c.words is None else c.words[rows]) for c in columns],
            lines,
            breaks[(breaks > 0) & (breaks < len(lines))].astype(np.int64),
            self.garbled,
            self.faults[self.garbled[0]] if self.garbled else "",
            named=self.dialect.named,
            stamps=np.array(self.stamps[rows], object) if self.stamps else None,
            notes=[f"{self.file}: {note}" for note in notes],
        )


def _lacks_digits(cells: list[str]) -> bool:
    """Whether the first cell has fewer decimals than the others, which all have the same."""
    shapes = [re.fullmatch(r"[-+]?\d+[.,](\d+)", cell) for cell in cells]
    decimals = [len(shape[1]) if shape else 0 for shape in shapes]
    keeps_zeros = any(cell.endswith("0") and not cell.endswith(".0") for cell in cells[1:])
    return (
        len(cells) >= 10
        and keeps_zeros
        and len(set(decimals[1:])) == 1
        and decimals[0] < decimals[1]
    )
