/* Layers that no fused kernel covers: each connection adds to a drive of 32-bit sums in RAM, and
 * then the neurons take it. The compiler has proved that no sum can overflow. */
#ifndef SPK_GATHER_H
#define SPK_GATHER_H

#include "spk_events.h"
#include "spk_neurons.h"
#include "spk_synapses.h"

SPK_INLINE void spk_add_dense(int32_t *drive, unsigned size, const spk_weights *weights,
                              spk_events *events) {
    while (spk_next_event(events)) {
        spk_add_row(drive, size, 1, weights, events->index, events);
    }
}

/* Each input has `fan_out` outputs of its own. */
SPK_INLINE void spk_add_spread(int32_t *drive, unsigned fan_out, const spk_weights *weights,
                               spk_events *events) {
    while (spk_next_event(events)) {
        spk_add_row(drive + events->index * fan_out, fan_out, 1, weights, events->index, events);
    }
}

SPK_INLINE void spk_add_tile(int32_t *drive, const spk_synapses *synapses, unsigned first,
                             unsigned count, const spk_spikes *spikes) {
    int16_t narrow[SPK_TILE];
    int32_t wide[SPK_TILE];
    spk_sum_tile(narrow, wide, synapses, first, count, spikes);
    drive += first;
    for (unsigned lane = 0; lane != count; lane++) {
        drive[lane] = synapses->narrow ? spk_add_gained(drive[lane], narrow[lane], synapses->gain)
                                       : drive[lane] + wide[lane] * synapses->gain;
    }
}

/* spk_add_dense for spikes and 8-bit weights, through the tuned sums. */
SPK_INLINE void spk_add_tiles(int32_t *drive, unsigned size, const spk_synapses *synapses,
                              const spk_spikes *spikes) {
    const unsigned rest = size % SPK_TILE, whole = size - rest;
    if (spk_silent(spikes)) {
        return;
    }
    for (unsigned first = 0; first != whole; first += SPK_TILE) {
        spk_add_tile(drive, synapses, first, SPK_TILE, spikes);
    }
    if (rest != 0) {
        spk_add_tile(drive, synapses, whole, rest, spikes);
    }
}

/* `bias` is in flash, with one for each `run` sums in a row, such as a convolution's channel. */
SPK_INLINE void spk_add_bias(int32_t *drive, unsigned size, const int32_t *bias, unsigned run) {
    for (const int32_t *const end = drive + size; drive != end; bias++) {
        const int32_t amount = spk_flash_i32(bias);
        for (unsigned left = run; left != 0; left--) {
            *drive++ += amount;
        }
    }
}

SPK_INLINE void spk_shift_drive(int32_t *drive, unsigned size, unsigned shift) {
    for (unsigned place = 0; place != size; place++) {
        drive[place] >>= shift;
    }
}

SPK_INLINE void spk_drive_to_spikes(const spk_neurons *neurons, const int32_t *drive,
                                    spk_spikes *fired) {
    int16_t *cell = neurons->cells;
    for (unsigned neuron = 0; neuron != neurons->size; neuron++, cell += spk_states(neurons)) {
        spk_update(neurons, cell, neuron, spk_drive_of(drive[neuron]), fired);
    }
}

/* For neurons without a threshold. */
SPK_INLINE void spk_drive_to_voltages(const spk_neurons *neurons, const int32_t *drive,
                                      int16_t *voltages) {
    int16_t *cell = neurons->cells;
    for (unsigned neuron = 0; neuron != neurons->size; neuron++, cell += spk_states(neurons)) {
        const spk_drive felt = spk_filter(neurons, cell, neuron, spk_drive_of(drive[neuron]));
        voltages[neuron] = *cell = spk_charge(*cell, spk_value(&neurons->decay, neuron), felt);
    }
}

/* For neurons that fire once for each threshold in their voltage, up to `most` times. */
SPK_INLINE void spk_drive_to_counts(const spk_neurons *neurons, const int32_t *drive, int16_t most,
                                    int16_t *counts) {
    spk_drive_to_voltages(neurons, drive, counts);
    for (unsigned neuron = 0; neuron != neurons->size; neuron++) {
        const int16_t voltage = counts[neuron];
        const int16_t threshold = (int16_t)spk_value(&neurons->threshold, neuron);
        if (voltage < threshold) {
            counts[neuron] = 0;
            continue;
        }
        const int16_t held = (int16_t)(voltage / threshold), count = held < most ? held : most;
        const int32_t left = voltage - count * spk_value(&neurons->reset_drop, neuron);
        *spk_cell(neurons, neuron) = spk_saturate(neurons->reset == SPK_RESET_ZERO ? 0 : left);
        counts[neuron] = count;
    }
}

#endif
