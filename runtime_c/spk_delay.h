/* Delays. Past one step, what is on its way waits in a ring. */
#ifndef SPK_DELAY_H
#define SPK_DELAY_H

#include "spk_spikes.h"

/* Moves the `bytes` in the ring's `slot` to `due`, and puts `latest` in their place. */
SPK_INLINE void spk_delay(void *due, const void *latest, size_t bytes, void *ring, uint8_t slot) {
    uint8_t *oldest = (uint8_t *)ring + slot * bytes;
    memcpy(due, oldest, bytes);
    memcpy(oldest, latest, bytes);
}

/* Copies only as much of a list as holds spikes. Returns how many. */
SPK_INLINE uint16_t spk_copy_spikes(void *to, const spk_spikes *spikes) {
    spk_spikes copy = spk_spike_list(to, spk_index_size(spikes), 0);
    for (const uint8_t *at = spikes->first; at != spikes->end; at += spk_index_size(spikes)) {
        spk_add_spike(&copy, spk_spike_at(spikes, at));
    }
    return spk_spike_count(spikes);
}

SPK_INLINE void spk_next_slot(uint8_t *slot, unsigned slots) {
    *slot = (uint8_t)(*slot + 1u == slots ? 0u : *slot + 1u);
}

#endif
