/* The twin of spk_add_counted_quad for 32-bit cores, for sums that fit 16 bits. Two multiplies
 * serve four weights: one of the whole word, and one of its odd bytes. Lanes spill into each other
 * on the way, but the difference of the two sums is that of the even bytes. */
#ifndef SPK_READOUT_WORDS_H
#define SPK_READOUT_WORDS_H

#include "spk_fixed.h"
#include "spk_synapses.h"
#include "spk_unroll.h"

#define SPK_COUNTED_TILE 16u

typedef uint32_t SPK_MAY_ALIAS spk_four_weights;

typedef struct {
    uint32_t all, odd;
} spk_lanes;

SPK_INLINE void spk_add_to_lanes(spk_lanes *lanes, uint32_t weights, uint32_t count,
                                 unsigned classes) {
    uint32_t odd = weights >> 8 & 0x00ff00ffu;
#if SPK_DSP
    /* Many sums leave no spare register, so the odd bytes take that of the word. */
    if (classes > 8) {
        __asm__("mla %0, %2, %3, %0\n uxtb16 %2, %2, ror #8\n mla %1, %2, %3, %1"
                : "+&r"(lanes->all), "+&r"(lanes->odd), "+&r"(weights)
                : "r"(count));
        return;
    }
    __asm__("uxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(weights));
#else
    (void)classes;
#endif
    lanes->all += weights * count;
    lanes->odd += odd * count;
}

/* `pair` is one sum plus 65,536 times another. They go two scores apart, if `classes` reaches. */
SPK_INLINE void spk_score_pair(int32_t *scores, unsigned first, unsigned classes, uint32_t pair) {
    if (first < classes) {
        scores[first] = spk_add_score(scores[first], (int16_t)pair);
    }
    if (first + 2 < classes) {
        scores[first + 2] = spk_add_score(scores[first + 2], (int32_t)(pair + 0x8000u) >> 16);
    }
}

/* A tile's sums, and the next neuron's count and row. */
typedef struct {
    spk_lanes a, b, c, d;
    uint32_t spikes;
    const int16_t *count;
    spk_rows row;
} spk_counted_tile;

SPK_INLINE void spk_add_counted_row(spk_counted_tile *tile, unsigned classes, unsigned stride) {
    const uint32_t count = (uint16_t)*tile->count++;
    if (count != 0) {
        const spk_four_weights *const weights = (const spk_four_weights *)(const void *)tile->row;
        tile->spikes += count;
        spk_add_to_lanes(&tile->a, weights[0], count, classes);
        if (classes > 4) {
            spk_add_to_lanes(&tile->b, weights[1], count, classes);
        }
        if (classes > 8) {
            spk_add_to_lanes(&tile->c, weights[2], count, classes);
        }
        if (classes > 12) {
            spk_add_to_lanes(&tile->d, weights[3], count, classes);
        }
    }
    tile->row += stride;
}

SPK_INLINE void spk_score_lanes(int32_t *scores, unsigned first, unsigned classes, spk_lanes lanes,
                                uint32_t offset) {
    spk_score_pair(scores, first, classes, lanes.all - (lanes.odd << 8) - offset);
    spk_score_pair(scores, first + 1, classes, lanes.odd - offset);
}

SPK_INLINE void spk_add_counted_tile(int32_t *scores, unsigned classes, spk_rows row,
                                     unsigned stride, const int16_t *counts, unsigned inputs) {
    const spk_lanes none = {0, 0};
    spk_counted_tile tile;
    tile.a = tile.b = tile.c = tile.d = none;
    tile.spikes = 0, tile.count = counts, tile.row = row;
    for (unsigned left = inputs / 4; left != 0; left--) {
        SPK_TWICE_OVER(SPK_TWICE_OVER(spk_add_counted_row(&tile, classes, stride)));
    }
    SPK_UNROLLED(inputs % 4, spk_add_counted_row(&tile, classes, stride));
    const uint32_t offset = tile.spikes * 0x00800080u;
    spk_score_lanes(scores, 0, classes, tile.a, offset);
    spk_score_lanes(scores, 4, classes, tile.b, offset);
    spk_score_lanes(scores, 8, classes, tile.c, offset);
    spk_score_lanes(scores, 12, classes, tile.d, offset);
}

#endif
