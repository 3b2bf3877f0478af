"""Runs many networks in one firmware, which saves starting an emulator for each.

It gives the cost of every sample, and compares the state with the reference after every step.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import resources

import numpy as np

from spikec.commands.devices import open_device
from spikec.compiler import ir
from spikec.compiler.emit import emit
from spikec.compiler.ir import Array
from spikec.compiler.model import Model
from spikec.compiler.plan import plan
from spikec.compiler.reference import simulate
from spikec.compiler.trace import trace_words
from spikec.targets.board_table import BOARDS
from spikec.targets.building import staged
from spikec.targets.kinds import library_for
from spikec.targets.library import Options
from spikec.targets.link import Link
from spikec.targets.pio import pio_run
from spikec.targets.project_files import TEST_FIRMWARE, Sources, project_files

_ROOMY = {"flash_bytes": 1 << 19, "ram_bytes": 1 << 17}
CORES = {
    "cortex-m4": replace(BOARDS["nucleo_f411re"], **_ROOMY),
    "cortex-m3": replace(BOARDS["bluepill_f103c8"], **_ROOMY),
    "cortex-m0plus": replace(BOARDS["nucleo_l073rz"], **_ROOMY),
    "avr": BOARDS["megaatmega2560"],
}
# Constants in one firmware: on AVR, what plain pointers reach.
_ROOM_BYTES = {"avr": 56_000}
_ARM_ROOM_BYTES, _CODE_BYTES = 460_000, 4000
_BEGIN, _SAMPLE, _FINISH = 4, 5, 6

_HEADER = """\
{includes}
typedef union {{ {states} }} any_state;
typedef uint8_t any_input;
void any_init(any_state *state);
void any_trace(const any_state *state, void (*visit)(void *, uint16_t), void *context);
#define MODEL(suffix) any_##suffix
#define IDENTITY "rig"
#define FRAME_CAPACITY {capacity}
#define TAKES_EVENTS 0
#define STORE_SIZE 0
"""

_SERVER = """\
#include "calls.h"
static uint8_t chosen;
{callers}
void any_init(any_state *state) {{ (void)state; }}
void any_trace(const any_state *state, void (*visit)(void *, uint16_t), void *context) {{
    switch (chosen) {{ {traces} }}
}}
size_t bytes_read_by(uint8_t operation) {{ return operation == {begin}; }}
int32_t call_of_kind(uint8_t operation, const void *arguments, size_t size) {{
    if (operation == {begin}) chosen = *(const uint8_t *)arguments;
    switch (chosen) {{ {calls} }}
    return 0;
}}
"""

_CALLER = """\
static __attribute__((noinline)) void call{n}(uint8_t operation, const void *given, size_t size) {{
    if (operation == {begin}) TIMED(m{n}_reset(&subject.m{n}));
    else if (operation == {sample}) TIMED({step});
    else TIMED((m{n}_finish(&subject.m{n}), m{n}_class(&subject.m{n})));
}}
"""


@dataclass(frozen=True)
class Job:
    """`cases` are integer inputs, of whole steps. In the case with the number `unordered`,
    events go in falling order."""

    model: Model
    cases: Sequence[Array]
    unordered: int | None = None


@dataclass(frozen=True)
class Costs:
    """Of one case: each sample, and the calls that begin and end it."""

    samples: Array
    ends: int
    exact: bool


def run(core: str, jobs: Sequence[Job], flags: str = "") -> list[list[Costs]]:
    """For each job, for each case."""
    return [costs for batch in _batches(core, jobs) for costs in _run_batch(core, batch, flags)]


def _batches(core: str, jobs: Sequence[Job]) -> Iterator[list[Job]]:
    batch, used = [], 0
    for job in jobs:
        size = plan(job.model.integers).constant_bytes + _CODE_BYTES * (core != "avr")
        if batch and (
            used + size > _ROOM_BYTES.get(core, _ARM_ROOM_BYTES)
            or len(batch) == 25 * (1 + 3 * (core != "avr"))
        ):
            yield batch
            batch, used = [], 0
        batch.append(job)
        used += size
    yield batch


def _run_batch(core: str, jobs: list[Job], flags: str) -> list[list[Costs]]:
    board = CORES[core]
    with (
        staged(_project(core, jobs, flags)) as folder,
        open_device(board, pio_run(folder / TEST_FIRMWARE, board)) as device,
    ):
        link = Link(device)
        return [
            [_run_case(link, number, job, place) for place in range(len(job.cases))]
            for number, job in enumerate(jobs)
        ]


def _project(core: str, jobs: list[Job], flags: str) -> dict[str, bytes]:
    board, first, numbers = CORES[core], jobs[0].model, range(len(jobs))
    sources = Sources(first, library_for(first, board, "m0", Options()), board, "m0")
    files = project_files(sources).generated
    files = {path: text for path, text in files.items() if not path.endswith("cases.c")}
    for number, job in enumerate(jobs):
        files |= {f"lib/m0/{f}": text.encode() for f, text in emit(job.model, f"m{number}").items()}
    for name in ("calls.c", "calls.h"):
        source = resources.files("spikec.targets") / "firmware" / "test" / name
        files[f"{TEST_FIRMWARE}/src/{name}"] = source.read_bytes()
    largest = max(2 * job.model.integers.input.size + 8 for job in jobs)
    files[f"{TEST_FIRMWARE}/src/model_under_test.h"] = _HEADER.format(
        includes="\n".join(f'#include "m{n}.h"' for n in numbers),
        states=" ".join(f"m{n}_state m{n};" for n in numbers),
        capacity=max(largest, 64 if core == "avr" else 4096),
    ).encode()
    files[f"{TEST_FIRMWARE}/src/rig.c"] = _SERVER.format(
        callers="".join(_caller(number, job) for number, job in enumerate(jobs)),
        traces=" ".join(
            f"case {n}: m{n}_trace(&state->m{n}, visit, context); break;" for n in numbers
        ),
        calls=" ".join(f"case {n}: call{n}(operation, arguments, size); break;" for n in numbers),
        begin=_BEGIN,
    ).encode()
    ini = files[f"{TEST_FIRMWARE}/platformio.ini"].decode()
    ini = ini.replace("build_flags =", f"build_flags = {flags}").replace("-gdwarf-4", "")
    if "-O" in flags:
        ini = ini.replace("build_unflags =", "build_unflags = -Os")
    return files | {f"{TEST_FIRMWARE}/platformio.ini": ini.encode()}


def _caller(n: int, job: Job) -> str:
    step = f"m{n}_step(&subject.m{n}, given)"
    if isinstance(job.model.integers.input, ir.SpikeInput):
        step = f"m{n}_step_events(&subject.m{n}, given, size / sizeof(m{n}_index))"
    return _CALLER.format(n=n, step=step, begin=_BEGIN, sample=_SAMPLE)


def _call(operation: int, arguments: bytes = b"") -> bytes:
    return struct.pack("<BxH", operation, len(arguments)) + arguments + bytes(-len(arguments) % 4)


def _run_case(link: Link, number: int, job: Job, place: int) -> Costs:
    graph, case = job.model.integers, job.cases[place]
    samples = [sample.astype("<i2") for sample in case]
    if isinstance(graph.input, ir.SpikeInput):
        index, order = (
            "u1" if graph.input.size <= 256 else "<u2",
            -1 if place == job.unordered else 1,
        )
        samples = [np.flatnonzero(sample)[::order].astype(index) for sample in case]
    calls = [_call(_SAMPLE, sample.tobytes()) for sample in samples]
    answers = link.call([_call(_BEGIN, bytes([number])), *calls, _call(_FINISH)])
    _, costs, digests = np.array(list(answers)).T
    wanted = [zlib.crc32(trace_words(at.simulation).tobytes()) for at in simulate(graph, [case])]
    factor = graph.samples_per_step
    return Costs(
        costs[1:-1], int(costs[0] + costs[-1]), digests[factor:-1:factor].tolist() == wanted
    )
