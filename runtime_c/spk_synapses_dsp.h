/* The twin of spk_sum_rows_plain for the Cortex-M4's DSP instructions. A whole tile's sums stay
 * in eight registers, and UXTAB16 adds two weights at a time. Lanes wrap on the way, and end on
 * the true sum because that fits. */
#ifndef SPK_SYNAPSES_DSP_H
#define SPK_SYNAPSES_DSP_H

// clang-format off
#define SPK_DSP_ADD(word, even, odd)                                                               \
    "uxtab16 %[" #even "], %[" #even "], %[" #word "]\n"                                           \
    "uxtab16 %[" #odd "], %[" #odd "], %[" #word "], ror #8\n"

#define SPK_DSP_ADD_NEXT(even, odd) "ldr %[word], [%[row]], #4\n" SPK_DSP_ADD(word, even, odd)
#define SPK_DSP_ADD_LAST_TWO                                                                       \
    "ldrd %[word], %[row], [%[row]]\n" SPK_DSP_ADD(word, s0, s1) SPK_DSP_ADD(row, s2, s3)

/* Each adds the row whose number is in `row`. A row's last two words always go to s0 to s3. */
#define SPK_DSP_ROW_4 "ldr %[word], [%[rows], %[row], lsl #2]\n" SPK_DSP_ADD(word, s2, s3)
#define SPK_DSP_ROW_8 "add %[row], %[rows], %[row], lsl #3\n" SPK_DSP_ADD_LAST_TWO
#define SPK_DSP_ROW_12                                                                             \
    "add %[row], %[row], %[row], lsl #1\n add %[row], %[rows], %[row], lsl #2\n"                   \
    SPK_DSP_ADD_NEXT(s4, s5) SPK_DSP_ADD_LAST_TWO
#define SPK_DSP_ROW_16                                                                             \
    "add %[row], %[rows], %[row], lsl #4\n"                                                        \
    SPK_DSP_ADD_NEXT(s6, s7) SPK_DSP_ADD_NEXT(s4, s5) SPK_DSP_ADD_LAST_TWO

#define SPK_DSP_SUMS_4 [s2] "=&r"(s2), [s3] "=&r"(s3)
#define SPK_DSP_SUMS_8 SPK_DSP_SUMS_4, [s0] "=&r"(s0), [s1] "=&r"(s1)
#define SPK_DSP_SUMS_12 SPK_DSP_SUMS_8, [s4] "=&r"(s4), [s5] "=&r"(s5)
#define SPK_DSP_SUMS_16 SPK_DSP_SUMS_12, [s6] "=&r"(s6), [s7] "=&r"(s7)

/* Every lane starts at -128 a spike. */
#define SPK_DSP_START_4                                                                            \
    "sub %[s2], %[left], %[left], lsl #7\n sub %[s2], %[left]\n"                                   \
    "pkhbt %[s2], %[s2], %[s2], lsl #16\n mov %[s3], %[s2]\n"
#define SPK_DSP_START_8 SPK_DSP_START_4 "mov %[s0], %[s2]\n mov %[s1], %[s2]\n"
#define SPK_DSP_START_12 SPK_DSP_START_8 "mov %[s4], %[s2]\n mov %[s5], %[s2]\n"
#define SPK_DSP_START_16 SPK_DSP_START_12 "mov %[s6], %[s2]\n mov %[s7], %[s2]\n"

#define SPK_DSP_SUM(width, load_index)                                                             \
    __asm__ volatile(SPK_DSP_START_##width                                                         \
                     "subs %[left], #1\n bmi 2f\n"                                                 \
                     "1:" load_index "\n"                                                          \
                     SPK_DSP_ROW_##width                                                           \
                     "subs %[left], #1\n bpl 1b\n 2:"                                              \
                     : SPK_DSP_SUMS_##width, [left] "+&r"(left), [row] "=&r"(row),                 \
                       [word] "=&r"(word)                                                          \
                     : [rows] "r"(rows), [first] "r"(spikes->first)                                \
                     : "cc", "memory")

#define SPK_DSP_SUM_WIDTH(width)                                                                   \
    if (spikes->wide) {                                                                            \
        SPK_DSP_SUM(width, "ldrh %[row], [%[first], %[left], lsl #1]");                            \
    } else {                                                                                       \
        SPK_DSP_SUM(width, "ldrb %[row], [%[first], %[left]]");                                    \
    }
// clang-format on

/* Writes width / 2 words of two sums each. */
SPK_INLINE void spk_sum_pairs_dsp(uint32_t *pair, const uint8_t *rows, unsigned width,
                                  const spk_spikes *spikes) {
    uint32_t left = spk_spike_count(spikes), row, word;
    uint32_t s0 = 0, s1 = 0, s2, s3, s4 = 0, s5 = 0, s6 = 0, s7 = 0;
    if (width == 4) {
        SPK_DSP_SUM_WIDTH(4)
    } else if (width == 8) {
        SPK_DSP_SUM_WIDTH(8)
    } else if (width == 12) {
        SPK_DSP_SUM_WIDTH(12)
    } else {
        SPK_DSP_SUM_WIDTH(16)
    }
    if (width > 12) {
        *pair++ = s6, *pair++ = s7;
    }
    if (width > 8) {
        *pair++ = s4, *pair++ = s5;
    }
    if (width > 4) {
        *pair++ = s0, *pair++ = s1;
    }
    pair[0] = s2, pair[1] = s3;
}

SPK_INLINE void spk_sum_rows_tuned(int16_t *sums, const uint8_t *rows, unsigned width,
                                   const spk_spikes *spikes) {
    uint32_t pairs[SPK_TILE / 2];
    spk_sum_pairs_dsp(pairs, rows, width, spikes);
    memcpy(sums, pairs, width * sizeof *sums);
}

#endif
