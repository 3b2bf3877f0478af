/* The calls of a winner-take-all network, numbered as in targets/hmm_script.py. */
#include "calls.h"

enum {
    RESET = FIRST_OF_KIND,
    STEP,
    STEP_FLOAT,
    STEP_EVENTS,
    STEP_BITS,
    ANSWER,
    SET_LEARNING,
    SEED,
    MOVE,
    PREDICT,
    ASSUME,
    REPLAY,
    STEP_COUNTS,
};

size_t bytes_read_by(uint8_t operation) {
    if (operation == SET_LEARNING || operation == SEED || operation == MOVE ||
        operation == ASSUME) {
        return sizeof(int32_t);
    }
    return operation == STEP_BITS ? (MODEL_CONSTANT(CHANNELS) + 7) / 8 : SAMPLE_BYTES(operation);
}

/* A call that changes the class is timed up to the decision. */
#define DECIDED(statement) TIMED(statement; result = MODEL(class)(&subject))

int32_t call_of_kind(uint8_t operation, const void *arguments, size_t size) {
    const int32_t *number = (const int32_t *)arguments;
    int result = MODEL(class)(&subject);
    (void)size;
    switch (operation) {
    case RESET:
        DECIDED(MODEL(reset)(&subject));
        break;
    case STEP:
        DECIDED(MODEL(step)(&subject, (const MODEL(input) *)arguments));
        break;
    case STEP_FLOAT:
        DECIDED(MODEL(step_float)(&subject, (const float *)arguments));
        break;
#ifdef TAKES_COUNTS
    case STEP_COUNTS:
        DECIDED(MODEL(step_counts)(&subject, (const int16_t *)arguments));
        break;
#endif
#if TAKES_EVENTS
    case STEP_EVENTS:
        DECIDED(MODEL(step_events)(&subject, (const MODEL(index) *)arguments,
                                   size / sizeof(MODEL(index))));
        break;
    case STEP_BITS:
        DECIDED(MODEL(step_bits)(&subject, (const uint8_t *)arguments));
        break;
#endif
    case ANSWER: {
        uint32_t surprise;
        TIMED(MODEL(finish)(&subject); result = MODEL(confidence)(&subject);
              surprise = MODEL(surprise)(&subject));
        return result + (int32_t)(surprise & UINT32_C(0xFFFFFF)) * 128;
    }
#if MODEL_CONSTANT(LEARNS)
    case SET_LEARNING:
        MODEL(set_learning)(&subject, *number != 0);
        break;
#endif
    case SEED:
        MODEL(seed)(&subject, (uint16_t)*number);
        break;
    case MOVE:
        MODEL(move)(&subject, (int)*number);
        break;
    case PREDICT:
        DECIDED(MODEL(predict)(&subject));
        break;
    case ASSUME:
        DECIDED(MODEL(assume)(&subject, (int)*number));
        break;
    case REPLAY:
        DECIDED(MODEL(replay)(&subject));
        break;
    default:
        break;
    }
    return result;
}
