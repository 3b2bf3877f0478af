/* Shows a model's state to a visitor as 16-bit words, in an order that no layout changes. */
#ifndef SPK_TRACE_H
#define SPK_TRACE_H

#include "spk_neurons.h"

typedef struct {
    void (*visit)(void *context, uint16_t bits);
    void *context;
} spk_tracer;

SPK_INLINE void spk_trace_word(const spk_tracer *tracer, uint16_t bits) {
    tracer->visit(tracer->context, bits);
}

SPK_INLINE void spk_trace_values(const spk_tracer *tracer, const int16_t *values, unsigned count) {
    while (count-- > 0) {
        spk_trace_word(tracer, (uint16_t)*values++);
    }
}

/* Each score's lower half, then its upper. */
SPK_INLINE void spk_trace_scores(const spk_tracer *tracer, const int32_t *scores, unsigned count) {
    for (; count > 0; count--, scores++) {
        spk_trace_word(tracer, (uint16_t)*scores);
        spk_trace_word(tracer, (uint16_t)((uint32_t)*scores >> 16));
    }
}

/* Every voltage, then every current, then every reset trace. */
SPK_INLINE void spk_trace_neurons(const spk_tracer *tracer, const spk_neurons *neurons) {
    for (unsigned state = 0; state < spk_states(neurons); state++) {
        for (unsigned neuron = 0; neuron < neurons->size; neuron++) {
            spk_trace_word(tracer, (uint16_t)*spk_state(neurons, spk_cell(neurons, neuron), state));
        }
    }
}

#define SPK_TRACE_BLOCK 8u

/* A bit a neuron, sixteen to a word, from the lowest bit up. Each pass over the list fills a
 * block of words. */
SPK_INLINE void spk_trace_spikes(const spk_tracer *tracer, const void *indices, size_t index_size,
                                 unsigned count, unsigned size) {
    const unsigned words = (size + 15) / 16;
    for (unsigned first = 0; first < words; first += SPK_TRACE_BLOCK) {
        uint16_t block[SPK_TRACE_BLOCK];
        memset(block, 0, sizeof block);
        for (unsigned spike = 0; spike < count; spike++) {
            const unsigned neuron = spk_index_at(indices, index_size, spike);
            const unsigned place = neuron / 16 - first;
            if (place < SPK_TRACE_BLOCK) {
                block[place] = (uint16_t)(block[place] ^ 1u << neuron % 16);
            }
        }
        for (unsigned place = 0; place < SPK_TRACE_BLOCK && first + place < words; place++) {
            spk_trace_word(tracer, block[place]);
        }
    }
}

#endif
