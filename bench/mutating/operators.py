"""Mechanical changes to one token of C, inline assembly or Python."""

import re
from dataclasses import dataclass
from pathlib import Path

_SWAPS = [
    *(("<", "<="), (">", ">="), ("==", "!="), ("+", "-"), ("<<", ">>"), ("&&", "||")),
    *(("+=", "-="), ("&", "|"), ("and", "or"), ("min(", "max("), ("true", "false")),
    *(("add", "sub"), ("adc", "sbc"), ("adds", "subs"), ("lsl", "lsr"), ("brlt", "brge")),
    *(("breq", "brne"), ("brcc", "brcs"), ("mul", "muls"), ("asrs", "lsrs"), ("sxtb", "uxtb")),
    *(("qadd16", "qsub16"), ("uadd16", "usub16"), ("smlad", "smlsd"), ("smlabb", "smlabt")),
]
_OTHER = {one: other for pair in _SWAPS for one, other in (pair, pair[::-1])}
_OTHER |= {"*": "+", "/": "*", "^": "|", "asr": "lsr", "ssat": "usat"}
_TOKEN = re.compile(
    r"(?<= )[-+*/^&|<>=!]{1,2}(?= )|\bm(?:in|ax)\(|\b[a-z][a-z0-9]*(?=[ ;,)])"
    r"|(?<![\w.])\d+(?=u?\b(?!\.))"
)
_NOT_CODE = {
    ".h": re.compile(r"/\*.*?\*/|//[^\n]*|^#(?!define)[^\n]*", re.DOTALL | re.MULTILINE),
    ".py": re.compile(
        r'""".*?"""|"[^"\n]*"|#[^\n]*|^(?:from|import) [^\n]*|(?:->|:) [\w\[\], .]+ \| ',
        re.DOTALL | re.MULTILINE,
    ),
}


@dataclass(frozen=True)
class Mutation:
    path: Path
    start: int
    old: str
    new: str

    def applied(self):
        text = self.path.read_text()
        return text[: self.start] + self.new + text[self.start + len(self.old) :]

    def __str__(self):
        lines = self.path.read_text()[: self.start].split("\n")
        return f"{self.path.name}:{len(lines)}:{len(lines[-1]) + 1} `{self.old}` to `{self.new}`"


def mutations_of(path):
    code = _NOT_CODE[path.suffix].sub(lambda found: " " * len(found[0]), path.read_text())
    for token in _TOKEN.finditer(code):
        new = str(int(token[0]) + 1) if token[0].isdigit() else _OTHER.get(token[0])
        if new:
            yield Mutation(path, token.start(), token[0], new)
