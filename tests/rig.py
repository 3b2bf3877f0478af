"""Runs many networks in one firmware, which saves starting an emulator for each.

It gives the cost of every sample, and compares the state with the reference after every step.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from spikec.compiler.rendering import templates
from spikec.compiler.trace import trace_words
from spikec.targets.board_table import BOARDS
from spikec.targets.building import staged
from spikec.targets.link import Link
from spikec.targets.pio import pio_run
from spikec.targets.project_files import BOARD_LIBRARY, TEST_FIRMWARE, board_support

_ROOMY = {"flash_bytes": 1 << 19, "ram_bytes": 1 << 17}
CORES = {
    "cortex-m4": replace(BOARDS["nucleo_f411re"], **_ROOMY),
    "cortex-m3": replace(BOARDS["bluepill_f103c8"], **_ROOMY),
    "cortex-m0plus": replace(BOARDS["nucleo_l073rz"], **_ROOMY),
    "avr": BOARDS["megaatmega2560"],
}
# The room in one firmware, and what a model's code takes of it. On AVR pointers set the limit.
_AVR_BYTES, _ARM_BYTES = (60_000, 2400), (460_000, 5000)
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
static __attribute__((noinline)) int call{n}(uint8_t operation, const void *given, size_t size) {{
    int decision = 0;
    if (operation == {begin}) TIMED(m{n}_reset(&subject.m{n}));
    else if (operation == {sample}) TIMED({step});
    else TIMED(decision = (m{n}_finish(&subject.m{n}), m{n}_class(&subject.m{n})));
    return decision;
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
    found = []
    for batch in _batches(core, jobs):
        libraries = [emit(job.model, f"m{number}") for number, job in enumerate(batch)]
        inputs = [job.model.integers.input for job in batch]
        takes_events = [isinstance(node, ir.SpikeInput) for node in inputs]
        widest = max(node.size for node in inputs)
        with _linked(core, libraries, takes_events, widest, flags) as link:
            for number, job in enumerate(batch):
                found.append([_run_case(link, number, job, at) for at in range(len(job.cases))])
    return found


def run_foreign(core: str, library: dict[str, str], case: Array, flags: str) -> tuple[int, int]:
    """The whole cost of a case, and its class, for other C that has the calls of a model m0."""
    with _linked(core, [library], [False], case.shape[1], flags) as link:
        results, costs, _ = _answers(link, 0, case.astype("<i2"))
    return int(costs.sum()), int(results[-1])


def _batches(core: str, jobs: Sequence[Job]) -> Iterator[list[Job]]:
    room, code = _AVR_BYTES if core == "avr" else _ARM_BYTES
    batch, used = [], 0
    for job in jobs:
        size = plan(job.model.integers).constant_bytes + code
        if batch and used + size > room:
            yield batch
            batch, used = [], 0
        batch.append(job)
        used += size
    yield batch


@contextmanager
def _linked(
    core: str, libraries: list[dict[str, str]], takes_events: list[bool], channels: int, flags: str
) -> Iterator[Link]:
    board, numbers = CORES[core], range(len(libraries))
    test = resources.files("spikec.targets") / "firmware" / "test"
    sources = {
        name: (test / name).read_text() for name in ("link.h", "link.c", "calls.h", "calls.c")
    }
    sources["model_under_test.h"] = _HEADER.format(
        includes="\n".join(f'#include "m{n}.h"' for n in numbers),
        states=" ".join(f"m{n}_state m{n};" for n in numbers),
        capacity=max(2 * channels + 8, 64 if core == "avr" else 4096),
    )
    sources["rig.c"] = _SERVER.format(
        callers="".join(map(_caller, numbers, takes_events, strict=False)),
        traces=" ".join(
            f"case {n}: m{n}_trace(&state->m{n}, visit, context); break;" for n in numbers
        ),
        calls=" ".join(f"case {n}: return call{n}(operation, arguments, size);" for n in numbers),
        begin=_BEGIN,
    )
    context = {"board": board, "is_test": True, "program_flash_bytes": board.flash_bytes}
    ini, script = (
        templates("spikec.targets").get_template(f"{name}.j2").render(context)
        for name in ("platformio.ini", "memory.ld")
    )
    ini = ini.replace("build_flags =", f"build_flags = {flags}").replace("-gdwarf-4", "")
    if "-O" in flags.replace("-Os", ""):
        ini = ini.replace("build_unflags =", "build_unflags = -Os")
    texts = {f"{TEST_FIRMWARE}/src/{name}": text for name, text in sources.items()}
    texts |= {f"lib/models/{name}": text for files in libraries for name, text in files.items()}
    texts |= {f"{TEST_FIRMWARE}/platformio.ini": ini, f"{BOARD_LIBRARY}/memory.ld": script}
    files = {f"{BOARD_LIBRARY}/{name}": data for name, data in board_support(board).items()}
    with (
        staged(files | {path: text.encode() for path, text in texts.items()}) as folder,
        open_device(board, pio_run(folder / TEST_FIRMWARE, board)) as device,
    ):
        yield Link(device)


def _caller(n: int, takes_events: bool) -> str:
    step = f"m{n}_step(&subject.m{n}, given)"
    if takes_events:
        step = f"m{n}_step_events(&subject.m{n}, given, size / sizeof(m{n}_index))"
    return _CALLER.format(n=n, step=step, begin=_BEGIN, sample=_SAMPLE)


def _call(operation: int, arguments: bytes = b"") -> bytes:
    return struct.pack("<BxH", operation, len(arguments)) + arguments + bytes(-len(arguments) % 4)


def _answers(link: Link, number: int, samples: Sequence[Array]) -> Array:
    """The results, costs and digests of a case's calls."""
    calls = [_call(_SAMPLE, sample.tobytes()) for sample in samples]
    return np.array(list(link.call([_call(_BEGIN, bytes([number])), *calls, _call(_FINISH)]))).T


def _run_case(link: Link, number: int, job: Job, place: int) -> Costs:
    graph, case = job.model.integers, job.cases[place]
    samples = list(case.astype("<i2"))
    if isinstance(graph.input, ir.SpikeInput):
        index, order = (
            "u1" if graph.input.size <= 256 else "<u2",
            -1 if place == job.unordered else 1,
        )
        samples = [np.flatnonzero(sample)[::order].astype(index) for sample in case]
    _, costs, digests = _answers(link, number, samples)
    wanted = [zlib.crc32(trace_words(at.simulation).tobytes()) for at in simulate(graph, [case])]
    factor = graph.samples_per_step
    exact = digests[factor:-1:factor].tolist() == wanted
    return Costs(costs[1:-1], int(costs[0] + costs[-1]), exact)
