from importlib import resources
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import run

from spikec import ModelError
from spikec.compiler import journal


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    kernels, path = resources.files("spikec.runtime_c"), tmp_path_factory.mktemp("journal") / "cuts"
    flags = ("-O2", "-Wall", "-Wextra", "-Werror", "-fsanitize=undefined", f"-I{kernels}")
    run("gcc", *flags, Path(__file__).with_name("power_cuts.c"), "-o", path)
    return path


@pytest.mark.parametrize(
    ("size", "page", "erased"),
    [(1024, 0, 0xFF), (168, 0, 0), (512, 128, 0xFF), (512, 256, 0)],
    ids=["EEPROM", "tiny EEPROM", "flash", "flash that erases to 0"],
)
def test_a_power_cut_leaves_the_old_save_or_the_new(size, page, erased, program):
    image = bytes.fromhex(run(program, size, page, erased))
    assert journal.latest(image, SimpleNamespace(hash="12345678")) == bytes([50] * 48)
    with pytest.raises(ModelError, match="saved by another model"):
        journal.latest(image, SimpleNamespace(hash="12345679"))
    with pytest.raises(ModelError, match="nothing is saved"):
        journal.latest(bytes(size), SimpleNamespace(hash="12345678"))
