/* Cuts the power at every byte of every write and erasure of a run of saves. Prints the last image.
 * Usage: power_cuts SIZE PAGE ERASED; a PAGE of 0 is EEPROM. */
#undef NDEBUG
#include <assert.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "spk_journal.h"

enum { START = 64, ID = 0x12345678, CAPACITY = 60, SAVES = 40 };

static uint8_t memory[4096];
static uint32_t page;
static long bytes_until_cut = -1, erasures, writes;
static jmp_buf power_off;

static void put(uint32_t address, uint8_t byte) {
    if (bytes_until_cut-- == 0) {
        memory[address] = (uint8_t)rand(); /* a torn cell may read as anything */
        longjmp(power_off, 1);
    }
    memory[address] = byte;
}

static void require_inside(const spikec_storage *storage, uint32_t address, uint32_t size) {
    assert(address % 8 == 0 && address >= START && address + size <= START + storage->size);
}

static void read_block(const spikec_storage *storage, uint32_t address, uint8_t *block) {
    require_inside(storage, address, SPIKEC_BLOCK);
    memcpy(block, memory + address, SPIKEC_BLOCK);
}

static void write_block(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    require_inside(storage, address, SPIKEC_BLOCK);
    writes++;
    for (uint32_t at = 0; at < SPIKEC_BLOCK; at++) {
        assert(page == 0 || memory[address + at] == storage->erased);
        put(address + at, block[at]);
    }
}

static void erase(const spikec_storage *storage, uint32_t address, uint32_t size) {
    require_inside(storage, address, size);
    assert((address - START) % page == 0 && size % page == 0);
    erasures++;
    /* From the end, which leaves old records looking sound for as long as can be. */
    for (uint32_t at = size; at-- > 0;) {
        put(address + at, storage->erased);
    }
}

static void lose_writes(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    (void)storage, (void)address, (void)block;
}

/* Each version has its own length and contents. */
static uint16_t version(int number, uint8_t *contents) {
    memset(contents, 0, CAPACITY);
    const uint16_t length = (uint16_t)(1 + number * 23 % CAPACITY);
    memset(contents, number + 1, length);
    return length;
}

static spikec_stored save(const spikec_storage *storage, int number) {
    uint8_t contents[CAPACITY];
    return spk_journal_save(storage, ID, contents, version(number, contents), 0, CAPACITY);
}

/* Version -1 is an empty store. */
static bool holds(const spikec_storage *storage, int number) {
    uint8_t found[CAPACITY] = {0}, wanted[CAPACITY];
    const spikec_stored result = spk_journal_load(storage, ID, found, 0, CAPACITY);
    if (number < 0) {
        return result == SPIKEC_EMPTY;
    }
    version(number, wanted);
    return result == SPIKEC_DONE && memcmp(found, wanted, CAPACITY) == 0;
}

static bool survives_cut(const spikec_storage *storage, int number, long cut) {
    bytes_until_cut = cut;
    if (setjmp(power_off) == 0) {
        assert(save(storage, number) == SPIKEC_DONE);
        bytes_until_cut = -1;
        return false;
    }
    assert(holds(storage, number - 1) || holds(storage, number));
    assert(save(storage, number + 100) == SPIKEC_DONE && holds(storage, number + 100));
    return true;
}

static void wipe_until_cut(const spikec_storage *storage, long cut) {
    bytes_until_cut = cut;
    if (setjmp(power_off) == 0) {
        spk_journal_wipe(storage);
    }
    bytes_until_cut = -1;
}

/* A cut wipe or a spoilt byte hides the records behind it. With saves of one length, new records
 * then line up with those, which must not come back. */
static void check_saves_after_damage(const spikec_storage *storage) {
    for (uint32_t place = 0; place < 2 * storage->size; place += 3) {
        assert(spk_journal_wipe(storage) == SPIKEC_DONE);
        for (int count = 0; count < 9 + (int)place % 40; count++) {
            assert(save(storage, count % 2 * CAPACITY) == SPIKEC_DONE);
        }
        if (place < storage->size) {
            wipe_until_cut(storage, place);
        } else {
            memory[START + place - storage->size] ^= 0x10;
        }
        for (int count = 0; count < 50; count++) {
            const int number = (2 + count % 2) * CAPACITY;
            assert(save(storage, number) == SPIKEC_DONE && holds(storage, number));
        }
    }
}

int main(int argc, char **argv) {
    assert(argc == 4);
    page = (uint32_t)atol(argv[2]);
    spikec_storage storage = {START,       (uint32_t)atol(argv[1]), read_block,
                              write_block, page ? erase : NULL,     (uint8_t)atoi(argv[3]),
                              NULL};
    static uint8_t before[sizeof memory], scratch[CAPACITY];
    long cuts = 0;
    for (int number = 0; number < SAVES; number++) {
        memcpy(before, memory, sizeof memory);
        for (long cut = 0; survives_cut(&storage, number, cut); cut++, cuts++) {
            memcpy(memory, before, sizeof memory);
        }
        assert(holds(&storage, number));
    }
    assert(cuts > 30 * SAVES);

    /* Past the wrap of the sequence number, sparing of wear. */
    erasures = 0;
    for (long count = 0; count < 70000; count++) {
        assert(save(&storage, (int)(count % 50)) == SPIKEC_DONE);
        assert(holds(&storage, (int)(count % 50)));
    }
    assert(erasures <= 70000 / (storage.size / 2 / 80));
    writes = 0;
    assert(save(&storage, 49) == SPIKEC_DONE && writes == 0);

    assert(spk_journal_load(&storage, ID + 1, scratch, 0, CAPACITY) == SPIKEC_FOREIGN);
    assert(spk_journal_save(&storage, ID + 1, scratch, 1, 0, CAPACITY) == SPIKEC_FOREIGN);
    assert(spk_journal_load(&storage, ID, scratch, 0, 3) == SPIKEC_TOO_BIG);
    assert(spk_journal_save(&storage, ID, scratch, 1, 0, 3) == SPIKEC_TOO_BIG);
    storage.write = lose_writes;
    assert(save(&storage, 7) == SPIKEC_FAILED && holds(&storage, 49));
    storage.write = write_block;
    for (uint32_t at = 0; at < storage.size; at++) {
        printf("%02x", memory[START + at]);
    }
    assert(spk_journal_wipe(&storage) == SPIKEC_DONE && holds(&storage, -1));
    check_saves_after_damage(&storage);
    return 0;
}
