"""Cost a step of the 32-64-10 LIF network on Cortex-M4, Cortex-M0+ and AVR.

Usage: python bench/same_network.py FOLDER, where FOLDER holds lif_32_64_10.nir and .npz.
"""

import sys
import tempfile
from pathlib import Path

import spikec
from spikec.commands.importing import import_nir
from spikec.commands.reporting import table

# Title, board, and flags for the test firmware. An M4 runs an M0+'s instructions unchanged, so
# the same emulated board counts both.
BUILDS = (
    ("Cortex-M4", "nucleo_f411re", ""),
    ("Cortex-M4, plain C", "nucleo_f411re", "-DSPK_PLAIN"),
    ("Cortex-M0+", "nucleo_f411re", "-mcpu=cortex-m0plus"),
    ("AVR", "uno", ""),
    ("AVR, plain C", "uno", "-DSPK_PLAIN"),
)


def main(folder: Path) -> None:
    data = folder / "lif_32_64_10.npz"
    rows: list[tuple[object, ...]] = [("core", "cost a step", "unit", "mismatches", "flash", "RAM")]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "lif.onnx")
        import_nir(folder / "lif_32_64_10.nir", model, framework="snntorch", reset="zero")
        for number, (title, board, flags) in enumerate(BUILDS):
            built = spikec.compile(model, Path(scratch, str(number)), board=board)
            sizes = (None, None) if flags else (built.model_flash_bytes, built.model_ram_bytes)
            ini = built.project / "test_firmware" / "platformio.ini"
            ini.write_text(ini.read_text().replace("build_flags =", f"build_flags = {flags}"))
            checked = spikec.verify(built.project, data)
            rows.append((title, checked.cost_per_sample, checked.unit, checked.mismatches, *sizes))
    print(table(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
