"""How long the host's commands take, at the usual size and at ten times that.

Usage: python bench/host.py FOLDER, where FOLDER holds lif_32_64_10.nir. Times are the least of
three runs, on one thread.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import snntorch
import torch

import spikec
from spikec.compiler import ir
from spikec.compiler.model_file import load, save
from spikec.compiler.passes import build_model
from spikec.targets.host_evaluation import integer_scores

CASES, STEPS, BATCH = 2000, 100, 128


def seconds(work) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(3))


def command(*arguments) -> float:
    line = [sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


@torch.no_grad()
def in_snntorch(data: Path) -> None:
    """The same shape of network, as its users would score it."""
    first, second = torch.nn.Linear(32, 64), torch.nn.Linear(64, 10)
    hidden, output = (snntorch.Leaky(0.9, reset_mechanism="zero") for _ in range(2))
    for batch in torch.from_numpy(np.load(data)["x"]).split(BATCH):
        inner, outer, counts = hidden.reset_mem(), output.reset_mem(), 0
        for step in batch.float().unbind(1):
            spikes, inner = hidden(first(step), inner)
            spikes, outer = output(second(spikes), outer)
            counts += spikes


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
    torch.set_num_threads(1)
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
                f"snnTorch script x{times}": command(__file__, "--snntorch", data),
                f"eval x{times}": seconds(lambda data=data: spikec.eval(model, data)),
                f"integer form x{times}": seconds(lambda m=loaded, c=cases: integer_scores(m, c)),
                f"snnTorch x{times}": seconds(lambda data=data: in_snntorch(data)),
            }
    return found


if __name__ == "__main__":
    if sys.argv[1] == "--snntorch":
        in_snntorch(Path(sys.argv[2]))
    else:
        for what, taken in figures(Path(sys.argv[1])).items():
            print(f"{what:24} {taken:7.2f} s")
