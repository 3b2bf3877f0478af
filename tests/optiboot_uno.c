/* An Uno as it comes: nothing but its bootloader. Usage: optiboot_uno BOOTLOADER.hex */
#define main runner_main
#include "simavr_runner.c"
#undef main

#include <simavr/sim_hex.h>
#include <string.h>

/* Once the bootloader has blinked, time passes slowly: its watchdog would outrun avrdude. */
static void run_instruction(avr_t *avr) {
    polls_before_idle = avr->pc >= 0x7E00 && avr->cycle > 7000000 ? 100 : 100000;
    avr_callback_run_raw(avr);
}

int main(int argc, char **argv) {
    uint32_t size, start;
    take_over_output();
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    const uint8_t *bootloader = read_ihex_file(argv[argc - 1], &size, &start);
    avr->flashend = 0xFFFF; /* Debian's build runs 20 bytes past the end of the real flash */
    avr_init(avr);
    avr->frequency = 16000000;
    memcpy(avr->flash + start, bootloader, size);
    avr->pc = avr->reset_pc = start;
    avr->codeend = avr->flashend;
    avr->data[0x54] = 2; /* MCUSR: the reset pin was pulled, as opening the port does */
    avr->run = run_instruction;
    return run_until_input_ends(avr);
}
