/* The STM32F411's 128 KB flash sectors, 5 to 7. The processor stalls while one is erased, for a
 * second or two. Programming is by words, which needs at least 2.7 V. */
#include "registers.h"

enum { FIRST_LARGE_SECTOR = 5, LARGE_SECTORS_START = 0x08020000, LARGE_SECTOR_SIZE = 0x20000 };

static void begin(uint32_t operation) {
    if (FLASH_CR & FLASH_CR_LOCK) {
        FLASH_KEYR = 0x45670123;
        FLASH_KEYR = 0xCDEF89AB;
    }
    FLASH_SR =
        FLASH_SR_OPERR | FLASH_SR_WRPERR | FLASH_SR_PGAERR | FLASH_SR_PGPERR | FLASH_SR_PGSERR;
    FLASH_CR = 2 * FLASH_CR_PSIZE | operation;
}

static void wait_until_done(void) {
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH_SR & FLASH_SR_BSY) {
    }
}

/* Locks the flash, and empties the data cache, which may hold what was there before. */
static void end(void) {
    const uint32_t access = FLASH_ACR;
    FLASH_CR = FLASH_CR_LOCK;
    FLASH_ACR = access & ~FLASH_ACR_DCEN;
    FLASH_ACR = (access & ~FLASH_ACR_DCEN) | FLASH_ACR_DCRST;
    FLASH_ACR = access & ~FLASH_ACR_DCEN;
    FLASH_ACR = access;
}

static void write_block(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    (void)storage;
    begin(FLASH_CR_PG);
    for (uint32_t at = 0; at < SPIKEC_BLOCK; at += 4) {
        uint32_t word;
        memcpy(&word, block + at, sizeof word);
        REGISTER(address + at) = word;
        wait_until_done();
    }
    end();
}

static void erase(const spikec_storage *storage, uint32_t address, uint32_t size) {
    (void)storage;
    for (uint32_t at = address; at < address + size; at += LARGE_SECTOR_SIZE) {
        const uint32_t sector = FIRST_LARGE_SECTOR + (at - LARGE_SECTORS_START) / LARGE_SECTOR_SIZE;
        begin(FLASH_CR_SER | sector * FLASH_CR_SNB);
        FLASH_CR |= FLASH_CR_STRT;
        wait_until_done();
        end();
    }
}

spikec_storage board_storage(uint32_t start, uint32_t size) {
    const spikec_storage storage = {start, size, read_mapped_block, write_block, erase, 0xFF, NULL};
    return storage;
}
