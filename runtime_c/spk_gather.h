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

/* 16-bit weights are two sets of rows, `high` and `synapses`: 256 * high + low + 128. */
SPK_INLINE void spk_add_tile(int32_t *drive, const spk_synapses *synapses, const spk_rows *high,
                             unsigned first, unsigned count, const spk_spikes *spikes) {
    SPK_ALIGNED int16_t low_sums[SPK_TILE], high_sums[SPK_TILE];
    const spk_rows rows = spk_tile_rows(synapses, first);
    const int32_t offset = INT32_C(128) * spk_spike_count(spikes);
    spk_sum_rows(low_sums, rows, spk_padded(count), spikes);
    if (high != NULL) {
        spk_sum_rows(high_sums, *high + (rows - synapses->weights), spk_padded(count), spikes);
    }
    drive += first;
    for (unsigned lane = 0; lane != count; lane++) {
        if (high == NULL) {
            drive[lane] = spk_add_gained(drive[lane], low_sums[lane], synapses->gain);
        } else {
            drive[lane] +=
                (INT32_C(256) * high_sums[lane] + low_sums[lane] + offset) * synapses->gain;
        }
    }
}

/* spk_add_dense for spikes, through the tuned sums. `high` is NULL for 8-bit weights. */
SPK_INLINE void spk_add_tiles(int32_t *drive, unsigned size, const spk_synapses *synapses,
                              const spk_rows *high, const spk_spikes *spikes) {
    const unsigned rest = size % SPK_TILE, whole = size - rest;
    const bool at_once = synapses->inputs <= SPK_NARROW_SPIKES || (synapses->narrow && !high);
    for (spk_spikes some = *spikes; some.first != spikes->end; some.first = some.end) {
        some.end = at_once ? spikes->end : spk_narrow_end(&some, spikes->end);
        for (unsigned first = 0; first != whole; first += SPK_TILE) {
            spk_add_tile(drive, synapses, high, first, SPK_TILE, &some);
        }
        if (rest != 0) {
            spk_add_tile(drive, synapses, high, whole, rest, &some);
        }
    }
}

/* Sets the drive to the bias, or adds it. `bias` is in flash, with one for each `run` sums in a
 * row, such as a convolution's channel. */
SPK_INLINE void spk_bias(int32_t *drive, unsigned size, const int32_t *bias, unsigned run,
                         bool adds) {
    const int32_t *const end = drive + size;
    do {
        const int32_t amount = spk_flash_i32(bias++), *const run_end = drive + run;
        do {
            *drive = adds ? *drive + amount : amount;
        } while (++drive != run_end);
    } while (drive != end);
}

SPK_INLINE void spk_shift_drive(int32_t *drive, unsigned size, unsigned shift) {
    for (unsigned place = 0; place != size; place++) {
        drive[place] >>= shift;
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
