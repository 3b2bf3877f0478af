/* The twin of spk_step_tile_plain for the Cortex-M4's DSP instructions: two neurons a word,
 * without a branch. It takes `simple` neurons; those that pad a tile never fire. */
#ifndef SPK_LAYER_DSP_H
#define SPK_LAYER_DSP_H

// clang-format off
/* state = saturate(decayed state + gain * sums), in both halves. */
#define SPK_DSP_CHARGE(state, decay, sums)                                                         \
    "smulwb %[t], %[" #decay "], %[" #state "]\n"                                                  \
    "smulwt %[" #state "], %[" #decay "], %[" #state "]\n"                                         \
    "smlabb %[t], %[" #sums "], %[gain], %[t]\n"                                                   \
    "smlatb %[" #state "], %[" #sums "], %[gain], %[" #state "]\n"                                 \
    "ssat %[t], #16, %[t]\n"                                                                       \
    "ssat %[" #state "], #16, %[" #state "]\n"                                                     \
    "pkhbt %[" #state "], %[t], %[" #state "], lsl #16\n"

#define SPK_DSP_FOLLOW_CURRENT                                                                     \
    "smulwb %[t], %[decay], %[v]\n"                                                                \
    "smulwt %[v], %[decay], %[v]\n"                                                                \
    "pkhbt %[v], %[t], %[v], lsl #16\n"                                                            \
    "qadd16 %[v], %[v], %[i]\n"

/* Shifts whether each half fires into the top bit of that half of the mask. */
#define SPK_DSP_COMPARE(voltage)                                                                   \
    "qsub16 %[t], %[below], %[" #voltage "]\n"                                                     \
    "and %[t], %[t], #0x80008000\n"                                                                \
    "orr %[mask], %[t], %[mask], lsr #1\n"

#define SPK_DSP_UPDATE_PAIR(first_half, second_half)                                               \
    __asm__ volatile("ldrd %[v], %[i], [%[cell]]\n"                                                \
                     first_half                                                                    \
                     second_half                                                                   \
                     "strd %[v], %[i], [%[cell]], #8\n"                                            \
                     SPK_DSP_COMPARE(v)                                                            \
                     : [v] "=&r"(v), [i] "=&r"(i), [t] "=&r"(t), [cell] "+&r"(*cell),              \
                       [mask] "+&r"(*mask)                                                         \
                     : [sums] "r"(sums), [decay] "r"(neurons->decay.all), [gain] "r"(gain),        \
                       [current_decay] "r"(neurons->current_decay.all), [below] "r"(below)         \
                     : "memory")

SPK_INLINE void spk_update_pair_dsp(const spk_neurons *neurons, int16_t **cell, uint32_t sums,
                                    uint32_t gain, uint32_t below, uint32_t *mask) {
    uint32_t v, i, t;
    if (neurons->current == SPK_DELAYED_CURRENT) {
        SPK_DSP_UPDATE_PAIR(SPK_DSP_FOLLOW_CURRENT, SPK_DSP_CHARGE(i, current_decay, sums));
    } else {
        SPK_DSP_UPDATE_PAIR(SPK_DSP_CHARGE(i, current_decay, sums), SPK_DSP_FOLLOW_CURRENT);
    }
}

SPK_INLINE void spk_update_quad_dsp(const spk_neurons *neurons, int16_t **cell,
                                    const uint32_t *sums, uint32_t gain, uint32_t *mask) {
    const uint32_t below = (uint32_t)(neurons->threshold.all - 1) * UINT32_C(0x10001);
    if (neurons->current != SPK_NO_CURRENT) {
        spk_update_pair_dsp(neurons, cell, sums[0], gain, below, mask);
        spk_update_pair_dsp(neurons, cell, sums[1], gain, below, mask);
        return;
    }
    uint32_t v, w, t;
    __asm__ volatile("ldrd %[v], %[w], [%[cell]]\n"
                     SPK_DSP_CHARGE(v, decay, v_sums)
                     SPK_DSP_CHARGE(w, decay, w_sums)
                     "strd %[v], %[w], [%[cell]], #8\n"
                     SPK_DSP_COMPARE(v)
                     SPK_DSP_COMPARE(w)
                     : [v] "=&r"(v), [w] "=&r"(w), [t] "=&r"(t), [cell] "+&r"(*cell),
                       [mask] "+&r"(*mask)
                     : [v_sums] "r"(sums[0]), [w_sums] "r"(sums[1]), [gain] "r"(gain),
                       [decay] "r"(neurons->decay.all), [below] "r"(below)
                     : "memory");
}
// clang-format on

SPK_INLINE void spk_step_tile_dsp(const spk_synapses *synapses, const spk_neurons *neurons,
                                  unsigned first, unsigned width, const spk_spikes *input,
                                  spk_spikes *fired) {
    uint32_t pairs[SPK_TILE / 2];
    spk_sum_pairs_dsp(pairs, spk_tile_rows(synapses, first), width, input);
    int16_t *cell = neurons->cells + first * spk_states(neurons);
    uint32_t mask = 0;
    spk_update_quad_dsp(neurons, &cell, pairs, synapses->gain, &mask);
    if (width > 4) {
        spk_update_quad_dsp(neurons, &cell, pairs + 2, synapses->gain, &mask);
    }
    if (width > 8) {
        spk_update_quad_dsp(neurons, &cell, pairs + 4, synapses->gain, &mask);
    }
    if (width > 12) {
        spk_update_quad_dsp(neurons, &cell, pairs + 6, synapses->gain, &mask);
    }
    /* The odd neurons are in the mask's upper half; in each half the last pair is on top. */
    while (mask != 0) {
        const unsigned from_top = (unsigned)__builtin_clz(mask);
        const unsigned neuron = first + width - 1 - 2 * (from_top % 16) - from_top / 16;
        mask ^= UINT32_C(0x80000000) >> from_top;
        spk_fire(neurons, spk_cell(neurons, neuron), neuron, fired);
    }
}

SPK_INLINE bool spk_can_step_tuned(const spk_synapses *synapses, const spk_neurons *neurons,
                                   const spk_spikes *input) {
    (void)synapses, (void)input;
    return neurons->simple;
}

SPK_INLINE void spk_step_layer_tuned(const spk_synapses *synapses, const spk_neurons *neurons,
                                     const spk_spikes *input, spk_spikes *fired) {
    const unsigned size = spk_padded(neurons->size), rest = size % SPK_TILE;
    for (unsigned first = 0; first != size - rest; first += SPK_TILE) {
        spk_step_tile_dsp(synapses, neurons, first, SPK_TILE, input, fired);
    }
    if (rest != 0) {
        spk_step_tile_dsp(synapses, neurons, size - rest, rest, input, fired);
    }
}

#endif
