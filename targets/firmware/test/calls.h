/* The models that learn are tested call by call, since each call builds on all before it. */
#ifndef CALLS_H
#define CALLS_H

#include "link.h"

/* Each kind numbers its own operations from FIRST_OF_KIND. */
enum { CALL_START, CALL_SAVE, CALL_LOAD, CALL_WIPE, FIRST_OF_KIND };

extern uint32_t call_cost;

/* Runs a statement, and leaves its cost in `call_cost`. */
#define TIMED(statement)                                                                           \
    do {                                                                                           \
        board_timer_start();                                                                       \
        statement;                                                                                 \
        call_cost = board_timer_stop() - timer_overhead;                                           \
    } while (0)

/* What a kind's STEP, STEP_FLOAT or STEP_COUNTS reads; 0 for any other operation. */
#define SAMPLE_BYTES(operation)                                                                    \
    (MODEL_CONSTANT(CHANNELS) * ((operation) == STEP          ? sizeof(MODEL(input))               \
                                 : (operation) == STEP_FLOAT  ? sizeof(float)                      \
                                 : (operation) == STEP_COUNTS ? sizeof(int16_t)                    \
                                                              : 0))

/* How many bytes of arguments an operation reads, whatever their stated size. Not a switch, which
 * on an AVR would become a table in RAM. */
size_t bytes_read_by(uint8_t operation);

/* Makes one call of the model's, and returns its result. `arguments` is aligned to four bytes. */
int32_t call_of_kind(uint8_t operation, const void *arguments, size_t size);

#endif
