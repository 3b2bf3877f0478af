/* The STM32F103C8's flash: pages of 1 KB, programmed by half-words. */
#include "registers.h"

enum { PAGE_SIZE = 1024 };

static void begin(uint32_t operation) {
    if (FLASH_CR & FLASH_CR_LOCK) {
        FLASH_KEYR = 0x45670123;
        FLASH_KEYR = 0xCDEF89AB;
    }
    FLASH_SR = FLASH_SR_PGERR | FLASH_SR_WRPRTERR | FLASH_SR_EOP;
    FLASH_CR = operation;
}

static void end(void) {
    __asm__ volatile("dsb" ::: "memory"); /* BSY rises a cycle after the write */
    while (FLASH_SR & FLASH_SR_BSY) {
    }
    FLASH_CR = FLASH_CR_LOCK;
}

static void write_block(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    (void)storage;
    for (uint32_t at = 0; at < SPIKEC_BLOCK; at += 2) {
        begin(FLASH_CR_PG);
        *(volatile uint16_t *)(address + at) = (uint16_t)(block[at] | block[at + 1] << 8);
        end();
    }
}

static void erase(const spikec_storage *storage, uint32_t address, uint32_t size) {
    (void)storage;
    for (uint32_t page = address; page < address + size; page += PAGE_SIZE) {
        begin(FLASH_CR_PER);
        FLASH_AR = page;
        FLASH_CR = FLASH_CR_PER | FLASH_CR_STRT;
        end();
    }
}

spikec_storage board_storage(uint32_t start, uint32_t size) {
    const spikec_storage storage = {start, size, read_mapped_block, write_block, erase, 0xFF, NULL};
    return storage;
}
