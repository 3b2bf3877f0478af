/* The twin of spk_mix_quad_plain for AVR, whose compiler would call a 32-bit multiply. */
#ifndef SPK_ENCODER_AVR_H
#define SPK_ENCODER_AVR_H

// clang-format off
/* A signed product leaves its sign in the carry, which SBC spreads over a byte. */
#define SPK_AVR_MIX(sum, value)                                                                    \
    "lpm %[weight], Z+\n"                                                                          \
    "mulsu %[weight], %A[" #value "]\n"                                                            \
    "sbc %[sign], %[sign]\n"                                                                       \
    "add %A[" #sum "], r0\n"                                                                       \
    "adc %B[" #sum "], r1\n"                                                                       \
    "adc %C[" #sum "], %[sign]\n"                                                                  \
    "adc %D[" #sum "], %[sign]\n"                                                                  \
    "muls %[weight], %B[" #value "]\n"                                                             \
    "sbc %[sign], %[sign]\n"                                                                       \
    "add %B[" #sum "], r0\n"                                                                       \
    "adc %C[" #sum "], r1\n"                                                                       \
    "adc %D[" #sum "], %[sign]\n"

SPK_INLINE void spk_mix_pair_avr(int32_t *sum, const spk_mix_weight **weights, int16_t x,
                                 int16_t y) {
    uint8_t weight, sign;
    __asm__(SPK_AVR_MIX(sum, x)
            SPK_AVR_MIX(sum, y)
            "eor r1, r1"
            : [sum] "+&r"(*sum), "+&z"(*weights), [weight] "=&a"(weight), [sign] "=&r"(sign)
            : [x] "a"(x), [y] "a"(y));
}
// clang-format on

SPK_INLINE void spk_mix_quad(spk_quad *sums, const spk_mix_weight **weights, const int16_t *values,
                             unsigned pairs) {
    const int16_t *const end = values + 2 * pairs;
    do {
        const int16_t x = *values++, y = *values++;
        spk_mix_pair_avr(&sums->a, weights, x, y);
        spk_mix_pair_avr(&sums->b, weights, x, y);
        spk_mix_pair_avr(&sums->c, weights, x, y);
        spk_mix_pair_avr(&sums->d, weights, x, y);
    } while (values != end);
}

#endif
