/* From what the caller hands over to the graph's input. */
#ifndef SPK_INPUT_H
#define SPK_INPUT_H

#include "spk_spikes.h"

/* Scales a value to an input: rounds halves away from zero, saturates, takes NaN as 0. */
SPK_INLINE int16_t spk_input_from_float(float value, float center, float scale) {
    union {
        float value;
        uint32_t bits;
    } scaled;
    const float centred = value - center;
    scaled.value = centred * scale;
    /* Tested by its bits, which -ffast-math cannot assume away. */
    const uint32_t magnitude = scaled.bits & UINT32_C(0x7fffffff);
    const bool negative = scaled.bits != magnitude;
    if (magnitude > UINT32_C(0x7f800000)) {
        return 0;
    }
    if (magnitude >= UINT32_C(0x46ffff00)) { /* 32767.5 */
        return negative ? (int16_t)-32768 : (int16_t)32767;
    }
    /* Doubling is exact, where adding a half could round or be fused with the product. */
    const int32_t halves = (int32_t)(scaled.value * 2.0f);
    return (int16_t)((halves + (negative ? -1 : 1)) / 2);
}

/* `centers` and `scales` are in flash. */
SPK_INLINE void spk_inputs_from_float(int16_t *inputs, const float *values, const float *centers,
                                      const float *scales, unsigned channels) {
    for (unsigned channel = 0; channel < channels; channel++) {
        inputs[channel] = spk_input_from_float(values[channel], spk_flash_float(centers + channel),
                                               spk_flash_float(scales + channel));
    }
}

SPK_INLINE void spk_spikes_from_float(spk_spikes *spikes, const float *values, unsigned channels) {
    for (unsigned channel = 0; channel < channels; channel++) {
        if (values[channel] >= 0.5f) {
            spk_add_spike(spikes, channel);
        }
    }
}

SPK_INLINE void spk_spikes_from_flags(spk_spikes *spikes, const uint8_t *flags, unsigned channels) {
    for (unsigned channel = 0; channel < channels; channel++) {
        if (flags[channel] != 0) {
            spk_add_spike(spikes, channel);
        }
    }
}

/* Takes `count` indices as wide as the list's. Drops those out of range, and repeats, which could
 * take a sum past its proven bound. `seen` is zeroed scratch with a bit a channel. */
SPK_INLINE void spk_spikes_from_events(spk_spikes *spikes, const void *indices, size_t count,
                                       uint8_t *seen, unsigned channels) {
    const uint8_t *at = (const uint8_t *)indices;
    for (; count > 0; count--, at += spk_index_size(spikes)) {
        const unsigned channel = spk_spike_at(spikes, at);
        const uint8_t mask = (uint8_t)(1u << channel % 8);
        if (channel < channels && (seen[channel / 8] & mask) == 0) {
            seen[channel / 8] = (uint8_t)(seen[channel / 8] | mask);
            spk_add_spike(spikes, channel);
        }
    }
}

#endif
