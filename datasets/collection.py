"""Tables or Edge Impulse files, alone or in a folder or archive, as one data set."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from spikec.datasets import places
from spikec.datasets.cutting import cut
from spikec.datasets.dataset import DataError, Dataset, Reading, label_key
from spikec.datasets.edge_impulse import INDEX, Entry, read_index, read_samples
from spikec.datasets.files import File, on_disk
from spikec.datasets.recording import Recording, Recordings
from spikec.datasets.tables.rows import read_tables

TABLES = (".csv", ".tsv", ".txt", ".dat", ".log")
_RATE_TOLERANCE = 1.1
_MOST_LISTED = 32
_EXPORTED_TIME_UNIT = 1e-3  # Edge Impulse's `timestamp`


def read_collection(origin: Path, files: Sequence[File], reading: Reading) -> Dataset:
    entries = _entries(origin, files)
    files, notes = _data_files(origin, files)
    files, about_part = _of_part(origin, files, entries, reading.part)
    places.require_one_file_a_recording(files)
    if files[0].suffix == ".json":
        found = read_samples(files, reading)
    else:
        is_export = files[0] in entries or ".ingestion-" in files[0].place.name
        found = read_tables(files, reading, _EXPORTED_TIME_UNIT if is_export else None)
    if not found.each:
        raise DataError(f"{origin}: there are no samples")
    [(name, count)] = Counter(found.channels).most_common(1)
    if count > 1:
        raise DataError(f"{origin}: --columns picks {name!r} twice")
    as_read = found.channels
    if reading.sort_channels and not reading.columns:
        _sort_channels(origin, found)
    _label(origin, found.each, entries, reading)
    _group(found.each, reading)
    rate, about_rate = _rate(found.each, reading)
    notes += [*about_part, *found.notes, *about_rate]
    names, left_out = tuple(found.channels), tuple(found.left_out)
    base = Dataset(
        str(origin), [], None, names, left_out, rate, is_recorded=True, notes=tuple(notes)
    )
    return cut(found, replace(base, is_reordered=found.channels != as_read), reading)


def _data_files(origin: Path, files: Sequence[File]) -> tuple[list[File], list[str]]:
    """Of JSON files and tables, the kind that there are more of: the rest describe them."""
    tables = [file for file in files if file.suffix in TABLES]
    samples = [file for file in files if file.suffix == ".json"]
    if any(file.suffix == ".cbor" for file in files):
        raise DataError(f"{origin}: spikec does not read CBOR files; export as JSON or CSV")
    if not tables and not samples:
        raise DataError(f"{origin}: it holds no {', '.join(TABLES)} or .json file")
    others, taken = sorted((samples, tables), key=len)
    if not others:
        return taken, []
    more = f", and {len(others) - 1:,} more like it" if len(others) > 1 else ""
    return taken, [f"{others[0]}: left out{more}, as the data is in {taken[0].suffix} files"]


def _entries(origin: Path, files: Sequence[File]) -> dict[File, Entry]:
    """The index of a whole export lies beside the folders or archives of its parts."""
    indexes = [file for file in files if file.place.name == INDEX]
    if not indexes and (beside := origin.absolute().parent / INDEX).is_file():
        indexes = [on_disk(beside)]
    by_place: dict[PurePosixPath, Entry] = {}
    for index in indexes:
        by_place |= read_index(index)
    by_name = {place.name: entry for place, entry in by_place.items()}
    found = {file: by_place.get(file.place) or by_name.get(file.place.name) for file in files}
    return {file: entry for file, entry in found.items() if entry}


def _of_part(
    origin: Path, files: list[File], entries: dict[File, Entry], wanted: str
) -> tuple[list[File], list[str]]:
    parts = [places.part_of(file) or (file in entries and entries[file].part) for file in files]
    if not {"training", "testing"} <= set(parts):
        return files, []
    taken = [file for file, part in zip(files, parts, strict=True) if part == wanted]
    return taken, [f"{origin}: took its {wanted} part, {len(taken):,} of {len(files):,} files"]


def _sort_channels(origin: Path, found: Recordings) -> None:
    """By name in any letter case, s2 before s10."""
    keys = [re.sub(r"\d+", lambda n: n[0].zfill(20), name.casefold()) for name in found.channels]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    moved = next((place for place, old in enumerate(order) if place != old), None)
    if moved is None:
        return
    as_read = shlex.quote(",".join(found.channels)) if len(order) <= _MOST_LISTED else "with it"
    found.channels = [found.channels[place] for place in order]
    for each in found.each:
        each.values = each.values.take(order, axis=1)
    found.notes.insert(
        0,
        f"{origin}: the model takes its channels sorted by name, so sample[{moved}] in C is "
        f"{found.channels[moved]!r}; for the files' order, pass --columns {as_read}",
    )


def _label(
    origin: Path, recordings: list[Recording], entries: dict[File, Entry], reading: Reading
) -> None:
    """A label column comes first, then the index, then the file's place."""
    for each in recordings:
        if each.labels is None and each.file in entries:
            entries[each.file].put_on(each)
    bare = [each for each in recordings if each.labels is None]
    if not bare:
        return
    files = [each.file for each in bare]
    if len(recordings) == 1 and str(origin) == str(files[0]):
        # One file has a class only if asked, or where its name or its folder's is the model's.
        place = PurePosixPath(origin.absolute().parent.name, origin.name)
        [name] = places.classes_by_place([replace(files[0], place=place)], reading)
        is_asked = reading.label == "file" and reading.classes is None
        if is_asked or label_key(name) in map(label_key, reading.classes or ()):
            bare[0].labels = bare[0].throughout(name)
        return
    for each, name in zip(bare, places.classes_by_place(files, reading), strict=True):
        each.labels = each.throughout(name)


def _group(recordings: list[Recording], reading: Reading) -> None:
    bare = [each for each in recordings if each.groups is None]
    if reading.group is None or not bare:
        return
    if reading.group not in places.BY_PLACE:
        raise DataError(
            f"{bare[0].file}: it has no {reading.group!r}; --group takes a column, `file`, "
            "`folder` or, for Edge Impulse's JSON, `device`"
        )
    names = places.groups_by_place([each.file for each in bare], reading.group)
    for each, name in zip(bare, names, strict=True):
        each.groups = each.throughout(name)


def _differ(rate: float, other: float) -> bool:
    return max(rate, other) > _RATE_TOLERANCE * min(rate, other)


def _rate(recordings: list[Recording], reading: Reading) -> tuple[float | None, list[str]]:
    """The given rate, or else that of the clocks; and where they disagree."""
    rates = {each.file: each.rate for each in recordings if each.rate}
    if not rates:
        return reading.rate, []
    rate = reading.rate or float(f"{np.median(list(rates.values())):.4g}")
    odd = [file for file in rates if _differ(rates[file], rate)]
    if not odd:
        return rate, []
    fact = f"{odd[0]}: by its clock the rate is {rates[odd[0]]:.4g} Hz, not {rate:g} Hz"
    fact += f" (so too in {len(odd) - 1:,} more files)" if len(odd) > 1 else ""
    if reading.rate is None and 10 * len(odd) > len(rates):
        raise DataError(f"{fact} as in others; record at one rate, or pass --rate to go on anyway")
    return rate, [f"{fact}; nothing is resampled"]
