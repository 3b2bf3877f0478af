"""What a file's place in a data set says: its part, its class and its group."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from spikec.datasets.dataset import DataError, Reading, label_key
from spikec.datasets.files import File

BY_PLACE = ("file", "folder")
_PARTS = {"train": "training", "training": "training", "test": "testing", "testing": "testing"}
_TAKE_NUMBER = re.compile(r"(?<=[^\W\d_])[-_ ]*+\(?\d[-_\d :]*+\)?$")
_PHONE_SENSORS = re.compile(
    r"(total|linear )?accel\w+|gyroscope\w*|gravity|magnetometer\w*|orientation|barometer", re.I
)


def part_of(file: File) -> str | None:
    names = [*file.place.parent.parts, file.place.stem]
    return next((_PARTS[name.lower()] for name in names if name.lower() in _PARTS), None)


def _own_folders(files: Sequence[File]) -> list[list[str]]:
    """Each file's folders, but for the part's and those that all share. A class may be `train`."""
    parts = _PARTS if all(map(part_of, files)) else {}
    folders = [
        [name for name in file.place.parts[:-1] if name.lower() not in parts] for file in files
    ]
    while all(folders) and len({each[0] for each in folders}) == 1:
        folders = [each[1:] for each in folders]
    return folders


def classes_by_place(files: Sequence[File], reading: Reading) -> list[str]:
    """The folder that each file is in, or else its name. A model's own classes come first."""
    folders, names = _own_folders(files), _names(files)
    if reading.label == "file" or (reading.group == "folder" and max(map(len, folders)) < 2):
        folders = [[] for _ in files]
    elif len({file.place.parent for file in files}) == len(files):
        # A phone's logger gives each recording a folder of its own.
        folders = [each[:-1] or each for each in folders]
    takes = iter(_without_take_numbers([each[-1] for each in folders if each]))
    classes = [next(takes) if each else name for each, name in zip(folders, names, strict=True)]
    known = set(map(label_key, reading.classes or ()))
    for number, file in enumerate(files if known else ()):
        whole = [file.place.stem, file.place.name.partition(".")[0], *file.place.parts[-2::-1]]
        options = [classes[number], *whole, *(_TAKE_NUMBER.sub("", name) for name in whole)]
        classes[number] = next((name for name in options if label_key(name) in known), options[0])
    return classes


def _names(files: Sequence[File]) -> list[str]:
    """Edge Impulse names a file `label.anything.json`. A dot between digits is a decimal point."""
    stems = [file.place.stem for file in files]
    heads = [stem.partition(".")[0] for stem in stems]
    decimals = all(re.fullmatch(r"[^.]*(\d\.\d+[^.\d]{0,4})?", stem) for stem in stems)
    is_export = files[0].suffix == ".json" or (len(set(heads)) > 1 and not decimals)
    return heads if is_export else _without_take_numbers(stems)


def _without_take_numbers(names: list[str]) -> list[str]:
    """punch_1, punch_2 and wave_1 are two classes; gesture_1 and gesture_2 are two as well."""
    short = [_TAKE_NUMBER.sub("", name) for name in names]
    all_numbered = all(map(str.__ne__, short, names, strict=True))
    return short if all_numbered and 1 < len(set(short)) < len(set(names)) else names


def groups_by_place(files: Sequence[File], group: str) -> list[str]:
    if group == "file":
        return [file.place.stem for file in files]
    return [each[0] if each else "." for each in _own_folders(files)]


def require_one_file_a_recording(files: Sequence[File]) -> None:
    """Phone loggers write a file a sensor, all with the columns x, y and z."""
    first: dict[PurePosixPath, File] = {}
    for file in files:
        if _PHONE_SENSORS.fullmatch(file.place.stem):
            other = first.setdefault(file.place.parent, file)
            if other is not file:
                raise DataError(
                    f"{file}: this and {other.place.name} are two sensors of one recording; "
                    "keep one of them, or join them into one table"
                )
