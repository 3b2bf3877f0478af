/* From what the caller hands over to the graph's input. */
#ifndef SPK_INPUT_H
#define SPK_INPUT_H

#include "spk_float.h"
#include "spk_spikes.h"

/* Scales a value to an input: rounds halves away from zero, saturates, takes NaN as 0. */
SPK_INLINE int16_t spk_input_from_float(float value, float center, float scale) {
    const float centred = value - center;
    const float scaled = centred * scale;
    const uint32_t magnitude = spk_magnitude_bits(scaled);
    const bool negative = spk_float_bits(scaled) != magnitude;
    if (spk_is_nan(scaled)) {
        return 0;
    }
    if (magnitude >= UINT32_C(0x46ffff00)) { /* 32767.5 */
        return negative ? (int16_t)-32768 : (int16_t)32767;
    }
    /* Doubling is exact, where adding a half could round or be fused with the product. */
    const int32_t halves = (int32_t)(scaled * 2.0f);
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
        if (spk_float_fires(values[channel])) {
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

/* The quick way to take events: as long as they rise, none is a repeat. Copies them to `list`, or
 * returns false unless all of them rise and are in range. */
SPK_INLINE bool spk_copy_rising(void *list, const void *indices, size_t index_size, size_t count,
                                unsigned channels) {
    if (count > channels) {
        return false;
    }
#if SPK_AVR
    if (index_size == 1 && channels < 256) {
        const uint8_t *from = (const uint8_t *)indices + count;
        uint8_t *to = (uint8_t *)list + count, above = (uint8_t)channels, left = (uint8_t)count;
        __asm__ volatile("rjmp 2f\n"
                         "1: ld r0, -X\n cp r0, %[above]\n brsh 3f\n st -Z, r0\n mov %[above], r0\n"
                         "2: subi %[left], 1\n brcc 1b\n 3:"
                         : "+x"(from), "+z"(to), [above] "+r"(above), [left] "+d"(left)
                         :
                         : "memory");
        return left == 0xff;
    }
#endif
    for (unsigned above = channels; count-- > 0;) {
        const unsigned channel = spk_index_at(indices, index_size, count);
        if (channel >= above) {
            return false;
        }
        if (index_size > 1) {
            ((uint16_t *)list)[count] = (uint16_t)channel;
        } else {
            ((uint8_t *)list)[count] = (uint8_t)channel;
        }
        above = channel;
    }
    return true;
}

/* As many bits as the core shifts at once. */
typedef uint_fast8_t spk_bits;
#define SPK_BITS (8 * sizeof(spk_bits))

/* Takes `count` indices as wide as the list's. Drops those out of range, and repeats, which could
 * take a sum past its proven bound. `seen` is zeroed scratch with a bit a channel. */
SPK_INLINE void spk_spikes_from_events(spk_spikes *spikes, const void *indices, size_t count,
                                       spk_bits *seen, unsigned channels) {
    const uint8_t *at = (const uint8_t *)indices;
    for (; count > 0; count--, at += spk_index_size(spikes)) {
        const unsigned channel = spk_spike_at(spikes, at);
        const spk_bits mask = (spk_bits)((spk_bits)1 << channel % SPK_BITS);
        if (channel < channels && (seen[channel / SPK_BITS] & mask) == 0) {
            seen[channel / SPK_BITS] = (spk_bits)(seen[channel / SPK_BITS] | mask);
            spk_add_spike(spikes, channel);
        }
    }
}

#endif
