/* The spikes of one step, as a list of the neurons that fired, in any order. */
#ifndef SPK_SPIKES_H
#define SPK_SPIKES_H

#include "spk_core.h"

typedef struct {
    uint8_t *first;
    uint8_t *end;
    bool wide; /* indices are uint16_t, for more than 256 neurons; otherwise uint8_t */
} spk_spikes;

SPK_INLINE unsigned spk_index_size(const spk_spikes *spikes) {
    return spikes->wide ? 2u : 1u;
}

/* The list in `indices` that holds `count` spikes, each `index_size` bytes. */
SPK_INLINE spk_spikes spk_spike_list(void *indices, size_t index_size, unsigned count) {
    spk_spikes spikes;
    spikes.first = (uint8_t *)indices;
    spikes.end = spikes.first + count * index_size;
    spikes.wide = index_size > 1;
    return spikes;
}

SPK_INLINE bool spk_silent(const spk_spikes *spikes) {
    return spikes->end == spikes->first;
}

SPK_INLINE uint16_t spk_spike_count(const spk_spikes *spikes) {
    return (uint16_t)((size_t)(spikes->end - spikes->first) / spk_index_size(spikes));
}

/* The index at `place` in an array of uint8_t or uint16_t. */
SPK_INLINE unsigned spk_index_at(const void *indices, size_t index_size, size_t place) {
    return index_size > 1 ? (unsigned)((const uint16_t *)indices)[place]
                          : (unsigned)((const uint8_t *)indices)[place];
}

/* The neuron at `at`, which steps from `first` to `end` by spk_index_size. */
SPK_INLINE unsigned spk_spike_at(const spk_spikes *spikes, const uint8_t *at) {
    return spikes->wide ? (unsigned)*(const uint16_t *)(const void *)at : (unsigned)*at;
}

SPK_INLINE void spk_add_spike(spk_spikes *spikes, unsigned neuron) {
#if SPK_DSP || SPK_THUMB
    /* Keeps a branch around firing. As conditional instructions, every neuron would pay for it. */
    __asm__ volatile("");
#endif
    if (spikes->wide) {
        *(uint16_t *)(void *)spikes->end = (uint16_t)neuron;
    } else {
        *spikes->end = (uint8_t)neuron;
    }
    spikes->end += spk_index_size(spikes);
}

#endif
