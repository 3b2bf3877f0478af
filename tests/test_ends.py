"""The default classifier's kernels against the reference: decimator, counting encoder, readout."""

import pytest
import test_kernels
from graphs import COUNTING, as_model, random_graph
from helpers import run
from test_kernels import COMPILERS, STRICT, exported, library

import spikec


@pytest.mark.parametrize("seed", COUNTING[:6])
def test_plain_kernels_under_the_sanitizers(seed, tmp_path):
    test_kernels.test_plain_kernels_under_the_sanitizers(seed, tmp_path)


@pytest.mark.parametrize(
    ("board", "seed"),
    [
        ("nucleo_f411re", 61),
        ("nucleo_l073rz", 63),
        ("bluepill_f103c8", 60),
        ("uno", 60),
        ("uno", 64),
    ],
)
def test_tuned_kernels_in_the_emulators(board, seed, tmp_path):
    assert spikec.verify(exported(random_graph(seed), board, tmp_path)).first_mismatch is None


@pytest.mark.parametrize("core", COMPILERS)
def test_generated_c_compiles_without_a_warning(core, tmp_path):
    source = library(as_model(random_graph(60)), "model", tmp_path)
    for level in ("-Og", "-O2"):
        strict_c = ("-std=c99", "-pedantic", "-Wno-overlength-strings", *STRICT)
        run(*COMPILERS[core], level, *strict_c, "-c", source, "-o", tmp_path / "model.o")
