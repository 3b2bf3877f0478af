/* A layer: synapses fused with the neurons that they drive, a tile at a time. */
#ifndef SPK_LAYER_H
#define SPK_LAYER_H

#include "spk_neurons.h"
#include "spk_synapses.h"

#if SPK_DSP
#include "spk_layer_dsp.h"
#elif SPK_AVR
#include "spk_layer_avr.h"
#endif

SPK_INLINE void spk_step_tile_plain(const spk_synapses *synapses, const spk_neurons *neurons,
                                    unsigned first, unsigned count, const spk_spikes *input,
                                    spk_spikes *fired) {
    int16_t narrow[SPK_TILE];
    int32_t wide[SPK_TILE];
    spk_sum_tile(narrow, wide, synapses, first, count, input);
    int16_t *cell = spk_cell(neurons, first);
    for (unsigned lane = 0; lane != count; lane++, cell += spk_states(neurons)) {
        const unsigned neuron = first + lane;
        spk_drive drive = spk_drive_of(synapses->bias ? spk_flash_i32(synapses->bias + neuron) : 0);
        if (synapses->narrow) {
            drive.sum = narrow[lane];
            drive.gain = synapses->gain;
        } else {
            drive.base += wide[lane] * synapses->gain;
        }
        spk_update(neurons, cell, neuron, drive, fired);
    }
}

/* One step of a layer: appends the neurons that fire to `fired`. */
SPK_INLINE void spk_step_layer(const spk_synapses *synapses, const spk_neurons *neurons,
                               const spk_spikes *input, spk_spikes *fired) {
#if SPK_DSP || SPK_AVR
    if (spk_can_step_tuned(synapses, neurons, input)) {
        spk_step_layer_tuned(synapses, neurons, input, fired);
        return;
    }
#endif
    const unsigned rest = neurons->size % SPK_TILE, whole = neurons->size - rest;
    for (unsigned first = 0; first != whole; first += SPK_TILE) {
        spk_step_tile_plain(synapses, neurons, first, SPK_TILE, input, fired);
    }
    if (rest != 0) {
        spk_step_tile_plain(synapses, neurons, whole, rest, input, fired);
    }
}

#endif
