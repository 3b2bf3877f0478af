"""How long the host's commands take, at the usual size and at ten times that.

Usage: python bench/host.py FOLDER, where FOLDER holds lif_32_64_10.nir. Times are the least of
three runs.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import snntorch_peer

import spikec
from spikec.compiler import ir
from spikec.compiler.model_file import load, save
from spikec.compiler.passes import build_model
from spikec.targets.host_evaluation import integer_scores

CASES, STEPS = 2000, 100


def seconds(work) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(3))


def command(*arguments) -> float:
    line = [sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def widened(model: Path, times: int, cases: list) -> Path:
    """The network with `times` as many hidden neurons."""
    given, into, hidden, out_of, *rest = load(model).floats.nodes
    size = hidden.size * times
    changes = (
        {"size": size, "weights": np.tile(into.weights, times), "bias": None},
        {"size": size},
        {"weights": np.tile(out_of.weights / times, (times, 1))},
    )
    nodes = [type(n)(**vars(n) | c) for n, c in zip((into, hidden, out_of), changes, strict=True)]
    save(build_model(ir.Graph((given, *nodes, *rest)), cases), model.with_stem(f"wide{times}"))
    return model.with_stem(f"wide{times}")


def figures(folder: Path) -> dict[str, float]:
    found = {"help": command("-m", "spikec", "--help")}
    with tempfile.TemporaryDirectory() as temporary:
        scratch, random = Path(temporary), np.random.default_rng(0)
        model = scratch / "lif.onnx"
        spikec.import_nir(folder / "lif_32_64_10.nir", model, framework="snntorch", reset="zero")
        for times in (1, 10):
            data, x = scratch / "data.npz", random.random((CASES * times, STEPS, 32)) < 0.1
            np.savez(data, x=x.astype(np.uint8))
            loaded, cases = load(model), list(x.astype(np.float32))
            wide, folders = widened(model, times, cases[:20]), iter(range(9))

            def compile_afresh(wide=wide, folders=folders) -> None:
                project = scratch / f"{wide.stem}-{next(folders)}"
                line = [sys.executable, "-m", "spikec", "compile", wide, "-o", project]
                subprocess.run([*line, "--board", "nucleo_f411re"], check=True, capture_output=True)

            found |= {
                f"compile x{times}": seconds(compile_afresh),
                f"eval command x{times}": command("-m", "spikec", "eval", model, data),
                f"snnTorch script x{times}": command(snntorch_peer.__file__, data),
                f"eval x{times}": seconds(lambda data=data: spikec.eval(model, data)),
                f"integer form x{times}": seconds(lambda m=loaded, c=cases: integer_scores(m, c)),
                f"snnTorch x{times}": seconds(lambda data=data: snntorch_peer.in_snntorch(data)),
            }
    return found


if __name__ == "__main__":
    for what, taken in figures(Path(sys.argv[1])).items():
        print(f"{what:24} {taken:7.2f} s")
