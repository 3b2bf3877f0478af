"""What commands return, how it is printed, and how they show their progress."""

import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Rows = Sequence[tuple[str, object]]
# Called with the work that is done and its total.
Progress = Callable[[int, int], None]


@dataclasses.dataclass(frozen=True)
class Report:
    """A command's result: its fields are the keys of `--json`, and `str` gives the text."""

    @property
    def exit_status(self) -> int:
        return 0

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), default=_plain)


def _plain(value: Any) -> object:
    """A path as text, and a NumPy number as Python's."""
    return str(value) if isinstance(value, Path) else value.item()


def table(rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns. Counts get thousands separators, and None is a dash."""
    cells = [[cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def facts(rows: Rows) -> str:
    """A table of names and values, without the rows whose value is None."""
    return table([row for row in rows if row[1] is not None])


def cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.0f}"
    return "-" if value is None else visible(str(value))


def visible(text: str) -> str:
    """Names in a file and noise on a serial line must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str) -> Iterator[Progress]:
    """Shows work done out of a total on stderr: a bar on a terminal, else a line a quarter."""
    if not sys.stderr.isatty():

        def write_line(done: int, total: int) -> None:
            if 4 * done // total > 4 * (done - 1) // total:
                note(f"{title}: {done} of {total}")

        yield write_line
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
