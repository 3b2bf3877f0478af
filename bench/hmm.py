"""The figures of docs/hmm.md: python bench/hmm.py [chain|poster|occupancy|firmware|uno]...

`occupancy` needs SPIKEC_DATA. Times are process CPU time; set OMP_NUM_THREADS=1.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from hmmlearn.base import BaseHMM
from hmmlearn.hmm import GaussianHMM
from sklearn.metrics import roc_auc_score

import spikec
from spikec.commands.hmm import matched, train
from spikec.compiler import model_file
from spikec.compiler.hmm.floats import filtered
from spikec.compiler.hmm.machine import HmmMachine
from spikec.compiler.hmm.nodes import ROW_TOTAL
from spikec.compiler.ir import Array
from spikec.compiler.learning import Learning
from spikec.datasets import Dataset, Layout, Reading, load
from spikec.training import untrained_hmm

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))
import hmm_maze
import hmm_replay
from hmm_chain import CHAIN, EASY, NOISY, firing_chances, observe, walk

SEEDS = range(10)
REGIMES = {"easy": (CHAIN, EASY), "noisy": (CHAIN, NOISY), "cyclic": (np.roll(CHAIN, 1, 1), NOISY)}
Results = dict[str, list[tuple[float, ...]]]


def log_likelihoods(spikes: Array, chances: Array) -> Array:
    return spikes @ np.log(chances / (1 - chances)).T + np.log(1 - chances).sum(1)


class BernoulliHMM(BaseHMM):
    """hmmlearn's Baum-Welch in its faster form, with emissions as matrix products."""

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        return {"s": self.n_components, "t": self.n_components**2}

    def _compute_likelihood(self, spikes: Array) -> Array:
        logs = log_likelihoods(spikes, self.chances)
        return np.exp(logs - logs.max(1, keepdims=True))

    def _accumulate_sufficient_statistics(
        self,
        stats: dict[str, Array],
        spikes: Array,
        lattice: Array,
        posteriors: Array,
        *rest: Array,
    ) -> None:
        super()._accumulate_sufficient_statistics(stats, spikes, lattice, posteriors, *rest)
        stats["chances"] = posteriors.T @ spikes / posteriors.sum(0)[:, None]

    def _do_mstep(self, stats: dict[str, Array]) -> None:
        super()._do_mstep(stats)
        self.chances = stats["chances"].clip(1e-4, 1 - 1e-4)


def recordings(regime: str, seed: int) -> tuple[Array, Array, Array]:
    """Training spikes, test spikes and the test's states."""
    (chain, rates), random = REGIMES[regime], np.random.default_rng(seed)
    training, truth = walk(chain, 60_000, random), walk(chain, 5000, random)
    return observe(training, rates, random), observe(truth, rates, random), truth


def scores(found: Array, truth: Array, rows: Array, chain: Array) -> tuple[float, float]:
    labels = matched(found, truth, 4)
    return 100 * np.mean(labels[found] == truth), np.abs(rows - chain[np.ix_(labels, labels)]).max()


def network_scores(
    machine: HmmMachine, test: Array, truth: Array, chain: Array
) -> tuple[float, float]:
    rows = machine.state.transitions[0] / ROW_TOTAL
    return scores(machine.follow([test]).states, truth, rows, chain)


def baum_welch(spikes: Array, seed: int) -> Iterable[tuple[BernoulliHMM, float]]:
    """After each iteration, with the time so far. It starts as a device does, but not sticky."""
    model = BernoulliHMM(4, n_iter=1, init_params="", params="st", implementation="scaling")
    model.startprob_, model.transmat_ = np.full(4, 0.25), np.full((4, 4), 0.25)
    model.chances = spikes.mean(0) * np.random.default_rng(seed).uniform(0.9, 1.1, (4, 225))
    spent, values = 0.0, spikes.astype(float)
    for _ in range(60):
        start = time.process_time()
        model.fit(values)
        spent += time.process_time() - start
        yield model, spent


def show(title: str, results: Results) -> None:
    print(title)
    for name, rows in results.items():
        cells = (f"{x.mean():.3f} ({x.min():.3f} to {x.max():.3f})" for x in np.array(rows).T)
        print(f"  {name:42}", *cells, f"n={len(rows)}", sep="  ", flush=True)


def chain() -> None:
    start = time.process_time()
    train(Dataset("warm-up", [recordings("easy", 0)[1][:100]]), None, 0, states=4)
    print(f"first use, with Numba's compilation if not cached: {time.process_time() - start:.2f} s")
    for regime, (rows, rates) in REGIMES.items():
        results: Results = {}
        for seed in SEEDS:
            spikes, test, truth = recordings(regime, seed)
            row = {}
            for mode in ("sample", "belief"):
                data, start = Dataset(regime, [spikes.astype(np.float32)]), time.process_time()
                model = train(data, None, seed, states=4, mode=mode)
                spent = time.process_time() - start
                row[mode] = *network_scores(HmmMachine(model.integers), test, truth, rows), spent
            stickiness = 0 if regime == "cyclic" else 0.8
            for bits in (16, 12):
                blank = untrained_hmm(spikes.mean(0), 4, seed=seed, stickiness=stickiness).integers
                device = HmmMachine(blank, Learning(enabled=True, packed=bits == 12))
                device.set_learning(True)
                start = time.process_time()
                device.follow([spikes])
                spent = time.process_time() - start
                device.set_learning(False)
                row[f"one pass from nothing, {bits} bits"] = (
                    *network_scores(device, test, truth, rows),
                    spent,
                )
            for rival, spent in baum_welch(spikes, seed):
                found = filtered(log_likelihoods(test, rival.chances) / np.log(2), rival.transmat_)
                row["hmmlearn, 60 iterations"] = last = (
                    *scores(found, truth, rival.transmat_, rows),
                    spent,
                )
                if last[0] >= row["belief"][0] - 0.1:
                    row.setdefault("hmmlearn, until within 0.1 of belief", last)
            found = filtered(log_likelihoods(test, firing_chances(rates)) / np.log(2), rows)
            row["true parameters"] = (100 * np.mean(found == truth),)
            for name, values in row.items():
                results.setdefault(name, []).append(values)
        show(f"{regime}: percent right, largest transition error, seconds", results)


def poster() -> None:
    results: Results = {"maze": [], "ring": [], "replay: valid, first branch": []}
    for seed in SEEDS:
        for name, world in (("maze", hmm_maze.MAZE), ("ring", hmm_maze.RING)):
            model, units = hmm_maze.learn(world, seed)
            moves, states = hmm_maze.wander(world, 5001, np.random.default_rng(100 + seed))
            winners = hmm_maze.follow_blind(model, moves, units[states])
            results[name].append((np.mean(winners == units[states[1:]]) * (len(set(units)) == 4),))
        model, frames = hmm_replay.learn(seed)
        shares = hmm_replay.shares_of_paths(frames[hmm_replay.replay(model, frames, 2000)])
        results["replay: valid, first branch"].append((shares.sum(), shares[0] / shares.sum()))
    show("shares", results)


def splices(stream: Array, random: np.random.Generator) -> dict[str, tuple[Array, Array]]:
    """A fifth of the half-hour segments are replaced. Each kind's stream, and which those are."""
    segments = stream[: len(stream) // 30 * 30].reshape(-1, 30, stream.shape[1])
    foreign = random.random(len(segments)) < 0.2
    path = Path(os.environ["SPIKEC_DATA"]) / "recordings/chest_accelerometer/13.csv"
    motion = np.loadtxt(path, delimiter=",")[:, 1 + np.arange(stream.shape[1]) % 3]
    motion = (motion - motion.mean(0)) / motion.std(0) * stream.std(0) + stream.mean(0)
    starts = random.integers(len(motion) - 30, size=len(segments))
    sources = {
        "another sensor": motion[starts[:, None] + np.arange(30)],
        "shuffled minutes": stream[random.integers(len(stream), size=segments.shape[:2])],
    }
    return {
        name: (np.concatenate(np.where(foreign[:, None, None], source, segments)), foreign)
        for name, source in sources.items()
    }


def occupancy() -> None:
    folder = Path(os.environ["SPIKEC_DATA"]) / "recordings/occupancy"
    for columns in (["Light"], ["Temperature", "Humidity", "Light", "CO2", "HumidityRatio"]):
        reading = Reading(Layout.STEPS, "Occupancy", columns)
        files = [
            load(folder / f"data{name}.txt", reading) for name in ("training", "test", "test2")
        ]
        streams = [np.concatenate(data.cases) for data in files]
        truths = [data.class_indices(("0", "1")) for data in files]
        standard = [(stream - streams[0].mean(0)) / streams[0].std(0) for stream in streams]
        results: Results = {}
        for seed in SEEDS:
            model = train(replace(files[0], labels=None), None, seed, states=2)
            rival = GaussianHMM(2, n_iter=100, random_state=seed).fit(standard[0])
            drives = [rival._compute_log_likelihood(stream) / np.log(2) for stream in standard]
            machine = HmmMachine(model.integers)
            for name, found in {
                "spikec": [machine.follow([stream]).states for stream in streams],
                "hmmlearn": [filtered(drive, rival.transmat_) for drive in drives],
                "majority": [np.zeros(len(stream), int) for stream in streams],
            }.items():
                labels = matched(found[0], truths[0], 2)
                row = tuple(np.mean(labels[found[at]] == truths[at]) for at in (1, 2))
                results.setdefault(name, []).append(row)
            for name, (stream, foreign) in splices(streams[2], np.random.default_rng(seed)).items():
                surprise = machine.follow([stream]).surprise
                areas = (
                    roc_auc_score(foreign, surprise.reshape(-1, 30).mean(1)),
                    roc_auc_score(foreign.repeat(30), surprise),
                )
                results.setdefault(f"ROC area by segment, step: {name}", []).append(areas)
        show(f"{', '.join(columns)}: accuracy on datatest and datatest2", results)


def on_board(board: str, steps: int, settling: int, **options: bool) -> None:
    """Learns from nothing in the test firmware, then decodes the test stream."""
    spikes, test, truth = recordings("noisy", 0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "learn.npz", x=spikes[:steps])
        np.savez(folder / "test.npz", x=test[: steps // 12], y=truth[: steps // 12])
        model_file.save(untrained_hmm(spikes.mean(0), 4, settling=settling), folder / "chain.onnx")
        built = spikec.compile(folder / "chain.onnx", folder / "project", board=board, **options)
        learn = folder / "learn.npz" if options.get("learning", True) else None
        print(options, built.model_flash_bytes, "bytes of flash,", built.model_ram_bytes, "of RAM")
        print(spikec.verify(built.project, folder / "test.npz", learn=learn), "\n", flush=True)


def firmware() -> None:
    on_board("uno", 10_000, 2500, learning=False)
    for board in ("megaatmega2560", "nucleo_l073rz", "nucleo_f411re"):
        on_board(board, 10_000, 2500)


def uno() -> None:
    on_board("uno", 60_000, 15_000, packed=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (chain, poster, occupancy, firmware, uno)}
    for part in sys.argv[1:] or parts:
        parts[part]()
