"""The names of a file's columns or sensors, and finding one of them."""

from dataclasses import dataclass, field
from functools import cached_property

from spikec.datasets.dataset import DataError
from spikec.datasets.files import File

MAX_COLUMNS = 32_768


def require_width(file: File, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"{file}: it has {columns:,} columns, past the limit of {MAX_COLUMNS:,}")


@dataclass
class Header:
    """Where the file has not `named` its columns, their names are 1, 2, 3 and so on."""

    file: File
    names: list[str]
    named: bool = field(default=True, kw_only=True)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(name.casefold(), []).append(place)
        return places

    def find(self, name: str) -> int | None:
        """The column of this name in any letter case, or else at this place, counting from 1."""
        wanted = name.strip().casefold()
        named = self._places.get(wanted, [])
        if len(named) > 1:
            raise DataError(f"{self.file}: two columns are named {name!r}; rename one")
        if not named and wanted.isdecimal() and 1 <= float(wanted) <= len(self.names):
            return int(float(wanted)) - 1
        return named[0] if named else None

    def require(self, name: str) -> int:
        place = self.find(name)
        if place is None:
            shown = ", ".join(self.names[:12])
            has = shown if self.named else f"{len(self.names)} columns and no header; add one"
            raise DataError(f"{self.file}: there is no column {name!r}; it has {has}")
        return place
