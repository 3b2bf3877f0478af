"""Cost a step of the 32-64-10 LIF network on each core, beside Qualia's generator.

Usage: python bench/same_network.py FOLDER, where FOLDER holds lif_32_64_10.nir and .npz.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import spikec
from spikec.commands.importing import import_nir
from spikec.commands.reporting import table
from spikec.compiler import model_file
from spikec.compiler.reference import final_scores

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from rig import run_foreign

BOARDS = {
    "cortex-m4": "nucleo_f411re",
    "cortex-m3": "bluepill_f103c8",
    "cortex-m0plus": "nucleo_l073rz",
    "avr": "uno",
}


def own(folder: Path, cores=tuple(BOARDS), flags=("", "-DSPK_PLAIN")) -> list[dict]:
    """A row for each core and each of the test firmware's `flags`."""
    data, rows = folder / "lif_32_64_10.npz", []
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "lif.onnx")
        import_nir(folder / "lif_32_64_10.nir", model, framework="snntorch", reset="zero")
        spikes = int(final_scores(model_file.load(model).integers, [np.load(data)["x"]]).sum())
        for core in cores:
            built = spikec.compile(model, Path(scratch, core), board=BOARDS[core])
            ini = built.project / "test_firmware" / "platformio.ini"
            default = ini.read_text()
            for flag in flags:
                ini.write_text(default.replace("build_flags =", f"build_flags = {flag}".strip()))
                checked = spikec.verify(built.project, data)
                if checked.mismatches:
                    raise SystemExit(f"{core} {flag}: {checked.first_mismatch}")
                rows.append(
                    {
                        "build": f"spikec {flag}".strip(),
                        "core": core,
                        "cost": checked.cost_per_sample,
                        "output spikes": spikes,
                        "flash": None if flag else built.model_flash_bytes,
                        "ram": None if flag else built.model_ram_bytes,
                    }
                )
    return rows


def qualia(folder: Path, cores=tuple(BOARDS)) -> list[dict]:
    """At PlatformIO's -Os and at -O2. Its weights need RAM, so its AVR is a Mega."""
    from qualia_peer import FRACTION_BITS, sources

    files, rows = sources(folder / "lif_32_64_10.nir"), []
    samples = np.load(folder / "lif_32_64_10.npz")["x"].astype(np.int64) << FRACTION_BITS
    for core in cores:
        for flag in ("-Os", "-O2"):
            cost, spikes = run_foreign(core, files, samples, f"{flag} -w")
            row = {"build": f"Qualia {flag}", "core": core, "cost": cost / len(samples)}
            rows.append(row | {"output spikes": spikes, "flash": None, "ram": None})
    return rows


def measure(folder: Path) -> list[dict]:
    """Costs are cycles on AVR, and otherwise instructions."""
    return own(folder) + qualia(folder)


if __name__ == "__main__":
    found = measure(Path(sys.argv[1]))
    print(table([tuple(found[0]), *(tuple(row.values()) for row in found)]))
