/* What every Cortex-M has, and what a chip's own code provides. */
#ifndef CORTEX_M_H
#define CORTEX_M_H

#include <string.h>

#include "spikec_board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define BIT(place) (UINT32_C(1) << (place))

#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define NVIC_ENABLE(interrupt) REGISTER(0xE000E100 + (interrupt) / 32 * 4)
#define NVIC_DISABLE(interrupt) REGISTER(0xE000E180 + (interrupt) / 32 * 4)

#define BAUD 115200

/* Sets up the clocks and the serial port, with its interrupt on each received byte. Returns that
 * interrupt's number. */
unsigned chip_start(void);

/* False if no byte is waiting. It clears an overrun. */
bool chip_receive(uint8_t *byte);

static inline void read_mapped_block(const spikec_storage *storage, uint32_t address,
                                     uint8_t *block) {
    (void)storage;
    memcpy(block, (const void *)address, SPIKEC_BLOCK);
}

/* Every interrupt leads here; only the serial port's is enabled. */
void serial_interrupt(void);

#endif
