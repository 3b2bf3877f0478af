/* Neurons that fire once for each threshold in their voltage, and keep the rest. */
#ifndef SPK_ENCODER_COUNTS_H
#define SPK_ENCODER_COUNTS_H

#include "spk_neurons.h"

typedef struct {
    unsigned threshold_bits; /* the threshold is this power of two */
    uint16_t most;
    int16_t *counts;
} spk_counter;

/* One step of one neuron. */
SPK_INLINE void spk_count(const spk_counter *counter, const spk_neurons *neurons, unsigned neuron,
                          int32_t drive) {
    int16_t *const cell = neurons->cells + neuron, *const spikes = counter->counts + neuron;
    const unsigned bits = counter->threshold_bits;
    const int32_t charged = spk_decay(*cell, spk_value(&neurons->decay, neuron)) + drive;
#if SPK_THUMB
    /* The usual case needs neither limit. */
    const uint32_t held = (uint32_t)charged >> bits, most_held = 32767u >> bits;
    if (held <= (counter->most < most_held ? counter->most : most_held)) {
        *cell = (int16_t)((unsigned)charged & ((1u << bits) - 1));
        *spikes = (int16_t)held;
        return;
    }
    if (charged >> 15 == -1) {
        *cell = (int16_t)charged;
        *spikes = 0;
        return;
    }
#endif
    const int voltage = spk_saturate(charged);
    unsigned count = voltage < 0 ? 0u : (unsigned)voltage >> bits;
    count = count > counter->most ? counter->most : count;
    *cell = (int16_t)(voltage - (int)(count << bits));
    *spikes = (int16_t)count;
}

#if SPK_DSP
typedef uint32_t SPK_MAY_ALIAS spk_state_pair;

/* The twin of two calls of spk_count. USAT16 caps both voltages at `bits` bits, which must be just
 * what the most spikes take. */
SPK_INLINE void spk_count_pair_dsp(const spk_counter *counter, const spk_neurons *neurons,
                                   unsigned neuron, int32_t first, int32_t second, unsigned bits) {
    spk_state_pair *const cells = (spk_state_pair *)(void *)(neurons->cells + neuron);
    const uint32_t rest = ((1u << counter->threshold_bits) - 1) * 0x10001u;
    uint32_t voltages = *cells, spent;
    __asm__("smlawb %0, %1, %2, %0"
            : "+r"(first)
            : "r"(spk_value(&neurons->decay, neuron)), "r"(voltages));
    __asm__("smlawt %0, %1, %2, %0"
            : "+r"(second)
            : "r"(spk_value(&neurons->decay, neuron + 1)), "r"(voltages));
    __asm__("ssat %1, #16, %1\n ssat %2, #16, %2\n pkhbt %0, %1, %2, lsl #16"
            : "=r"(voltages), "+r"(first), "+r"(second));
    __asm__("usat16 %0, %1, %2" : "=r"(spent) : "n"(bits), "r"(voltages));
    spent &= ~rest;
    /* No lane borrows: each is spent only as far as it is positive. */
    *cells = voltages - spent;
    *(spk_state_pair *)(void *)(counter->counts + neuron) = spent >> counter->threshold_bits;
}
#endif

/* One step of an even neuron, and of the next if there is one. */
SPK_INLINE void spk_count_two(const spk_counter *counter, const spk_neurons *neurons,
                              unsigned neuron, int32_t first, int32_t second) {
    const bool both = neurons->size % 2 == 0 || neuron + 1 < neurons->size;
#if SPK_DSP
    const unsigned levels = counter->most + 1u;
    const unsigned bits = counter->threshold_bits + (unsigned)__builtin_ctz(levels);
    if (SPK_KNOWN(bits) && both && (levels & counter->most) == 0) {
        spk_count_pair_dsp(counter, neurons, neuron, first, second, bits < 15 ? bits : 15);
        return;
    }
#endif
    spk_count(counter, neurons, neuron, first);
    if (both) {
        spk_count(counter, neurons, neuron + 1, second);
    }
}

#endif
