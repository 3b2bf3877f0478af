"""Many models in one program, built without PlatformIO, against their references."""

import subprocess
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import resources
from pathlib import Path

from spikec.commands.devices import open_device
from spikec.commands.kinds import Trial, kind_named
from spikec.compiler.learning import Learning
from spikec.targets.board_table import BOARDS, Board
from spikec.targets.errors import FitError, ToolError
from spikec.targets.footprint import image_size
from spikec.targets.kinds import library_for
from spikec.targets.link import Link
from spikec.targets.project import write_tree
from spikec.targets.project_files import Sources, board_support
from spikec.targets.tools import ARDUINO_CORE

STRICT = ("-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror")
STRICT_C = ("-std=c99", "-pedantic", "-Wno-overlength-strings", *STRICT)
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
ARDUINO_PARTS = ("HardwareSerial.cpp", "HardwareSerial0.cpp", "Print.cpp", "wiring.c", "hooks.c")
STACK_BYTES = 700
LEAVE, PROMPT = 0xFE, b">"

# A model's own test firmware, which on the command LEAVE goes back to the menu.
UNIT = f"""
#define main ENTRY
#define serve serve_or_leave
#include "link.c"
#undef serve
%s
void leave(void);
bool serve_or_leave(uint8_t command, size_t length) {{
    if (command == {LEAVE}) leave();
    return serve(command, length);
}}
"""
MENU = f"""
#include <setjmp.h>
#include "spikec_board.h"
int %(declared)s;
static int (*const entries[])(void) = {{%(listed)s}};
static jmp_buf menu;
void leave(void) {{ longjmp(menu, 1); }}
int main(void) {{
    board_init();
    setjmp(menu);
    board_write({PROMPT[0]});
    return entries[board_read()]();
}}
"""


def sources_of(model, options, board, name="model"):
    return Sources(model, library_for(model, board, name, options), board, name)


def write_sources(sources, folder):
    """The library and its test firmware's sources, in one folder."""
    test = resources.files("spikec.targets") / "firmware" / "test"
    files = {name: text.encode() for name, text in sources.library.files.items()}
    files |= {n: (test / n).read_bytes() for n in ("link.h", "link.c", *sources.library.servers)}
    write_tree(folder, files | {"model_under_test.h": sources.render("model_under_test.h")})


def first_mismatch(sources, link):
    library = sources.library
    trial = Trial(sources.model, library.learning or Learning(), bool(library.store), None, None)
    return kind_named(library.kind).verifier(trial)(link, lambda *_: None).first_mismatch


def call(*command, folder):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise ToolError(f"{command[0]}: {done.stderr.strip()[:2000]}")


def roomy(core):
    """A Blue Pill with another core and memory for hundreds of models, and a store in RAM."""
    sizes = {"flash_bytes": 64 << 20, "ram_bytes": 4 << 20, "storage": BOARDS["native"].storage}
    return replace(BOARDS["bluepill_f103c8"], core=core, **sizes)


CORES = {
    "host": BOARDS["native"],
    "avr": BOARDS["megaatmega2560"],
    "m0plus": roomy("cortex-m0plus"),
    "m3": roomy("cortex-m3"),
    "m4": roomy("cortex-m4"),
}


@dataclass
class Builder:
    """Builds programs for one board in `folder`."""

    board: Board
    folder: Path

    @cached_property
    def tools(self):
        return {"native": "", "atmelavr": "avr-", "ststm32": "arm-none-eabi-"}[self.board.platform]

    @cached_property
    def gcc(self):
        board = self.board
        machine = {
            "native": SANITIZERS,
            "atmelavr": (f"-mmcu={board.core}",),
            "ststm32": ("-mthumb", f"-mcpu={board.core}"),
        }[board.platform]
        return (f"{self.tools}gcc", "-pipe", *machine, f"-I{self.folder / 'board'}")

    @property
    def model_compiler(self):
        return self.gcc

    @cached_property
    def support(self):
        """Objects that every program links."""
        board, files, flags = self.board, board_support(self.board), []
        if board.platform == "ststm32":
            files["storage.c"] = board_support(BOARDS["native"])["storage.c"]
        if board.platform == "atmelavr":
            core = ARDUINO_CORE.require() / "cores/arduino"
            files |= {name: (core / name).read_bytes() for name in ARDUINO_PARTS}
            flags = [f"-I{core}", f"-I{core}/../../variants/{board.arduino_variant}"]
        write_tree(folder := self.folder / "board", files)
        sources = [name for name in files if not name.endswith(".h")]
        flags += ["-Os", "-ffunction-sections", f"-DF_CPU={board.mhz or 1}000000L"]
        call(*self.gcc, *flags, "-c", *sources, folder=folder)
        return list(folder.glob("*.o"))

    def harness(self, sources):
        """The model's test firmware as an object, whose only public name is its entry."""
        name, folder = sources.name, self.folder / sources.name
        if not (folder / "unit.o").exists():
            write_sources(sources, folder)
            servers = (f'#include "{n}"' for n in sources.library.servers if n.endswith(".c"))
            (folder / "unit.c").write_text(
                UNIT % "\n".join(["bool serve(uint8_t, size_t);", *servers])
            )
            level = "-O0" if self.board.platform == "native" else "-Os"
            call(
                *self.gcc,
                level,
                f"-DENTRY={name}_main",
                "-Dboard_init=board_flush",
                "-c",
                "unit.c",
                folder=folder,
            )
            call(f"{self.tools}objcopy", "-G", f"{name}_main", "unit.o", folder=folder)
        return folder / "unit.o"

    def objects(self, sources, level):
        _, harness = self.support, self.harness(sources)
        command = (*self.model_compiler, *STRICT_C, level, "-c", f"{sources.name}.c")
        call(*command, folder=harness.parent)
        return [harness, harness.with_name(f"{sources.name}.o")]

    def instead_of(self, sources, program):
        """A C program over the kernels, as an object that takes the model's place in a menu."""
        _, kernels = self.support, resources.files("spikec.runtime_c")
        flags = ("-Os", f"-I{kernels}", f"-DENTRY={sources.name}_main")
        call(*self.gcc, *flags, "-c", program, "-o", "instead.o", folder=self.folder)
        return self.folder / "instead.o"

    def program(self, models, objects):
        entries = [f"{sources.name}_main" for sources in models]
        declared, listed = ", ".join(f"{entry}(void)" for entry in entries), ", ".join(entries)
        (self.folder / "menu.c").write_text(MENU % {"declared": declared, "listed": listed})
        flags = ["-Wl,--gc-sections"]
        if self.board.platform == "ststm32":
            (self.folder / "memory.ld").write_bytes(models[0].render("memory.ld"))
            flags += ["-Tmemory.ld"]
        call(
            *self.gcc,
            *flags,
            "menu.c",
            *objects,
            *self.support,
            "-o",
            "program",
            folder=self.folder,
        )
        flash, ram = image_size(self.folder / "program")
        board = self.board
        if board.mhz and (flash > board.flash_bytes or ram + STACK_BYTES > board.ram_bytes):
            raise FitError(f"{flash:,} bytes of flash and {ram:,} of RAM do not fit {board.id}")
        return self.folder / "program"

    def faults(self, models, level):
        """Each model's name, with what went wrong or None. All go into one program."""
        built, objects = [], []
        for sources in models:
            try:
                objects += self.objects(sources, level)
                built.append(sources)
            except ToolError as error:
                yield sources.name, str(error)
        if not built:
            return
        program, device = self.program(built, objects), None
        with ExitStack() as stack:
            for place, sources in enumerate(built):
                try:
                    device = device or stack.enter_context(open_device(self.board, program))
                    link = link_from_menu(device, place)
                    fault = first_mismatch(sources, link)
                    link._send(LEAVE)
                except ToolError as error:
                    fault, device = error, stack.close()
                yield sources.name, fault and str(fault)


class ClangBuilder(Builder):
    """For a Cortex-M: Clang compiles the models, with GCC's C library and its size of enums."""

    @cached_property
    def model_compiler(self):
        gcc, *flags = self.gcc
        listed = subprocess.check_output([gcc, "-M", "-xc", "-"], input=b"#include <string.h>")
        headers = Path(listed.split()[1].decode()).parent
        return ("clang", "--target=arm-none-eabi", "-fshort-enums", f"-isystem{headers}", *flags)


def choose_from_menu(device, place):
    while device.read(1, device.patience) != PROMPT:
        pass
    device.write(bytes([place]))


def link_from_menu(device, place):
    choose_from_menu(device, place)
    return Link(device)
