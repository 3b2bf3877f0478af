/* The calls of a rank-order matcher, numbered as in targets/rank_script.py. */
#include "calls.h"

enum {
    RESET = FIRST_OF_KIND,
    SPIKE,
    STEP,
    STEP_FLOAT,
    END_CASE,
    ANSWER,
    DRIFT,
    LEARN,
    LEARN_LOGGED,
    FORGET,
    STEP_COUNTS,
};

size_t bytes_read_by(uint8_t operation) {
    if (operation == SPIKE || operation == LEARN || operation == FORGET) {
        return sizeof(int16_t);
    }
    return operation == LEARN_LOGGED ? 2 * sizeof(int16_t) : SAMPLE_BYTES(operation);
}

int32_t call_of_kind(uint8_t operation, const void *arguments, size_t size) {
    const int16_t *numbers = (const int16_t *)arguments;
    int result = 0;
    (void)size;
    switch (operation) {
    case RESET:
        TIMED(MODEL(reset)(&subject));
        break;
    case SPIKE:
        TIMED(result = MODEL(spike)(&subject, (uint8_t)numbers[0]));
        break;
    case STEP:
        TIMED(MODEL(step)(&subject, (const MODEL(input) *)arguments);
              result = MODEL(class)(&subject));
        break;
#if TAKES_FLOATS
    case STEP_FLOAT:
        TIMED(MODEL(step_float)(&subject, (const float *)arguments);
              result = MODEL(class)(&subject));
        break;
#endif
#ifdef TAKES_COUNTS
    case STEP_COUNTS:
        TIMED(MODEL(step_counts)(&subject, numbers); result = MODEL(class)(&subject));
        break;
#endif
    case END_CASE:
        TIMED(MODEL(finish)(&subject); result = MODEL(class)(&subject));
        break;
    case ANSWER: {
        const MODEL(result) answer = MODEL(answer)(&subject);
        return (int32_t)answer.status + 4 * answer.provisional + 8 * MODEL(confidence)(&subject) +
               INT32_C(1024) * (answer.first + 1) + INT32_C(262144) * (answer.second + 1);
    }
    case DRIFT:
        return MODEL(drift)(&subject);
    case LEARN:
        TIMED(result = (int)MODEL(learn)(&subject, numbers[0]));
        break;
    case LEARN_LOGGED:
        TIMED(result = (int)MODEL(learn_logged)(&subject, (uint8_t)numbers[0], numbers[1]));
        break;
    case FORGET:
        TIMED(MODEL(forget)(&subject, numbers[0]));
        break;
    default:
        break;
    }
    return result;
}
