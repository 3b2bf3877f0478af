"""Generated C against the reference, on random graphs, with the real compilers and emulators."""

import itertools
from importlib import resources

import pytest
from graphs import BRANCHING, STREAMS, as_model, random_graph
from helpers import edit, run, saved

import spikec
from spikec.compiler.emit import emit
from spikec.targets.comparison import compare
from spikec.targets.device import piped_device
from spikec.targets.link import Link
from spikec.targets.project import write_tree
from spikec.targets.stimuli import stress_stimuli
from spikec.targets.tools import ARDUINO_CORE

STRICT = ("-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror")
COMPILERS = {
    "host": ("gcc",),
    "m4": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4"),
    "m0plus": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m0plus"),
    "avr": ("avr-gcc", "-mmcu=atmega328p"),
}


def exported(seed, board, folder):
    model = saved(as_model(random_graph(seed)), folder)
    return spikec.compile(model, folder / "project", board=board, build=False).project


def library(model, name, folder):
    write_tree(folder, {file: text.encode() for file, text in emit(model, name).items()})
    return folder / f"{name}.c"


@pytest.mark.parametrize(
    "seed", [*range(28), *range(BRANCHING, BRANCHING + 39), *range(STREAMS, STREAMS + 8)]
)
def test_plain_kernels_under_the_sanitizers(seed, tmp_path):
    project, graph = exported(seed, "native", tmp_path), random_graph(seed)
    includes = [f"-I{folder}" for folder in project.glob("lib/*")]
    sources = [*project.glob("lib/*/*.c"), *project.glob("test_firmware/src/*.c")]
    sanitizers = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    run("gcc", "-std=c99", *STRICT, *sanitizers, *includes, *sources, "-o", tmp_path / "test")
    with piped_device("test", [tmp_path / "test"]) as device:
        link = Link(device)
        result = compare(link, graph, stress_stimuli(graph, link.capacity), lambda *_: None)
    assert result.first_mismatch is None


@pytest.mark.parametrize(
    ("board", "flags", "seed"),
    [
        *(("uno", "", seed) for seed in range(20)),
        *(("nucleo_f411re", "", seed) for seed in range(10)),
        *(("uno", "", BRANCHING + seed) for seed in (1, 2, 3, 4, 6, 7, 8)),
        *(("uno", "", STREAMS + seed) for seed in range(3)),
        ("nucleo_f411re", "", STREAMS + 3),
        ("megaatmega2560", "", BRANCHING + 5),  # needs more RAM than an Uno has
        *(("nucleo_f411re", "", BRANCHING + seed) for seed in range(2)),
        *(
            (board, flags, 6)
            for board in ("uno", "nucleo_f411re")
            for flags in ("-DSPK_PLAIN", "-O2")
        ),
    ],
)
def test_tuned_kernels_in_the_emulators(board, flags, seed, tmp_path):
    project = exported(seed, board, tmp_path)
    ini = project / "test_firmware" / "platformio.ini"
    edit(ini, "build_flags =", f"build_flags = {flags}")
    edit(ini, "build_unflags =", "build_unflags = -Os" if "-O" in flags else "build_unflags =")
    assert spikec.verify(project).first_mismatch is None


@pytest.mark.parametrize("core", COMPILERS)
@pytest.mark.parametrize("seed", [0, 1, 6, 10, BRANCHING + 3, STREAMS])
def test_generated_c_compiles_without_a_warning(core, seed, tmp_path):
    source = library(as_model(random_graph(seed)), "model", tmp_path)
    for level in ("-O0", "-Og", "-Os", "-O3"):
        strict_c = ("-std=c99", "-pedantic", "-Wno-overlength-strings", *STRICT)
        run(*COMPILERS[core], level, *strict_c, "-c", source, "-o", tmp_path / "model.o")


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
    for compiler, header in itertools.product(COMPILERS.values(), portable):
        run(*compiler, "-Os", "-std=c99", *STRICT, "-fsyntax-only", "-x", "c", header)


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
    run("gcc", "-std=c99", *STRICT, first, second, tmp_path / "main.c", "-o", tmp_path / "both")
    assert run(tmp_path / "both").split("|") == ["unknown", *names, "unknown", ""]
    run("gcc", "-c", second, "-o", tmp_path / "second.o")
    symbols = run("nm", "--defined-only", "-j", tmp_path / "second.o").split()
    assert all(symbol.startswith("second_") for symbol in symbols)
