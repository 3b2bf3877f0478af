"""What commands return, and how they show their progress."""

import dataclasses
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@dataclasses.dataclass(frozen=True)
class Report:
    """A command's result: its fields are the keys of `--json`, and `str` gives the text."""

    @property
    def exit_status(self) -> int:
        return 0

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), default=str)


def table(rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns. Counts get thousands separators, and None is a dash."""
    cells = [[cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.0f}"
    return "-" if value is None else str(value)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Shows work done out of a total on stderr: a bar on a terminal, else a line a quarter."""
    console = Console(stderr=True)
    if not console.is_terminal:

        def write_line(done: int, total: int) -> None:
            if 4 * done // total > 4 * (done - 1) // total:
                note(f"{title}: {done} of {total}")

        yield write_line
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
