/* Floats, tested by their bits: -ffast-math cannot then assume NaN away, and a core without a
 * floating-point unit calls no helper. Positive floats are ordered as their bits are. */
#ifndef SPK_FLOAT_H
#define SPK_FLOAT_H

#include "spk_core.h"

#define SPK_HALF_BITS UINT32_C(0x3f000000)
#define SPK_INFINITY_BITS UINT32_C(0x7f800000)

SPK_INLINE uint32_t spk_float_bits(float value) {
    union {
        float value;
        uint32_t bits;
    } both;
    both.value = value;
    return both.bits;
}

SPK_INLINE uint32_t spk_magnitude_bits(float value) {
    return spk_float_bits(value) & UINT32_C(0x7fffffff);
}

SPK_INLINE bool spk_is_nan(float value) {
    return spk_magnitude_bits(value) > SPK_INFINITY_BITS;
}

/* Whether a spike input fires: from 0.5 up. */
SPK_INLINE bool spk_float_fires(float value) {
    const uint32_t bits = spk_float_bits(value);
    return bits >= SPK_HALF_BITS && bits <= SPK_INFINITY_BITS;
}

#endif
