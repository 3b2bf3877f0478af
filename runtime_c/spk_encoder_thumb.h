/* The twins of spk_mix_quad_plain for the Cortex-M0+, and for the M3 with a word a weight. */
#ifndef SPK_ENCODER_THUMB_H
#define SPK_ENCODER_THUMB_H

#if !defined(__thumb2__)
// clang-format off
/* Adds a neuron's two weights in `first` and `second`, times the two values, to its sum. */
#define SPK_THUMB1_MIX(sum, first, second)                                                         \
    "muls " first ", %[x]\n add %[" #sum "], " first "\n"                                          \
    "muls " second ", %[y]\n add %[" #sum "], " second "\n"

#if defined(SPK_FEW_MIXING_WEIGHTS)
/* LDM takes its registers in ascending order, so they are named here. */
#define SPK_THUMB1_MIX_TWO(one, other)                                                             \
    "ldm %[weights]!, {r3, r4, r5, r6}\n"                                                          \
    SPK_THUMB1_MIX(one, "r3", "r4") SPK_THUMB1_MIX(other, "r5", "r6")
#else
/* The word holds four signed bytes. */
#define SPK_THUMB1_MIX_TWO(one, other)                                                             \
    "ldm %[weights]!, {r6}\n"                                                                      \
    "sxtb r3, r6\n rev16 r5, r6\n sxtb r4, r5\n asrs r5, #24\n asrs r6, #24\n"                     \
    SPK_THUMB1_MIX(one, "r3", "r4") SPK_THUMB1_MIX(other, "r5", "r6")
#endif

#define SPK_THUMB1_MIX_PAIR(values)                                                                \
    __extension__({                                                                                \
    int32_t x, y = values;                                                                         \
    __asm__ volatile(".syntax unified\n"                                                           \
                     "sxth %[x], %[y]\n"                                                           \
                     "asrs %[y], #16\n"                                                            \
                     SPK_THUMB1_MIX_TWO(a, b)                                                      \
                     SPK_THUMB1_MIX_TWO(c, d)                                                      \
                     : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d),                         \
                       [weights] "+&l"(*weights), [x] "=&l"(x), [y] "+&l"(y)                       \
                     :                                                                             \
                     : "r3", "r4", "r5", "r6", "cc", "memory");                                    \
    })
// clang-format on

typedef int32_t SPK_MAY_ALIAS spk_value_pair;

/* The sums stay in the high registers, which the compiler hardly uses. */
SPK_INLINE void spk_mix_quad(spk_quad *sums, const spk_mix_weight **weights, const int16_t *values,
                             unsigned pairs) {
    const spk_value_pair *pair = (const spk_value_pair *)(const void *)values;
    register int32_t a __asm__("r8") = sums->a;
    register int32_t b __asm__("r10") = sums->b;
    register int32_t c __asm__("r11") = sums->c;
    register int32_t d __asm__("r12") = sums->d;
    SPK_UNROLLED(pairs, SPK_THUMB1_MIX_PAIR(*pair++));
    sums->a = a, sums->b = b, sums->c = c, sums->d = d;
}

#else
// clang-format off
/* LDM takes its registers in ascending order, so they are named here. */
#define SPK_THUMB2_MIX_TWO(one, other)                                                             \
    "ldm %[weights]!, {r8, r10, r11, r12}\n"                                                       \
    "mla %[" #one "], r8, %[x], %[" #one "]\n"                                                     \
    "mla %[" #one "], r10, %[y], %[" #one "]\n"                                                    \
    "mla %[" #other "], r11, %[x], %[" #other "]\n"                                                \
    "mla %[" #other "], r12, %[y], %[" #other "]\n"

SPK_INLINE void spk_mix_pair(spk_quad *sums, const spk_mix_weight **weights,
                             const int16_t **values) {
    int32_t x, y;
    __asm__("ldrsh %[x], [%[values]], #2\n"
            "ldrsh %[y], [%[values]], #2\n"
            SPK_THUMB2_MIX_TWO(a, b)
            SPK_THUMB2_MIX_TWO(c, d)
            : [a] "+&r"(sums->a), [b] "+&r"(sums->b), [c] "+&r"(sums->c), [d] "+&r"(sums->d),
              [weights] "+&r"(*weights), [values] "+&r"(*values), [x] "=&r"(x), [y] "=&r"(y)
            :
            : "r8", "r10", "r11", "r12", "memory");
}
// clang-format on

SPK_INLINE void spk_mix_quad(spk_quad *sums, const spk_mix_weight **weights, const int16_t *values,
                             unsigned pairs) {
    SPK_UNROLLED(pairs, spk_mix_pair(sums, weights, &values));
}

#endif
#endif
