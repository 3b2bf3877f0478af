/* The STM32L073's data EEPROM, which erases by itself as a word is written. */
#include "registers.h"

static void write_block(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    (void)storage;
    if (FLASH_PECR & FLASH_PECR_PELOCK) {
        FLASH_PEKEYR = 0x89ABCDEF;
        FLASH_PEKEYR = 0x02030405;
    }
    for (uint32_t at = 0; at < SPIKEC_BLOCK; at += 4) {
        uint32_t word;
        memcpy(&word, block + at, sizeof word);
        if (REGISTER(address + at) != word) {
            REGISTER(address + at) = word;
        }
        while (FLASH_SR & FLASH_SR_BSY) {
        }
    }
    FLASH_PECR |= FLASH_PECR_PELOCK;
}

spikec_storage board_storage(uint32_t start, uint32_t size) {
    const spikec_storage storage = {start, size, read_mapped_block, write_block, NULL, 0, NULL};
    return storage;
}
