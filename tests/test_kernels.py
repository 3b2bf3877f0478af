"""Generated C against the reference, on random graphs, with the real compilers and emulators."""

import itertools
from dataclasses import replace
from importlib import resources

import numpy as np
import pytest
import rig
from graphs import BRANCHING, STREAMS, as_model, random_graph
from helpers import run, saved
from sweep_networks import Network

import spikec
from spikec.compiler import ir
from spikec.compiler.bounds import spike_sum_bound
from spikec.compiler.emit import emit
from spikec.compiler.plan import plan
from spikec.targets.comparison import compare
from spikec.targets.device import piped_device
from spikec.targets.estimate import worst_work
from spikec.targets.link import Link
from spikec.targets.project import write_tree
from spikec.targets.stimuli import stress_stimuli
from spikec.targets.tools import ARDUINO_CORE

STRICT = ("-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror")
STRESS = [f"stress ({title})" for title in ("highest", "mixed extremes", "noise", "long silence")]
COMPILERS = {
    "host": ("gcc",),
    "m4": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4"),
    "m3": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m3"),
    "m0plus": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m0plus"),
    "avr": ("avr-gcc", "-mmcu=atmega328p"),
}


def scattering(network, channels, **window):
    """A convolution that sums in 16 bits, with weights of both signs."""
    feed = network.conv(channels, **window).nodes.pop()
    network.nodes.append(
        replace(feed, weights=network.random.integers(-127, 128, feed.weights.shape))
    )
    graph = network.neurons().bins(2)
    assert [term.kind for term in plan(graph).terms] == ["add_scatter"]
    return graph


SCATTERING = {
    "spikes": scattering(Network(3, 5, 6), 7, stride=2, padding=3),
    "counts": scattering(Network(2, 9, 8).pool(2, False), 10, padding=1),
}


def exported(graph, board, folder):
    model = saved(as_model(graph), folder)
    return spikec.compile(model, folder / "project", board=board, build=False).project


def library(model, name, folder):
    write_tree(folder, {file: text.encode() for file, text in emit(model, name).items()})
    return folder / f"{name}.c"


@pytest.mark.parametrize(
    "seed",
    [*range(28), *range(BRANCHING, BRANCHING + 39), *range(STREAMS, STREAMS + 8), *SCATTERING],
)
def test_plain_kernels_under_the_sanitizers(seed, tmp_path):
    graph = SCATTERING.get(seed) or random_graph(seed)
    project = exported(graph, "native", tmp_path)
    includes = [f"-I{folder}" for folder in project.glob("lib/*")]
    sources = [*project.glob("lib/*/*.c"), *project.glob("test_firmware/src/*.c")]
    sanitizers = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    run("gcc", "-std=c99", *STRICT, *sanitizers, *includes, *sources, "-o", tmp_path / "test")
    with piped_device("test", [tmp_path / "test"]) as device:
        link = Link(device)
        result = compare(link, graph, stress_stimuli(graph, link.capacity), lambda *_: None)
    assert result.first_mismatch is None


@pytest.mark.parametrize(
    ("board", "seed"),
    [
        *(("uno", seed) for seed in (0, 1, 2, BRANCHING + 1, STREAMS)),
        ("megaatmega2560", BRANCHING + 5),  # needs more RAM than an Uno has
        *(("nucleo_f411re", seed) for seed in (0, 1, STREAMS + 3)),
    ],
)
def test_tuned_kernels_in_the_users_firmware(board, seed, tmp_path):
    assert spikec.verify(exported(random_graph(seed), board, tmp_path)).first_mismatch is None


def assert_exact(core, graphs, flags=""):
    jobs = []
    for graph in graphs.values():
        stimuli = [each.inputs for each in stress_stimuli(graph, 0) if each.title in STRESS]
        factor = graph.samples_per_step
        cases = [case[: min(len(case) // factor, 48) * factor] for case in stimuli]
        jobs.append(rig.Job(as_model(graph), cases))
    outcomes = zip(graphs, rig.run(core, jobs, flags), strict=True)
    assert [title for title, costs in outcomes if not all(each.exact for each in costs)] == []


@pytest.mark.parametrize("core", rig.CORES)
def test_tuned_kernels_in_the_emulators(core):
    seeds = [*range(2, 9), *range(BRANCHING, BRANCHING + 13), STREAMS + 1]
    graphs = {seed: random_graph(seed) for seed in seeds} | SCATTERING
    assert_exact(core, graphs)


@pytest.mark.parametrize(
    ("core", "flags"), [*((core, "-O2") for core in rig.CORES), ("avr", "-O0")]
)
def test_kernels_at_other_optimisation_levels(core, flags):
    seeds = (6, 7, BRANCHING + 2, BRANCHING + 3)
    assert_exact(core, {seed: random_graph(seed) for seed in seeds} | {"lif": lif(0)}, flags)


def lif(seed):
    """For the AVR's shortest path, with a drive and a threshold that reach the state's limits."""
    random = np.random.default_rng(seed)
    size, subtracts = int(random.integers(1, 45)), seed % 2
    options = {"decay": int(random.choice([1, 256, 51_200, 59_000, 65_280, 65_535, 65_536]))}
    options["threshold"] = int(random.choice([1, 255, 256, 3000, 15_000, 32_767]))
    if subtracts:
        options |= {"reset": ir.Reset.SUBTRACT, "reset_drop": int(random.choice([1, 900, 32_767]))}
    network = Network(int(random.integers(1, 30))).dense(size, **options)
    feed = network.nodes[1]
    weights = random.integers(-60, 61, feed.weights.shape) + random.choice([-67, 0, 67], size)
    gain = min(int(random.choice([16_000, 32_250])) // spike_sum_bound(weights), 255)
    network.nodes[1] = replace(feed, weights=weights, gain=gain)
    return network.bins(2)


def test_the_avrs_shortest_path_saturates_and_takes_any_width():
    graphs = {seed: lif(seed) for seed in range(24)}
    assert all("lif neuron" in worst_work(graph, "avr")["layer2"] for graph in graphs.values())
    assert_exact("avr", graphs)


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
    # Unoptimised, the kernels stay functions, which are private to the model's object.
    for level, scope in (("-Os", ()), ("-O0", ("--extern-only",))):
        run("gcc", level, "-c", second, "-o", tmp_path / "second.o")
        symbols = run("nm", "--defined-only", *scope, "-j", tmp_path / "second.o").split()
        assert all(symbol.startswith("second_") for symbol in symbols)
