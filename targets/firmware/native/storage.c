/* On the host the storage is memory, and lasts as long as the process. */
#include "spikec_board.h"

#include <string.h>

static uint8_t memory[1 << 18];

static void read_block(const spikec_storage *storage, uint32_t address, uint8_t *block) {
    (void)storage;
    memcpy(block, memory + address, SPIKEC_BLOCK);
}

static void write_block(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    (void)storage;
    memcpy(memory + address, block, SPIKEC_BLOCK);
}

spikec_storage board_storage(uint32_t start, uint32_t size) {
    const spikec_storage storage = {start, size, read_block, write_block, NULL, 0, NULL};
    return storage;
}
