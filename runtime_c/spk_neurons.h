/* The one neuron family. Options that a population lacks are constants, and compile to nothing. */
#ifndef SPK_NEURONS_H
#define SPK_NEURONS_H

#include "spk_fixed.h"
#include "spk_spikes.h"

/* A parameter from 1 to 65536: one for all, or in flash one a neuron, stored less one. */
typedef struct {
    int32_t all;
    const uint16_t *each;
} spk_parameter;

typedef enum { SPK_NO_CURRENT, SPK_CURRENT, SPK_DELAYED_CURRENT } spk_current;
typedef enum { SPK_RESET_ZERO, SPK_RESET_SUBTRACT, SPK_RESET_TRACE, SPK_RESET_NONE } spk_reset;
/* When a reset acts. The later three look at the voltage that the step before has left. */
typedef enum { SPK_AT_ONCE, SPK_BEFORE_INPUT, SPK_AFTER_INPUT, SPK_TWICE } spk_timing;

typedef struct {
    unsigned size;
    /* Each neuron's voltage, current and reset trace, as far as it has them, side by side. */
    int16_t *cells;
    bool in_layer;       /* stepped by spk_step_layer */
    bool starts_charged; /* some voltage starts away from 0 */
    spk_current current;
    spk_reset reset;
    spk_timing timing;
    spk_parameter decay, threshold, current_decay, reset_drop, trace_decay;
    const int16_t *voltage_bias; /* in flash, one a neuron, or NULL */
} spk_neurons;

SPK_INLINE spk_parameter spk_for_all(int32_t value) {
    const spk_parameter parameter = {value, NULL};
    return parameter;
}

SPK_INLINE spk_parameter spk_for_each(const uint16_t *values_less_one) {
    const spk_parameter parameter = {0, values_less_one};
    return parameter;
}

SPK_INLINE int32_t spk_value(const spk_parameter *parameter, unsigned neuron) {
    return parameter->all != 0 ? parameter->all
                               : (int32_t)spk_flash_u16(parameter->each + neuron) + 1;
}

/* Neurons with only a voltage, which reset to zero. Set the other fields for more. */
SPK_INLINE spk_neurons spk_population(int16_t *cells, unsigned size) {
    spk_neurons neurons;
    neurons.size = size;
    neurons.cells = cells;
    neurons.in_layer = neurons.starts_charged = false;
    neurons.current = SPK_NO_CURRENT;
    neurons.reset = SPK_RESET_ZERO;
    neurons.timing = SPK_AT_ONCE;
    neurons.voltage_bias = NULL;
    neurons.decay = neurons.threshold = neurons.current_decay = spk_for_all(1);
    neurons.reset_drop = neurons.trace_decay = spk_for_all(1);
    return neurons;
}

SPK_INLINE unsigned spk_states(const spk_neurons *neurons) {
    return 1u + (neurons->current != SPK_NO_CURRENT) + (neurons->reset == SPK_RESET_TRACE);
}

/* For SIMD, two neurons interleave their cells: voltage, voltage, current, current and so on. */
SPK_INLINE bool spk_paired(const spk_neurons *neurons) {
    return SPK_DSP && neurons->in_layer && neurons->timing != SPK_TWICE && spk_states(neurons) > 1;
}

/* A neuron's cell, which starts with its voltage. */
SPK_INLINE int16_t *spk_cell(const spk_neurons *neurons, unsigned neuron) {
    if (spk_paired(neurons)) {
        return neurons->cells + neuron + (neuron & ~1u) * (spk_states(neurons) - 1);
    }
    return neurons->cells + neuron * spk_states(neurons);
}

/* A cell's state: 0 is the voltage, then come the current and the reset trace. */
SPK_INLINE int16_t *spk_state(const spk_neurons *neurons, int16_t *cell, unsigned state) {
    return cell + state * (spk_paired(neurons) ? 2u : 1u);
}

SPK_INLINE int16_t *spk_reset_trace(const spk_neurons *neurons, int16_t *cell) {
    return spk_state(neurons, cell, spk_states(neurons) - 1);
}

/* What firing does to a neuron at once. */
SPK_INLINE void spk_reset_neuron(const spk_neurons *neurons, int16_t *cell, unsigned neuron) {
    const int16_t drop = (int16_t)spk_value(&neurons->reset_drop, neuron);
    const bool at_once = neurons->timing == SPK_AT_ONCE || neurons->timing == SPK_TWICE;
    if (!at_once || neurons->reset == SPK_RESET_NONE) {
        /* The voltage stays. */
    } else if (neurons->reset == SPK_RESET_ZERO) {
        *cell = 0;
    } else if (neurons->reset == SPK_RESET_SUBTRACT) {
        *cell = (int16_t)(*cell - drop);
    } else {
        int16_t *trace = spk_reset_trace(neurons, cell);
        *trace = spk_saturate((int32_t)*trace + drop);
    }
}

/* Resets a neuron that has reached its threshold, and lists its spike. */
SPK_INLINE void spk_fire(const spk_neurons *neurons, int16_t *cell, unsigned neuron,
                         spk_spikes *fired) {
    spk_reset_neuron(neurons, cell, neuron);
    spk_add_spike(fired, neuron);
}

/* A step's input to a neuron is base + sum * gain. Kept apart, they are cheaper on 8-bit cores. */
typedef struct {
    int32_t base;
    int16_t sum;
    uint8_t gain;
} spk_drive;

SPK_INLINE spk_drive spk_drive_of(int32_t base) {
    const spk_drive drive = {base, 0, 1};
    return drive;
}

SPK_INLINE int16_t spk_charge(int16_t state, int32_t decay, spk_drive drive) {
    return spk_saturate(
        spk_add_gained(spk_decay(state, decay) + drive.base, drive.sum, drive.gain));
}

/* Sets the voltages to `initial`, which is in flash. */
SPK_INLINE void spk_start_at(const spk_neurons *neurons, const int16_t *initial) {
    for (unsigned neuron = 0; neuron != neurons->size; neuron++) {
        *spk_cell(neurons, neuron) = spk_flash_i16(initial + neuron);
    }
}

/* Steps the current, if there is one. Returns what the step adds to the voltage. */
SPK_INLINE spk_drive spk_filter(const spk_neurons *neurons, int16_t *cell, unsigned neuron,
                                spk_drive drive) {
    if (neurons->current != SPK_NO_CURRENT) {
        int16_t *current = spk_state(neurons, cell, 1);
        const int16_t before = *current;
        *current = spk_charge(before, spk_value(&neurons->current_decay, neuron), drive);
        drive = spk_drive_of(neurons->current == SPK_DELAYED_CURRENT ? before : *current);
    }
    if (neurons->voltage_bias != NULL) {
        drive.base += spk_flash_i16(neurons->voltage_bias + neuron);
    }
    return drive;
}

/* The step of a neuron whose reset is due from the step before. */
SPK_INLINE void spk_update_due(const spk_neurons *neurons, int16_t *cell, unsigned neuron,
                               spk_drive drive, spk_spikes *fired) {
    const int16_t drop = (int16_t)spk_value(&neurons->reset_drop, neuron);
    if (neurons->reset == SPK_RESET_SUBTRACT) {
        drive.base -= drop;
        *cell = spk_charge(*cell, spk_value(&neurons->decay, neuron), drive);
    } else {
        const bool keeps_input = neurons->timing == SPK_BEFORE_INPUT;
        *cell = spk_charge(0, SPK_DECAY_ONE, keeps_input ? drive : spk_drive_of(0));
    }
    if (*cell >= (int16_t)spk_value(&neurons->threshold, neuron)) {
        spk_add_spike(fired, neuron);
    } else if (neurons->timing == SPK_TWICE) {
        *cell = spk_saturate((int32_t)*cell + drop);
    }
}

/* One step of one neuron. */
SPK_INLINE void spk_update(const spk_neurons *neurons, int16_t *cell, unsigned neuron,
                           spk_drive drive, spk_spikes *fired) {
    drive = spk_filter(neurons, cell, neuron, drive);
    if (neurons->timing != SPK_AT_ONCE &&
        *cell >= (int16_t)spk_value(&neurons->threshold, neuron)) {
        spk_update_due(neurons, cell, neuron, drive, fired);
        return;
    }
    const int16_t voltage = spk_charge(*cell, spk_value(&neurons->decay, neuron), drive);
    const int16_t threshold = (int16_t)spk_value(&neurons->threshold, neuron);
    bool fires = voltage >= threshold;
    *cell = voltage;
    if (neurons->reset == SPK_RESET_TRACE) {
        int16_t *trace = spk_reset_trace(neurons, cell);
        *trace = spk_decay(*trace, spk_value(&neurons->trace_decay, neuron));
        fires = fires && voltage - threshold >= *trace;
    }
    if (fires) {
        spk_fire(neurons, cell, neuron, fired);
    }
}

#endif
