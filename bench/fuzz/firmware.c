/* A board for libFuzzer: the test firmware's store and its serial input come from the fuzzer.
 *
 * An input is a byte of flags, then pieces that each follow their length in two bytes. The first
 * piece goes into the store, and the others over the link. A fuzzer cannot guess a CRC, so by the
 * flags a piece is wrapped as a sound record or frame, or is left raw. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "link.h"
#include "spk_journal.h"

enum { RAW_STORE = 1, RAW_LINK = 2, IS_FLASH = 4, OVER_TRAINED = 8 };
enum { LONGEST_INPUT = 4096, FRAME_OVERHEAD = 10 };

int firmware_main(void);

static uint8_t line[LONGEST_INPUT * FRAME_OVERHEAD], flags;
static size_t line_length, line_at;
static jmp_buf line_ended;

void board_init(void) {
}

void board_flush(void) {
}

void board_timer_start(void) {
}

uint32_t board_timer_stop(void) {
    return 0;
}

void board_write(uint8_t byte) {
    (void)byte;
}

uint8_t board_read(void) {
    if (line_at == line_length) {
        longjmp(line_ended, 1);
    }
    return line[line_at++];
}

static void add_frame(uint8_t command, const uint8_t *payload, size_t length) {
    uint8_t *frame = line + line_length;
    uint32_t crc = UINT32_MAX;
    frame[0] = 0xA5, frame[1] = command;
    spk_put_number(frame + 2, (uint32_t)length, 4);
    memcpy(frame + 6, payload, length);
    for (size_t at = 1; at < 6 + length; at++) {
        crc = spk_crc(crc, frame + at, 1);
    }
    spk_put_number(frame + 6 + length, ~crc, 4);
    line_length += length + FRAME_OVERHEAD;
}

#if STORE_SIZE
static uint8_t memory[STORE_SIZE];

static void read_block(const spikec_storage *storage, uint32_t address, uint8_t *block) {
    memcpy(block, memory + (address - storage->start), SPIKEC_BLOCK);
}

static void write_block(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    memcpy(memory + (address - storage->start), block, SPIKEC_BLOCK);
}

static void erase(const spikec_storage *storage, uint32_t address, uint32_t size) {
    memset(memory + (address - storage->start), storage->erased, size);
}

spikec_storage board_storage(uint32_t start, uint32_t size) {
    const spikec_storage storage = {
        start, size, read_block, write_block, flags & IS_FLASH ? erase : NULL, 0xFF, NULL};
    return storage;
}

/* With OVER_TRAINED the piece is differences from what the model would save untaught. */
static void fill_store(const uint8_t *piece, size_t length) {
    static const uint8_t load[4] = {2};
    static uint8_t contents[STORE_SIZE];
    const spikec_storage storage = board_storage(STORE_START, STORE_SIZE);
    size_t size = length < STORE_SIZE ? length : STORE_SIZE;
    memset(memory, 0xFF, sizeof memory);
    memcpy(contents, piece, size);
    if (flags & OVER_TRAINED) {
        MODEL(init)(&subject);
        const uint8_t *trained = MODEL(learned)(&subject, &size);
        for (size_t at = 0; at < size; at++) {
            contents[at] = trained[at] ^ (at < length ? piece[at] : 0);
        }
    }
    if (flags & RAW_STORE) {
        memcpy(memory, contents, size);
    } else {
        spk_journal_save(&storage, MODEL_CONSTANT(ID), contents, (uint16_t)size, 0, STORE_SIZE);
    }
    add_frame(CALLS, load, sizeof load);
}
#else
#define fill_store(piece, length)
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (clock() / CLOCKS_PER_SEC >= CPU_SECONDS) {
        raise(SIGUSR1); /* libFuzzer's own limit counts the time that others take too */
    }
    if (size == 0 || size > LONGEST_INPUT) {
        return -1;
    }
    flags = data[0];
    line_length = line_at = 0;
    add_frame(HELLO, data, 0);
    for (size_t at = 1, length; at + 2 < size; at += length) {
        const bool is_first = at == 1;
        length = spk_get_number(data + at, 2);
        at += 2;
        length = length < size - at ? length : size - at;
        if (is_first) {
            fill_store(data + at, length);
        } else if (flags & RAW_LINK) {
            memcpy(line + line_length, data + at, length);
            line_length += length;
        } else if (length > 0) {
            add_frame(data[at], data + at + 1, length - 1);
        }
    }
    if (setjmp(line_ended) == 0) {
        firmware_main();
    }
    return 0;
}
