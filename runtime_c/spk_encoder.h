/* Encoders: neurons that real values drive on every step. */
#ifndef SPK_ENCODER_H
#define SPK_ENCODER_H

#include "spk_neurons.h"

/* A mixing weight has eight bits. SMLAD wants them stored in sixteen. */
#if SPK_DSP
typedef int16_t spk_mix_weight;
#define spk_flash_mix_weight spk_flash_i16
#else
typedef int8_t spk_mix_weight;
#define spk_flash_mix_weight spk_flash_i8
#endif

/* Every neuron reads every value. Each four neurons store, for each two values, the two weights
 * of each neuron in turn. Weights and biases are in flash, padded with zeros to those groups. */
typedef struct {
    const spk_mix_weight *weights;
    const int32_t *bias;
    unsigned inputs;
    unsigned shift;
} spk_mixer;

/* Each value has `fan_out` neurons of its own. Weights and biases are in flash, one a neuron. */
typedef struct {
    const int16_t *weights;
    const int32_t *bias;
    unsigned fan_out;
    unsigned shift;
} spk_spreader;

typedef struct {
    int32_t a, b, c, d;
} spk_quad;

#if SPK_DSP
#include "spk_encoder_dsp.h"
#elif SPK_AVR
#include "spk_encoder_avr.h"
#else
#define spk_mix_quad spk_mix_quad_plain
#endif

/* Adds `pairs` pairs of weighted values to four sums, and moves `*weights` past those used. */
SPK_INLINE void spk_mix_quad_plain(spk_quad *sums, const spk_mix_weight **weights,
                                   const int16_t *values, unsigned pairs) {
    const spk_mix_weight *weight = *weights;
    const int16_t *const end = values + 2 * pairs;
    do {
        const int32_t x = values[0], y = values[1];
        sums->a += x * spk_flash_mix_weight(weight) + y * spk_flash_mix_weight(weight + 1);
        sums->b += x * spk_flash_mix_weight(weight + 2) + y * spk_flash_mix_weight(weight + 3);
        sums->c += x * spk_flash_mix_weight(weight + 4) + y * spk_flash_mix_weight(weight + 5);
        sums->d += x * spk_flash_mix_weight(weight + 6) + y * spk_flash_mix_weight(weight + 7);
        weight += 8;
        values += 2;
    } while (values != end);
    *weights = weight;
}

/* `values` is aligned to four bytes and padded to an even length. */
SPK_INLINE void spk_step_mixer(const spk_mixer *mixer, const spk_neurons *neurons,
                               const int16_t *values, spk_spikes *fired) {
    const unsigned states = spk_states(neurons), size = neurons->size, shift = mixer->shift;
    const bool whole = size % 4 == 0;
    const spk_mix_weight *weights = mixer->weights;
    const int32_t *bias = mixer->bias;
    int16_t *cell = neurons->cells;
    unsigned neuron = 0;
    do {
        spk_quad sums = {spk_flash_i32(bias), spk_flash_i32(bias + 1), spk_flash_i32(bias + 2),
                         spk_flash_i32(bias + 3)};
        spk_mix_quad(&sums, &weights, values, (mixer->inputs + 1) / 2);
        spk_update(neurons, cell, neuron, spk_drive_of(sums.a >> shift), fired);
        if (whole || neuron + 1 < size) {
            spk_update(neurons, cell + states, neuron + 1, spk_drive_of(sums.b >> shift), fired);
        }
        if (whole || neuron + 2 < size) {
            spk_update(neurons, cell + 2 * states, neuron + 2, spk_drive_of(sums.c >> shift),
                       fired);
        }
        if (whole || neuron + 3 < size) {
            spk_update(neurons, cell + 3 * states, neuron + 3, spk_drive_of(sums.d >> shift),
                       fired);
        }
        bias += 4;
        cell += 4 * states;
        neuron += 4;
    } while (neuron < size);
}

SPK_INLINE void spk_step_spreader(const spk_spreader *spreader, const spk_neurons *neurons,
                                  const int16_t *values, spk_spikes *fired) {
    const int16_t *weight = spreader->weights;
    const int32_t *bias = spreader->bias;
    int16_t *cell = neurons->cells;
    unsigned neuron = 0;
    do {
        const int32_t value = *values++;
        const unsigned end = neuron + spreader->fan_out;
        do {
            const int32_t sum = spk_flash_i32(bias++) + value * spk_flash_i16(weight++);
            spk_update(neurons, cell, neuron, spk_drive_of(sum >> spreader->shift), fired);
            cell += spk_states(neurons);
        } while (++neuron != end);
    } while (neuron != neurons->size);
}

#endif
