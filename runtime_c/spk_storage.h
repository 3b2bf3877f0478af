/* Where a model saves what it has learned. Fill one in for any memory that outlasts power. */
#ifndef SPIKEC_STORAGE_1
#define SPIKEC_STORAGE_1

#include <stdbool.h>
#include <stdint.h>

/* Reads and writes are blocks of eight bytes, at `start` plus a multiple of eight. */
#define SPIKEC_BLOCK 8

typedef struct spikec_storage {
    /* The region. Its two halves are erased apart, so on flash each must be whole sectors. */
    uint32_t start, size;
    void (*read)(const struct spikec_storage *storage, uint32_t address, uint8_t *block);
    /* A block of flash is written once between erasures. Writes are read back. */
    void (*write)(const struct spikec_storage *storage, uint32_t address, const uint8_t *block);
    /* NULL for a memory that needs no erasing, such as EEPROM. */
    void (*erase)(const struct spikec_storage *storage, uint32_t address, uint32_t size);
    uint8_t erased; /* what each byte reads as after `erase` */
    void *context;  /* yours */
} spikec_storage;

typedef enum {
    SPIKEC_DONE,
    SPIKEC_EMPTY,   /* nothing has been saved */
    SPIKEC_FOREIGN, /* the store is another model's, or in another format */
    SPIKEC_TOO_BIG, /* for half the region, or for this firmware's capacity */
    SPIKEC_FAILED   /* the memory did not keep what was written; the earlier save stands */
} spikec_stored;

#endif
