/* The host: standard input and output are the serial port, and nothing is timed. */
#include "spikec_board.h"

#include <stdio.h>
#include <stdlib.h>

static int has_unsent_output;

void board_init(void) {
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

void board_timer_start(void) {
}

uint32_t board_timer_stop(void) {
    return 0;
}
