/* From a sample to a step's spikes, and from those to each unit's drive. Spikes are a bit an
 * input, from the lowest bit up; the functions that set them expect them cleared. */
#ifndef SPK_HMM_INPUT_H
#define SPK_HMM_INPUT_H

#include "spk_fixed.h"
#include "spk_float.h"
#include "spk_hmm.h"

/* log2(256 / e) bits, which the tables of a place code add to the drive for each channel. */
#define SPK_HMM_CHANNEL_SURPRISE 1679

SPK_INLINE void spk_hmm_fire(uint8_t *spikes, unsigned input) {
    const uint8_t mask = (uint8_t)(1u << input % 8);
    spikes[input / 8] = (uint8_t)(spikes[input / 8] | mask);
}

SPK_INLINE void spk_hmm_from_flags(uint8_t *spikes, const uint8_t *flags, unsigned inputs) {
    for (unsigned input = 0; input < inputs; input++) {
        if (flags[input] != 0) {
            spk_hmm_fire(spikes, input);
        }
    }
}

SPK_INLINE void spk_hmm_from_floats(uint8_t *spikes, const float *values, unsigned inputs) {
    for (unsigned input = 0; input < inputs; input++) {
        if (spk_float_fires(values[input])) {
            spk_hmm_fire(spikes, input);
        }
    }
}

/* Indices are bytes for up to 256 inputs, and 16 bits beyond. */
SPK_INLINE void spk_hmm_from_events(uint8_t *spikes, const void *indices, size_t count,
                                    unsigned inputs) {
    const bool narrow = inputs <= 256;
    const uint8_t *at = (const uint8_t *)indices;
#if SPK_AVR
    if (narrow && count > 0) {
        spk_hmm_fire_listed(spikes, at, at + count, (uint8_t)(inputs - 1));
        return;
    }
#endif
    for (; count > 0; count--, at += narrow ? 1 : 2) {
        const unsigned input = narrow ? *at : *(const uint16_t *)(const void *)at;
        if (input < inputs) {
            spk_hmm_fire(spikes, input);
        }
    }
}

SPK_INLINE void spk_hmm_from_bits(uint8_t *spikes, const uint8_t *bits, unsigned inputs) {
    memcpy(spikes, bits, inputs / 8);
    if (inputs % 8 != 0) {
        spikes[inputs / 8] = (uint8_t)(bits[inputs / 8] & ((1u << inputs % 8) - 1));
    }
}

/* The place code. Returns its share of the surprise. */
SPK_INLINE int32_t spk_hmm_from_values(uint8_t *spikes, const int16_t *values, unsigned channels,
                                       uint8_t levels) {
    int32_t beyond = 0;
    for (unsigned channel = 0; channel < channels; channel++) {
        const int unbounded = (values[channel] >> 8) + levels / 2;
        const int level = unbounded < 0 ? 0 : unbounded < levels ? unbounded : levels - 1;
        beyond += unbounded < 0 ? -unbounded : unbounded - level;
        spk_hmm_fire(spikes, channel * levels + (unsigned)level);
    }
    return SPK_HMM_BIT * beyond + SPK_HMM_CHANNEL_SURPRISE * (int32_t)channels;
}

#if !SPK_AVR
SPK_INLINE uint16_t spk_hmm_plus(const spk_hmm *net, uint16_t sum, const uint8_t *weight) {
    return (uint16_t)(sum + spk_flash_u8(net->learns ? net->firing + *weight : weight));
}

SPK_INLINE void spk_hmm_add_input(const spk_hmm *net, spk_hmm_sums *sums, const uint8_t *weights,
                                  uint8_t width, uint8_t spikes, uint8_t place) {
    if (place < net->inputs && (spikes & 1 << place)) {
        weights += place * net->states;
        sums->spikes++;
        sums->first = spk_hmm_plus(net, sums->first, weights);
        sums->second = width > 1 ? spk_hmm_plus(net, sums->second, weights + 1) : (uint16_t)0;
        sums->third = width > 2 ? spk_hmm_plus(net, sums->third, weights + 2) : (uint16_t)0;
        sums->fourth = width > 3 ? spk_hmm_plus(net, sums->fourth, weights + 3) : (uint16_t)0;
    }
}

/* Over `bytes` of spikes, 1 to 32, for the `width` units whose weights start at `weights`. */
SPK_INLINE spk_hmm_sums spk_hmm_sum(const spk_hmm *net, const uint8_t *spikes, uint8_t bytes,
                                    const uint8_t *weights, uint8_t width) {
    spk_hmm_sums sums = {0, 0, 0, 0, 0};
    for (;; weights += 8 * net->states) {
        const uint8_t bits = *spikes++;
        if (bits != 0) {
            spk_hmm_add_input(net, &sums, weights, width, bits, 0);
            spk_hmm_add_input(net, &sums, weights, width, bits, 1);
            spk_hmm_add_input(net, &sums, weights, width, bits, 2);
            spk_hmm_add_input(net, &sums, weights, width, bits, 3);
            spk_hmm_add_input(net, &sums, weights, width, bits, 4);
            spk_hmm_add_input(net, &sums, weights, width, bits, 5);
            spk_hmm_add_input(net, &sums, weights, width, bits, 6);
            spk_hmm_add_input(net, &sums, weights, width, bits, 7);
        }
        if (--bytes == 0) {
            return sums;
        }
    }
}
#endif

/* The firing table is in sixteenths of a bit, from minus eight bits. */
SPK_INLINE void spk_hmm_add_sum(spk_hmm_cell *cell, uint16_t sum, uint16_t spikes) {
    cell->drive = spk_add_gained(cell->drive, (int16_t)(uint16_t)(sum - 128u * spikes), 16);
}

/* Adds the spikes to the drive of `width` units, from `unit` on. */
SPK_INLINE void spk_hmm_sense_tile(const spk_hmm *net, const uint8_t *spikes, spk_hmm_cell *cells,
                                   uint8_t unit, uint8_t width) {
    const unsigned bytes = (net->inputs + 7) / 8;
    cells += unit;
    for (unsigned at = 0; at < bytes; at += 32) {
        const uint8_t some = (uint8_t)(bytes - at < 32 ? bytes - at : 32);
        const spk_hmm_sums sums = spk_hmm_sum(
            net, spikes + at, some, net->weights + (size_t)at * 8 * net->states + unit, width);
        spk_hmm_add_sum(cells, sums.first, sums.spikes);
        if (width > 1) {
            spk_hmm_add_sum(cells + 1, sums.second, sums.spikes);
        }
        if (width > 2) {
            spk_hmm_add_sum(cells + 2, sums.third, sums.spikes);
        }
        if (width > 3) {
            spk_hmm_add_sum(cells + 3, sums.fourth, sums.spikes);
        }
    }
}

SPK_INLINE void spk_hmm_rest(const spk_hmm *net, spk_hmm_cell *cells) {
    for (uint8_t unit = 0; unit < net->states; unit++) {
        cells[unit].drive =
            spk_hmm_constant(net, net->bias + unit) - spk_hmm_constant(net, net->silence + unit);
    }
}

SPK_INLINE void spk_hmm_sense(const spk_hmm *net, const uint8_t *spikes, spk_hmm_cell *cells) {
    uint8_t unit = 0;
    for (; unit + 4 <= net->states; unit = (uint8_t)(unit + 4)) {
        spk_hmm_sense_tile(net, spikes, cells, unit, 4);
    }
    if (net->states % 4 != 0) {
        spk_hmm_sense_tile(net, spikes, cells, unit, net->states % 4);
    }
}

#endif
