/* The twin of spk_mix_quad_plain for AVR, whose compiler would call a 32-bit multiply. */
#ifndef SPK_ENCODER_AVR_H
#define SPK_ENCODER_AVR_H

// clang-format off
/* Adds the next weight times the value in `low` and `high`. A signed product leaves its sign in
 * the carry, which SBC spreads over r23. */
#define SPK_AVR_MIX(sum, low, high)                                                                \
    "lpm r22, Z+\n"                                                                                \
    "mulsu r22, " low "\n sbc r23, r23\n"                                                          \
    "add %A[" #sum "], r0\n adc %B[" #sum "], r1\n adc %C[" #sum "], r23\n adc %D[" #sum "], r23\n"\
    "muls r22, " high "\n sbc r23, r23\n"                                                          \
    "add %B[" #sum "], r0\n adc %C[" #sum "], r1\n adc %D[" #sum "], r23\n"

#define SPK_AVR_MIX_PAIR(sum) SPK_AVR_MIX(sum, "r18", "r19") SPK_AVR_MIX(sum, "r20", "r21")

SPK_INLINE void spk_mix_quad(spk_quad *sums, const spk_mix_weight **weights, const int16_t *values,
                             unsigned pairs) {
    register int32_t a __asm__("r2") = sums->a;
    register int32_t b __asm__("r6") = sums->b;
    register int32_t c __asm__("r10") = sums->c;
    register int32_t d __asm__("r14") = sums->d;
    __asm__("1: ld r18, X+\n ld r19, X+\n ld r20, X+\n ld r21, X+\n"
            SPK_AVR_MIX_PAIR(a) SPK_AVR_MIX_PAIR(b) SPK_AVR_MIX_PAIR(c) SPK_AVR_MIX_PAIR(d)
            "sbiw %[pairs], 1\n breq 2f\n rjmp 1b\n"
            "2: eor r1, r1"
            : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), "+z"(*weights), "+x"(values),
              [pairs] "+w"(pairs)
            :
            : "r18", "r19", "r20", "r21", "r22", "r23", "memory");
    sums->a = a, sums->b = b, sums->c = c, sums->d = d;
}
// clang-format on

#endif
