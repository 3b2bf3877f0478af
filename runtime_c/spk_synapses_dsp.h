/* The twin of spk_sum_rows_plain for the Cortex-M4's DSP instructions. A whole tile's sums stay
 * in eight registers, and UXTAB16 adds two weights at a time. Lanes wrap on the way, and end on
 * the true sum because that fits. */
#ifndef SPK_SYNAPSES_DSP_H
#define SPK_SYNAPSES_DSP_H

// clang-format off
#define SPK_DSP_ADD_WORD(word, even, odd, even_from, odd_from)                                     \
    "uxtab16 %[" #even "], %[" #even_from "], %[" #word "]\n"                                      \
    "uxtab16 %[" #odd "], %[" #odd_from "], %[" #word "], ror #8\n"

/* Adds the next spike's row to the registers named, and leaves the results in s0 to s7. */
#define SPK_DSP_ADD_ROW(quads, load_index, f0, f1, f2, f3, f4, f5, f6, f7)                         \
    load_index "\n"                                                                                \
    ".if " #quads " == 1\n"                                                                        \
    "ldr %[word], [%[rows], %[row], lsl #2]\n"                                                     \
    SPK_DSP_ADD_WORD(word, s6, s7, f6, f7)                                                         \
    ".else\n"                                                                                      \
    ".if " #quads " == 2\n"                                                                        \
    "add %[row], %[rows], %[row], lsl #3\n"                                                        \
    ".elseif " #quads " == 3\n"                                                                    \
    "add %[row], %[row], %[row], lsl #1\n"                                                         \
    "add %[row], %[rows], %[row], lsl #2\n"                                                        \
    ".else\n"                                                                                      \
    "add %[row], %[rows], %[row], lsl #4\n"                                                        \
    "ldr %[word], [%[row]], #4\n"                                                                  \
    SPK_DSP_ADD_WORD(word, s0, s1, f0, f1)                                                         \
    ".endif\n"                                                                                     \
    ".if " #quads " > 2\n"                                                                         \
    "ldr %[word], [%[row]], #4\n"                                                                  \
    SPK_DSP_ADD_WORD(word, s2, s3, f2, f3)                                                         \
    ".endif\n"                                                                                     \
    "ldrd %[word], %[row], [%[row]]\n"                                                             \
    SPK_DSP_ADD_WORD(word, s4, s5, f4, f5)                                                         \
    SPK_DSP_ADD_WORD(row, s6, s7, f6, f7)                                                          \
    ".endif\n"                                                                                     \
    "cmp %[at], %[end]\n"

/* The first row starts every sum from s7, which saves setting eight registers. */
#define SPK_DSP_SUM(quads, load_index)                                                             \
    __asm__(SPK_DSP_ADD_ROW(quads, load_index, s7, s7, s7, s7, s7, s7, s7, s7)                     \
            "beq 2f\n"                                                                             \
            "1:\n"                                                                                 \
            SPK_DSP_ADD_ROW(quads, load_index, s0, s1, s2, s3, s4, s5, s6, s7)                     \
            "bne 1b\n"                                                                             \
            "2:"                                                                                   \
            : [s0] "=&r"(s0), [s1] "=&r"(s1), [s2] "=&r"(s2), [s3] "=&r"(s3), [s4] "=&r"(s4),      \
              [s5] "=&r"(s5), [s6] "=&r"(s6), [s7] "+&r"(s7), [at] "+&r"(at), [row] "=&r"(row),    \
              [word] "=&r"(word)                                                                   \
            : [rows] "r"(rows), [end] "r"(spikes->end)                                             \
            : "cc", "memory")

#define SPK_DSP_SUM_QUADS(quads)                                                                   \
    if (spikes->wide) {                                                                            \
        SPK_DSP_SUM(quads, "ldrh %[row], [%[at]], #2");                                            \
    } else {                                                                                       \
        SPK_DSP_SUM(quads, "ldrb %[row], [%[at]], #1");                                            \
    }
// clang-format on

/* Writes width / 2 words of two sums each. */
SPK_INLINE void spk_sum_pairs_dsp(uint32_t *pair, const uint8_t *rows, unsigned width,
                                  const spk_spikes *spikes) {
    const uint8_t *at = spikes->first;
    uint32_t s0, s1, s2, s3, s4, s5, s6, row, word;
    uint32_t s7 = (uint16_t)(spk_spike_count(spikes) * -128) * UINT32_C(0x10001);
    if (spk_silent(spikes)) {
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0;
    } else if (width == 4) {
        SPK_DSP_SUM_QUADS(1)
    } else if (width == 8) {
        SPK_DSP_SUM_QUADS(2)
    } else if (width == 12) {
        SPK_DSP_SUM_QUADS(3)
    } else {
        SPK_DSP_SUM_QUADS(4)
    }
    if (width > 12) {
        *pair++ = s0, *pair++ = s1;
    }
    if (width > 8) {
        *pair++ = s2, *pair++ = s3;
    }
    if (width > 4) {
        *pair++ = s4, *pair++ = s5;
    }
    pair[0] = s6, pair[1] = s7;
}

SPK_INLINE void spk_sum_rows_tuned(int16_t *sums, const uint8_t *rows, unsigned width,
                                   const spk_spikes *spikes) {
    uint32_t pairs[SPK_TILE / 2];
    spk_sum_pairs_dsp(pairs, rows, width, spikes);
    memcpy(sums, pairs, width * sizeof *sums);
}

#endif
