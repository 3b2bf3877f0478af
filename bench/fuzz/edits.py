"""Edits to nested plain data and to bytes, as a fuzzer's bytes direct."""

import io
import zipfile

import numpy as np

NUMBERS = [0, 1, -1, 2, 3, 127, 128, 255, 256, 4096, 32_767, 32_768, 65_536, 2**31 - 1, -(2**31)]
FLOATS = [0.5, -0.5, 1e-40, 1e-300, 1e39, 1e300, -1e300, 2.0**63, np.nan, np.inf, -np.inf]
ODDITIES = [None, True, "", "é\0\ud800", [], {}, [[]], 10**400]


def number(fuzz):
    kind = fuzz.ConsumeIntInRange(0, 2)
    return fuzz.PickValueInList([NUMBERS, FLOATS][kind]) if kind < 2 else fuzz.ConsumeInt(1)


def edited_array(fuzz, array):
    how = fuzz.ConsumeIntInRange(0, 7)
    if how < 3 and array.size and array.dtype.kind != "U":
        value = number(fuzz)
        changed = array.astype(array.dtype if type(value) is int else float)
        changed.flat[fuzz.ConsumeIntInRange(0, array.size - 1) if how else slice(None)] = value
        return changed
    if how == 3:
        return array.T if array.ndim > 1 else array[None]
    if how == 4:
        return np.atleast_1d(array)[: fuzz.ConsumeIntInRange(0, 3)]
    if how == 5:
        return np.resize(
            array, [fuzz.ConsumeIntInRange(0, 5) for _ in range(fuzz.ConsumeIntInRange(0, 4))]
        )
    return array.ravel() if how == 6 else np.array(number(fuzz))


def edited(fuzz, tree, words):
    """A copy with one change somewhere in it. `words` mean something to the reader."""
    how = fuzz.ConsumeIntInRange(0, 15)
    if isinstance(tree, np.ndarray):
        if how == 15 or (tree.dtype.kind == "U" and tree.size and how < 12):
            changed = (
                tree.astype("U32") if tree.dtype.kind == "U" and tree.size else np.array("", "U32")
            )
            changed.flat[fuzz.ConsumeIntInRange(0, changed.size - 1)] = fuzz.PickValueInList(words)
            return changed
        return edited_array(fuzz, tree)
    if isinstance(tree, dict | list) and tree and how < 15:
        changed = tree.copy()
        keys = list(tree) if isinstance(tree, dict) else list(range(len(tree)))
        key = fuzz.PickValueInList(keys)
        if how == 14:
            del changed[key]
        elif how == 13:
            changed[key] = tree[fuzz.PickValueInList(keys)]
        else:
            changed[key] = edited(fuzz, tree[key], words)
        return changed
    return (number(fuzz), fuzz.PickValueInList(ODDITIES), fuzz.PickValueInList(words))[how % 3]


def spliced(fuzz, contents):
    """With a few bytes overwritten, and perhaps cut short."""
    changed = bytearray(contents)
    for _ in range(fuzz.ConsumeIntInRange(1, 6)):
        at = fuzz.ConsumeIntInRange(0, len(changed) - 1)
        patch = fuzz.ConsumeBytes(fuzz.ConsumeIntInRange(1, 4))
        changed[at : at + len(patch)] = patch
    return bytes(changed[: fuzz.ConsumeIntInRange(0, len(changed) * 8) or None])


def zipped(members, method=zipfile.ZIP_STORED):
    """With sound checksums, whatever damage the members have."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, method)
    return packed.getvalue()
