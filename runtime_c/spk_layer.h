/* A layer: synapses fused with the neurons that they drive, a tile at a time. */
#ifndef SPK_LAYER_H
#define SPK_LAYER_H

#include "spk_neurons.h"
#include "spk_synapses.h"

#if SPK_DSP
#include "spk_layer_dsp.h"
#endif

SPK_INLINE void spk_update_tile_plain(const spk_synapses *synapses, const spk_neurons *neurons,
                                      unsigned first, unsigned count, const spk_tile_sums *sums,
                                      spk_spikes *fired) {
    int16_t *cell = spk_cell(neurons, first);
    const int16_t *narrow = sums->narrow;
    const int32_t *wide = sums->wide;
    const unsigned end = first + count;
    unsigned neuron = first;
    do {
        spk_drive drive = spk_drive_of(synapses->bias ? spk_flash_i32(synapses->bias + neuron) : 0);
        if (synapses->narrow) {
            drive.sum = *narrow++;
            drive.gain = synapses->gain;
        } else {
            drive.base += *wide++ * synapses->gain;
        }
        spk_update(neurons, cell, neuron, drive, fired);
        cell += spk_states(neurons);
    } while (++neuron != end);
}

SPK_INLINE void spk_step_tile(const spk_synapses *synapses, const spk_neurons *neurons,
                              unsigned first, unsigned count, const spk_spikes *input,
                              spk_spikes *fired) {
#if SPK_DSP
    if (neurons->paired) {
        spk_step_tile_dsp(synapses, neurons, first, count, input, fired);
        return;
    }
#endif
    spk_tile_sums sums;
    if (spk_silent(input)) {
        memset(&sums, 0, count * (synapses->narrow ? sizeof(int16_t) : sizeof(int32_t)));
    } else {
        spk_sum_tile(&sums, synapses, first, count, input);
    }
    spk_update_tile_plain(synapses, neurons, first, count, &sums, fired);
}

/* One step of a layer: appends the neurons that fire to `fired`. */
SPK_INLINE void spk_step_layer(const spk_synapses *synapses, const spk_neurons *neurons,
                               const spk_spikes *input, spk_spikes *fired) {
    const unsigned rest = neurons->size % SPK_TILE, whole = neurons->size - rest;
    for (unsigned first = 0; first != whole; first += SPK_TILE) {
        spk_step_tile(synapses, neurons, first, SPK_TILE, input, fired);
    }
    if (rest != 0) {
        spk_step_tile(synapses, neurons, whole, rest, input, fired);
    }
}

#endif
