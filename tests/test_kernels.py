"""The kernels' arithmetic, and what compilers and linkers make of the generated C."""

from importlib import resources
from pathlib import Path

import pytest
from builder import CORES, STRICT, STRICT_C, Builder, choose_from_menu
from generated import random_sources
from graphs import BRANCHING, COUNTING, STREAMS, as_model, random_graph
from helpers import run

from spikec.commands.devices import open_device
from spikec.compiler.emit import emit
from spikec.targets.project import write_tree
from spikec.targets.tools import ARDUINO_CORE

PRIMITIVES = Path(__file__).with_name("primitives.c")
COMPILERS = {
    "host": ("gcc",),
    "m4": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4"),
    "m3": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m3"),
    "m0plus": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m0plus"),
    "avr": ("avr-gcc", "-mmcu=atmega328p"),
}


def library(model, name, folder):
    write_tree(folder, {file: text.encode() for file, text in emit(model, name).items()})
    return folder / f"{name}.c"


@pytest.mark.parametrize("core", CORES)
def test_the_arithmetic_at_its_limits(core, tmp_path):
    board = CORES[core]
    builder, sources = Builder(board, tmp_path), random_sources(0, board)
    program = builder.program([sources], [builder.instead_of(sources, PRIMITIVES)])
    with open_device(board, program) as device:
        choose_from_menu(device, 0)
        failed_line = device.read(1, device.patience)[0]
    assert failed_line == 0


@pytest.mark.parametrize("core", COMPILERS)
@pytest.mark.parametrize("seed", [0, 1, 6, COUNTING[0], BRANCHING + 3, STREAMS])
def test_generated_c_compiles_without_a_warning(core, seed, tmp_path):
    """At the levels that test_generated.py leaves out."""
    source = library(as_model(random_graph(seed)), "model", tmp_path)
    for level in ("-Og", "-O3"):
        run(*COMPILERS[core], level, *STRICT_C, "-c", source, "-o", tmp_path / "model.o")


@pytest.mark.parametrize("seed", [0, 1, 6, BRANCHING, BRANCHING + 3])
def test_generated_c_is_cpp_beside_arduino_and_keeps_constants_in_flash(seed, tmp_path):
    source, core = library(as_model(random_graph(seed)), "model", tmp_path), ARDUINO_CORE.require()
    arduino = ["-DARDUINO=10808", "-DF_CPU=16000000L", "-include", "Arduino.h"]
    arduino += ["-I", core / "cores/arduino", "-I", core / "variants/standard"]
    as_cpp = ("-Os", "-x", "c++", "-std=gnu++11", *STRICT, *arduino)
    run(*COMPILERS["avr"], *as_cpp, "-c", source, "-o", tmp_path / "model.o")
    sections = run("avr-size", "-A", tmp_path / "model.o").splitlines()
    sizes = {row[0]: int(row[1]) for row in map(str.split, sections) if row and row[0][0] == "."}
    assert sizes[".progmem.data"] > 0
    assert not any(
        size for name, size in sizes.items() if name.startswith((".data", ".bss", ".ro"))
    )


def test_each_kernel_header_compiles_alone():
    headers = [
        path for path in resources.files("spikec.runtime_c").iterdir() if path.suffix == ".h"
    ]
    portable = [path for path in headers if not path.stem.endswith(("_dsp", "_thumb", "_avr"))]
    assert portable
    for compiler in COMPILERS.values():
        run(*compiler, "-Os", *STRICT_C, "-fsyntax-only", "-x", "c", *portable)


def test_two_models_link_together_and_names_stay_text(tmp_path):
    names = ['say "hi" */ ??/', "back\\slash\n%s é 走 \x017", "/* {{ x }}"]
    graph = next(g for g in map(random_graph, range(99)) if g.readout.size == len(names))
    first = library(as_model(graph, tuple(names)), "first", tmp_path / "a")
    second = library(as_model(random_graph(1)), "second", tmp_path / "b")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "a/first.h"\n#include "b/second.h"\n'
        "int main(void) {\n"
        '    for (int k = -1; k < 4; k++) printf("%s|", first_class_name(k));\n'
        "    return *second_class_name(0) != '0';\n"
        "}\n"
    )
    run("gcc", *STRICT_C, first, second, tmp_path / "main.c", "-o", tmp_path / "both")
    assert run(tmp_path / "both").split("|") == ["unknown", *names, "unknown", ""]
    # Unoptimised, the kernels stay functions, which are private to the model's object.
    for level, scope in (("-Os", ()), ("-O0", ("--extern-only",))):
        run("gcc", level, "-c", second, "-o", tmp_path / "second.o")
        symbols = run("nm", "--defined-only", *scope, "-j", tmp_path / "second.o").split()
        assert all(symbol.startswith("second_") for symbol in symbols)
