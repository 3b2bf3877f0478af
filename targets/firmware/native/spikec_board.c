/* The host: standard input and output are the serial port, and nothing is timed. */
#define _POSIX_C_SOURCE 200809L

#include "spikec_board.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int has_unsent_output;

void board_init(void) {
}

/* With a sensor on the host, standard input is not read. */
bool board_has_byte(void) {
    return false;
}

uint8_t board_read(void) {
    if (has_unsent_output) {
        fflush(stdout);
        has_unsent_output = 0;
    }
    const int byte = getchar();
    if (byte == EOF) {
        exit(EXIT_SUCCESS);
    }
    return (uint8_t)byte;
}

void board_write(uint8_t byte) {
    putchar(byte);
    has_unsent_output = 1;
}

void board_flush(void) {
}

void board_start_clock(void) {
}

uint32_t board_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

void board_sleep(void) {
    const struct timespec millisecond = {0, 1000000};
    fflush(stdout);
    nanosleep(&millisecond, NULL);
}

void board_timer_start(void) {
}

uint32_t board_timer_stop(void) {
    return 0;
}
