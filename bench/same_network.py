"""Cost a step of the 32-64-10 LIF network on each core.

Usage: python bench/same_network.py FOLDER, where FOLDER holds lif_32_64_10.nir and .npz.
"""

import sys
import tempfile
from pathlib import Path

import spikec
from spikec.commands.importing import import_nir
from spikec.commands.reporting import table

BOARDS = {
    "Cortex-M4": "nucleo_f411re",
    "Cortex-M3": "bluepill_f103c8",
    "Cortex-M0+": "nucleo_l073rz",
    "AVR": "uno",
}


def measure(folder: Path, cores=tuple(BOARDS), flags=("", "-DSPK_PLAIN")) -> list[dict]:
    """A row for each core and each of the test firmware's `flags`."""
    data, rows = folder / "lif_32_64_10.npz", []
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "lif.onnx")
        import_nir(folder / "lif_32_64_10.nir", model, framework="snntorch", reset="zero")
        for core in cores:
            built = spikec.compile(model, Path(scratch, BOARDS[core]), board=BOARDS[core])
            ini = built.project / "test_firmware" / "platformio.ini"
            default = ini.read_text()
            for flag in flags:
                ini.write_text(default.replace("build_flags =", f"build_flags = {flag}".strip()))
                checked = spikec.verify(built.project, data)
                rows.append(
                    {
                        "build": f"spikec {flag}".strip(),
                        "core": core,
                        "cost": checked.cost_per_sample,
                        "unit": checked.unit,
                        "mismatches": checked.mismatches,
                        "flash": None if flag else built.model_flash_bytes,
                        "ram": None if flag else built.model_ram_bytes,
                    }
                )
    return rows


if __name__ == "__main__":
    found = measure(Path(sys.argv[1]))
    print(table([tuple(found[0]), *(tuple(row.values()) for row in found)]))
