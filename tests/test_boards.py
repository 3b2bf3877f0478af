"""Every board: the same results, true stack bounds, and start-up code that suits the silicon."""

import re
from importlib import resources
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import edit, saved
from matchers import random_matcher

import spikec
from spikec.commands.devices import open_device
from spikec.compiler.files import write_atomically
from spikec.renode import machine
from spikec.renode.installation import RENODE
from spikec.targets import project_update
from spikec.targets.board_table import BOARDS
from spikec.targets.link import Link
from spikec.targets.pio import pio_run
from spikec.targets.project_files import project_files
from spikec.training import untrained_hmm

EMULATED = [name for name in BOARDS if BOARDS[name].emulator]
STM32 = {
    "nucleo_f411re": "STM32F411xx",
    "bluepill_f103c8": "STM32F103xx",
    "nucleo_l073rz": "STM32L053x",
}


@pytest.fixture(scope="module")
def models(motion_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    hmm = saved(untrained_hmm(np.full(20, 0.2), states=3, moves=1, stickiness=0.8), folder, "hmm")
    return {"srm": motion_model, "hmm": hmm, "rank": saved(random_matcher(3), folder, "rank")}


PAINTING = """
#if defined(__AVR__)
#include <avr/io.h>
#define STACK_NOW ((volatile uint8_t *)SP + 1)
#else
#define STACK_NOW ({ volatile uint8_t *now; __asm__ volatile("mov %0, sp" : "=r"(now)); now; })
#endif
#define board_timer_start() \\
    for (volatile uint8_t *at = STACK_NOW - 420; at < STACK_NOW;) *at++ = 0xC5
#define board_timer_stop() ({ volatile uint8_t *at = STACK_NOW - 420; \\
    while (at < STACK_NOW && *at == 0xC5) at++; (uint32_t)(STACK_NOW - at); })
"""


@pytest.mark.parametrize("kind", ["srm", "rank", pytest.param("hmm", marks=pytest.mark.long)])
@pytest.mark.parametrize("board", EMULATED)
def test_each_kind_matches_the_one_reference_within_its_stack_bound(
    board, kind, models, tmp_path, monkeypatch
):
    """In place of the timer, the test firmware paints the stack and reports how deep it went."""

    def with_painting(sources):
        files, header = project_files(sources), "test_firmware/src/link.h"
        files.generated[header] += PAINTING.encode()
        return files

    monkeypatch.setattr(project_update, "project_files", with_painting)
    built = spikec.compile(models[kind], tmp_path, board=board)
    depths = []
    finish, call = Link.finish, Link.call
    monkeypatch.setattr(Link, "finish", lambda link: noted(finish(link), depths))
    monkeypatch.setattr(Link, "call", lambda *asked: (noted(each, depths) for each in call(*asked)))
    assert spikec.verify(tmp_path).first_mismatch is None
    assert built.model_stack_bytes / 2 < max(depths) <= built.model_stack_bytes


def noted(answer, depths):
    depths.append(answer[1] if isinstance(answer, tuple) else answer.cost_worst_sample)
    return answer


def svd_names(chip):
    """Register addresses, fields' lowest bits and interrupts, from ST's description of the chip."""
    device = ElementTree.parse(resources.files("cmsis_svd") / "data" / "STMicro" / f"{chip}.svd")
    peripherals = {each.findtext("name"): each for each in device.iter("peripheral")}
    names = {
        f"{each.findtext('name')}_IRQ": int(each.findtext("value"))
        for each in device.iter("interrupt")
    }
    for name, peripheral in peripherals.items():
        for register in peripherals[peripheral.get("derivedFrom", name)].iter("register"):
            full = f"{name.upper()}_{register.findtext('name')}"
            names[full] = int(peripheral.findtext("baseAddress"), 0) + int(
                register.findtext("addressOffset"), 0
            )
            for field in register.iter("field"):
                names[f"{full}_{field.findtext('name')}"] = int(field.findtext("bitOffset"))
    return names


def our_names(board):
    header = (
        resources.files("spikec.targets") / "firmware" / BOARDS[board].support[-1] / "registers.h"
    )
    found = re.findall(
        r"^#define (\w+) (?:REGISTER\(|BIT\()?(\w+)", header.read_text(), re.MULTILINE
    )
    return {name: int(value, 0) for name, value in found}


@pytest.mark.parametrize("board", STM32)
def test_every_register_is_as_in_the_svd(board):
    ours, theirs = our_names(board), svd_names(STM32[board])
    assert len(ours) > 40
    if board == "nucleo_f411re":
        del ours["USART2_IRQ"]  # its SVD leaves that out
    assert {name: theirs.get(name) for name in ours} == ours


# In order, with each value worked out from the reference manual.
START_UP = {
    "nucleo_f411re": [
        ("RCC_AHB1ENR", 0x1), ("RCC_APB1ENR", 0x1002_0000), ("PWR_CR", 0xC000),
        ("RCC_PLLCFGR", 0x0500_1908), ("RCC_CR", 0x0100_0000), ("FLASH_ACR", 0x703),
        ("RCC_CFGR", 0x1000), ("RCC_CFGR", 0x1002), ("GPIOA_AFRL", 0x7700), ("GPIOA_MODER", 0xA0),
        ("USART2_BRR", 434), ("USART2_CR1", 0x202C),
    ],
    "bluepill_f103c8": [
        ("RCC_APB2ENR", 0x4004), ("RCC_CR", 0x1_0000), ("FLASH_ACR", 0x12), ("RCC_CFGR", 0x1D_0400),
        ("RCC_CR", 0x0101_0000), ("RCC_CFGR", 0x1D_0402), ("GPIOA_BSRR", 0x400),
        ("GPIOA_CRH", 0x8A0), ("USART1_BRR", 625), ("USART1_CR1", 0x202C),
    ],
    "nucleo_l073rz": [
        ("RCC_IOPENR", 0x1), ("RCC_APB2ENR", 0x40_0000), ("RCC_APB1ENR", 0x1002_0000),
        ("PWR_CR", 0x800), ("RCC_CR", 0x1),
        ("FLASH_ACR", 0x3), ("RCC_CFGR", 0x44_0001), ("RCC_CR", 0x0100_0001),
        ("RCC_CFGR", 0x44_0003), ("GPIOA_AFRL", 0x4400), ("GPIOA_MODER", 0xA0),
        ("USART2_BRR", 278), ("USART2_CR3", 0x1000), ("USART2_CR1", 0x2D),
    ],
}  # fmt: skip
# What the registers that are changed in place hold besides: reset values and ready flags.
AS_FOUND = {
    "RCC_CR": 0x0202_FF86 | 1,
    "RCC_PLLCFGR": 0x2000_0000,
    "RCC_AHB1ENR": 0x10_0000,
    "GPIOA_MODER": 0xFFFF_FF0F,
    "GPIOA_CRH": 0xFFFF_F00F,
}


@pytest.mark.parametrize("board", STM32)
def test_the_sequence_of_writes_at_start_up(board, motion_model, tmp_path, monkeypatch):
    built, log = spikec.compile(motion_model, tmp_path / "project", board=board), tmp_path / "log"
    logging = f'logFile "{log}" true\nlogLevel 1 file\nsysbus LogAllPeripheralsAccess true\n'
    monkeypatch.setattr(machine, "_SCRIPT", machine._SCRIPT + logging)
    with open_device(BOARDS[board], built.firmware) as device:
        device.has_data(1)
    names = our_names(board)
    (debug,) = (names[name] for name in names if re.fullmatch(r"DBG\w*_CR", name))
    assert re.search(rf"WriteDoubleWord to .* at 0x{debug:X}, value 0x1\b", log.read_text())
    bases = {"rcc": "RCC_CR", "pwr": "PWR_CR", "flash_controller": "FLASH_ACR"}
    writes = []
    for block, offset, value in re.findall(
        r"(\w+): \[.*WriteUInt32 to (0x\w+).*value (0x\w+)", log.read_text()
    ):
        prefix = {"gpio_a": "GPIOA", "uart": "USART", "nvic": None}.get(
            block, bases.get(block, "")[:3]
        )
        registers = [
            name for name in names if prefix and name.startswith(prefix) and names[name] > 0xFFFF
        ]
        writes += [
            (name, int(value, 0)) for name in registers if names[name] & 0x3FF == int(offset, 0)
        ]
    assert [name for name, _ in writes] == [name for name, _ in START_UP[board]]
    for (name, value), (_, wanted) in zip(writes, START_UP[board], strict=True):
        assert value & ~AS_FOUND.get(name, 0) | value & wanted == wanted, name


def test_a_board_of_ones_own(motion_model, tmp_path):
    file = tmp_path / "pro.toml"
    file.write_text('base = "uno"\nid = "pro8MHzatmega328"\nmhz = 8\nflash_bytes = 30720\n')
    built = spikec.compile(motion_model, tmp_path / "project", board=str(file))
    assert "board = pro8MHzatmega328\n" in (built.project / "platformio.ini").read_text()
    file.unlink()
    assert spikec.verify(built.project).mismatches == 0
    matcher = saved(random_matcher(1), tmp_path)
    for flash in (32_768, 33_000):  # the store is in whole pages
        file.write_text(f'base = "bluepill_f103c8"\nid = "bluepill_f103c6"\nflash_bytes = {flash}')
        written = spikec.compile(matcher, tmp_path / "c6", board=file, build=False)
        assert written.store == "0x8006000:8192"
    for text, message in (
        ('base = "uno"\nid = "a"\nram_bytes = 600', "where 600 are available"),
        ('base = "uno"\nid = "a\\nextra_scripts = x"', "id cannot be"),
        ('base = "uno"\nid = "a"\nram = 1', "unknown key 'ram'"),
        ('id = "a"', "needs `id`"),
    ):
        file.write_text(text)
        with pytest.raises((spikec.ProjectError, spikec.FitError), match=message):
            spikec.compile(motion_model, tmp_path / "other", board=str(file))


@pytest.mark.parametrize("board", ["uno", "nucleo_l073rz"])
def test_the_application_keeps_the_rate_and_reports_overruns(board, motion_model, tmp_path):
    """The model is for 10 Hz. The sensor prints the time, and its fifth reading is slow."""
    spikec.compile(motion_model, tmp_path, board=board, build=False)
    (source,) = (tmp_path / "src").iterdir()
    now = "micros()" if board == "uno" else "board_microseconds()"
    edit(source, "USE_SENSOR 0", "USE_SENSOR 1")
    edit(
        source,
        "    /* Your code here: fill in `values`. */",
        f"""static int count; const uint32_t began = {now};
        print_number(began); print_character(10);
        if (++count == 5) while ({now} - began < 130000) {{}}""",
    )
    with open_device(BOARDS[board], pio_run(tmp_path, BOARDS[board])) as device:
        lines = [device.read_line(30) for _ in range(6)]
    times = list(map(int, lines[:5]))
    assert [later - times[0] for later in times] == pytest.approx(
        range(0, 500_000, 100_000), abs=200
    )
    assert re.fullmatch(r"overrun by 3\d{4} microseconds", lines[5])


# Each of these takes the cycles that Microchip's instruction set manual gives, or one instruction.
AVR_CYCLES = {
    "mul r24, r25": 2, "muls r24, r25": 2, "mulsu r22, r23": 2, "movw r24, r22": 1,
    "adiw r24, 1": 2, "lpm r24, Z+": 3, "ld r24, Y": 2, "ldd r24, Y+1": 2,
    "push r24\\n pop r24": 4, "rjmp .+0": 2, "sez\\n breq .+0": 3, "sez\\n brne .+0": 2,
    "cpse r24, r24\\n lds r24, 256": 3,
}  # fmt: skip
TIMED_PROGRAM = """
#include "spikec_board.h"
#if defined(ARDUINO_AVR_UNO)
#define CODE(text) __asm__ volatile(text "\\n clr r1" ::: "r24", "r25", "r30", "r31")
#define WAIT(count) __builtin_avr_delay_cycles(count)
#else
#define WAIT(count) __asm__ volatile("ldr r0, 2f\\n 1: subs r0, #1\\n bne 1b\\n" \\
    "b 3f\\n .align 2\\n 2: .word " #count " / 2 - 1\\n 3:" ::: "r0", "cc")
#endif
#define TIME(statement) board_flush(); board_timer_start(); statement; say(board_timer_stop());
static __attribute__((noinline)) void say(uint32_t count) {
    for (int place = 0; place < 32; place += 8) board_write((uint8_t)(count >> place));
}
int main(void) {
    board_init();
    %s
    for (;;) board_read();
}
"""


def timer_readings(board, statements, model, folder):
    spikec.compile(model, folder, board=board, build=False)
    (source,) = (folder / "src").iterdir()
    source.write_text(TIMED_PROGRAM % "".join(f"TIME({each})" for each in ["", "", *statements]))
    with open_device(BOARDS[board], pio_run(folder, BOARDS[board])) as device:
        _, empty, *readings = np.frombuffer(device.read(8 + 4 * len(statements), 60), "<u4")
    return [int(reading - empty) for reading in readings]


def test_simavr_and_timer_1_count_the_cycles_of_the_manual(models, tmp_path):
    waits = [1, 1000, 65_000, *range(65_490, 65_545), 1_000_000]
    statements = [*(f"WAIT({each})" for each in waits), *(f'CODE("{each}")' for each in AVR_CYCLES)]
    readings = timer_readings("uno", statements, models["hmm"], tmp_path)
    assert readings[:3] == waits[:3]
    for wait, reading in zip(waits, readings, strict=False):
        assert 0 <= reading - wait <= 40 * (1 + wait // 65_536)  # the overflow's interrupt
    assert readings[len(waits) :] == [cycles + 1 for cycles in AVR_CYCLES.values()]


def test_renode_and_systick_count_instructions_past_its_24_bits(models, tmp_path):
    waits = [4, 6, 1000, 10_000_000, 17_000_000, 40_000_000, 1000]
    statements = [f"WAIT({each})" for each in waits]
    readings = timer_readings("bluepill_f103c8", statements, models["hmm"], tmp_path)
    for wait, reading in zip(waits, readings, strict=True):
        assert 0 <= reading - wait <= 8 * (wait >> 24)


def test_a_renode_on_the_path_counts_unless_it_is_too_old(tmp_path, monkeypatch):
    real, old = RENODE.require(), tmp_path / "renode"
    write_atomically(old, b"#!/bin/sh\necho Renode v1.9.0.12345\n", executable=True)
    monkeypatch.setenv("SPIKEC_HOME", str(tmp_path))
    for launcher, found in ((real, real), (old, None)):
        monkeypatch.setenv("PATH", str(launcher.parent), prepend=":")
        assert RENODE.locate() == found
