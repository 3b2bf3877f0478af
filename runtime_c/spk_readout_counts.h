/* Scores from neurons that fire several times a step: each that fired adds its row of weights,
 * times its count. A row has a byte for each class, a weight plus 128, and is padded to whole
 * words. */
#ifndef SPK_READOUT_COUNTS_H
#define SPK_READOUT_COUNTS_H

#include "spk_fixed.h"
#include "spk_synapses.h"

/* Adds to `classes` scores, at most four, whose weights start at `row`. */
SPK_INLINE void spk_add_counted_quad(int32_t *scores, unsigned classes, spk_rows row,
                                     unsigned stride, const int16_t *counts, unsigned inputs) {
    int32_t sums[4] = {0, 0, 0, 0};
    for (const int16_t *const end = counts + inputs; counts != end; counts++, row += stride) {
        const int32_t count = *counts;
        if (count != 0) {
            sums[0] += count * (spk_row_byte(row) - 128);
            sums[1] += count * (spk_row_byte(row + 1) - 128);
            sums[2] += count * (spk_row_byte(row + 2) - 128);
            sums[3] += count * (spk_row_byte(row + 3) - 128);
        }
    }
    for (unsigned lane = 0; lane != classes; lane++) {
        scores[lane] = spk_add_score(scores[lane], sums[lane]);
    }
}

#if SPK_AVR && !SPK_FAR
#include "spk_readout_avr.h"
#elif SPK_TUNED && !defined(__AVR__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#include "spk_readout_words.h"
#endif

/* No count is above `most`. */
SPK_INLINE void spk_add_counted_rows(int32_t *scores, unsigned classes,
                                     const spk_synapses *synapses, const int16_t *counts,
                                     unsigned most) {
    const unsigned stride = spk_padded(classes), inputs = synapses->inputs;
    const spk_rows rows = synapses->weights;
#if defined(SPK_COUNTED_TILE)
    if (synapses->narrow && (most <= 255 || !SPK_AVR)) {
        const unsigned rest = classes % SPK_COUNTED_TILE, whole = classes - rest;
        for (unsigned first = 0; first != whole; first += SPK_COUNTED_TILE) {
            spk_add_counted_tile(scores + first, SPK_COUNTED_TILE, rows + first, stride, counts,
                                 inputs);
        }
        if (rest != 0) {
            spk_add_counted_tile(scores + whole, rest, rows + whole, stride, counts, inputs);
        }
        return;
    }
#else
    (void)most;
#endif
    for (unsigned first = 0; first != stride; first += 4) {
        const unsigned left = classes - first;
        spk_add_counted_quad(scores + first, left < 4 ? left : 4, rows + first, stride, counts,
                             inputs);
    }
}

#endif
