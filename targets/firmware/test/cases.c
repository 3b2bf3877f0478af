/* The commands of a neuron network: whole cases, each with one chained digest. */
#include "link.h"

static uint32_t case_crc, cost_worst_sample, cost_low, cost_high;
static uint16_t samples_waiting;

/* Adds a timer reading to the case's cost, and returns it without the timer's own share. */
static uint32_t charge(uint32_t reading) {
    const uint32_t cost = reading - timer_overhead;
    cost_low += cost;
    cost_high += cost_low < cost;
    return cost;
}

static void step_done(void) {
    samples_waiting = 0;
    case_crc = digest(case_crc);
}

/* Chains a recogniser's event, if there is one, before its step's state. Returns the cost. */
static uint32_t poll_event(void) {
#ifdef RECOGNISES
    board_timer_start();
    const int raised = MODEL(event)(&subject);
    const uint32_t cost = charge(board_timer_stop());
    if (raised != MODEL_CONSTANT(NONE)) {
        case_crc = digest_of((uint16_t)raised, case_crc);
    }
    return cost;
#else
    return 0;
#endif
}

static void end_sample(uint32_t reading) {
    const uint32_t cost = charge(reading) + poll_event();
    cost_worst_sample = cost > cost_worst_sample ? cost : cost_worst_sample;
    if (++samples_waiting == MODEL_CONSTANT(SAMPLES_PER_STEP)) {
        step_done();
    }
}

static void begin_case(void) {
    case_crc = 0;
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
#ifdef TAKES_COUNTS
    for (size_t at = 0; command == COUNTS && at + channels <= length / sizeof(int16_t);
         at += channels) {
        board_timer_start();
        MODEL(step_counts)(&subject, payload.inputs + at);
        end_sample(board_timer_stop());
    }
#endif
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
    send(case_crc, 4);
}

static void finish_case(void) {
    board_timer_start();
    MODEL(finish)(&subject);
    const int decision = MODEL(class)(&subject);
    charge(board_timer_stop());
    if (samples_waiting != 0) {
        poll_event();
        step_done();
    }
    begin_reply(FINISH, 19);
    send(case_crc, 4);
    send((uint16_t)decision, 2);
    send(MODEL(confidence)(&subject), 1);
    send(cost_low, 4);
    send(cost_high, 4);
    send(cost_worst_sample, 4);
}

bool serve(uint8_t command, size_t length) {
    if (command == BEGIN) {
        begin_case();
    } else if (command == INPUTS || command == FLOATS || command == EVENTS || command == COUNTS) {
        take_samples(command, length);
    } else if (command == FINISH) {
        finish_case();
    } else {
        return false;
    }
    return true;
}
