/* A population that cannot fire without input sleeps, and only counts steps until input comes. */
#ifndef SPK_SLEEP_H
#define SPK_SLEEP_H

#include "spk_neurons.h"

typedef struct {
    void *slept; /* a uint8_t if that can hold `longest`, and otherwise a uint16_t */
    /* In flash. A row holds the decay of each state, then, if there is a current, its effect on
     * the voltage. Rows are for 1 to stride - 1 steps, then for each multiple of the stride. */
    const uint16_t *table;
    unsigned stride;
    unsigned longest;
    int16_t calm_current;
} spk_sleep;

SPK_INLINE unsigned spk_slept(const spk_sleep *sleep) {
    return sleep->longest < 256 ? (unsigned)*(uint8_t *)sleep->slept
                                : (unsigned)*(uint16_t *)sleep->slept;
}

SPK_INLINE void spk_set_slept(const spk_sleep *sleep, unsigned steps) {
    if (sleep->longest < 256) {
        *(uint8_t *)sleep->slept = (uint8_t)steps;
    } else {
        *(uint16_t *)sleep->slept = (uint16_t)steps;
    }
}

/* Whether no neuron can reach its threshold unaided. */
SPK_INLINE bool spk_calm(const spk_neurons *neurons, const spk_sleep *sleep) {
    /* A reset to zero has already left every voltage under the threshold. */
    const bool may_be_over = neurons->reset != SPK_RESET_ZERO;
    for (unsigned neuron = 0; neuron < neurons->size; neuron++) {
        int16_t *cell = spk_cell(neurons, neuron);
        if (may_be_over && *cell >= neurons->threshold.all) {
            return false;
        }
        if (neurons->current != SPK_NO_CURRENT &&
            *spk_state(neurons, cell, 1) > sleep->calm_current) {
            return false;
        }
    }
    return true;
}

/* On a step without input: sleeps through it if that is safe, and says whether it did. */
SPK_INLINE bool spk_sleeps(const spk_neurons *neurons, const spk_sleep *sleep) {
    const unsigned slept = spk_slept(sleep);
    if (slept == 0 && !spk_calm(neurons, sleep)) {
        return false;
    }
    if (slept < sleep->longest) {
        spk_set_slept(sleep, slept + 1);
    }
    return true;
}

SPK_INLINE void spk_jump(const spk_neurons *neurons, const uint16_t *row) {
    const bool has_current = neurons->current != SPK_NO_CURRENT;
    const unsigned states = spk_states(neurons);
    const uint16_t decay = spk_flash_u16(row), trace_decay = spk_flash_u16(row + states - 1);
    const uint16_t current_decay = has_current ? spk_flash_u16(row + 1) : 0;
    const uint16_t cross = has_current ? spk_flash_u16(row + states) : 0;
    /* The commonest gap is one step, and its factor is usually in 256ths. */
    if (SPK_AVR && states == 1 && decay % 256 == 0) {
        int16_t *cell = neurons->cells;
        do {
            *cell = spk_decay_coarsely(*cell, (uint8_t)(decay >> 8));
        } while (++cell != neurons->cells + neurons->size);
        return;
    }
    for (unsigned neuron = 0; neuron < neurons->size; neuron++) {
        int16_t *cell = spk_cell(neurons, neuron);
        int16_t voltage = spk_decay(*cell, decay);
        if (has_current) {
            int16_t *current = spk_state(neurons, cell, 1);
            voltage = spk_saturate(voltage + (*current * (int32_t)cross >> 8));
            *current = spk_decay(*current, current_decay);
        }
        *cell = voltage;
        if (neurons->reset == SPK_RESET_TRACE) {
            int16_t *trace = spk_reset_trace(neurons, cell);
            *trace = spk_decay(*trace, trace_decay);
        }
    }
}

/* Catches up on slept steps, if any: one jump over whole strides, then one over the rest. */
SPK_INLINE void spk_wake(const spk_neurons *neurons, const spk_sleep *sleep) {
    const unsigned row_size = spk_states(neurons) + (neurons->current != SPK_NO_CURRENT);
    unsigned slept = spk_slept(sleep);
    while (slept != 0) {
        unsigned row = slept - 1;
        if (slept >= sleep->stride) {
            row = sleep->stride - 2 + slept / sleep->stride;
            slept %= sleep->stride;
        } else {
            slept = 0;
        }
        spk_jump(neurons, sleep->table + row * row_size);
        spk_set_slept(sleep, 0);
    }
}

#endif
