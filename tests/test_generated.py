"""A slice of bench/soak.py, and proof that its comparison can fail."""

from dataclasses import replace

import pytest
from batches import Batch
from builder import CORES, Builder, ClangBuilder
from generated import random_sources

# Of the first 170 networks, these reach the most lines and assembly variants of the kernels, the
# richest first.
SEEDS = (
    (62, 3, 111, 107, 93, 95, 152, 141, 157, 46, 15, 153),
    (52, 77, 43, 127, 1, 145, 10, 73, 130, 37, 83, 63),
    (147, 71, 36, 65, 4, 120, 21, 70, 97, 23, 30, 42),
    (53, 47, 92, 117, 41, 123, 135, 34, 14, 26, 94, 57),
)
# What it takes besides to run each branch of the plain kernels that any of the first 400 does.
FURTHER_BRANCHES = (243, 16, 332, 33, 11, 113, 166, 196, 256, 303)
MATCHERS, HMMS = (*range(8, 120, 10), 148, 398), (9, 19, 29, 119, 149, 199, 309, 379)


def first_fault(core, seeds, folder, level=None):
    """On the host, of the plain kernels under the sanitizers; on the others, of the tuned ones."""
    level = level or ("-O0" if core == "host" else "-Os")
    return next(Batch(core, seeds, folder).faults(level), None)


@pytest.mark.parametrize(
    ("core", "seeds"),
    [
        pytest.param(
            core,
            seeds,
            id=f"{core}-{place}",
            marks=pytest.mark.long if place and core != "host" else (),
        )
        for core in CORES
        for place, seeds in enumerate(SEEDS)
    ],
)
def test_networks_match_the_reference(core, seeds, tmp_path):
    assert first_fault(core, seeds, tmp_path) is None


def test_networks_match_the_reference_in_rare_branches_on_the_host(tmp_path):
    assert first_fault("host", FURTHER_BRANCHES, tmp_path) is None


@pytest.mark.parametrize("core", ["host", "avr", "m4"])
def test_matchers_match_the_reference(core, tmp_path):
    assert first_fault(core, MATCHERS, tmp_path) is None


@pytest.mark.parametrize("core", ["host", "avr"])
def test_hmms_match_the_reference(core, tmp_path):
    assert first_fault(core, HMMS, tmp_path) is None


@pytest.mark.parametrize(
    ("core", "level"),
    [
        *((core, "-O2") for core in CORES if core != "host"),
        pytest.param("avr", "-O0", marks=pytest.mark.long),
    ],
)
def test_networks_match_at_other_levels(core, level, tmp_path):
    assert first_fault(core, (62, 3, 111, 4), tmp_path, level) is None


@pytest.mark.parametrize("core", ["m0plus", "m3", "m4"])
def test_models_that_clang_compiles_match_the_reference(core, tmp_path):
    models = [random_sources(seed, CORES[core]) for seed in (62, 3, 8, 9)]
    faults = dict(ClangBuilder(CORES[core], tmp_path).faults(models, "-Os"))
    assert list(faults.values()) == [None] * 4


def test_models_of_each_kind_share_a_program_and_a_fault_in_one_is_its_own(tmp_path):
    def with_fault(seed, old, new):
        sources = random_sources(seed, CORES["host"])
        files = {name: text.replace(old, new) for name, text in sources.library.files.items()}
        return replace(sources, library=replace(sources.library, files=files))

    models = [
        with_fault(1008, "now->spikes++", "*(uint8_t *)NULL"),
        with_fault(1009, "bits << 7", "bits << 6"),
        *(random_sources(seed, CORES["host"]) for seed in range(1016, 1020)),
    ]
    crashed, wrong, *sound = dict(Builder(CORES["host"], tmp_path).faults(models, "-O0")).values()
    assert "ended with status 1" in crashed
    assert "in the reference" in wrong
    assert sound == [None] * 4


def test_a_matcher_that_avr_gcc_is_apt_to_miscompile(tmp_path):
    """Its classes' sizes are read in a loop that GCC 5.4 gets wrong at -O2 in another form."""
    assert first_fault("avr", [58], tmp_path, "-O2") is None


def test_a_pool_whose_call_gcc_12_is_apt_to_drop(tmp_path):
    """The loop optimiser gives its reads a base of zero; see `spk_core.h`."""
    assert first_fault("m3", [243], tmp_path, "-O2") is None


def test_a_call_that_overwrites_a_register_as_it_returns_on_an_m0plus(tmp_path):
    """GCC misses that if a pragma brings `-fipa-ra` back; see `spk_core.h`."""
    assert first_fault("m0plus", [163], tmp_path, "-Os") is None
