"""`inspect`: what a model file holds."""

from dataclasses import dataclass
from pathlib import Path

from spikec.commands.reporting import Report, table
from spikec.compiler import model_file
from spikec.compiler.plan import plan


@dataclass(frozen=True)
class Inspection(Report):
    """`nodes` is the integer graph. The sizes leave out code and stack, which need a build."""

    hash: str
    channels: list[str]
    classes: list[str]
    rate: float | None
    constant_bytes: int
    state_bytes: int
    nodes: list[str]

    def __str__(self) -> str:
        facts = [
            ("hash", self.hash),
            ("channels", ", ".join(self.channels)),
            ("classes", ", ".join(self.classes)),
            ("sample rate", f"{self.rate:g} Hz" if self.rate else "not stated"),
            ("bytes of constants", self.constant_bytes),
            ("bytes of state", self.state_bytes),
        ]
        return "\n".join([table(facts), "", *self.nodes])


def inspect(model: str | Path) -> Inspection:
    loaded = model_file.load(model)
    planned = plan(loaded.integers)
    return Inspection(
        hash=loaded.hash,
        channels=list(loaded.channels),
        classes=list(loaded.classes),
        rate=loaded.rate,
        constant_bytes=planned.constant_bytes,
        state_bytes=planned.state_bytes,
        nodes=str(loaded.integers).splitlines(),
    )
