/* Encoders: neurons that real values drive on every step. */
#ifndef SPK_ENCODER_H
#define SPK_ENCODER_H

#include "spk_encoder_counts.h"
#include "spk_neurons.h"
#include "spk_unroll.h"

/* A mixing weight has eight bits. SMLAD wants them stored in sixteen. Other Cortex-M cores load
 * whole words fastest, and get those where the model defines SPK_FEW_MIXING_WEIGHTS. */
#if SPK_THUMB && defined(SPK_FEW_MIXING_WEIGHTS)
typedef int32_t spk_mix_weight;
#define spk_flash_mix_weight spk_flash_i32
#elif SPK_DSP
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
#elif SPK_THUMB && (!defined(__thumb2__) || defined(SPK_FEW_MIXING_WEIGHTS))
#include "spk_encoder_thumb.h"
#else
#define spk_mix_quad spk_mix_quad_plain
#endif

SPK_INLINE void spk_mix_pair_plain(spk_quad *sums, const spk_mix_weight **weights,
                                   const int16_t **values) {
    const spk_mix_weight *const weight = *weights;
    const int32_t x = (*values)[0], y = (*values)[1];
    sums->a = sums->a + x * spk_flash_mix_weight(weight) + y * spk_flash_mix_weight(weight + 1);
    sums->b = sums->b + x * spk_flash_mix_weight(weight + 2) + y * spk_flash_mix_weight(weight + 3);
    sums->c = sums->c + x * spk_flash_mix_weight(weight + 4) + y * spk_flash_mix_weight(weight + 5);
    sums->d = sums->d + x * spk_flash_mix_weight(weight + 6) + y * spk_flash_mix_weight(weight + 7);
    *weights += 8;
    *values += 2;
#if SPK_THUMB
    /* Unrolled, the compiler would otherwise load every pair first, onto the stack. */
    __asm__ volatile(""
                     : "+r"(sums->a), "+r"(sums->b), "+r"(sums->c), "+r"(sums->d), "+r"(*weights),
                       "+r"(*values));
#endif
}

/* Adds `pairs` pairs of weighted values to four sums, and moves `*weights` past those used. */
SPK_INLINE void spk_mix_quad_plain(spk_quad *sums, const spk_mix_weight **weights,
                                   const int16_t *values, unsigned pairs) {
    SPK_UNROLLED(pairs, spk_mix_pair_plain(sums, weights, &values));
}

/* The next four neurons' sums. Moves `*weights` and `*bias` past those used. */
SPK_INLINE spk_quad spk_mixed_quad(const spk_mixer *mixer, const spk_mix_weight **weights,
                                   const int32_t **bias, const int16_t *values) {
    spk_quad sums = {spk_flash_i32(*bias), spk_flash_i32(*bias + 1), spk_flash_i32(*bias + 2),
                     spk_flash_i32(*bias + 3)};
    *bias += 4;
    spk_mix_quad(&sums, weights, values, (mixer->inputs + 1) / 2);
    return sums;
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
        const spk_quad sums = spk_mixed_quad(mixer, &weights, &bias, values);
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
        cell += 4 * states;
        neuron += 4;
    } while (neuron < size);
}

/* spk_step_mixer for neurons that count. */
SPK_INLINE void spk_step_counting_mixer(const spk_mixer *mixer, const spk_neurons *neurons,
                                        const int16_t *values, const spk_counter *counter) {
    const unsigned size = neurons->size, shift = mixer->shift;
    const spk_mix_weight *weights = mixer->weights;
    const int32_t *bias = mixer->bias;
    unsigned neuron = 0;
    do {
        const spk_quad sums = spk_mixed_quad(mixer, &weights, &bias, values);
        spk_count_two(counter, neurons, neuron, sums.a >> shift, sums.b >> shift);
        if (size % 4 == 0 || neuron + 2 < size) {
            spk_count_two(counter, neurons, neuron + 2, sums.c >> shift, sums.d >> shift);
        }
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
