/* The readout for an endless stream: leaky scores, and events from them. Nothing here grows. */
#ifndef SPK_RECOGNISER_H
#define SPK_RECOGNISER_H

#include "spk_readout.h"

/* Classes count from 1 here, so that a zeroed state means none. */
typedef struct {
    spk_synapses synapses; /* for each class a fast trace's weights, then a slow one's */
    unsigned classes;
    unsigned fast_leak, slow_leak;
    uint8_t fast_gain, slow_gain;
    const int32_t *bias;  /* in flash */
    const int8_t *silent; /* in flash */
    uint8_t patience, takeover, release;
    int32_t *traces;
    int32_t *scores;
    uint8_t *leader; /* the class that is ahead of all others and of rest */
    uint8_t *run;    /* for how many steps it has been, at most 255 */
    uint8_t *held;   /* the occurrence that is going on */
    uint8_t *event;  /* its class, until the program takes it */
} spk_recogniser;

/* One of `narrow` and `wide` holds the sum, as the synapses say. */
SPK_INLINE int32_t spk_leak_and_add(const spk_synapses *synapses, int32_t *trace, unsigned leak,
                                    uint8_t gain, const int16_t *narrow, const int32_t *wide) {
    const int32_t kept = *trace - (*trace >> leak);
    *trace = synapses->narrow ? spk_add_gained(kept, *narrow, gain) : kept + *wide * gain;
    return *trace;
}

SPK_INLINE void spk_recognise_tile(const spk_recogniser *recogniser, unsigned first, unsigned count,
                                   const spk_spikes *spikes) {
    SPK_ALIGNED int16_t narrow[SPK_TILE];
    int32_t wide[SPK_TILE];
    const spk_synapses *synapses = &recogniser->synapses;
    spk_sum_tile(narrow, wide, synapses, first, count, spikes);
    int32_t *trace = recogniser->traces + first, *score = recogniser->scores + first / 2;
    const int32_t *bias = recogniser->bias + first / 2;
    for (unsigned lane = 0; lane != count; lane += 2, trace += 2) {
        *score++ = spk_flash_i32(bias++) +
                   spk_leak_and_add(synapses, trace, recogniser->fast_leak, recogniser->fast_gain,
                                    narrow + lane, wide + lane) +
                   spk_leak_and_add(synapses, trace + 1, recogniser->slow_leak,
                                    recogniser->slow_gain, narrow + lane + 1, wide + lane + 1);
    }
}

/* The first class with the highest score, if that is above rest's 0. */
SPK_INLINE uint8_t spk_ahead_of_rest(const int32_t *scores, unsigned classes) {
    uint8_t leader = 0;
    int32_t best = 0;
    for (uint8_t place = 0; place != classes; place++) {
        if (scores[place] > best) {
            best = scores[place];
            leader = (uint8_t)(place + 1);
        }
    }
    return leader;
}

SPK_INLINE void spk_debounce(const spk_recogniser *recogniser) {
    uint8_t leader = spk_ahead_of_rest(recogniser->scores, recogniser->classes);
    if (leader != 0 && spk_flash_i8(recogniser->silent + leader - 1) != 0) {
        leader = 0;
    }
    uint8_t run = leader == *recogniser->leader ? *recogniser->run : (uint8_t)0;
    if (run != UINT8_MAX) {
        run++;
    }
    *recogniser->leader = leader;
    *recogniser->run = run;
    if (leader == 0) {
        if (run >= recogniser->release) {
            *recogniser->held = 0;
        }
    } else if (leader != *recogniser->held &&
               run >= (*recogniser->held != 0 ? recogniser->takeover : recogniser->patience)) {
        *recogniser->held = *recogniser->event = leader;
    }
}

SPK_INLINE void spk_recognise(const spk_recogniser *recogniser, const spk_spikes *spikes) {
    const unsigned rest = 2 * recogniser->classes % SPK_TILE;
    const unsigned whole = 2 * recogniser->classes - rest;
    for (unsigned first = 0; first != whole; first += SPK_TILE) {
        spk_recognise_tile(recogniser, first, SPK_TILE, spikes);
    }
    if (rest != 0) {
        spk_recognise_tile(recogniser, whole, rest, spikes);
    }
    spk_debounce(recogniser);
}

/* `scores` has a last place that stays 0, so that rest is a rival too. */
SPK_INLINE uint8_t spk_confidence_over_rest(const int32_t *scores, unsigned classes,
                                            uint32_t unit) {
    return spk_ahead_of_rest(scores, classes) != 0 ? spk_confidence(scores, classes + 1, unit) : 0;
}

#endif
