"""Reading the journal in which a device saves what it has learned; spk_journal.h writes it."""

import struct
import zlib
from collections.abc import Iterator

from spikec.compiler.errors import ModelError
from spikec.compiler.model import Model

FORMAT_VERSION = 1
_HEADER = struct.Struct("<2sBxIHHI")
_UNIT = 8


def model_id(model: Model) -> int:
    return int(model.hash[:8], 16)


def _bank_bytes(region_bytes: int) -> int:
    return region_bytes // 2 // _UNIT * _UNIT


def room(region_bytes: int) -> int:
    """The most that can be saved atomically: the old copy must stay whole beside the new."""
    return min(_bank_bytes(region_bytes) - _HEADER.size, 0xFFF8)


def _records(bank: bytes) -> Iterator[tuple[int, int, int, bytes]]:
    start, expected = 0, None
    while start + _HEADER.size <= len(bank):
        magic, version, owner, length, sequence, crc = _HEADER.unpack_from(bank, start)
        contents = bank[start + _HEADER.size : start + _HEADER.size + length]
        sound = zlib.crc32(bank[start : start + _HEADER.size - 4] + contents) == crc
        if magic != b"SK" or not sound or expected not in (None, sequence):
            return
        yield sequence, version, owner, contents
        start, expected = start + _HEADER.size + -(-length // _UNIT) * _UNIT, (sequence + 1) % 2**16


def latest(image: bytes, model: Model) -> bytes:
    """What was last saved in an image of the whole storage region."""
    size = _bank_bytes(len(image))
    banks = ([*_records(bank)] for bank in (image[:size], image[size : 2 * size]))
    ends = [records[-1] for records in banks if records]
    if not ends:
        raise ModelError("nothing is saved there; the image must be exactly the storage region")
    second_is_newer = 0 < (ends[-1][0] - ends[0][0]) % 2**16 < 2**15
    _, version, owner, contents = ends[-1 if second_is_newer else 0]
    if version != FORMAT_VERSION:
        raise ModelError(f"its format version is {version}; upgrade spikec")
    if owner != model_id(model):
        raise ModelError("it was saved by another model; pass the model file that was compiled")
    return contents
