/* STDP and homeostasis in a winner-take-all network. */
#ifndef SPK_HMM_LEARNING_H
#define SPK_HMM_LEARNING_H

#include "spk_hmm.h"

#define SPK_HMM_TRANSITION_FLOOR 64u
#define SPK_HMM_LEAST_BIAS (-(INT32_C(1) << 27))
#define SPK_HMM_EARLY_COUNT 256u
#define SPK_HMM_LAST_COUNT 2048u
#define SPK_HMM_DITHER_STRIDE 157u

/* A weight is a byte of `high`, inputs x states, and a fraction in `low`, states x inputs. A
 * `packed` fraction is a nibble, the first of two in the upper half. */
typedef struct {
    bool packed;
    uint16_t homeostasis, settling, annealing;
    const uint16_t *silence_table; /* in flash */
    uint8_t *high, *low;
    uint16_t *age, *unit_counts, *row_counts, *transitions;
    int32_t *silence, *bias;
} spk_hmm_plastic;

SPK_INLINE size_t spk_hmm_low_bytes(const spk_hmm *net, const spk_hmm_plastic *plastic) {
    return (size_t)(net->inputs + 1) / 2 * (plastic->packed ? 1u : 2u);
}

SPK_INLINE void spk_hmm_copy_from_flash(void *target, const void *source, size_t size) {
    for (size_t at = 0; at < size; at++) {
        ((uint8_t *)target)[at] = spk_flash_u8((const uint8_t *)source + at);
    }
}

/* Trained weights start in the middle of their high byte. */
SPK_INLINE void spk_hmm_centre_weights(const spk_hmm *net, const spk_hmm_plastic *plastic) {
    memset(plastic->low, plastic->packed ? 0x88 : 0x80,
           net->states * spk_hmm_low_bytes(net, plastic));
}

SPK_INLINE void spk_hmm_sum_silences(const spk_hmm *net, const spk_hmm_plastic *plastic) {
    const uint8_t *high = plastic->high;
    memset(plastic->silence, 0, net->states * sizeof *plastic->silence);
    for (unsigned input = 0; input < net->inputs; input++) {
        for (uint8_t unit = 0; unit < net->states; unit++) {
            plastic->silence[unit] += spk_flash_u16(plastic->silence_table + *high++);
        }
    }
}

/* After a load: whatever the store says, no drive overflows and the belief never dies out. A bias
 * or a row that learning cannot have made is forgotten. */
SPK_INLINE void spk_hmm_limit_learned(const spk_hmm *net, const spk_hmm_plastic *plastic,
                                      unsigned moves) {
    for (uint8_t unit = 0; unit < net->states; unit++) {
        if (plastic->bias[unit] > 0 || plastic->bias[unit] < SPK_HMM_LEAST_BIAS) {
            plastic->bias[unit] = 0;
        }
    }
    uint16_t *row = plastic->transitions;
    for (unsigned left = moves * net->states; left > 0; left--, row += net->states) {
        uint16_t spare = 0xFFFFu;
        uint8_t unit = 0;
        while (unit < net->states && row[unit] >= SPK_HMM_TRANSITION_FLOOR && row[unit] <= spare) {
            spare = (uint16_t)(spare - row[unit++]);
        }
        if (unit < net->states) {
            for (unit = 0; unit < net->states; unit++) {
                row[unit] = (uint16_t)(0xFFFFu / net->states);
            }
        }
    }
}

/* 2^-floor(log2(count)), in 65536ths, for a count of at least two. Counts the update. */
SPK_INLINE uint16_t spk_hmm_next_rate(const spk_hmm_plastic *plastic, uint16_t *count) {
    uint16_t rate = 0x8000u;
    for (uint16_t rest = *count >> 2; rest != 0; rest >>= 1) {
        rate >>= 1;
    }
    if (*count < (*plastic->age < plastic->annealing ? SPK_HMM_EARLY_COUNT : SPK_HMM_LAST_COUNT)) {
        ++*count;
    }
    return rate;
}

/* How far the update of one unit's weights has come. `rate` is in 2048ths. */
typedef struct {
    uint8_t *high, *low;
    int32_t silence;
    uint8_t rate, dither;
} spk_hmm_sweep;

/* Moves a weight towards its input, and returns the new fraction. The high byte seldom changes,
 * and only then do the limits and the sum of silences need any work. */
SPK_INLINE uint8_t spk_hmm_nudge(const spk_hmm *net, const spk_hmm_plastic *plastic,
                                 spk_hmm_sweep *sweep, uint8_t low, bool fired) {
    const uint8_t old = *sweep->high, kept = plastic->packed ? 0xF0 : 0xFF;
    const uint8_t noise = (uint8_t)(sweep->dither & (plastic->packed ? 127u : 7u));
    const uint8_t gap = fired ? (uint8_t)~old : old;
    const uint16_t scaled = (uint16_t)((unsigned)gap * sweep->rate + noise);
    const uint16_t change = (uint16_t)(scaled >> 3 & (0xFF00u | kept));
    const uint16_t moved = (uint16_t)(fired ? low + change : low - change);
    low = (uint8_t)moved;
    if ((uint8_t)(moved >> 8) != 0) {
        uint8_t high = (uint8_t)(old + (moved >> 8));
        if (high == 0) {
            high = 1, low = 0;
        } else if (high == 255) {
            high = 254, low = kept;
        }
        *sweep->high = high;
        sweep->silence += (int16_t)(spk_flash_u16(plastic->silence_table + high) -
                                    spk_flash_u16(plastic->silence_table + old));
    }
    sweep->high += net->states;
    sweep->dither = (uint8_t)(sweep->dither + SPK_HMM_DITHER_STRIDE);
    return low;
}

/* The two lowest bits of `spikes` are those of this pair of inputs; the second may be missing. */
SPK_INLINE void spk_hmm_nudge_pair(const spk_hmm *net, const spk_hmm_plastic *plastic,
                                   spk_hmm_sweep *sweep, uint8_t spikes, bool whole) {
    uint8_t first = plastic->packed ? (uint8_t)(sweep->low[0] & 0xF0) : sweep->low[0];
    uint8_t second = (uint8_t)(plastic->packed ? sweep->low[0] << 4 : sweep->low[1]);
    first = spk_hmm_nudge(net, plastic, sweep, first, (spikes & 1) != 0);
    if (whole) {
        second = spk_hmm_nudge(net, plastic, sweep, second, (spikes & 2) != 0);
    }
    if (plastic->packed) {
        *sweep->low++ = (uint8_t)(first | second >> 4);
    } else {
        *sweep->low++ = first;
        *sweep->low++ = second;
    }
}

#if SPK_AVR
#include "spk_hmm_learning_avr.h"
#else
/* The first one to four pairs of a byte of spikes. */
SPK_INLINE void spk_hmm_nudge_pairs(const spk_hmm *net, const spk_hmm_plastic *plastic,
                                    spk_hmm_sweep *sweep, uint8_t spikes, uint8_t pairs) {
    for (; pairs > 0; pairs--, spikes = (uint8_t)(spikes >> 2)) {
        spk_hmm_nudge_pair(net, plastic, sweep, spikes, true);
    }
}
#endif

SPK_INLINE void spk_hmm_learn_weights(const spk_hmm *net, const spk_hmm_plastic *plastic,
                                      uint8_t unit, const uint8_t *spikes) {
    const unsigned last = net->inputs - 1;
    spk_hmm_sweep sweep;
    sweep.high = plastic->high + unit;
    sweep.low = plastic->low + unit * spk_hmm_low_bytes(net, plastic);
    sweep.silence = plastic->silence[unit];
    sweep.rate = (uint8_t)(spk_hmm_next_rate(plastic, plastic->unit_counts + unit) >> 5);
    sweep.dither = (uint8_t)spk_hmm_random(net->now);
    const uint8_t *next = spikes;
    for (unsigned left = net->inputs / 2; left > 0;) {
        const uint8_t pairs = (uint8_t)(left < 4 ? left : 4);
        spk_hmm_nudge_pairs(net, plastic, &sweep, *next++, pairs);
        left -= pairs;
    }
    if (last % 2 == 0) {
        spk_hmm_nudge_pair(net, plastic, &sweep, (uint8_t)(spikes[last / 8] >> last % 8), false);
    }
    plastic->silence[unit] = sweep.silence;
}

/* Draws the winner's predecessor from the `earlier` belief, which it spends, and moves that row.
 * The winner gains what all lose, so the row's sum never changes. */
SPK_INLINE void spk_hmm_learn_row(const spk_hmm *net, const spk_hmm_plastic *plastic,
                                  uint8_t winner, uint16_t *earlier) {
    const uint16_t *entry = plastic->transitions + spk_hmm_row(net, 0) * net->states + winner;
    for (uint8_t unit = 0; unit < net->states; unit++) {
        earlier[unit] = (uint16_t)((uint32_t)earlier[unit] * entry[unit * net->states] >> 16);
    }
    const unsigned number = spk_hmm_row(net, spk_hmm_draw(net->now, earlier, net->states));
    const uint16_t rate = spk_hmm_next_rate(plastic, plastic->row_counts + number);
    const uint16_t dither = spk_hmm_random(net->now);
    uint16_t *row = plastic->transitions + number * net->states, lost = 0;
    for (uint8_t unit = 0; unit < net->states; unit++) {
        const uint16_t spare = (uint16_t)(row[unit] - SPK_HMM_TRANSITION_FLOOR);
        const uint16_t due = (uint16_t)(((uint32_t)row[unit] * rate + dither) >> 16);
        const uint16_t loss = due < spare ? due : spare;
        row[unit] = (uint16_t)(row[unit] - loss);
        lost = (uint16_t)(lost + loss);
    }
    row[winner] = (uint16_t)(row[winner] + lost);
}

/* All that follows the winner's weights. `earlier` is NULL in the first step of a stream. */
SPK_INLINE void spk_hmm_learn_rest(const spk_hmm *net, const spk_hmm_plastic *plastic,
                                   uint8_t winner, uint16_t *earlier) {
    if (*plastic->age < plastic->settling) {
        plastic->bias[winner] -= plastic->homeostasis;
        if (*plastic->age + 1u == plastic->settling) {
            memset(plastic->bias, 0, net->states * sizeof *plastic->bias);
        }
    } else if (earlier != NULL) {
        spk_hmm_learn_row(net, plastic, winner, earlier);
    }
    if (*plastic->age < plastic->annealing) {
        ++*plastic->age;
    }
}

#endif
