/* The little that spikec's firmware needs of a board: a serial port at 115200 baud, a timer, and
 * a memory that outlasts power. */
#ifndef SPIKEC_BOARD_H
#define SPIKEC_BOARD_H

#include <stdbool.h>
#include <stdint.h>

#include "spk_storage.h"

#ifdef __cplusplus
extern "C" {
#endif

void board_init(void);

bool board_has_byte(void);

/* Sleeps until a byte comes. */
uint8_t board_read(void);

void board_write(uint8_t byte);

/* Waits until writing takes no more of the processor's time. */
void board_flush(void);

/* Times what runs between the two calls, in processor cycles; in Renode, in instructions. */
void board_timer_start(void);
uint32_t board_timer_stop(void);

/* For an application that does not use the timer above: starts a clock, and reads it. Arduino
 * sketches have micros() instead. */
void board_start_clock(void);
uint32_t board_microseconds(void);

/* Sleeps until the clock's next millisecond at the latest. */
void board_sleep(void);

/* A region of the board's EEPROM or flash. */
spikec_storage board_storage(uint32_t start, uint32_t size);

#ifdef __cplusplus
}
#endif

#endif
