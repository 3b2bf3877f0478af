"""A slice of bench/soak.py, and proof that its comparison can fail."""

from dataclasses import replace

from generated import CORES, Builder, random_sources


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
    faults = Builder(CORES["avr"], tmp_path).faults([random_sources(58, CORES["avr"])], "-O2")
    assert list(dict(faults).values()) == [None]
