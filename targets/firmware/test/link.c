/* Frames, and the commands that every kind of model answers. */
#include "link.h"

enum { PROTOCOL_VERSION = 1, SYNC = 0xA5 };

MODEL(state) subject;
frame_payload payload;
uint32_t timer_overhead;
static uint32_t frame_crc;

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

void send(uint32_t value, uint8_t bytes) {
    for (; bytes > 0; bytes--, value >>= 8) {
        frame_crc = crc_add(frame_crc, (uint8_t)value, 2);
        board_write((uint8_t)value);
    }
}

void begin_reply(uint8_t command, uint32_t length) {
    board_write(SYNC);
    frame_crc = UINT32_MAX;
    send(command, 1);
    send(length, 4);
}

static void digest_word(void *crc, uint16_t word) {
    *(uint32_t *)crc = crc_add(*(uint32_t *)crc, word, 4);
}

uint32_t digest_of(uint16_t word, uint32_t crc) {
    return ~crc_add(~crc, word, 4);
}

uint32_t digest(uint32_t crc) {
    crc = ~crc;
    MODEL(trace)(&subject, digest_word, &crc);
    return ~crc;
}

static void count_word(void *count, uint16_t word) {
    (void)word;
    ++*(uint32_t *)count;
}

static void send_word(void *context, uint16_t word) {
    (void)context;
    send(word, 2);
}

static void send_words(void) {
    uint32_t words = 0;
    MODEL(trace)(&subject, count_word, &words);
    begin_reply(TRACE, 2 * words);
    MODEL(trace)(&subject, send_word, NULL);
}

static void hello(void) {
    static const char hash[] = IDENTITY;
    /* The first reading after the timer is switched on can be off. */
    for (uint8_t reading = 0; reading < 2; reading++) {
        board_timer_start();
        timer_overhead = board_timer_stop();
    }
    begin_reply(HELLO, 5 + sizeof hash - 1);
    send(PROTOCOL_VERSION, 1);
    send(FRAME_CAPACITY, 4);
    for (const char *digit = hash; *digit != 0; digit++) {
        send((uint8_t)*digit, 1);
    }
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
    /* Until it is greeted it refuses everything, so the host notices a reset. */
    for (bool greeted = false;;) {
        size_t length = 0;
        const uint8_t command = receive_frame(&length);
        if (command == HELLO) {
            hello();
            greeted = true;
        } else if (!greeted) {
            begin_reply(REFUSED, 0);
        } else if (command == TRACE) {
            send_words();
        } else if (!serve(command, length)) {
            begin_reply(REFUSED, 0);
        }
        send(~frame_crc, 4);
    }
}
