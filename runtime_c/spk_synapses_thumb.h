/* The twin of spk_sum_rows_plain for Cortex-M0+ and M3. Each word of weights is added whole to one
 * sum, and its odd bytes to another; the even bytes' sums are the difference. Carries cross the
 * lanes on the way, and cancel because the true sums fit. */
#ifndef SPK_SYNAPSES_THUMB_H
#define SPK_SYNAPSES_THUMB_H

// clang-format off
#if defined(__thumb2__)
#define SPK_THUMB_ODD_BYTES "and %[word], %[mask], %[word], lsr #8\n"
#define SPK_THUMB_NEXT(load, size) load " %[row], [%[at]], #" #size "\n"
#else
#define SPK_THUMB_ODD_BYTES "lsrs %[word], #8\n ands %[word], %[mask]\n"
#define SPK_THUMB_NEXT(load, size) load " %[row], [%[at]]\n adds %[at], #" #size "\n"
#endif

/* Each calls `each` with a word's place in the row and its two sums. An M0+ can do little with
 * its high registers, but it can add to them. */
#define SPK_THUMB_WORDS_1(each) each(0, "%[whole]", "%[odd]")
#define SPK_THUMB_WORDS_2(each) SPK_THUMB_WORDS_1(each) each(4, "r12", "lr")
#define SPK_THUMB_WORDS_3(each) SPK_THUMB_WORDS_2(each) each(8, "r8", "r9")
#define SPK_THUMB_WORDS_4(each) SPK_THUMB_WORDS_3(each) each(12, "r10", "r11")

#define SPK_THUMB_START(place, whole, odd)                                                         \
    ".if " #place "\n mov " whole ", %[whole]\n mov " odd ", %[odd]\n .endif\n"

#define SPK_THUMB_ADD(place, whole, odd)                                                           \
    "ldr %[word], [%[row], #" #place "]\n"                                                         \
    "add " whole ", %[word]\n"                                                                     \
    SPK_THUMB_ODD_BYTES                                                                            \
    "add " odd ", %[word]\n"

/* The lower lanes started 0x8000 high, so that they never borrow from the upper ones. */
#define SPK_THUMB_STORE(place, whole, odd)                                                         \
    ".if " #place "\n mov %[whole], " whole "\n mov %[odd], " odd "\n .endif\n"                    \
    "lsls %[word], %[odd], #8\n subs %[whole], %[word]\n"                                          \
    "eors %[whole], %[mask]\n eors %[odd], %[mask]\n"                                              \
    "str %[whole], [%[row], #2 * " #place "]\n str %[odd], [%[row], #2 * " #place " + 4]\n"

#define SPK_THUMB_SUM(words, next, scale)                                                          \
    __asm__ volatile(".syntax unified\n"                                                           \
                     words(SPK_THUMB_START)                                                        \
                     "b 2f\n"                                                                      \
                     "1:" next scale "adds %[row], %[rows]\n"                                      \
                     words(SPK_THUMB_ADD)                                                          \
                     "2: ldr %[word], %[end]\n cmp %[at], %[word]\n bne 1b\n"                      \
                     "ldr %[row], %[sums]\n movs %[mask], #1\n lsls %[mask], #15\n"                \
                     words(SPK_THUMB_STORE)                                                        \
                     : [whole] "+&l"(whole), [odd] "+&l"(odd), [at] "+&l"(at), [row] "=&l"(row),   \
                       [word] "=&l"(word), [mask] "+&l"(mask), [rows] "+&l"(rows)                  \
                     : [end] "m"(end), [sums] "m"(sums)                                            \
                     : "r8", "r9", "r10", "r11", "r12", "lr", "cc", "memory")

#define SPK_THUMB_SUM_WORDS(words, scale)                                                          \
    if (spikes->wide) {                                                                            \
        SPK_THUMB_SUM(words, SPK_THUMB_NEXT("ldrh", 2), scale);                                    \
    } else {                                                                                       \
        SPK_THUMB_SUM(words, SPK_THUMB_NEXT("ldrb", 1), scale);                                    \
    }
// clang-format on

SPK_INLINE void spk_sum_rows_tuned(int16_t *sums, const uint8_t *rows, unsigned width,
                                   const spk_spikes *spikes) {
    const uint8_t *at = spikes->first, *end = spikes->end;
    uint32_t odd = UINT32_C(0x8000) - spk_spike_count(spikes) * UINT32_C(0x800080);
    uint32_t whole = odd + (odd << 8), mask = UINT32_C(0x00ff00ff), row, word;
    if (width == 4) {
        SPK_THUMB_SUM_WORDS(SPK_THUMB_WORDS_1, "lsls %[row], #2\n")
    } else if (width == 8) {
        SPK_THUMB_SUM_WORDS(SPK_THUMB_WORDS_2, "lsls %[row], #3\n")
    } else if (width == 12) {
        SPK_THUMB_SUM_WORDS(SPK_THUMB_WORDS_3, "movs %[word], #12\n muls %[row], %[word]\n")
    } else {
        SPK_THUMB_SUM_WORDS(SPK_THUMB_WORDS_4, "lsls %[row], #4\n")
    }
}

#endif
