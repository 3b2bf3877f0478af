/* Encoders: neurons that real values drive on every step. */
#ifndef SPK_ENCODER_H
#define SPK_ENCODER_H

#include "spk_neurons.h"
#include "spk_unroll.h"

/* A mixing weight has eight bits. SMLAD wants them stored in sixteen. Other Cortex-M cores load
 * whole words fastest, and get those where the model defines SPK_FEW_MIXING_WEIGHTS. */
#if (SPK_THUMB1 || SPK_THUMB2) && defined(SPK_FEW_MIXING_WEIGHTS)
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
#elif SPK_THUMB1 || (SPK_THUMB2 && defined(SPK_FEW_MIXING_WEIGHTS))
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

/* Neurons that fire once for each threshold in their voltage, and keep the rest. */
typedef struct {
    unsigned threshold_bits; /* the threshold is this power of two */
    uint16_t most;
    int16_t *counts;
} spk_counter;

/* One step of such a neuron, whose voltage is at `cell`. */
SPK_INLINE void spk_count(const spk_counter *counter, int16_t *cell, int16_t *spikes, int32_t decay,
                          int32_t drive) {
    const unsigned bits = counter->threshold_bits;
    int32_t voltage = spk_decay(*cell, decay) + drive;
#if !SPK_DSP
    /* Without saturating instructions, the usual cases are better kept away from the limits. */
    const uint32_t held = (uint32_t)voltage >> bits, most_held = 32767u >> bits;
    if (held <= (counter->most < most_held ? counter->most : most_held)) {
        *cell = (int16_t)((unsigned)voltage & ((1u << bits) - 1));
        *spikes = (int16_t)held;
        return;
    }
    if (voltage >> 15 == -1) {
        *cell = (int16_t)voltage;
        *spikes = 0;
        return;
    }
#endif
    voltage = spk_saturate(voltage);
    int32_t count = voltage >> bits;
    count = count < 0 ? 0 : count;
    count = count > (int32_t)counter->most ? (int32_t)counter->most : count;
    *cell = (int16_t)(voltage - (count << bits));
    *spikes = (int16_t)count;
}

/* spk_step_mixer for neurons that count. */
SPK_INLINE void spk_step_counting_mixer(const spk_mixer *mixer, const spk_neurons *neurons,
                                        const int16_t *values, const spk_counter *counter) {
    const unsigned size = neurons->size;
    const spk_mix_weight *weights = mixer->weights;
    const int32_t *bias = mixer->bias;
    int16_t *cell = neurons->cells;
    unsigned neuron = 0;
    do {
        const spk_quad sums = spk_mixed_quad(mixer, &weights, &bias, values);
#define SPK_COUNT_LANE(lane, sum)                                                                  \
    if (size % 4 == 0 || neuron + lane < size) {                                                   \
        const int32_t decay = spk_value(&neurons->decay, neuron + lane);                           \
        spk_count(counter, cell + lane, counter->counts + neuron + lane, decay,                    \
                  sum >> mixer->shift);                                                            \
    }
        SPK_COUNT_LANE(0, sums.a)
        SPK_COUNT_LANE(1, sums.b)
        SPK_COUNT_LANE(2, sums.c)
        SPK_COUNT_LANE(3, sums.d)
#undef SPK_COUNT_LANE
        cell += 4;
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
