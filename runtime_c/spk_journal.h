/* A journal of saves that survives a power cut at any write.
 *
 * The region is two banks. Records follow each other in a bank, which spreads the wear; when one
 * does not fit, the other bank starts afresh. The newest sound record counts, and no write touches
 * it. A record is a header of two blocks and then its contents, padded to a block. The header, in
 * every version: "SK", version, 0, model id (4), length (2), sequence (2), CRC-32 of the rest (4).
 */
#ifndef SPK_JOURNAL_H
#define SPK_JOURNAL_H

#include "spk_core.h"
#include "spk_storage.h"

#define SPK_JOURNAL_VERSION 1
#define SPK_JOURNAL_HEADER (2 * SPIKEC_BLOCK)

typedef struct {
    uint32_t address; /* of the contents */
    uint32_t id;
    uint16_t length, sequence;
    uint8_t version;
    bool found;
} spk_record;

SPK_INLINE uint32_t spk_crc(uint32_t crc, const uint8_t *bytes, uint8_t count) {
    for (; count > 0; count--) {
        crc ^= *bytes++;
        for (uint8_t round = 0; round < 8; round++) {
            crc = crc & 1 ? crc >> 1 ^ UINT32_C(0xEDB88320) : crc >> 1;
        }
    }
    return crc;
}

SPK_INLINE uint32_t spk_get_number(const uint8_t *bytes, uint8_t count) {
    uint32_t value = 0;
    while (count > 0) {
        value = value << 8 | bytes[--count];
    }
    return value;
}

SPK_INLINE void spk_put_number(uint8_t *bytes, uint32_t value, uint8_t count) {
    for (; count > 0; count--, value >>= 8) {
        *bytes++ = (uint8_t)value;
    }
}

SPK_INLINE uint32_t spk_bank_size(const spikec_storage *storage) {
    return storage->size / (2 * SPIKEC_BLOCK) * SPIKEC_BLOCK;
}

SPK_INLINE uint32_t spk_whole_blocks(uint16_t length) {
    return ((uint32_t)length + SPIKEC_BLOCK - 1) / SPIKEC_BLOCK * SPIKEC_BLOCK;
}

/* How many of `length` bytes lie in the block that starts `at` bytes in. */
SPK_INLINE uint8_t spk_block_share(uint16_t length, uint32_t at) {
    return (uint8_t)(length - at < SPIKEC_BLOCK ? length - at : SPIKEC_BLOCK);
}

/* The record at `address`, if it is sound and ends by `end`. */
SPK_INLINE spk_record spk_read_record(const spikec_storage *storage, uint32_t address,
                                      uint32_t end) {
    uint8_t header[SPK_JOURNAL_HEADER], block[SPIKEC_BLOCK];
    spk_record record;
    storage->read(storage, address, header);
    storage->read(storage, address + SPIKEC_BLOCK, header + SPIKEC_BLOCK);
    record.address = address + SPK_JOURNAL_HEADER;
    record.version = header[2];
    record.id = spk_get_number(header + 4, 4);
    record.length = (uint16_t)spk_get_number(header + 8, 2);
    record.sequence = (uint16_t)spk_get_number(header + 10, 2);
    record.found = header[0] == 'S' && header[1] == 'K' && record.length <= end - record.address;
    uint32_t crc = spk_crc(UINT32_C(0xFFFFFFFF), header, 12);
    for (uint32_t at = 0; record.found && at < record.length; at += SPIKEC_BLOCK) {
        storage->read(storage, record.address + at, block);
        crc = spk_crc(crc, block, spk_block_share(record.length, at));
    }
    record.found = record.found && ~crc == spk_get_number(header + 12, 4);
    return record;
}

/* Records in a bank count up by one; what follows the last of those is left from earlier use. */
static inline spk_record spk_newest_record(const spikec_storage *storage) {
    const uint32_t bank_size = spk_bank_size(storage);
    spk_record newest;
    memset(&newest, 0, sizeof newest);
    for (uint8_t bank = 0; bank < 2; bank++) {
        const uint32_t start = storage->start + bank * bank_size, end = start + bank_size;
        uint16_t next = 0;
        for (uint32_t address = start; end - address >= SPK_JOURNAL_HEADER;) {
            const spk_record record = spk_read_record(storage, address, end);
            if (!record.found || (address != start && record.sequence != next)) {
                break;
            }
            const uint16_t ahead = (uint16_t)(record.sequence - newest.sequence);
            if (!newest.found || (ahead != 0 && ahead < 0x8000u)) {
                newest = record;
            }
            next = (uint16_t)(record.sequence + 1u);
            address = record.address + spk_whole_blocks(record.length);
        }
    }
    return newest;
}

/* Contents of under `least` bytes are in another layout than this firmware's. */
SPK_INLINE spikec_stored spk_record_suits(const spk_record *record, uint32_t id, size_t least,
                                          size_t capacity) {
    if (!record->found) {
        return SPIKEC_EMPTY;
    }
    if (record->id != id || record->version != SPK_JOURNAL_VERSION || record->length < least) {
        return SPIKEC_FOREIGN;
    }
    return record->length > capacity ? SPIKEC_TOO_BIG : SPIKEC_DONE;
}

/* Whether the storage holds `bytes` at `address`; for NULL, whether it is erased there. */
static inline bool spk_storage_holds(const spikec_storage *storage, uint32_t address,
                                     const uint8_t *bytes, uint32_t length) {
    uint8_t block[SPIKEC_BLOCK];
    for (uint32_t at = 0; at < length; at++) {
        if (at % SPIKEC_BLOCK == 0) {
            storage->read(storage, address + at, block);
        }
        if (block[at % SPIKEC_BLOCK] != (bytes != NULL ? bytes[at] : storage->erased)) {
            return false;
        }
    }
    return true;
}

static inline bool spk_storage_write(const spikec_storage *storage, uint32_t address,
                                     const uint8_t *bytes, uint16_t length) {
    for (uint32_t at = 0; at < length; at += SPIKEC_BLOCK) {
        uint8_t block[SPIKEC_BLOCK];
        memset(block, 0, sizeof block);
        memcpy(block, bytes + at, spk_block_share(length, at));
        storage->write(storage, address + at, block);
    }
    return spk_storage_holds(storage, address, bytes, length);
}

/* Where the next record of `size` bytes goes, made ready for writing. */
SPK_INLINE uint32_t spk_make_room(const spikec_storage *storage, const spk_record *newest,
                                  uint32_t size) {
    const uint32_t bank_size = spk_bank_size(storage), second_bank = storage->start + bank_size;
    uint32_t address = storage->start;
    if (newest->found) {
        const bool in_first = newest->address - SPK_JOURNAL_HEADER < second_bank;
        const uint32_t after = newest->address + spk_whole_blocks(newest->length);
        const uint32_t room = (in_first ? second_bank : second_bank + bank_size) - after;
        if (size <= room &&
            (storage->erase == NULL || spk_storage_holds(storage, after, NULL, size))) {
            return after;
        }
        address = in_first ? second_bank : storage->start;
    }
    if (storage->erase != NULL) {
        storage->erase(storage, address, bank_size);
    }
    return address;
}

/* Memory that is never erased may hide sound records behind one that is damaged or half wiped. One
 * that would pass for the successor of the `size` bytes at `address` is spoilt, by way of `block`.
 */
SPK_INLINE bool spk_spoil_successor(const spikec_storage *storage, uint32_t address, uint32_t size,
                                    uint16_t sequence, uint8_t *block) {
    const uint32_t bank_size = spk_bank_size(storage), second_bank = storage->start + bank_size;
    const uint32_t end = address < second_bank ? second_bank : second_bank + bank_size;
    if (storage->erase != NULL || end - (address + size) < SPK_JOURNAL_HEADER) {
        return true;
    }
    address += size + SPIKEC_BLOCK;
    storage->read(storage, address, block);
    if (spk_get_number(block + 2, 2) != sequence) {
        return true;
    }
    block[2] = (uint8_t)~block[2];
    return spk_storage_write(storage, address, block, SPIKEC_BLOCK);
}

SPK_INLINE spikec_stored spk_journal_save(const spikec_storage *storage, uint32_t id,
                                          const uint8_t *contents, uint16_t length, size_t least,
                                          size_t capacity) {
    const spk_record newest = spk_newest_record(storage);
    const spikec_stored found = spk_record_suits(&newest, id, least, capacity);
    const uint32_t size = SPK_JOURNAL_HEADER + spk_whole_blocks(length);
    if (found != SPIKEC_DONE && found != SPIKEC_EMPTY) {
        return found;
    }
    if (size > spk_bank_size(storage)) {
        return SPIKEC_TOO_BIG;
    }
    if (newest.found && newest.length == length &&
        spk_storage_holds(storage, newest.address, contents, length)) {
        return SPIKEC_DONE;
    }
    uint8_t header[SPK_JOURNAL_HEADER];
    const uint32_t address = spk_make_room(storage, &newest, size);
    if (!spk_spoil_successor(storage, address, size, (uint16_t)(newest.sequence + 2u), header)) {
        return SPIKEC_FAILED;
    }
    header[0] = 'S', header[1] = 'K', header[2] = SPK_JOURNAL_VERSION, header[3] = 0;
    spk_put_number(header + 4, id, 4);
    spk_put_number(header + 8, length, 2);
    spk_put_number(header + 10, newest.sequence + 1u, 2);
    uint32_t crc = spk_crc(UINT32_C(0xFFFFFFFF), header, 12);
    for (uint32_t at = 0; at < length; at += SPIKEC_BLOCK) {
        crc = spk_crc(crc, contents + at, spk_block_share(length, at));
    }
    spk_put_number(header + 12, ~crc, 4);
    const bool kept = spk_storage_write(storage, address + SPK_JOURNAL_HEADER, contents, length) &&
                      spk_storage_write(storage, address, header, sizeof header);
    return kept ? SPIKEC_DONE : SPIKEC_FAILED;
}

SPK_INLINE spikec_stored spk_journal_load(const spikec_storage *storage, uint32_t id,
                                          void *contents, size_t least, size_t capacity) {
    const spk_record newest = spk_newest_record(storage);
    const spikec_stored found = spk_record_suits(&newest, id, least, capacity);
    for (uint32_t at = 0; found == SPIKEC_DONE && at < newest.length; at += SPIKEC_BLOCK) {
        uint8_t block[SPIKEC_BLOCK];
        storage->read(storage, newest.address + at, block);
        memcpy((uint8_t *)contents + at, block, spk_block_share(newest.length, at));
    }
    return found;
}

/* Clears all of both banks, so that nothing of what was learned stays readable. */
SPK_INLINE spikec_stored spk_journal_wipe(const spikec_storage *storage) {
    const uint32_t bank_size = spk_bank_size(storage);
    if (storage->erase != NULL) {
        storage->erase(storage, storage->start, bank_size);
        storage->erase(storage, storage->start + bank_size, bank_size);
    } else {
        uint8_t blank[SPIKEC_BLOCK];
        memset(blank, storage->erased, sizeof blank);
        for (uint32_t at = 0; at < 2 * bank_size; at += SPIKEC_BLOCK) {
            storage->write(storage, storage->start + at, blank);
        }
    }
    return spk_newest_record(storage).found ? SPIKEC_FAILED : SPIKEC_DONE;
}

#endif
