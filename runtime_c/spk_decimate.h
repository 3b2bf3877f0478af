/* Decimation: several samples become one step of levels and, optionally, motions. */
#ifndef SPK_DECIMATE_H
#define SPK_DECIMATE_H

#include "spk_fixed.h"

typedef struct {
    unsigned channels;
    unsigned factor;
    unsigned level_shift;
    unsigned motion_shift;
    bool has_motion;
    uint16_t *taken; /* samples so far in this step */
    int32_t *sums;   /* for each channel its level's sum, then its motion's if there is one */
    /* The finished step: all levels, then all motions. Within a step the levels' place holds the
     * previous sample. */
    int16_t *values;
} spk_decimator;

/* Takes a sample. True when the step is full, and spk_decimate_emit is due. */
SPK_INLINE bool spk_decimate_take(const spk_decimator *decimator, const int16_t *sample) {
    const int16_t *const end = sample + decimator->channels;
    const unsigned taken = *decimator->taken;
    int32_t *sum = decimator->sums;
    int16_t *previous = decimator->values;
    if (taken == 0) {
        do {
            const int16_t value = *sample++;
            *sum++ = value;
            if (decimator->has_motion) {
                *sum++ = 0;
                *previous++ = value;
            }
        } while (sample != end);
    } else {
        do {
            const int16_t value = *sample++, last = *previous;
            *sum++ += value;
            if (decimator->has_motion) {
                /* Unsigned, the distance fits an int of any width. */
                const unsigned distance = value < last ? (unsigned)last - (unsigned)value
                                                       : (unsigned)value - (unsigned)last;
                *sum++ += (int32_t)distance;
                *previous++ = value;
            }
        } while (sample != end);
    }
    *decimator->taken = (uint16_t)(taken + 1);
    return taken + 1 == decimator->factor;
}

/* Fills up a partial step with its mean. False if no step has begun. */
SPK_INLINE bool spk_decimate_fill(const spk_decimator *decimator) {
    const int32_t taken = *decimator->taken;
    if (taken == 0) {
        return false;
    }
    for (unsigned channel = 0; channel < decimator->channels; channel++) {
        int32_t *sum = decimator->sums + channel * (decimator->has_motion ? 2 : 1);
        *sum += *sum / taken * ((int32_t)decimator->factor - taken);
    }
    return true;
}

/* Turns a full step's sums into `values`, and starts the next step. */
SPK_INLINE void spk_decimate_emit(const spk_decimator *decimator) {
    const int32_t *sum = decimator->sums;
    int16_t *level = decimator->values;
    const int16_t *const end = level + decimator->channels;
    do {
        *level = (int16_t)(*sum++ >> decimator->level_shift);
        if (decimator->has_motion) {
            level[decimator->channels] = spk_saturate(*sum++ >> decimator->motion_shift);
        }
    } while (++level != end);
    *decimator->taken = 0;
}

#endif
