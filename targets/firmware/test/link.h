/* The test firmware: runs the model on what the host sends, and answers with digests.
 * docs/verification.md describes the protocol.
 * No name here ends as one of the model's does, so any prefix is safe beside them. */
#ifndef LINK_H
#define LINK_H

#include <stdbool.h>
#include <stddef.h>

#include "model_under_test.h"
#include "spikec_board.h"

enum { HELLO, BEGIN, INPUTS, FLOATS, EVENTS, FINISH, TRACE, CALLS, COUNTS, REFUSED = 0xFF };

typedef union {
    uint8_t bytes[FRAME_CAPACITY];
    MODEL(input) inputs[FRAME_CAPACITY / sizeof(MODEL(input))];
    float floats[FRAME_CAPACITY / sizeof(float)];
#if TAKES_EVENTS
    MODEL(index) indices[FRAME_CAPACITY / sizeof(MODEL(index))];
#endif
} frame_payload;

extern MODEL(state) subject;
extern frame_payload payload;
extern uint32_t timer_overhead;

/* Starts the answer to a command; `send` then gives its `length` bytes, lowest first. */
void begin_reply(uint8_t command, uint32_t length);
void send(uint32_t value, uint8_t bytes);

/* Continues a CRC-32, which starts from 0, over the model's state. */
uint32_t digest(uint32_t crc);
/* The same over one word. */
uint32_t digest_of(uint16_t word, uint32_t crc);

/* Answers a command that is particular to the kind of model. False if it is none. */
bool serve(uint8_t command, size_t length);

#endif
