/* The little that spikec's firmware needs of a board: a serial port at 115200 baud, and a timer. */
#ifndef SPIKEC_BOARD_H
#define SPIKEC_BOARD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void board_init(void);

/* Waits for a byte. */
uint8_t board_read(void);

void board_write(uint8_t byte);

/* Times what runs between the two calls, in processor cycles; in Renode, in instructions. */
void board_timer_start(void);
uint32_t board_timer_stop(void);

#ifdef __cplusplus
}
#endif

#endif
