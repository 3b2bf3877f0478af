/* The twin of spk_add_counted_quad for AVR, for sums that fit 16 bits. They wrap on the way, and
 * end on the true sum because that fits. */
#ifndef SPK_READOUT_AVR_H
#define SPK_READOUT_AVR_H

#define SPK_COUNTED_TILE 8u

#define SPK_EACH_LANE(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#define SPK_START_LANE(lane) uint16_t sum##lane = 0;
#define SPK_ADD_LANE(lane)                                                                         \
    if (lane < classes) {                                                                          \
        sum##lane += spk_row_byte(row + lane) * count;                                             \
    }
#define SPK_KEEP_LANE(lane) sum##lane,

SPK_INLINE void spk_add_counted_tile(int32_t *scores, unsigned classes, spk_rows row,
                                     unsigned stride, const int16_t *counts, unsigned inputs) {
    const int16_t *const end = counts + inputs;
    uint16_t spikes = 0;
    SPK_EACH_LANE(SPK_START_LANE)
    do {
        const uint16_t count = (uint16_t)*counts++;
        if (count != 0) {
            spikes += count;
            SPK_EACH_LANE(SPK_ADD_LANE)
        }
        row += stride;
    } while (counts != end);
    const uint16_t sums[] = {SPK_EACH_LANE(SPK_KEEP_LANE)};
    for (unsigned lane = 0; lane != classes; lane++) {
        scores[lane] = spk_add_score(scores[lane], (int16_t)(sums[lane] - spikes * 128u));
    }
}

#endif
