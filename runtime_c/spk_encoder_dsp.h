/* The twin of spk_mix_quad_plain for the Cortex-M4's DSP instructions. */
#ifndef SPK_ENCODER_DSP_H
#define SPK_ENCODER_DSP_H

// clang-format off
/* LDM takes its registers in ascending order, so they are named here. */
#define SPK_DSP_MIX_PAIR(pair)                                                                     \
    "ldm %[weights]!, {r8, r10, r11, r12}\n"                                                       \
    "smlad %[a], r8, %[" #pair "], %[a]\n"                                                         \
    "smlad %[b], r10, %[" #pair "], %[b]\n"                                                        \
    "smlad %[c], r11, %[" #pair "], %[c]\n"                                                        \
    "smlad %[d], r12, %[" #pair "], %[d]\n"

#define SPK_DSP_MIX_OUTPUTS                                                                        \
    [a] "+&r"(sums->a), [b] "+&r"(sums->b), [c] "+&r"(sums->c), [d] "+&r"(sums->d),                \
    [weights] "+&r"(*weights), [values] "+&r"(*values), [x] "=&r"(x)

SPK_INLINE void spk_mix_pair(spk_quad *sums, const spk_mix_weight **weights,
                             const int16_t **values) {
    uint32_t x;
    __asm__("ldr %[x], [%[values]], #4\n"
            SPK_DSP_MIX_PAIR(x)
            : SPK_DSP_MIX_OUTPUTS
            :
            : "r8", "r10", "r11", "r12", "memory");
}

SPK_INLINE void spk_mix_two_pairs(spk_quad *sums, const spk_mix_weight **weights,
                                  const int16_t **values) {
    uint32_t x, y;
    __asm__("ldrd %[x], %[y], [%[values]], #8\n"
            SPK_DSP_MIX_PAIR(x)
            SPK_DSP_MIX_PAIR(y)
            : SPK_DSP_MIX_OUTPUTS, [y] "=&r"(y)
            :
            : "r8", "r10", "r11", "r12", "memory");
}
// clang-format on

SPK_INLINE void spk_mix_quad(spk_quad *sums, const spk_mix_weight **weights, const int16_t *values,
                             unsigned pairs) {
    SPK_UNROLLED(pairs / 2, spk_mix_two_pairs(sums, weights, &values));
    if (pairs % 2 != 0) {
        spk_mix_pair(sums, weights, &values);
    }
}

#endif
