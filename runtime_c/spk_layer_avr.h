/* The twin of spk_step_tile_plain for AVR: eight neurons at a time, straight from the registers
 * that hold their sums. It takes `simple` neurons; those that pad a tile never fire. */
#ifndef SPK_LAYER_AVR_H
#define SPK_LAYER_AVR_H

// clang-format off
/* Z is the cell, r21:r20 a state, r24:r19:r18 the result, r22 a decay, r23 the gain, r25 the
 * mask of those that fire, r26 zero and r27 the threshold's high byte. */
#define SPK_AVR_LOAD(at) "ldd r20, Z + " #at "\n ldd r21, Z + " #at " + 1\n"
#define SPK_AVR_STORE(at) "std Z + " #at ", r18\n std Z + " #at " + 1, r19\n"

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

/* The carry says which way to saturate. */
#define SPK_AVR_SATURATE "ldi r18, 0xff\n ldi r19, 0x7f\n adc r18, r26\n adc r19, r26\n 3:\n"

#define SPK_AVR_ADD(low)                                                                           \
    "add r18, " #low "\n adc r19, " #low " + 1\n brvc 3f\n" SPK_AVR_SATURATE

/* Adds gain * sum in 24 bits, taking both numbers as unsigned and then correcting for signs. */
#define SPK_AVR_ADD_GAINED(sum)                                                                    \
    ".if %[gain] == 1\n"                                                                           \
    SPK_AVR_ADD(sum)                                                                               \
    ".else\n"                                                                                      \
    "mul " #sum " + 1, r23\n mov r24, r1\n"                                                        \
    "sbrc " #sum " + 1, 7\n sub r24, r23\n"                                                        \
    "sbrc r19, 7\n dec r24\n"                                                                      \
    "add r19, r0\n adc r24, r26\n"                                                                 \
    "mul " #sum ", r23\n add r18, r0\n adc r19, r1\n adc r24, r26\n"                               \
    "mov r0, r19\n lsl r0\n adc r24, r26\n breq 3f\n"                                              \
    "sbrc r19, 7\n dec r24\n lsl r24\n"                                                            \
    SPK_AVR_SATURATE                                                                               \
    ".endif\n"

#define SPK_AVR_TEST(sum)                                                                          \
    "cpi r18, lo8(%[threshold])\n cpc r19, r27\n brlt 4f\n"                                        \
    "ori r25, 1 << (" #sum " / 2 - 1)\n 4:\n"

/* A neuron's cell is 2 or 4 bytes, and its sum starts in register 2, 4, 6 and so on. */
#define SPK_AVR_UPDATE(sum)                                                                        \
    SPK_AVR_LOAD(sum - 2) SPK_AVR_DECAY(decay) SPK_AVR_ADD_GAINED(sum)                             \
    SPK_AVR_STORE(sum - 2) SPK_AVR_TEST(sum)

#define SPK_AVR_UPDATE_DELAYED(sum)                                                                \
    SPK_AVR_LOAD(2 * sum - 4) SPK_AVR_DECAY(decay) SPK_AVR_LOAD(2 * sum - 2) SPK_AVR_ADD(20)       \
    SPK_AVR_STORE(2 * sum - 4) SPK_AVR_TEST(sum)                                                   \
    SPK_AVR_DECAY(current_decay) SPK_AVR_ADD_GAINED(sum) SPK_AVR_STORE(2 * sum - 2)

#define SPK_AVR_UPDATE_CURRENT(sum)                                                                \
    SPK_AVR_LOAD(2 * sum - 2) SPK_AVR_DECAY(current_decay) SPK_AVR_ADD_GAINED(sum)                 \
    SPK_AVR_STORE(2 * sum - 2) "movw " #sum ", r18\n"                                              \
    SPK_AVR_LOAD(2 * sum - 4) SPK_AVR_DECAY(decay) SPK_AVR_ADD(sum)                                \
    SPK_AVR_STORE(2 * sum - 4) SPK_AVR_TEST(sum)

#define SPK_AVR_STEP(lanes, update)                                                                \
    SPK_AVR_SUM_REGISTERS(cell);                                                                   \
    __asm__ volatile(SPK_AVR_SUM(lanes)                                                            \
                     "ldi r23, %[gain]\n clr r25\n clr r26\n ldi r27, hi8(%[threshold])\n"         \
                     lanes(update)                                                                 \
                     "eor r1, r1\n mov r24, r25\n"                                                 \
                     : SPK_AVR_SUM_OUTPUTS                                                         \
                     : [wide] "n"((int)spikes->wide), [gain] "n"((int)gain),                       \
                       [threshold] "n"((int)neurons->threshold.all),                               \
                       [decay_high] "n"((int)(neurons->decay.all >> 8)),                           \
                       [decay_low] "n"((int)(neurons->decay.all & 0xff)),                          \
                       [current_decay_high] "n"((int)(neurons->current_decay.all >> 8)),           \
                       [current_decay_low] "n"((int)(neurons->current_decay.all & 0xff))           \
                     : SPK_AVR_SUM_CLOBBERS);                                                      \
    return r24

#define SPK_AVR_STEP_LANES(lanes)                                                                  \
    if (neurons->current == SPK_NO_CURRENT) {                                                      \
        SPK_AVR_STEP(lanes, SPK_AVR_UPDATE);                                                       \
    } else if (neurons->current == SPK_DELAYED_CURRENT) {                                          \
        SPK_AVR_STEP(lanes, SPK_AVR_UPDATE_DELAYED);                                               \
    } else {                                                                                       \
        SPK_AVR_STEP(lanes, SPK_AVR_UPDATE_CURRENT);                                               \
    }
// clang-format on

/* Steps four or eight neurons. Returns a bit for each that has reached its threshold. */
SPK_INLINE uint8_t spk_step_lanes_avr(const spk_neurons *neurons, int16_t *cell, bool eight,
                                      spk_rows rows, unsigned width, uint8_t gain,
                                      const spk_spikes *spikes) {
    if (eight) {
        SPK_AVR_STEP_LANES(SPK_AVR_EIGHT)
    } else {
        SPK_AVR_STEP_LANES(SPK_AVR_FOUR)
    }
}

/* The assembly takes the parameters as immediates. */
SPK_INLINE bool spk_can_step_tuned(const spk_synapses *synapses, const spk_neurons *neurons,
                                   const spk_spikes *input) {
    const int32_t all = neurons->threshold.all + neurons->decay.all + neurons->current_decay.all +
                        synapses->gain + input->wide;
    return __builtin_constant_p(all) && neurons->simple;
}

SPK_INLINE void spk_step_group_avr(const spk_synapses *synapses, const spk_neurons *neurons,
                                   unsigned first, bool eight, unsigned tile_width,
                                   const spk_spikes *input, spk_spikes *fired) {
    const unsigned lane = first % SPK_TILE;
    spk_rows rows = spk_tile_rows(synapses, first - lane) + lane;
    uint8_t mask = spk_step_lanes_avr(neurons, spk_cell(neurons, first), eight, rows, tile_width,
                                      synapses->gain, input);
    for (unsigned neuron = first; mask != 0; neuron++, mask = (uint8_t)(mask >> 1)) {
        if (mask & 1) {
            spk_fire(neurons, spk_cell(neurons, neuron), neuron, fired);
        }
    }
}

SPK_INLINE void spk_step_layer_tuned(const spk_synapses *synapses, const spk_neurons *neurons,
                                     const spk_spikes *input, spk_spikes *fired) {
    const unsigned size = spk_padded(neurons->size), rest = size % SPK_TILE, eights = size & ~7u;
    for (unsigned first = 0; first != eights; first += 8) {
        const unsigned tile_width = rest < 8 || first < size - rest ? SPK_TILE : rest;
        spk_step_group_avr(synapses, neurons, first, true, tile_width, input, fired);
    }
    if (size != eights) {
        spk_step_group_avr(synapses, neurons, eights, false, rest, input, fired);
    }
}

#endif
