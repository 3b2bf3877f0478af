/* From a sensor's raw counts to input, and telling input that is far from that of training. All
 * tables are in flash. */
#ifndef SPK_UNITS_H
#define SPK_UNITS_H

#include "spk_fixed.h"
#include "spk_float.h"

/* Floors. An 8-bit core shifts a bit at a time, but whole bytes for free. */
SPK_INLINE int32_t spk_shift_down(int32_t value, uint8_t shift) {
#ifdef __AVR__
    for (; shift >= 8; shift = (uint8_t)(shift - 8)) {
        value >>= 8;
    }
#endif
    return value >> shift;
}

/* The compiler has proved that no count takes a sum past 32 bits. */
SPK_INLINE void spk_inputs_from_counts(int16_t *inputs, const int16_t *counts, const int16_t *gains,
                                       const int32_t *offsets, const int8_t *shifts,
                                       unsigned channels) {
    for (unsigned channel = 0; channel < channels; channel++) {
        const int32_t product = (int32_t)counts[channel] * spk_flash_i16(gains + channel);
        const int32_t sum = product + spk_flash_i32(offsets + channel);
        inputs[channel] =
            spk_saturate(spk_shift_down(sum, (uint8_t)spk_flash_i8(shifts + channel)));
    }
}

/* A negative reading becomes 0. A negative shift, of at most 16, scales up and saturates. */
SPK_INLINE void spk_readings_from_counts(uint32_t *readings, const int16_t *counts,
                                         const int16_t *gains, const int8_t *shifts,
                                         unsigned channels) {
    for (unsigned channel = 0; channel < channels; channel++) {
        const int32_t product = (int32_t)counts[channel] * spk_flash_i16(gains + channel);
        const int8_t shift = spk_flash_i8(shifts + channel);
        if (product <= 0) {
            readings[channel] = 0;
        } else if (shift >= 0) {
            readings[channel] = (uint32_t)spk_shift_down(product, (uint8_t)shift);
        } else if ((uint32_t)product > UINT32_MAX >> -shift) {
            readings[channel] = UINT32_MAX;
        } else {
            readings[channel] = (uint32_t)product << -shift;
        }
    }
}

/* Each returns the first channel outside its pair in `ranges`, or -1. */
SPK_INLINE int spk_first_outside_i16(const int16_t *values, const int16_t *ranges, int channels) {
    for (int channel = 0; channel < channels; channel++, ranges += 2) {
        const int16_t value = values[channel];
        if (value < spk_flash_i16(ranges) || value > spk_flash_i16(ranges + 1)) {
            return channel;
        }
    }
    return -1;
}

SPK_INLINE int spk_first_outside_u32(const uint32_t *values, const uint32_t *ranges, int channels) {
    for (int channel = 0; channel < channels; channel++, ranges += 2) {
        if (values[channel] < spk_flash_u32(ranges) ||
            values[channel] > spk_flash_u32(ranges + 1)) {
            return channel;
        }
    }
    return -1;
}

/* NaN is outside every range. */
SPK_INLINE int spk_first_outside_float(const float *values, const float *ranges, int channels) {
    for (int channel = 0; channel < channels; channel++, ranges += 2) {
        const float value = values[channel];
        if (spk_is_nan(value) || value < spk_flash_float(ranges) ||
            value > spk_flash_float(ranges + 1)) {
            return channel;
        }
    }
    return -1;
}

#endif
