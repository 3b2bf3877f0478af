/* Event-driven synapses: each spike adds one row of weights, with no multiply.
 *
 * Outputs come in tiles of SPK_TILE; the last tile is narrower, a multiple of four. Each tile
 * stores one row for every input. A byte is a weight plus 128, so no core extends a sign, and
 * each four bytes belong to outputs 0, 2, 1, 3, so that even and odd bytes add as 16-bit pairs. */
#ifndef SPK_SYNAPSES_H
#define SPK_SYNAPSES_H

#include "spk_spikes.h"

#define SPK_TILE 16u
/* The sum of this many weights always fits 16 bits. */
#define SPK_NARROW_SPIKES 256u

/* An AVR's pointers reach 64 KB, and its arrays 32 KB. A model with many weights defines
 * SPK_MANY_WEIGHTS; its rows then lie among the code, behind the tables that pointers must reach,
 * as arrays that follow each other without a gap. */
#if defined(SPK_MANY_WEIGHTS) && defined(__AVR_HAVE_ELPMX__)
#define SPK_FAR 1
#define SPK_ROWS_FLASH(array) __attribute__((used, no_reorder, section(".text." #array)))
#define SPK_ROWS(array) pgm_get_far_address(array)
#define spk_row_byte pgm_read_byte_far
typedef uint32_t spk_rows, spk_row_offset;
#else
#define SPK_FAR 0
#define SPK_ROWS_FLASH(array) SPK_FLASH
#define SPK_ROWS(array) array
#define spk_row_byte spk_flash_u8
typedef const uint8_t *spk_rows;
typedef size_t spk_row_offset;
#endif

typedef struct {
    spk_rows weights;
    unsigned inputs;
    bool narrow; /* every sum is proven to fit 16 bits */
    uint8_t gain;
} spk_synapses;

/* `count` rounded up to a multiple of four. */
SPK_INLINE unsigned spk_padded(unsigned count) {
    return (count + 3u) & ~3u;
}

/* The rows of the tile that starts at output `first`. */
SPK_INLINE spk_rows spk_tile_rows(const spk_synapses *synapses, unsigned first) {
    return synapses->weights + (spk_row_offset)first * synapses->inputs;
}

#if SPK_DSP
#include "spk_synapses_dsp.h"
#elif SPK_THUMB
#include "spk_synapses_thumb.h"
#elif SPK_AVR
#include "spk_synapses_avr.h"
#endif

SPK_INLINE void spk_sum_rows_plain(int16_t *sums, spk_rows rows, unsigned width,
                                   const spk_spikes *spikes) {
    const unsigned offset = 0u - spk_spike_count(spikes) * 128u;
    for (unsigned lane = 0; lane < width; lane += 4, rows += 4) {
        unsigned sum0 = offset, sum1 = offset, sum2 = offset, sum3 = offset;
        for (const uint8_t *at = spikes->first; at != spikes->end; at += spk_index_size(spikes)) {
            const spk_rows row = rows + (spk_row_offset)spk_spike_at(spikes, at) * width;
            sum0 += spk_row_byte(row);
            sum2 += spk_row_byte(row + 1);
            sum1 += spk_row_byte(row + 2);
            sum3 += spk_row_byte(row + 3);
        }
        sums[lane] = (int16_t)sum0, sums[lane + 1] = (int16_t)sum1;
        sums[lane + 2] = (int16_t)sum2, sums[lane + 3] = (int16_t)sum3;
    }
}

/* Writes `width` sums that fit 16 bits. `sums` is aligned to four bytes. */
SPK_INLINE void spk_sum_rows(int16_t *sums, spk_rows rows, unsigned width,
                             const spk_spikes *spikes) {
#if SPK_ASSEMBLY
    spk_sum_rows_tuned(sums, rows, width, spikes);
#else
    spk_sum_rows_plain(sums, rows, width, spikes);
#endif
}

/* Where a part of a list must end, from `some->first`, for its sums to fit 16 bits. */
SPK_INLINE uint8_t *spk_narrow_end(const spk_spikes *some, uint8_t *end) {
    const size_t most = SPK_NARROW_SPIKES * spk_index_size(some);
    return (size_t)(end - some->first) > most ? some->first + most : end;
}

/* Sums the spikes' rows for `count` outputs from `first`, the start of a tile: into `narrow` if the
 * synapses are so, and otherwise by way of it into `wide`. `narrow` is aligned to four bytes. */
SPK_INLINE void spk_sum_tile(int16_t *narrow, int32_t *wide, const spk_synapses *synapses,
                             unsigned first, unsigned count, const spk_spikes *spikes) {
    const spk_rows rows = spk_tile_rows(synapses, first);
    if (synapses->narrow) {
        spk_sum_rows(narrow, rows, spk_padded(count), spikes);
        return;
    }
    spk_spikes some = *spikes;
    spk_clear(wide, count * sizeof *wide);
    do {
        some.end = spk_narrow_end(&some, spikes->end);
        spk_sum_rows(narrow, rows, spk_padded(count), &some);
        for (unsigned lane = 0; lane != count; lane++) {
            wide[lane] += narrow[lane];
        }
        some.first = some.end;
    } while (some.first != spikes->end);
}

#endif
