/* The test firmware: runs the model on what the host sends, and answers with digests.
 * docs/verification.md describes the protocol.
 * No name here ends as one of the model's does, so any prefix is safe beside them. */
#include <stdbool.h>
#include <stddef.h>

#include "model_under_test.h"
#include "spikec_board.h"

enum { PROTOCOL_VERSION = 1, SYNC = 0xA5 };
enum { HELLO, BEGIN, INPUTS, FLOATS, EVENTS, FINISH, TRACE, REFUSED = 0xFF };

static MODEL(state) subject;
static union {
    uint8_t bytes[FRAME_CAPACITY];
    MODEL(input) inputs[FRAME_CAPACITY / sizeof(MODEL(input))];
    float floats[FRAME_CAPACITY / sizeof(float)];
#if TAKES_EVENTS
    MODEL(index) indices[FRAME_CAPACITY / sizeof(MODEL(index))];
#endif
} payload;
static uint32_t frame_crc, case_crc, timer_overhead, cost_worst_sample, cost_low, cost_high;
static uint16_t samples_waiting;

/* Continues zlib's CRC-32, without its inversions, over the `nibbles` lowest nibbles of `value`. */
static uint32_t crc_add(uint32_t crc, uint16_t value, uint8_t nibbles) {
    static const uint32_t table[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4,
        0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
        0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
    };
    crc ^= value;
    do {
        crc = crc >> 4 ^ table[crc & 0xF];
    } while (--nibbles > 0);
    return crc;
}

/* Numbers cross the link lowest byte first. */
static uint32_t receive(uint8_t bytes) {
    uint32_t value = 0;
    for (uint8_t place = 0; place < bytes; place++) {
        const uint8_t byte = board_read();
        frame_crc = crc_add(frame_crc, byte, 2);
        value |= (uint32_t)byte << 8 * place;
    }
    return value;
}

static void send(uint32_t value, uint8_t bytes) {
    for (; bytes > 0; bytes--, value >>= 8) {
        frame_crc = crc_add(frame_crc, (uint8_t)value, 2);
        board_write((uint8_t)value);
    }
}

static void begin_reply(uint8_t command, uint32_t length) {
    board_write(SYNC);
    frame_crc = UINT32_MAX;
    send(command, 1);
    send(length, 4);
}

static void digest_word(void *context, uint16_t word) {
    (void)context;
    case_crc = crc_add(case_crc, word, 4);
}

static void send_word(void *context, uint16_t word) {
    (void)context;
    send(word, 2);
}

/* Adds a timer reading to the case's cost, and returns it without the timer's own share. */
static uint32_t charge(uint32_t reading) {
    const uint32_t cost = reading - timer_overhead;
    cost_low += cost;
    cost_high += cost_low < cost;
    return cost;
}

static void step_done(void) {
    samples_waiting = 0;
    MODEL(trace)(&subject, digest_word, NULL);
}

static void end_sample(uint32_t reading) {
    const uint32_t cost = charge(reading);
    cost_worst_sample = cost > cost_worst_sample ? cost : cost_worst_sample;
    if (++samples_waiting == MODEL_CONSTANT(SAMPLES_PER_STEP)) {
        step_done();
    }
}

static void hello(void) {
    static const char hash[] = HASH_PREFIX;
    begin_reply(HELLO, 5 + sizeof hash - 1);
    send(PROTOCOL_VERSION, 1);
    send(FRAME_CAPACITY, 4);
    for (const char *digit = hash; *digit != 0; digit++) {
        send((uint8_t)*digit, 1);
    }
}

static void begin_case(void) {
    /* The first reading after the timer is switched on can be off. */
    for (uint8_t reading = 0; reading < 2; reading++) {
        board_timer_start();
        timer_overhead = board_timer_stop();
    }
    case_crc = UINT32_MAX;
    cost_worst_sample = cost_low = cost_high = samples_waiting = 0;
    board_timer_start();
    MODEL(reset)(&subject);
    charge(board_timer_stop());
    begin_reply(BEGIN, 0);
}

static void take_samples(uint8_t command, size_t length) {
    const size_t channels = MODEL_CONSTANT(CHANNELS);
    if (command == INPUTS) {
        for (size_t at = 0; at + channels <= length / sizeof *payload.inputs; at += channels) {
            board_timer_start();
            MODEL(step)(&subject, payload.inputs + at);
            end_sample(board_timer_stop());
        }
    } else if (command == FLOATS) {
        for (size_t at = 0; at + channels <= length / sizeof *payload.floats; at += channels) {
            board_timer_start();
            MODEL(step_float)(&subject, payload.floats + at);
            end_sample(board_timer_stop());
        }
    }
#if TAKES_EVENTS
    /* Each sample is the number of its indices, in two bytes, and then the indices. */
    for (size_t at = 0; command == EVENTS && at + 2 <= length;) {
        const size_t count = payload.bytes[at] | (size_t)payload.bytes[at + 1] << 8;
        const MODEL(index) *indices = payload.indices + (at + 2) / sizeof *indices;
        if (count > (length - at - 2) / sizeof *indices) {
            break;
        }
        at += 2 + count * sizeof *indices;
        board_timer_start();
        MODEL(step_events)(&subject, indices, count);
        end_sample(board_timer_stop());
    }
#endif
    begin_reply(command, 4);
    send(~case_crc, 4);
}

static void finish_case(void) {
    board_timer_start();
    MODEL(finish)(&subject);
    const int decision = MODEL(class)(&subject);
    charge(board_timer_stop());
    if (samples_waiting != 0) {
        step_done();
    }
    begin_reply(FINISH, 19);
    send(~case_crc, 4);
    send((uint16_t)decision, 2);
    send(MODEL(confidence)(&subject), 1);
    send(cost_low, 4);
    send(cost_high, 4);
    send(cost_worst_sample, 4);
}

/* Returns the command of the next frame, or REFUSED if that is too long or damaged. */
static uint8_t receive_frame(size_t *length) {
    while (board_read() != SYNC) {
    }
    frame_crc = UINT32_MAX;
    const uint8_t command = (uint8_t)receive(1);
    const uint32_t stated_length = receive(4);
    if (stated_length > FRAME_CAPACITY) {
        return REFUSED;
    }
    *length = (size_t)stated_length;
    for (size_t at = 0; at < *length; at++) {
        payload.bytes[at] = (uint8_t)receive(1);
    }
    const uint32_t expected = ~frame_crc;
    return receive(4) == expected ? command : (uint8_t)REFUSED;
}

int main(void) {
    board_init();
    MODEL(init)(&subject);
    for (;;) {
        size_t length = 0;
        const uint8_t command = receive_frame(&length);
        if (command == HELLO) {
            hello();
        } else if (command == BEGIN) {
            begin_case();
        } else if (command == INPUTS || command == FLOATS || command == EVENTS) {
            take_samples(command, length);
        } else if (command == FINISH) {
            finish_case();
        } else if (command == TRACE) {
            begin_reply(TRACE, UINT32_C(2) * MODEL_CONSTANT(TRACE_WORDS));
            MODEL(trace)(&subject, send_word, NULL);
        } else {
            begin_reply(REFUSED, 0);
        }
        send(~frame_crc, 4);
    }
}
