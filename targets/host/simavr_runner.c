/* Runs AVR firmware in simavr, with its first UART on standard input and output.
 * Usage: simavr_runner MCU HERTZ FIRMWARE.elf. It ends when its input does. */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { INSTRUCTIONS_PER_POLL = 1000 };

/* A poll waits a millisecond after this many without traffic, or if the firmware has only slept. */
static unsigned polls_before_idle = 100000;

static FILE *to_host;
static bool uart_has_room;
static unsigned quiet_polls;

static void on_byte(avr_irq_t *irq, uint32_t byte, void *unused) {
    (void)irq, (void)unused;
    fputc((int)byte, to_host);
    quiet_polls = 0;
}

static void on_flow(avr_irq_t *irq, uint32_t value, void *is_xon) {
    (void)irq;
    if (value) {
        uart_has_room = is_xon != NULL;
    }
}

static void never_wait(avr_t *avr, avr_cycle_count_t cycles) {
    (void)avr, (void)cycles;
}

/* Hands the UART what the host has sent. False once the host has gone. */
static bool feed(avr_irq_t *input, bool has_only_slept) {
    static uint8_t bytes[256];
    static ssize_t next, count;
    struct pollfd host = {STDIN_FILENO, POLLIN, 0};
    if (next == count && poll(&host, 1, has_only_slept || quiet_polls++ > polls_before_idle) > 0) {
        next = 0;
        count = read(STDIN_FILENO, bytes, sizeof bytes);
        quiet_polls = 0;
        if (count <= 0) {
            return false;
        }
    }
    while (next < count && uart_has_room) {
        avr_raise_irq(input, bytes[next++]);
    }
    return true;
}

/* simavr prints on standard output, which must carry the UART's bytes alone. */
static void take_over_output(void) {
    to_host = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

static int run_until_input_ends(avr_t *avr) {
    avr->sleep = never_wait;
    uint32_t flags = 0; /* neither echo to the console nor sleep while the firmware polls */
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    avr_irq_t *uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
    avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_byte, NULL);
    avr_irq_register_notify(uart + UART_IRQ_OUT_XON, on_flow, uart);
    avr_irq_register_notify(uart + UART_IRQ_OUT_XOFF, on_flow, NULL);
    bool has_only_slept;
    do {
        has_only_slept = true;
        for (int count = 0; count < INSTRUCTIONS_PER_POLL; count++) {
            const int state = avr_run(avr);
            if (state == cpu_Done || state == cpu_Crashed) {
                fputs("the firmware crashed\n", stderr);
                return EXIT_FAILURE;
            }
            has_only_slept &= state == cpu_Sleeping;
        }
        fflush(to_host);
    } while (feed(uart + UART_IRQ_INPUT, has_only_slept));
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    static elf_firmware_t firmware;
    take_over_output();
    avr_t *avr = argc == 4 ? avr_make_mcu_by_name(argv[1]) : NULL;
    if (avr == NULL || elf_read_firmware(argv[3], &firmware) != 0) {
        fputs("cannot load the firmware\n", stderr);
        return EXIT_FAILURE;
    }
    avr_init(avr);
    firmware.frequency = (uint32_t)atol(argv[2]);
    avr_load_firmware(avr, &firmware);
    return run_until_input_ends(avr);
}
