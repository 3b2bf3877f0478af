/* A layer: neurons that spike, fused with their last connection where that is dense and from
 * spikes, a tile at a time. */
#ifndef SPK_LAYER_H
#define SPK_LAYER_H

#include "spk_neurons.h"
#include "spk_synapses.h"

typedef enum { SPK_NO_BASE, SPK_BIAS, SPK_GATHERED } spk_base;

/* The layer's arrays again, as bytes into the state: one register then reaches them all. */
typedef struct {
    void *state;
    size_t cells, input, fired;
} spk_places;

/* A neuron's drive is its base, plus the gain times the sum of its weights from `input`. */
typedef struct {
    bool summed; /* otherwise `synapses` and `input` mean nothing */
    spk_synapses synapses;
    spk_spikes input;
    spk_base base;
    const int32_t *bases; /* padded like the cells; a bias is in flash */
    int32_t largest;      /* no drive's magnitude is above this */
    spk_places places;
} spk_feed;

SPK_INLINE spk_feed spk_gathered(const int32_t *drive, int32_t largest, spk_places places) {
    const spk_feed feed = {false,   {0, 0, true, 1}, {NULL, NULL, false}, SPK_GATHERED, drive,
                           largest, places};
    return feed;
}

SPK_INLINE int32_t spk_base_of(const spk_feed *feed, unsigned neuron) {
    if (feed->base == SPK_NO_BASE) {
        return 0;
    }
    return feed->base == SPK_BIAS ? spk_flash_i32(feed->bases + neuron) : feed->bases[neuron];
}

/* Whether a reset from the step before can be due, and so act within this step. */
SPK_INLINE bool spk_resets_late(const spk_neurons *neurons, spk_reset reset) {
    return neurons->timing != SPK_AT_ONCE && neurons->reset == reset;
}

/* A bit for each parameter that has a value for each neuron. */
SPK_INLINE unsigned spk_own_parameters(const spk_neurons *neurons) {
    return 1u * !neurons->decay.all + 2u * !neurons->threshold.all +
           4u * !neurons->current_decay.all + 8u * !neurons->reset_drop.all +
           16u * !neurons->trace_decay.all + 32u * (neurons->voltage_bias != NULL);
}

/* Whether the compiler has worked out the constants that assembly takes as immediates. */
SPK_INLINE bool spk_all_known(const spk_feed *feed, const spk_neurons *neurons) {
    return SPK_KNOWN(feed->largest) && SPK_KNOWN(neurons->decay.all) && SPK_KNOWN(neurons->current);
}

/* Each core's header says which layers it covers, and steps those from 16-bit sums. */
#if SPK_DSP
#include "spk_layer_dsp.h"
#elif SPK_THUMB
#include "spk_layer_thumb.h"
#elif SPK_AVR
#include "spk_layer_avr.h"
#endif

SPK_INLINE void spk_step_tile_plain(const spk_feed *feed, const spk_neurons *neurons,
                                    unsigned first, unsigned count, spk_spikes *fired) {
    const spk_synapses *synapses = &feed->synapses;
    SPK_ALIGNED int16_t narrow[SPK_TILE];
    int32_t wide[SPK_TILE];
    if (feed->summed) {
        spk_sum_tile(narrow, wide, synapses, first, count, &feed->input);
    }
    int16_t *cell = spk_cell(neurons, first);
    for (unsigned lane = 0; lane != count; lane++) {
        const unsigned neuron = first + lane;
        spk_drive drive = spk_drive_of(spk_base_of(feed, neuron));
        if (feed->summed && synapses->narrow) {
            drive.sum = narrow[lane];
            drive.gain = synapses->gain;
        } else if (feed->summed) {
            drive.base += wide[lane] * synapses->gain;
        }
        spk_update(neurons, cell, neuron, drive, fired);
        cell = spk_paired(neurons) ? spk_cell(neurons, neuron + 1) : cell + spk_states(neurons);
    }
}

/* One step of a layer: appends the neurons that fire to `fired`. */
SPK_INLINE void spk_step_layer(const spk_feed *feed, const spk_neurons *neurons,
                               spk_spikes *fired) {
#if SPK_ASSEMBLY
    if (spk_can_step_tuned(feed, neurons) &&
        (feed->synapses.narrow || spk_spike_count(&feed->input) <= SPK_NARROW_SPIKES)) {
        spk_step_layer_tuned(feed, neurons, fired);
        return;
    }
#endif
    const unsigned rest = feed->summed ? neurons->size % SPK_TILE : neurons->size;
    const unsigned whole = neurons->size - rest;
    for (unsigned first = 0; first != whole; first += SPK_TILE) {
        spk_step_tile_plain(feed, neurons, first, SPK_TILE, fired);
    }
    if (rest != 0) {
        spk_step_tile_plain(feed, neurons, whole, rest, fired);
    }
}

#endif
