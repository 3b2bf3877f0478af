/* A frame of calls. Each is an operation, a spare byte, the size of its arguments in two bytes,
 * and those, padded to four bytes. Each is answered with its result, its cost and a digest. */
#include "calls.h"

uint32_t call_cost;

static int32_t call(uint8_t operation, const void *arguments, size_t size) {
    call_cost = 0;
    if (operation == CALL_START) {
        MODEL(init)(&subject);
        return 0;
    }
#if STORE_SIZE
    const spikec_storage storage = board_storage(STORE_START, STORE_SIZE);
    spikec_stored result;
    if (operation == CALL_SAVE) {
        TIMED(result = MODEL(save)(&subject, &storage));
        return (int32_t)result;
    }
    if (operation == CALL_LOAD) {
        TIMED(result = MODEL(load)(&subject, &storage));
        return (int32_t)result;
    }
    if (operation == CALL_WIPE) {
        return (int32_t)MODEL(wipe)(&storage);
    }
#endif
    return call_of_kind(operation, arguments, size);
}

static size_t argument_size(size_t at) {
    return payload.bytes[at + 2] | (size_t)payload.bytes[at + 3] << 8;
}

static size_t after_call(size_t at) {
    return at + 4 + (argument_size(at) + 3) / 4 * 4;
}

static bool is_whole_call(size_t at, size_t length) {
    return at + 4 <= length && argument_size(at) <= length - at - 4 &&
           argument_size(at) >= bytes_read_by(payload.bytes[at]);
}

bool serve(uint8_t command, size_t length) {
    uint32_t count = 0;
    size_t end = 0;
    for (; is_whole_call(end, length); end = after_call(end)) {
        count++;
    }
    if (command != CALLS || end != length) {
        return false;
    }
    begin_reply(CALLS, 12 * count);
    for (size_t at = 0; at < length; at = after_call(at)) {
        board_flush(); /* a serial interrupt would be counted as the model's work */
        send((uint32_t)call(payload.bytes[at], payload.bytes + at + 4, argument_size(at)), 4);
        send(call_cost, 4);
        send(digest(0), 4);
    }
    return true;
}
