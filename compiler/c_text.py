"""Python values as C source. Users' text goes through here, and so stays text."""

import re
import textwrap
from collections.abc import Iterable

import numpy as np

from spikec.compiler.errors import ModelError

_AS_THEY_ARE = frozenset(range(32, 127)) - set(b'"\\?*')
# A model's header would hide these on the include path, or its names would collide with theirs.
_TAKEN_NAMES = re.compile(
    r"(spk|spikec|board|link|calls|model_under)(_.*)?|arduino|assert|binary|client|ctype|endian|errno|features|float"
    r"|inttypes|limits|main|math|memory|new|newlib|print|server|setjmp|signal|std[a-z]+|stream"
    r"|strings?|time|udp|unistd|wchar|alloca",
    re.IGNORECASE,
)


def string_literal(text: str) -> str:
    """Safe inside a comment too: it holds no `*`, no trigraph and no line break."""
    encoded = text.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace")
    body = "".join(chr(byte) if byte in _AS_THEY_ARE else f"\\{byte:03o}" for byte in encoded)
    return f'"{body}"'


def float_literal(value: float) -> str:
    """The shortest text that reads back as the same float32."""
    return f"{np.float32(value)!s}f"


def initialiser(items: Iterable[object]) -> str:
    text = ", ".join(map(str, items)) + ","
    return textwrap.fill(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 4)


def checked_name(name: str) -> str:
    """A model's name, which prefixes its symbols and names its files."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ModelError(
            f"the name {name!r} cannot prefix C symbols; start with a letter and use at most 40 "
            "letters, digits and underscores"
        )
    if _TAKEN_NAMES.fullmatch(name):
        raise ModelError(f"the name {name!r} is taken by a system or spikec header; choose another")
    return name


def name_from(stem: str) -> str:
    """A usable name, as close to a file's as C allows."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", stem))[:32].rstrip("_") or "model"
    return f"model_{name}" if name[0].isdigit() or _TAKEN_NAMES.fullmatch(name) else name
