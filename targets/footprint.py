"""How much flash and RAM a built model takes, read from what the compiler made."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_ARM
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Symbol, SymbolTableSection

# Firmware that takes integers and prints no names links none of these.
_OPTIONAL_CALLS = ("step_float", "class_name", "learned", "wipe", "trace")
_UNIT_CALLS = ("step_counts", "out_of_range", "out_of_range_float", "out_of_range_counts")
_STORAGE_CALLS = ("save", "load", "wipe")
# The compiler's helpers and the storage drivers come without stack data. None pushes more.
_HELPER_STACK_BYTES = 24
_FLOAT_HELPER_STACK_BYTES = 48
_DRIVER_STACK_BYTES = 48
# The AVR layers' assembly saves Y and calls a routine, which the compiler's stack data leaves out.
_AVR_LAYER_STACK_BYTES = 5
_ARM_JUMP = ("EM_ARM", ENUM_RELOC_TYPE_ARM["R_ARM_THM_JUMP24"])


@dataclass(frozen=True)
class Footprint:
    """The flash of all but the optional calls, and the deepest stack of any; helpers included."""

    flash_bytes: int
    state_bytes: int
    stack_bytes: int
    function_stacks: dict[str, int]  # by name without the prefix, each with its callees

    @property
    def ram_bytes(self) -> int:
        return self.state_bytes + self.stack_bytes


class ImageSize(NamedTuple):
    """A whole firmware's. Its RAM is without the stack."""

    flash_bytes: int
    ram_bytes: int


def _symbols(elf: ELFFile) -> list[Symbol]:
    table = elf.get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    return list(table.iter_symbols())


class _ModelObject:
    """The model's object file, in which each function and constant has a section of its own."""

    def __init__(self, path: Path, name: str) -> None:
        usage = (line.split("\t") for line in path.with_suffix(".su").read_text().splitlines())
        frames = {place.rpartition(":")[2]: int(size) for place, size, _ in usage}
        self.sizes: dict[str, int] = {}
        self.frames: dict[str, int] = {}
        self.uses: dict[str, set[str]] = {}
        self.calls: dict[str, set[str]] = {}  # all uses but jumps, which leave the frame first
        with path.open("rb") as stream:
            elf = ELFFile(stream)
            sections, symbols = list(elf.iter_sections()), _symbols(elf)
            self.exported = [
                symbol.name
                for symbol in symbols
                if (symbol["st_info"]["bind"], symbol["st_info"]["type"])
                == ("STB_GLOBAL", "STT_FUNC")
            ]
            names = {index: section.name for index, section in enumerate(sections)}
            for section in sections:
                self.sizes[section.name] = section["sh_size"]
                if section.name.startswith(".text."):
                    # GCC numbers its specialised copies of a function, but not in the stack data.
                    function = section.name.removeprefix(".text.")
                    unnumbered = re.sub(r"\.\d+", "", function)
                    self.frames[section.name] = frames.get(function, frames.get(unnumbered, 0))
                    if elf["e_machine"] == "EM_AVR" and unnumbered == f"{name}_advance":
                        self.frames[section.name] += _AVR_LAYER_STACK_BYTES
                if isinstance(section, RelocationSection):
                    user = names[section["sh_info"]]
                    for entry in section.iter_relocations():
                        symbol = symbols[entry["r_info_sym"]]
                        used = names.get(symbol["st_shndx"], symbol.name)
                        self.uses.setdefault(user, set()).add(used)
                        if (elf["e_machine"], entry["r_info_type"]) != _ARM_JUMP:
                            self.calls.setdefault(user, set()).add(used)

    def reachable(self, roots: Iterable[str]) -> set[str]:
        """Sections, and the names of helpers from outside the object."""
        found, waiting = set(), list(roots)
        while waiting:
            if (section := waiting.pop()) not in found:
                found.add(section)
                waiting += self.uses.get(section, ())
        return found

    def stack(self, section: str) -> int:
        if section not in self.sizes:
            is_float = re.match(r"__aeabi_(f|u?i2f)", section)
            return _FLOAT_HELPER_STACK_BYTES if is_float else _HELPER_STACK_BYTES
        frame, calls = self.frames.get(section, 0), self.calls.get(section, ())
        callees = self.uses.get(section, set()) - {section}
        return max([frame, *(self.stack(other) + frame * (other in calls) for other in callees)])


def measure(firmware: Path, name: str) -> Footprint:
    """`firmware` is the test firmware where it was built, with its objects beside it."""
    model = _ModelObject(next(firmware.parent.glob(f"lib*/{name}/{name}.*o")), name)
    with firmware.open("rb") as stream:
        symbol_sizes = {symbol.name: symbol["st_size"] for symbol in _symbols(ELFFile(stream))}
    calls = {symbol.removeprefix(f"{name}_"): f".text.{symbol}" for symbol in model.exported}
    optional = _OPTIONAL_CALLS + _UNIT_CALLS
    needed = (section for call, section in calls.items() if call not in optional)
    stacks = (
        model.stack(section) + _DRIVER_STACK_BYTES * (call in _STORAGE_CALLS)
        for call, section in calls.items()
        if call != "trace"
    )
    sizes = symbol_sizes | model.sizes
    return Footprint(
        flash_bytes=sum(sizes.get(part, 0) for part in model.reachable(needed)),
        state_bytes=symbol_sizes["subject"],
        stack_bytes=max(stacks),
        function_stacks={
            section.removeprefix(f".text.{name}_"): model.stack(section) for section in model.frames
        },
    )


def image_size(firmware: Path) -> ImageSize:
    with firmware.open("rb") as stream:
        headers = [section.header for section in ELFFile(stream).iter_sections()]
    loaded = [header for header in headers if header.sh_flags & SH_FLAGS.SHF_ALLOC]
    return ImageSize(
        sum(header.sh_size for header in loaded if header.sh_type != "SHT_NOBITS"),
        sum(header.sh_size for header in loaded if header.sh_flags & SH_FLAGS.SHF_WRITE),
    )


def compiler_of(firmware: Path, name: str) -> tuple[str | None, str | None]:
    """The version and flags that built the model, if the ELF has its debugging information."""
    with firmware.open("rb") as stream:
        elf = ELFFile(stream)
        units = elf.get_dwarf_info().iter_CUs() if elf.has_dwarf_info() else ()
        for attributes in (unit.get_top_DIE().attributes for unit in units):
            source = attributes.get("DW_AT_name")
            if source and source.value.decode().endswith(f"/{name}.c"):
                version, _, flags = attributes["DW_AT_producer"].value.decode().partition(" -")
                return version, f"-{flags}"
    return None, None
