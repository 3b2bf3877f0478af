"""The rank-order matcher's figures, all from the integer model.

Usage: python bench/rank.py FOLDER [PART...], where FOLDER holds gas/ and recordings/bme688_smells.
"""

import sys
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np
from rank_peers import emlearn_on_avr
from sklearn.model_selection import RepeatedStratifiedKFold

import spikec
from spikec.compiler import model_file
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.compiler.rank.nodes import matcher_of
from spikec.compiler.rank.reference import firing_orders, recognise, recognise_rows
from spikec.datasets import Dataset, Layout, Reading, load
from spikec.training.rank import RankSettings, train_rank

# The paper's Table 1, in ppmv, by the data's gas numbers.
CONCENTRATIONS = {
    1: range(50, 301, 25),
    2: range(50, 276, 25),
    3: range(50, 276, 25),
    4: range(50, 301, 25),
    5: range(150, 501, 50),
    6: range(20, 76, 5),
}
LATER_BATCHES = (2, 3, 4, 5, 6, 8, 9)


def rows_of(path: Path, **reading: list[str]) -> tuple[Array, Array]:
    data = load(path, Reading(Layout.ROWS, **reading))
    return np.concatenate(data.cases), np.array(data.labels)


def subset(folder: Path) -> tuple[Array, Array]:
    x, y = rows_of(folder / "gas/batch1.dat")
    ppm = rows_of(folder / "gas/batch1.dat", columns=["ppm"])[0][:, 0]
    chosen = [level in CONCENTRATIONS[int(gas)] for level, gas in zip(ppm, y, strict=True)]
    return x[chosen], y[chosen]


def trained(x: Array, y: Array, **settings: str | int) -> Model:
    return train_rank(Dataset("", list(x[:, None]), y.tolist()), RankSettings(**settings))


def folds(y: Array, repeats: int = 3) -> list[tuple[Array, Array]]:
    return list(RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(y, y))


def written(path: Path, x: Array, y: Array) -> Path:
    np.savez(path, x=x, y=y)
    return path


def forced(
    model: Model, x: Array, y: Array, margin: int = 0, swaps: int = 0
) -> tuple[float, float]:
    node, orders = matcher_of(model.integers), firing_orders(model.integers, x)
    random = np.random.default_rng(0)
    for order in orders:
        for at in random.integers(0, len(order) - 1, swaps):
            order[[at, at + 1]] = order[[at + 1, at]]
    decisions, spikes = recognise(node, orders).causal(margin or node.margin)
    return np.mean(np.array(model.classes)[decisions] == y), spikes.mean()


def early(folder: Path, scratch: Path) -> None:
    """Causal, forced accuracy at mean spikes, on the 285 samples: 5 folds, 3 times.

    The paper has 0.965 at 2.05. Its encoder divides by constants of the true gas, which leaks the
    label, and it tests on the samples that made its references, so that is not comparable.
    """
    x, y = subset(folder)
    for settings in (
        {},
        {"prototypes": 24},
        {"encoder": "early"},
        {"encoder": "early", "prototypes": 24},
        {"references": "rce"},
        {"references": "score"},
        {"distance": "l1"},
    ):
        models = [(trained(x[fit], y[fit], **settings), x[test], y[test]) for fit, test in folds(y)]

        def scores(models: list = models, **how: int) -> str:
            return "{:.3f} at {:.2f}".format(*np.mean([forced(*each, **how) for each in models], 0))

        size = mean(len(matcher_of(model.integers).ranks) for model, _, _ in models)
        print(f"{settings or 'default'}, {size:.0f} prototypes: {scores()}")
        print("  swaps ", ", ".join(f"{n}: {scores(swaps=n)}" for n in (2, 4, 8)))
        print("  margin", ", ".join(f"{n}: {scores(margin=n)}" for n in (1, 2, 3, 4, 6, 65)))


def unknown(folder: Path, scratch: Path) -> None:
    """Each gas left out in turn, with 5 folds over the others."""
    x, y = subset(folder)
    results = []
    for gas in np.unique(y):
        known_x, known_y, runs = x[y != gas], y[y != gas], []
        for fit, test in folds(known_y, 1):
            model = trained(known_x[fit], known_y[fit])
            names = np.array([*model.classes, "unknown"])
            strange, familiar = (
                names[recognise_rows(model.integers, rows).verdict]
                for rows in (x[y == gas], known_x[test])
            )
            runs.append((np.mean(strange == "unknown"), np.mean(familiar == known_y[test])))
        results.append(np.mean(runs, 0))
        print("gas {}: {:.3f} unknown, {:.3f} of the others right".format(gas, *results[-1]))
    print("mean: {:.3f} unknown, {:.3f} of the others right".format(*np.mean(results, 0)))


def drift(folder: Path, scratch: Path) -> None:
    """Trained on batch 1. Three random labels a gas, learned on the emulated Uno, not tested."""
    model = spikec.train(
        folder / "gas/batch1.dat", scratch / "nose.onnx", kind="rank", validate=False
    ).model
    for name, retire in (("nose", False), ("retiring", True)):
        spikec.compile(model, scratch / name, board="uno", retire=retire)
    random, history = np.random.default_rng(0), []
    scores: dict[str, list[float]] = {}
    for batch in LATER_BATCHES:
        x, y = rows_of(folder / f"gas/batch{batch}.dat")
        taught = np.concatenate(
            [random.permutation(np.flatnonzero(y == gas))[:3] for gas in np.unique(y)]
        )
        test = written(scratch / "test.npz", np.delete(x, taught, 0), np.delete(y, taught))
        history.append((x[taught], y[taught]))
        own = written(scratch / "own.npz", *history[-1])
        so_far = written(scratch / "all.npz", *map(np.concatenate, zip(*history, strict=True)))
        scores.setdefault("no labels", []).append(spikec.eval(model, test).accuracy_forced)
        for title, project, lessons in (
            ("its own labels", "nose", own),
            ("all batches in sequence", "nose", so_far),
            ("in sequence, with --retire", "retiring", so_far),
        ):
            checked = spikec.verify(scratch / project, test, learn=lessons)
            assert checked.mismatches == 0
            scores.setdefault(title, []).append(checked.accuracy_forced)
    for title, each in scores.items():
        print(f"{title}: {mean(each):.3f} ({', '.join(f'{score:.2f}' for score in each)})")


def cost(folder: Path, scratch: Path) -> None:
    """24 prototypes beside emlearn, from raw readings, on the first fold; and 1,024 prototypes."""
    x, y = subset(folder)
    fit, test = folds(y)[0]
    model_file.save(trained(x[fit], y[fit], prototypes=24), scratch / "small.onnx")
    built = spikec.compile(scratch / "small.onnx", scratch / "small", board="uno")
    checked = spikec.verify(built.project, written(scratch / "test.npz", x[test], y[test]))
    print(built, checked, sep="\n")
    target = mean(forced(trained(x[a], y[a], prototypes=24), x[b], y[b])[0] for a, b in folds(y))
    emlearn_on_avr(x, y, folds(y), target, scratch)
    batches = [rows_of(folder / f"gas/batch{batch}.dat") for batch in LATER_BATCHES]
    x, y = map(np.concatenate, zip(*batches, strict=True))
    model = trained(x, y, prototypes=1024)
    model_file.save(model, scratch / "large.onnx")
    built = spikec.compile(scratch / "large.onnx", scratch / "large", board="nucleo_f411re")
    checked = spikec.verify(built.project, written(scratch / "test.npz", x[::200], y[::200]))
    size = len(matcher_of(model.integers).ranks)
    print(f"Cortex-M4, {size} prototypes, {checked.mismatches} mismatches:", end=" ")
    print(f"{checked.cost_worst_spike / size:.2f} instructions a prototype a spike at worst")


def smells(folder: Path, scratch: Path) -> None:
    """BME688: trained on the first 210 rows of each file, tested on the rest, on the Uno."""
    for file in (folder / "recordings/bme688_smells").glob("*.csv"):
        lines = file.read_text().splitlines(keepends=True)
        for split, rows in (("fit", lines[:210]), ("test", lines[210:])):
            (scratch / split).mkdir(exist_ok=True)
            (scratch / split / file.name).write_text("".join(rows))
    for seed in range(3):
        model = spikec.train(
            scratch / "fit", scratch / "smells.onnx", kind="rank", seed=seed, validate=False
        ).model
        print(spikec.eval(model, scratch / "test"))
    print(spikec.compile(model, scratch / "smells", board="uno"))
    print(spikec.verify(scratch / "smells", scratch / "test"))


if __name__ == "__main__":
    for part in (early, unknown, drift, cost, smells):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"\n{part.__doc__}", flush=True)
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(sys.argv[1]), Path(temporary))
