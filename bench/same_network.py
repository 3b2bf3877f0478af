"""Cost a step of the 32-64-10 LIF network on Cortex-M4, Cortex-M0+ and AVR.

Usage: python bench/same_network.py FOLDER, where FOLDER holds lif_32_64_10.nir and .npz.
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import nir
import numpy as np

import spikec
from spikec.commands.reporting import table
from spikec.compiler import ir, model_file
from spikec.compiler.passes import build_model

# Title, board, and flags for the test firmware. An M4 runs an M0+'s instructions unchanged, so
# the same emulated board counts both.
BUILDS = (
    ("Cortex-M4", "nucleo_f411re", ""),
    ("Cortex-M4, plain C", "nucleo_f411re", "-DSPK_PLAIN"),
    ("Cortex-M0+", "nucleo_f411re", "-mcpu=cortex-m0plus"),
    ("AVR", "uno", ""),
    ("AVR, plain C", "uno", "-DSPK_PLAIN"),
)


def read_network(path: Path) -> ir.Graph:
    """At a step of 1e-4 its neurons decay by 0.9, fire above their threshold and reset to zero."""
    network = nir.read(path)
    following, chain = dict(network.edges), list(network.inputs)
    while chain[-1] in following:
        chain.append(following[chain[-1]])
    nodes: list[ir.Node] = [ir.SpikeInput(name="input", source=ir.SAMPLES, size=32)]
    layers = list(pairwise(network.nodes[name] for name in chain[1:-1]))[::2]
    for number, (linear, lif) in enumerate(layers, 1):
        name, size = f"layer{number}", len(linear.weight)
        weights = linear.weight.T.astype(np.float64)
        threshold = ir.collapsed(lif.v_threshold.astype(np.float64))
        feed = ir.Dense(name=f"{name}_weights", source=nodes[-1].name, size=size, weights=weights)
        dynamics = {"decay": np.array(0.9), "threshold": threshold}
        nodes += [
            feed,
            ir.Neurons(name=name, source=feed.name, size=size, inclusive=False, **dynamics),
        ]
    counts = ir.SpikeCount(name="readout", source=nodes[-1].name, size=10, unit=np.array(1.0))
    return ir.Graph((*nodes, counts))


def main(folder: Path) -> None:
    data = folder / "lif_32_64_10.npz"
    rows: list[tuple[object, ...]] = [("core", "cost a step", "unit", "mismatches", "flash", "RAM")]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "lif.onnx")
        graph = read_network(folder / "lif_32_64_10.nir")
        model_file.save(build_model(graph, [np.load(data)["x"]]), model)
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
