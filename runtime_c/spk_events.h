/* A connection's input as events, whether it is a list of spikes or an array of counts or values.
 * Zeros make no event. */
#ifndef SPK_EVENTS_H
#define SPK_EVENTS_H

#include "spk_fixed.h"
#include "spk_spikes.h"
#include "spk_unroll.h"

typedef struct {
    bool listed;
    spk_spikes spikes;
    const int16_t *values;
    unsigned next, count, shift;
    /* The event that spk_next_event has found. */
    unsigned index;
    int32_t amount;
} spk_events;

/* Each value is divided by 2 to the `shift`, and rounded. */
SPK_INLINE spk_events spk_value_events(const int16_t *values, unsigned count, unsigned shift) {
    spk_events events;
    events.listed = events.spikes.wide = false;
    events.spikes.first = events.spikes.end = NULL;
    events.values = values;
    events.next = events.index = 0;
    events.count = count;
    events.shift = shift;
    events.amount = 1;
    return events;
}

SPK_INLINE spk_events spk_spike_events(spk_spikes spikes) {
    spk_events events = spk_value_events(NULL, 0, 0);
    events.listed = true;
    events.spikes = spikes;
    return events;
}

/* Moves on to the next event, or returns false. */
SPK_INLINE bool spk_next_event(spk_events *events) {
    if (events->listed) {
        if (spk_silent(&events->spikes)) {
            return false;
        }
        events->index = spk_spike_at(&events->spikes, events->spikes.first);
        events->spikes.first += spk_index_size(&events->spikes);
        return true;
    }
    const int32_t half = INT32_C(1) << events->shift >> 1;
    while (events->next != events->count) {
        events->index = events->next++;
        events->amount = (events->values[events->index] + half) >> events->shift;
        if (events->amount != 0) {
            return true;
        }
    }
    return false;
}

/* Weights in flash, in the order of their inputs: int8_t or int16_t, as `bits` says. */
typedef struct {
    const void *all;
    uint8_t bits;
    uint8_t gain;
} spk_weights;

/* Adds the event's product with the weight at `*at` to `*sum`, and moves `*at` on. */
SPK_INLINE void spk_add_product(int32_t *sum, const uint8_t **at, const spk_weights *weights,
                                const spk_events *event) {
    const int16_t weight = weights->bits == 8 ? (int16_t)spk_flash_i8((const int8_t *)*at)
                                              : spk_flash_i16((const int16_t *)(const void *)*at);
    *at += weights->bits / 8u;
    if (event->listed) {
        *sum = spk_add_gained(*sum, weight, weights->gain);
    } else if (weights->gain == 1) {
        *sum = spk_add_times(*sum, (int16_t)event->amount, weight);
    } else {
        *sum += event->amount * (int32_t)weights->gain * weight;
    }
}

/* Adds the event's row of `count` weights, the `row`th of such rows, to sums `stride` apart. */
SPK_INLINE void spk_add_row(int32_t *sum, unsigned count, unsigned stride,
                            const spk_weights *weights, size_t row, const spk_events *event) {
    const uint8_t *at = (const uint8_t *)weights->all + row * count * (weights->bits / 8u);
    size_t place = 0;
    SPK_UNROLLED(count, (spk_add_product(sum + place, &at, weights, event), place += stride));
}

#endif
