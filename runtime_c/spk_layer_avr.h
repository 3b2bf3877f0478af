/* The twin of spk_step_tile_plain for AVR: eight neurons at a time, straight from the registers
 * that hold their sums, in 24-bit arithmetic. */
#ifndef SPK_LAYER_AVR_H
#define SPK_LAYER_AVR_H

#include "spk_lif_avr.h"

// clang-format off
/* Y is the cell, Z the next base, r21:r20 a state, r24:r19:r18 the result, r22 a decay, r23 the
 * gain, r25 the mask of those that fire, r26 zero and r27 the threshold's high byte. A neuron goes
 * by the register in which its sum starts: 2, 4, 6 and so on. */
#define SPK_AVR_AT(sum, state) "Y + (" #sum " - 2) * %[states] + 2 * (" state ")"
#define SPK_AVR_LOAD(sum, state)                                                                   \
    "ldd r20, " SPK_AVR_AT(sum, state) "\n ldd r21, " SPK_AVR_AT(sum, state) " + 1\n"
#define SPK_AVR_STORE(sum, state)                                                                  \
    "std " SPK_AVR_AT(sum, state) ", r18\n std " SPK_AVR_AT(sum, state) " + 1, r19\n"

#define SPK_AVR_DECAY(decay)                                                                       \
    ".if %[" #decay "_high] == 256\n"                                                              \
    "movw r18, r20\n"                                                                              \
    ".else\n"                                                                                      \
    "ldi r22, %[" #decay "_high]\n"                                                                \
    "mulsu r21, r22\n movw r18, r0\n"                                                              \
    "mul r20, r22\n add r18, r1\n adc r19, r26\n"                                                  \
    ".if %[" #decay "_low]\n"                                                                      \
    "mov r24, r0\n ldi r22, %[" #decay "_low]\n"                                                   \
    "mul r20, r22\n add r24, r1\n adc r18, r26\n adc r19, r26\n"                                   \
    "mulsu r21, r22\n sbc r19, r26\n add r24, r0\n adc r18, r1\n adc r19, r26\n"                   \
    ".endif\n"                                                                                     \
    ".endif\n"

#define SPK_AVR_IF_DUE(action) "cpi r20, lo8(%[threshold])\n cpc r21, r27\n brlt 5f\n" action "5:\n"

#define SPK_AVR_ADD_BASE(load)                                                                     \
    load " r0, Z+\n add r18, r0\n" load " r0, Z+\n adc r19, r0\n"                                  \
    load " r0, Z+\n adc r24, r0\n adiw r30, 1\n"

/* Adds gain * sum, the base and any late drop, and saturates. A gain of 0 means no sum. It takes
 * the numbers as unsigned and then corrects for their signs. */
#define SPK_AVR_CHARGE(sum, gain, base, drops)                                                     \
    ".if " gain " == 1 && " base " == 0 && " drops " == 0\n"                                       \
    "add r18, " #sum "\n adc r19, " #sum " + 1\n brvc 3f\n"                                        \
    ".else\n"                                                                                      \
    ".if " gain " > 1\n"                                                                           \
    "mul " #sum " + 1, r23\n mov r24, r1\n"                                                        \
    "sbrc " #sum " + 1, 7\n sub r24, r23\n"                                                        \
    "sbrc r19, 7\n dec r24\n"                                                                      \
    "add r19, r0\n adc r24, r26\n"                                                                 \
    "mul " #sum ", r23\n add r18, r0\n adc r19, r1\n adc r24, r26\n"                               \
    ".else\n"                                                                                      \
    "clr r24\n sbrc r19, 7\n dec r24\n"                                                            \
    ".if " gain "\n"                                                                               \
    "sbrc " #sum " + 1, 7\n dec r24\n add r18, " #sum "\n adc r19, " #sum " + 1\n adc r24, r26\n"  \
    ".endif\n"                                                                                     \
    ".endif\n"                                                                                     \
    ".if " base " == 1\n" SPK_AVR_ADD_BASE("lpm")                                                  \
    ".elseif " base "\n" SPK_AVR_ADD_BASE("ld") ".endif\n"                                         \
    ".if " drops "\n"                                                                              \
    SPK_AVR_IF_DUE("subi r18, lo8(%[drop])\n sbci r19, hi8(%[drop])\n sbci r24, 0\n")              \
    ".endif\n"                                                                                     \
    "mov r0, r19\n lsl r0\n adc r24, r26\n breq 3f\n"                                              \
    "sbrc r19, 7\n dec r24\n lsl r24\n"                                                            \
    ".endif\n"                                                                                     \
    /* The carry says which way to saturate. */                                                    \
    "ldi r18, 0xff\n ldi r19, 0x7f\n adc r18, r26\n adc r19, r26\n 3:\n"

#define SPK_AVR_VOLTAGE(sum, gain, base)                                                           \
    SPK_AVR_LOAD(sum, "0")                                                                         \
    ".if %[clears] == 1\n" SPK_AVR_IF_DUE("clr r20\n clr r21\n") ".endif\n"                        \
    SPK_AVR_DECAY(decay) SPK_AVR_CHARGE(sum, gain, base, "%[drop]")                                \
    ".if %[clears] == 2\n" SPK_AVR_IF_DUE("clr r18\n clr r19\n") ".endif\n"                        \
    SPK_AVR_STORE(sum, "0")                                                                        \
    "cpi r18, lo8(%[threshold])\n cpc r19, r27\n brlt 4f\n"                                        \
    "ori r25, 1 << (" #sum " / 2 - 1)\n 4:\n"                                                      \
    ".if %[trace_decay_high] + %[trace_decay_low]\n"                                               \
    SPK_AVR_LOAD(sum, "%[states] - 1") SPK_AVR_DECAY(trace_decay)                                  \
    SPK_AVR_STORE(sum, "%[states] - 1")                                                            \
    ".endif\n"

#define SPK_AVR_UPDATE(sum) SPK_AVR_IF_LANE(sum, SPK_AVR_VOLTAGE(sum, "%[gain]", "%[base]"))

/* The current that the voltage feels takes the sum's place. */
#define SPK_AVR_UPDATE_CURRENT(sum)                                                                \
    SPK_AVR_IF_LANE(sum,                                                                           \
        SPK_AVR_LOAD(sum, "1") SPK_AVR_DECAY(current_decay)                                        \
        SPK_AVR_CHARGE(sum, "%[gain]", "%[base]", "0") SPK_AVR_STORE(sum, "1")                     \
        "movw " #sum ", %[felt]\n"                                                                 \
        SPK_AVR_VOLTAGE(sum, "1", "0"))

#define SPK_AVR_DECAY_OPERANDS(name, value)                                                        \
    [name##_high] "n"((int)((value) >> 8)), [name##_low] "n"((int)((value) & 0xff))

#define SPK_AVR_STEP(each, update)                                                                 \
    SPK_AVR_SUM_REGISTERS(cell, bases);                                                            \
    __asm__ volatile("push r28\n push r29\n movw r28, r22\n movw r22, r30\n"                       \
                     ".if %[gain]\n" SPK_AVR_SUM(each)  ".endif\n"                                 \
                     "ldi r23, %[gain]\n clr r25\n clr r26\n ldi r27, hi8(%[threshold])\n"         \
                     each(update)                                                                  \
                     "eor r1, r1\n mov r24, r25\n pop r29\n pop r28"                               \
                     : SPK_AVR_SUM_OUTPUTS                                                         \
                     : [wide] "n"((int)spikes->wide), [base] "n"((int)feed->base),                 \
                       [gain] "n"((int)(feed->summed ? feed->synapses.gain : 0)),                  \
                       [states] "n"((int)spk_states(neurons)), [lanes] "n"(lanes),                 \
                       [felt] "n"(neurons->current == SPK_DELAYED_CURRENT ? 20 : 18),              \
                       [threshold] "n"((int)neurons->threshold.all),                               \
                       [drop] "n"((int)(subtracts ? neurons->reset_drop.all : 0)),                 \
                       [clears] "n"((int)(clears ? neurons->timing : 0)),                          \
                       SPK_AVR_DECAY_OPERANDS(decay, neurons->decay.all),                          \
                       SPK_AVR_DECAY_OPERANDS(current_decay, neurons->current_decay.all),          \
                       SPK_AVR_DECAY_OPERANDS(trace_decay, traces ? neurons->trace_decay.all : 0)  \
                     : SPK_AVR_SUM_CLOBBERS);                                                      \
    return r24

#define SPK_AVR_STEP_LANES(each)                                                                   \
    if (neurons->current == SPK_NO_CURRENT) {                                                      \
        SPK_AVR_STEP(each, SPK_AVR_UPDATE);                                                        \
    } else {                                                                                       \
        SPK_AVR_STEP(each, SPK_AVR_UPDATE_CURRENT);                                                \
    }
// clang-format on

/* Steps up to eight neurons. Returns a bit for each voltage that has reached the threshold. */
SPK_INLINE uint8_t spk_step_lanes_avr(const spk_feed *feed, const spk_neurons *neurons,
                                      unsigned first, unsigned lanes, unsigned width) {
    const bool clears = spk_resets_late(neurons, SPK_RESET_ZERO);
    const bool subtracts = spk_resets_late(neurons, SPK_RESET_SUBTRACT);
    const bool traces = neurons->reset == SPK_RESET_TRACE;
    const unsigned lane = first % SPK_TILE;
    const spk_rows rows = spk_tile_rows(&feed->synapses, first - lane) + lane;
    const int32_t *bases = feed->base != SPK_NO_BASE ? feed->bases + first : NULL;
    const spk_spikes *spikes = &feed->input;
    int16_t *cell = spk_cell(neurons, first);
    if (lanes > 4) {
        SPK_AVR_STEP_LANES(SPK_AVR_EIGHT)
    } else {
        SPK_AVR_STEP_LANES(SPK_AVR_FOUR)
    }
}

SPK_INLINE bool spk_can_step_tuned(const spk_feed *feed, const spk_neurons *neurons) {
    return spk_all_known(feed, neurons) && spk_own_parameters(neurons) == 0 &&
           neurons->timing != SPK_TWICE && feed->largest < INT32_C(0x7e0000);
}

SPK_INLINE void spk_step_group_avr(const spk_feed *feed, const spk_neurons *neurons, unsigned first,
                                   unsigned lanes, unsigned width, spk_spikes *fired) {
    uint8_t mask = spk_step_lanes_avr(feed, neurons, first, lanes, width);
    for (unsigned neuron = first; mask != 0; neuron++, mask = (uint8_t)(mask >> 1)) {
        if (mask & 1) {
            int16_t *cell = spk_cell(neurons, neuron);
            if (neurons->reset != SPK_RESET_TRACE ||
                *cell - (int16_t)neurons->threshold.all >= *spk_reset_trace(neurons, cell)) {
                spk_fire(neurons, cell, neuron, fired);
            }
        }
    }
}

SPK_INLINE void spk_step_layer_tuned(const spk_feed *feed, const spk_neurons *neurons,
                                     spk_spikes *fired) {
    if (spk_is_lif_avr(feed, neurons)) {
        spk_step_lif_avr(feed, neurons, fired);
        return;
    }
    const unsigned size = neurons->size, rest = size % SPK_TILE, eights = size & ~7u;
    for (unsigned first = 0; first != eights; first += 8) {
        const unsigned width = rest < 8 || first < size - rest ? SPK_TILE : spk_padded(rest);
        spk_step_group_avr(feed, neurons, first, 8, width, fired);
    }
    if (size != eights) {
        spk_step_group_avr(feed, neurons, eights, size % 8, spk_padded(rest), fired);
    }
}

#endif
