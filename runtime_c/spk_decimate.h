/* Decimation: several samples become one step of levels and, optionally, motions. */
#ifndef SPK_DECIMATE_H
#define SPK_DECIMATE_H

#include "spk_fixed.h"
#include "spk_unroll.h"

typedef struct {
    unsigned channels;
    unsigned factor;
    unsigned level_shift;
    unsigned motion_shift;
    unsigned history;
    bool has_motion;
    uint16_t *taken; /* samples so far in this step */
    /* For each channel its level's sum, and with motion also that sum and the previous sample. */
    int32_t *sums;
    /* The finished step: all levels, then all motions, then the levels of the steps before. */
    int16_t *values;
} spk_decimator;

enum { SPK_LEVEL, SPK_MOTION, SPK_PREVIOUS };

#if SPK_DSP
#include "spk_decimate_dsp.h"
#elif SPK_THUMB && !defined(__thumb2__)
#include "spk_decimate_thumb.h"
#endif

/* From the sums of one channel to those of the next. With DSP instructions, two channels share
 * the first one's word for their previous samples. */
SPK_INLINE unsigned spk_sums_stride(const spk_decimator *decimator, unsigned channel) {
    return decimator->has_motion ? 3u - (SPK_DSP && channel % 2 != 0) : 1u;
}

/* Each of these takes one channel's value, and moves both pointers on. */
SPK_INLINE void spk_take_level(int32_t **sums, const int16_t **sample) {
    *(*sums)++ += *(*sample)++;
}

SPK_INLINE void spk_take_first(int32_t **sums, const int16_t **sample) {
    int32_t *const sum = *sums;
    sum[SPK_LEVEL] = sum[SPK_PREVIOUS] = *(*sample)++;
    sum[SPK_MOTION] = 0;
    *sums += 3;
}

SPK_INLINE void spk_take_motion_plain(int32_t **sums, const int16_t **sample) {
    int32_t *const sum = *sums;
    const int value = *(*sample)++, last = (int)sum[SPK_PREVIOUS];
    /* Unsigned, the distance fits an int of any width. */
    const unsigned distance =
        value < last ? (unsigned)last - (unsigned)value : (unsigned)value - (unsigned)last;
    sum[SPK_LEVEL] += value;
    sum[SPK_MOTION] += (int32_t)distance;
    sum[SPK_PREVIOUS] = value;
    *sums += 3;
}

/* Takes a sample. True when the step is full, and spk_decimate_emit is due. */
SPK_INLINE bool spk_decimate_take(const spk_decimator *decimator, const int16_t *sample) {
    const unsigned pairs = SPK_DSP ? decimator->channels / 2 : 0;
    const unsigned singles = decimator->channels - 2 * pairs;
    int32_t *sums = decimator->sums;
    const unsigned taken = *decimator->taken;
    *decimator->taken = (uint16_t)(taken + 1);
    if (decimator->has_motion && taken == 0) {
#if SPK_DSP
        SPK_UNROLLED(pairs, spk_take_first_pair(&sums, &sample));
#endif
        SPK_UNROLLED(singles, spk_take_first(&sums, &sample));
        return false;
    }
    if (decimator->has_motion) {
#if SPK_DSP
        SPK_UNROLLED(pairs, spk_take_motion_pair(&sums, &sample));
#endif
#if SPK_THUMB && !defined(__thumb2__)
        int32_t *read = sums;
        SPK_UNROLLED(singles, spk_take_motion(&read, &sums, &sample));
#else
        SPK_UNROLLED(singles, spk_take_motion_plain(&sums, &sample));
#endif
    } else {
#if SPK_DSP
        SPK_UNROLLED(pairs, spk_take_level_pair(&sums, &sample));
#endif
        SPK_UNROLLED(singles, spk_take_level(&sums, &sample));
    }
    return taken + 1 == decimator->factor;
}

/* Fills up a partial step with its mean. False if no step has begun. */
SPK_INLINE bool spk_decimate_fill(const spk_decimator *decimator) {
    const int32_t taken = *decimator->taken;
    if (taken == 0) {
        return false;
    }
    int32_t *sum = decimator->sums;
    for (unsigned channel = 0; channel != decimator->channels; channel++) {
        *sum += *sum / taken * ((int32_t)decimator->factor - taken);
        sum += spk_sums_stride(decimator, channel);
    }
    return true;
}

SPK_INLINE void spk_emit_channel(const spk_decimator *decimator, int32_t **sums, unsigned channel) {
    int32_t *const sum = *sums;
    int16_t *const level = decimator->values + channel;
    *level = (int16_t)(sum[SPK_LEVEL] >> decimator->level_shift);
    if (decimator->has_motion) {
        level[decimator->channels] = spk_saturate(sum[SPK_MOTION] >> decimator->motion_shift);
    } else {
        sum[SPK_LEVEL] = 0;
    }
    *sums += spk_sums_stride(decimator, channel);
}

/* Turns a full step's sums into `values`, and starts the next step. */
SPK_INLINE void spk_decimate_emit(const spk_decimator *decimator) {
    const unsigned channels = decimator->channels;
    if (decimator->history != 0) {
        int16_t *const past = decimator->values + channels * (decimator->has_motion ? 2u : 1u);
        unsigned place = decimator->history * channels;
        SPK_UNROLLED(decimator->history * channels - channels,
                     (place--, past[place] = past[place - channels]));
        SPK_UNROLLED(channels, (place--, past[place] = decimator->values[place]));
    }
    int32_t *sums = decimator->sums;
    unsigned channel = 0;
    SPK_UNROLLED(channels, spk_emit_channel(decimator, &sums, channel++));
    *decimator->taken = 0;
}

#endif
