/* The AVR's EEPROM. Only bytes that change are written. */
#include "spikec_board.h"

#include <avr/eeprom.h>
#include <stddef.h>

static void read_block(const spikec_storage *storage, uint32_t address, uint8_t *block) {
    (void)storage;
    eeprom_read_block(block, (const void *)(size_t)address, SPIKEC_BLOCK);
}

static void write_block(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    (void)storage;
    eeprom_update_block(block, (void *)(size_t)address, SPIKEC_BLOCK);
}

spikec_storage board_storage(uint32_t start, uint32_t size) {
    const spikec_storage storage = {start, size, read_block, write_block, NULL, 0xFF, NULL};
    return storage;
}
