/* Fixed-point primitives. A right shift of a negative number floors, as on every compiler that
 * targets these chips. */
#ifndef SPK_FIXED_H
#define SPK_FIXED_H

#include "spk_core.h"

#define SPK_DECAY_ONE INT32_C(65536)

/* Clamps to the range of a state. `value` is under 2^31 - 2^15, which an AVR's carry would pass. */
SPK_INLINE int16_t spk_saturate(int32_t value) {
#if SPK_DSP || (SPK_THUMB && defined(__thumb2__))
    __asm__("ssat %0, #16, %1" : "=r"(value) : "r"(value));
    if (value < -32768 || value > 32767) {
        __builtin_unreachable(); /* spares a sign extension */
    }
    return (int16_t)value;
#elif SPK_AVR
    /* It fits if the upper half is zero after the lower half's sign bit is carried into it. */
    __asm__("mov __tmp_reg__, %B0\n"
            "lsl __tmp_reg__\n"
            "adc %C0, __zero_reg__\n"
            "adc %D0, __zero_reg__\n"
            "or %C0, %D0\n"
            "breq 1f\n"
            "lsl %D0\n"
            "ldi %A0, 0xff\n"
            "ldi %B0, 0x7f\n"
            "adc %A0, __zero_reg__\n"
            "adc %B0, __zero_reg__\n"
            "1:"
            : "+d"(value));
    return (int16_t)value;
#else
    if (value != (int16_t)value) {
        value = value < 0 ? -32768 : 32767;
    }
    return (int16_t)value;
#endif
}

/* floor(state * decay / 256), which takes an AVR half the multiplies of spk_decay. */
SPK_INLINE int16_t spk_decay_coarsely(int16_t state, uint8_t decay) {
#if SPK_AVR
    int16_t product;
    __asm__("mulsu %B1, %2\n"
            "movw %0, r0\n"
            "mul %A1, %2\n"
            "add %A0, r1\n"
            "eor r1, r1\n"
            "adc %B0, r1"
            : "=&r"(product)
            : "a"(state), "a"(decay));
    return product;
#else
    return (int16_t)((int32_t)state * decay >> 8);
#endif
}

/* floor(state * decay / 65536), for a decay from 0 to SPK_DECAY_ONE. */
SPK_INLINE int16_t spk_decay(int16_t state, int32_t decay) {
#if SPK_DSP
    int32_t product;
    __asm__("smulwb %0, %1, %2" : "=r"(product) : "r"(decay), "r"(state));
    if (product < -32768 || product > 32767) {
        __builtin_unreachable();
    }
    return (int16_t)product;
#else
    if (SPK_KNOWN(decay) && decay % 256 == 0 && decay < SPK_DECAY_ONE) {
        return spk_decay_coarsely(state, (uint8_t)(decay >> 8));
    }
    if (decay == SPK_DECAY_ONE) {
        return state;
    }
#if SPK_AVR
    int16_t product;
    uint8_t fraction, zero;
    __asm__("clr %2\n"
            "mulsu %B3, %B4\n movw %0, r0\n"
            "mul %A3, %A4\n mov %1, r1\n"
            "mul %A3, %B4\n add %1, r0\n adc %A0, r1\n adc %B0, %2\n"
            "mulsu %B3, %A4\n sbc %B0, %2\n add %1, r0\n adc %A0, r1\n adc %B0, %2\n"
            "eor r1, r1"
            : "=&r"(product), "=&r"(fraction), "=&r"(zero)
            : "a"(state), "a"((uint16_t)decay));
    return product;
#else
    /* Sixteen bits by sixteen is much the cheaper multiply on small cores. */
    return (int16_t)((int32_t)state * (int32_t)(uint16_t)decay >> 16);
#endif
#endif
}

/* total + value * gain, which the compiler has proved to fit. */
SPK_INLINE int32_t spk_add_gained(int32_t total, int16_t value, uint8_t gain) {
#if SPK_AVR
    if (!SPK_KNOWN(gain) || gain != 1) {
        uint8_t sign;
        __asm__("mulsu %B2, %3\n"
                "sbc %1, %1\n"
                "add %B0, r0\n"
                "adc %C0, r1\n"
                "adc %D0, %1\n"
                "mul %A2, %3\n"
                "add %A0, r0\n"
                "adc %B0, r1\n"
                "eor r1, r1\n"
                "adc %C0, r1\n"
                "adc %D0, r1"
                : "+&r"(total), "=&r"(sign)
                : "a"(value), "a"(gain));
        return total;
    }
#endif
    return total + (int32_t)value * gain;
}

/* total + value * factor, which the compiler has proved to fit. */
SPK_INLINE int32_t spk_add_times(int32_t total, int16_t value, int16_t factor) {
#if SPK_AVR
    uint8_t sign;
    __asm__("muls %B2, %B3\n add %C0, r0\n adc %D0, r1\n"
            "mulsu %B2, %A3\n sbc %1, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n"
            "mulsu %B3, %A2\n sbc %1, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n"
            "mul %A2, %A3\n add %A0, r0\n adc %B0, r1\n eor r1, r1\n adc %C0, r1\n adc %D0, r1"
            : "+&r"(total), "=&r"(sign)
            : "a"(value), "a"(factor));
    return total;
#else
    return total + (int32_t)value * factor;
#endif
}

/* score + amount, clamped to 32 bits. */
SPK_INLINE int32_t spk_add_score(int32_t score, int32_t amount) {
#if SPK_DSP
    __asm__("qadd %0, %1, %2" : "=r"(score) : "r"(score), "r"(amount));
    return score;
#elif SPK_AVR
    /* After an overflow, the carry says which way to saturate. */
    __asm__("add %A0, %A1\n adc %B0, %B1\n adc %C0, %C1\n adc %D0, %D1\n brvc 1f\n"
            "ldi %A0, 0xff\n ldi %B0, 0xff\n ldi %C0, 0xff\n ldi %D0, 0x7f\n"
            "adc %A0, r1\n adc %B0, r1\n adc %C0, r1\n adc %D0, r1\n"
            "1:"
            : "+&d"(score)
            : "r"(amount));
    return score;
#else
    const int32_t sum = (int32_t)((uint32_t)score + (uint32_t)amount);
    if (((sum ^ score) & (sum ^ amount)) < 0) {
        return score < 0 ? INT32_MIN : INT32_MAX;
    }
    return sum;
#endif
}

#endif
