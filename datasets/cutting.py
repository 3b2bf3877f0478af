"""From recordings to cases: cut ones, blocks of continuous data, rows or whole streams."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from statistics import median_high

from spikec.datasets.dataset import Case, DataError, Dataset, Layout, Reading, Source, label_key
from spikec.datasets.recording import Recording, Recordings, changes, usual_length

# A stretch of this length is taken for a lasting activity, not for one occurrence.
_LONG_SECONDS, _LONG_SAMPLES, _LONG_WITHOUT_RATE = 4.5, 200, 1000
_STRAY_SAMPLES = 2
# This many cases of a class are repeats of a gesture, even if it is a slow one.
_REPEATED = 5


def cut(found: Recordings, base: Dataset, reading: Reading) -> Dataset:
    """`base` has all but the cases."""
    cases: list[Case] = []
    sources: list[Source] = []
    labels: list[str] = []
    for each in found.each:
        starts, name = _starts(each, reading.layout), str(each.file)
        if reading.layout is Layout.CASES and 2 * len(changes(each.labels)) > len(each.values) > 2:
            _require_series(base, found, reading)
            raise DataError(
                f"{name}: the label changes at most rows, so this is no recording; "
                "for a case a row, pass --kind rank"
            )
        cases += [each.values[start:stop] for start, stop in pairwise([*starts, len(each.values)])]
        groups = [None] * len(starts) if each.groups is None else each.groups[starts].tolist()
        sources += map(Source, [name] * len(starts), starts, groups, strict=True)
        if each.labels is not None:
            labels += list(each.labels if reading.layout is Layout.STEPS else each.labels[starts])
    data = replace(base, cases=cases, labels=labels or None, sources=sources)
    return _series(data, found, reading) if reading.layout is Layout.CASES else data


def _starts(recording: Recording, layout: Layout) -> list[int]:
    if layout is not Layout.CASES:
        return list(range(len(recording.values))) if layout is Layout.ROWS else [0]
    return sorted({0, *recording.breaks, *changes(recording.labels), *changes(recording.groups)})


def _series(data: Dataset, found: Recordings, reading: Reading) -> Dataset:
    """Most classes decide whether the data is continuous; the others are made to fit."""
    data = _without_stray_labels(data)
    lengths = defaultdict(list)
    owners = data.class_indices(data.classes()) if data.labels else [0] * len(data.cases)
    for owner, case in zip(owners, data.cases, strict=True):
        lengths[owner].append(len(case))
    long = max(_LONG_SECONDS * data.rate, _LONG_SAMPLES) if data.rate else _LONG_WITHOUT_RATE
    has_breaks = 2 * sum(len(each.breaks) for each in found.each) >= len(data.cases)
    short = {
        owner: each
        for owner, each in lengths.items()
        if 2 * sum(length for length in each if length >= long) < sum(each)
        or (has_breaks and usual_length(each))
    }
    by_label = _is_parted_by_labels(data, found)
    if by_label or 2 * sum(len(each) > 1 for each in short.values()) < len(lengths):
        a_file_a_case = not by_label and any(len(e.file.place.parts) > 1 for e in found.each)
        if not a_file_a_case:
            _require_series(data, found, reading)
        is_cut = not by_label and len(short) == len(lengths) and (a_file_a_case or reading.classes)
        return replace(data, continuous=not is_cut)
    usual = median_high(length for each in short.values() for length in each)
    lasting = [
        len(case) >= 3 * usual and (len(lengths[owner]) < _REPEATED or len(case) >= 3 * long)
        for owner, case in zip(owners, data.cases, strict=True)
    ]
    return _chopped(data, lasting, usual) if any(lasting) else data


def _require_series(data: Dataset, found: Recordings, reading: Reading) -> None:
    if not (data.rate or reading.classes or any(each.timed for each in found.each)):
        raise DataError(
            f"{found.each[0].file}: this could be one long recording or a case a row. For a "
            "recording, pass its --rate, or put an empty line between cases; for a case a row, "
            "pass --kind rank"
        )


def _is_parted_by_labels(data: Dataset, found: Recordings) -> bool:
    """Whether the label often changes from one sample to the next, with no break."""
    breaks = {(str(each.file), start) for each in found.each for start in each.breaks}
    unbroken = [
        data.source(after)[:2] not in breaks
        for cases in data.recordings()
        for before, after in pairwise(cases)
        if data.labels and data.labels[before] != data.labels[after]
    ]
    return 0 < len(unbroken) <= 4 * sum(unbroken)


def _without_stray_labels(data: Dataset) -> Dataset:
    """Drops a label that only ever has a recording's last row or two, as a logger stops."""
    if data.labels is None:
        return data
    strays = [
        cases[-1]
        for cases in data.recordings()
        if len(cases) > 1
        and len(data.cases[cases[-1]]) <= _STRAY_SAMPLES < len(data.cases[cases[-2]]) / 10
    ]
    others = sorted(set(range(len(data.cases))) - set(strays))
    real = {label_key(data.labels[index]) for index in others}
    strays = [index for index in strays if label_key(data.labels[index]) not in real]
    notes = [
        f"{data.source(index).recording}: dropped the last {len(data.cases[index])} row(s), "
        f"whose label {data.labels[index]!r} no other row has"
        for index in strays
    ]
    kept = data.subset(sorted(set(range(len(data.cases))) - set(strays)))
    return replace(kept, notes=(*data.notes, *notes))


def _chopped(data: Dataset, lasting: list[bool], length: int) -> Dataset:
    """A long recording among cut cases, as of rest among gestures, becomes cases like them."""
    spans = []
    for index, case in enumerate(data.cases):
        parts = len(case) // length if lasting[index] else 1
        edges = [part * len(case) // parts for part in range(parts + 1)]
        spans += [(index, start, stop) for start, stop in pairwise(edges)]
    note = (
        f"{data.source(lasting.index(True)).recording}: {sum(lasting)} long recording(s) cut into "
        f"cases of about {length} samples, like the others"
    )
    return replace(data.stretches(spans), notes=(*data.notes, note))
