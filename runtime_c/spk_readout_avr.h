/* The twin of spk_add_counted_quad for AVR, for counts that fit a byte and sums that fit 16 bits.
 * Sums wrap on the way, and end on the true sum because that fits. */
#ifndef SPK_READOUT_AVR_H
#define SPK_READOUT_AVR_H

#define SPK_COUNTED_TILE 8u

/* Seven cycles a weight. */
#define SPK_AVR_COUNTED(sum)                                                                       \
    "lpm r0, Z+\n mul r0, %[count]\n add %A" #sum ", r0\n adc %B" #sum ", r1\n"

SPK_INLINE void spk_add_counted_four(uint16_t *sums, spk_rows *weights, uint8_t count) {
    __asm__(SPK_AVR_COUNTED(0) SPK_AVR_COUNTED(1) SPK_AVR_COUNTED(2) SPK_AVR_COUNTED(3) "eor r1, r1"
            : "+&r"(sums[0]), "+&r"(sums[1]), "+&r"(sums[2]), "+&r"(sums[3]), "+&z"(*weights)
            : [count] "r"(count));
}

SPK_INLINE void spk_add_counted_tile(int32_t *scores, unsigned classes, spk_rows row,
                                     unsigned stride, const int16_t *counts, unsigned inputs) {
    const int16_t *const end = counts + inputs;
    uint16_t spikes = 0, low[4] = {0, 0, 0, 0}, high[4] = {0, 0, 0, 0};
    do {
        const uint8_t count = (uint8_t)*counts++;
        if (count != 0) {
            spk_rows weights = row;
            spikes = (uint16_t)(spikes + count);
            spk_add_counted_four(low, &weights, count);
            if (classes > 4) {
                spk_add_counted_four(high, &weights, count);
            }
        }
        row += stride;
    } while (counts != end);
    const uint16_t sums[] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
    for (unsigned lane = 0; lane != classes; lane++) {
        scores[lane] = spk_add_score(scores[lane], (int16_t)(sums[lane] - spikes * 128u));
    }
}

#endif
