/* Delays of more than one step: what is on its way waits in a ring. */
#ifndef SPK_DELAY_H
#define SPK_DELAY_H

#include "spk_core.h"

/* Moves the `bytes` in the ring's `slot` to `due`, and puts `latest` in their place. */
SPK_INLINE void spk_delay(void *due, const void *latest, size_t bytes, void *ring, uint8_t slot) {
    uint8_t *oldest = (uint8_t *)ring + slot * bytes;
    memcpy(due, oldest, bytes);
    memcpy(oldest, latest, bytes);
}

SPK_INLINE void spk_next_slot(uint8_t *slot, unsigned slots) {
    *slot = (uint8_t)(*slot + 1u == slots ? 0u : *slot + 1u);
}

#endif
