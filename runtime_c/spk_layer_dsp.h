/* The twin of spk_step_tile_plain for the Cortex-M4's DSP instructions: two neurons a word,
 * without a branch. The assembly is volatile to keep its order, which needs the fewest registers.
 */
#ifndef SPK_LAYER_DSP_H
#define SPK_LAYER_DSP_H

/* A 32-bit number for each neuron of a pair. */
typedef struct {
    int32_t low, high;
} spk_two;

#define SPK_DSP_2(op, out, a, b) __asm__ volatile(op : "=r"(out) : "r"(a), "r"(b))
#define SPK_DSP_3(op, out, a, b, c) __asm__ volatile(op : "=r"(out) : "r"(a), "r"(b), "r"(c))

/* Adds `factor` times each half of `halves`. */
SPK_INLINE spk_two spk_add_times_dsp(spk_two sums, uint32_t halves, int32_t low, int32_t high) {
    __asm__ volatile("smlabb %0, %2, %3, %0\n smlatb %1, %2, %4, %1"
                     : "+&r"(sums.low), "+r"(sums.high)
                     : "r"(halves), "r"(low), "r"(high));
    return sums;
}

/* The decayed states, plus `*onto` unless that is NULL. */
SPK_INLINE spk_two spk_decay_dsp(uint32_t states, const spk_parameter *decay, unsigned neuron,
                                 const spk_two *onto) {
    const int32_t low = spk_value(decay, neuron), high = spk_value(decay, neuron + 1);
    spk_two sums;
    if (onto == NULL) {
        SPK_DSP_2("smulwb %0, %1, %2", sums.low, low, states);
        SPK_DSP_2("smulwt %0, %1, %2", sums.high, high, states);
    } else {
        SPK_DSP_3("smlawb %0, %1, %2, %3", sums.low, low, states, onto->low);
        SPK_DSP_3("smlawt %0, %1, %2, %3", sums.high, high, states, onto->high);
    }
    return sums;
}

SPK_INLINE uint32_t spk_pack_dsp(spk_two sums) {
    uint32_t halves;
    SPK_DSP_2("pkhbt %0, %1, %2, lsl #16", halves, sums.low, sums.high);
    return halves;
}

SPK_INLINE uint32_t spk_saturate_dsp(spk_two sums) {
    __asm__ volatile("ssat %0, #16, %0\n ssat %1, #16, %1" : "+r"(sums.low), "+r"(sums.high));
    return spk_pack_dsp(sums);
}

/* The decayed states plus the pair's drive. */
SPK_INLINE spk_two spk_charge_dsp(const spk_feed *feed, uint32_t states, const spk_parameter *decay,
                                  unsigned neuron, uint32_t sums) {
    const spk_two base = {spk_base_of(feed, neuron), spk_base_of(feed, neuron + 1)};
    const spk_two kept = spk_decay_dsp(states, decay, neuron, feed->base ? &base : NULL);
    const uint8_t gain = feed->synapses.gain;
    return feed->summed ? spk_add_times_dsp(kept, sums, gain, gain) : kept;
}

/* The sign of each half says whether that level has reached the threshold. */
SPK_INLINE uint32_t spk_reached_dsp(const spk_neurons *neurons, unsigned neuron, uint32_t levels) {
    uint32_t below = (uint32_t)(neurons->threshold.all - 1) * UINT32_C(0x10001);
    if (neurons->threshold.all == 0) {
        memcpy(&below, neurons->threshold.each + neuron, sizeof below);
    }
    SPK_DSP_2("qsub16 %0, %1, %2", levels, below, levels);
    return levels;
}

/* Steps the pair of voltages `v`, and currents `*i`. */
SPK_INLINE uint32_t spk_step_voltages_dsp(const spk_feed *feed, const spk_neurons *neurons,
                                          unsigned neuron, uint32_t sums, uint32_t v, uint32_t *i) {
    const bool clears = spk_resets_late(neurons, SPK_RESET_ZERO);
    const bool subtracts = spk_resets_late(neurons, SPK_RESET_SUBTRACT);
    const uint32_t due =
        clears || subtracts ? spk_reached_dsp(neurons, neuron, v) >> 15 & 0x10001 : 0;
    const uint32_t cleared = clears ? (due << 16) - due : 0;
    if (neurons->timing == SPK_BEFORE_INPUT) {
        v &= ~cleared;
    }
    /* A sum of just two states can saturate without being unpacked. */
    const bool packed = neurons->current != SPK_NO_CURRENT && !subtracts && !neurons->voltage_bias;
    spk_two next;
    if (neurons->current == SPK_NO_CURRENT) {
        next = spk_charge_dsp(feed, v, &neurons->decay, neuron, sums);
    } else {
        const uint32_t before = *i;
        *i = spk_saturate_dsp(spk_charge_dsp(feed, before, &neurons->current_decay, neuron, sums));
        const uint32_t felt = neurons->current == SPK_DELAYED_CURRENT ? before : *i;
        next = spk_decay_dsp(v, &neurons->decay, neuron, NULL);
        if (neurons->voltage_bias != NULL) {
            uint32_t biases;
            memcpy(&biases, neurons->voltage_bias + neuron, sizeof biases);
            next = spk_add_times_dsp(next, biases, 1, 1);
        }
        if (!packed) {
            next = spk_add_times_dsp(next, felt, 1, 1);
        } else {
            SPK_DSP_2("qadd16 %0, %1, %2", v, spk_pack_dsp(next), felt);
        }
    }
    if (subtracts) {
        next = spk_add_times_dsp(next, due, -spk_value(&neurons->reset_drop, neuron),
                                 -spk_value(&neurons->reset_drop, neuron + 1));
    }
    if (!packed) {
        v = spk_saturate_dsp(next);
    }
    return neurons->timing == SPK_AFTER_INPUT ? v & ~cleared : v;
}

/* Shifts whether each neuron fires into the top bit of its half of the mask. */
SPK_INLINE void spk_mark_dsp(const spk_neurons *neurons, unsigned neuron, uint32_t levels,
                             uint32_t *mask) {
    const uint32_t bits = spk_reached_dsp(neurons, neuron, levels) & UINT32_C(0x80008000);
    if (SPK_KNOWN(*mask) && *mask == 0) {
        *mask = bits;
    } else {
        SPK_DSP_2("orr %0, %1, %2, lsr #1", *mask, bits, *mask);
    }
}

/* Words and pairs of words, `at` bytes past `cell`. */
// clang-format off
#define SPK_DSP_LOAD_TWO(a, b, at)                                                                 \
    __asm__ volatile("ldrd %0, %1, [%2, %3]" : "=r"(a), "=r"(b) : "r"(cell), "n"(at) : "memory")
#define SPK_DSP_STORE_TWO(a, b, at)                                                                \
    __asm__ volatile("strd %0, %1, [%2, %3]" : : "r"(a), "r"(b), "r"(cell), "n"(at) : "memory")
#define SPK_DSP_LOAD(a, at)                                                                        \
    __asm__ volatile("ldr %0, [%1, %2]" : "=r"(a) : "r"(cell), "n"(at) : "memory")
#define SPK_DSP_STORE(a, at)                                                                       \
    __asm__ volatile("str %0, [%1, %2]" : : "r"(a), "r"(cell), "n"(at) : "memory")
// clang-format on

/* A tile under way: its first neuron and cell, its sums, and the mask of those that fire. */
typedef struct {
    unsigned first, count;
    int16_t *cell;
    uint32_t sums[SPK_TILE / 2], mask;
} spk_tile_dsp;

SPK_INLINE void spk_step_pair_dsp(const spk_feed *feed, const spk_neurons *neurons,
                                  spk_tile_dsp *tile, unsigned lane) {
    const unsigned neuron = tile->first + lane, at = 2 * lane * spk_states(neurons);
    const int16_t *cell = tile->cell;
    uint32_t v, i = 0, trace;
    if (lane >= tile->count) {
        return;
    }
    if (neurons->current == SPK_NO_CURRENT) {
        SPK_DSP_LOAD(v, at);
        v = spk_step_voltages_dsp(feed, neurons, neuron, tile->sums[lane / 2], v, &i);
        SPK_DSP_STORE(v, at);
    } else {
        SPK_DSP_LOAD_TWO(v, i, at);
        v = spk_step_voltages_dsp(feed, neurons, neuron, tile->sums[lane / 2], v, &i);
        SPK_DSP_STORE_TWO(v, i, at);
    }
    if (neurons->reset == SPK_RESET_TRACE) {
        SPK_DSP_LOAD(trace, at + 4 * spk_states(neurons) - 4);
        trace = spk_pack_dsp(spk_decay_dsp(trace, &neurons->trace_decay, neuron, NULL));
        SPK_DSP_STORE(trace, at + 4 * spk_states(neurons) - 4);
        SPK_DSP_2("qsub16 %0, %1, %2", v, v, trace);
    }
    spk_mark_dsp(neurons, neuron, v, &tile->mask);
}

/* Two pairs, which share their load and store if they have only voltages. */
SPK_INLINE void spk_step_quad_dsp(const spk_feed *feed, const spk_neurons *neurons,
                                  spk_tile_dsp *tile, unsigned lane) {
    if (lane + 2 >= tile->count || spk_states(neurons) != 1) {
        spk_step_pair_dsp(feed, neurons, tile, lane);
        spk_step_pair_dsp(feed, neurons, tile, lane + 2);
        return;
    }
    const unsigned neuron = tile->first + lane;
    const int16_t *cell = tile->cell;
    uint32_t v, w, none = 0;
    SPK_DSP_LOAD_TWO(v, w, 2 * lane);
    v = spk_step_voltages_dsp(feed, neurons, neuron, tile->sums[lane / 2], v, &none);
    w = spk_step_voltages_dsp(feed, neurons, neuron + 2, tile->sums[lane / 2 + 1], w, &none);
    SPK_DSP_STORE_TWO(v, w, 2 * lane);
    spk_mark_dsp(neurons, neuron, v, &tile->mask);
    spk_mark_dsp(neurons, neuron + 2, w, &tile->mask);
}

/* An array's address, worked out here. Left to itself, the compiler would do so before the loop
 * over tiles, and keep the result on the stack. */
SPK_INLINE void *spk_anew_dsp(const spk_feed *feed, size_t place) {
    void *array;
    __asm__ volatile("add %0, %1, %2" : "=r"(array) : "r"(feed->places.state), "rI"(place));
    return array;
}

/* Whether listing a spike can also reset its neuron, with one store. */
SPK_INLINE bool spk_clears_in_passing(const spk_neurons *neurons) {
    return neurons->reset == SPK_RESET_ZERO && neurons->timing == SPK_AT_ONCE &&
           !spk_paired(neurons);
}

/* Lists the neurons of a mask. The odd ones are in its upper half; in each half the last is on top.
 */
SPK_INLINE uint8_t *spk_list_mask_dsp(const spk_feed *feed, const spk_neurons *neurons,
                                      uint32_t mask, unsigned last, uint8_t *end, bool wide) {
    const void *cells =
        spk_clears_in_passing(neurons) ? spk_anew_dsp(feed, feed->places.cells) : end;
    uint32_t neuron, bit, top;
    // clang-format off
    __asm__ volatile("mov %[top], #0x80000000\n"
                     "1: clz %[neuron], %[mask]\n"
                     "lsr %[bit], %[top], %[neuron]\n"
                     "orr %[neuron], %[neuron], %[neuron], lsl #5\n ubfx %[neuron], %[neuron], #4, #4\n"
                     "subs %[neuron], %[last], %[neuron]\n"
                     ".if %c[clears]\n strh %[top], [%[cells], %[neuron], lsl #1]\n .endif\n"
                     ".if %c[wide]\n strh %[neuron], [%[end]], #2\n"
                     ".else\n strb %[neuron], [%[end]], #1\n .endif\n"
                     "eors %[mask], %[bit]\n bne 1b"
                     : [mask] "+&r"(mask), [end] "+&r"(end), [neuron] "=&r"(neuron),
                       [bit] "=&r"(bit), [top] "=&r"(top)
                     : [last] "r"(last), [cells] "r"(cells), [wide] "n"((int)wide),
                       [clears] "n"((int)spk_clears_in_passing(neurons))
                     : "cc", "memory");
    // clang-format on
    return end;
}

SPK_INLINE void spk_step_tile_dsp(const spk_feed *feed, const spk_neurons *neurons, unsigned first,
                                  unsigned count, spk_spikes *fired) {
    spk_tile_dsp tile = {first, count, NULL, {0, 0, 0, 0, 0, 0, 0, 0}, 0};
    if (feed->summed) {
        const spk_rows rows = spk_tile_rows(&feed->synapses, first);
        const spk_spikes input =
            spk_spike_list(spk_anew_dsp(feed, feed->places.input), spk_index_size(&feed->input),
                           spk_spike_count(&feed->input));
        spk_sum_pairs_dsp(tile.sums, rows, spk_padded(count), &input);
    }
    tile.cell = (int16_t *)spk_anew_dsp(feed, feed->places.cells) + first * spk_states(neurons);
    /* While all the sums are waiting, the registers suffice for only one pair. */
    spk_step_pair_dsp(feed, neurons, &tile, 0);
    spk_step_quad_dsp(feed, neurons, &tile, 2);
    spk_step_quad_dsp(feed, neurons, &tile, 6);
    spk_step_quad_dsp(feed, neurons, &tile, 10);
    spk_step_pair_dsp(feed, neurons, &tile, 14);
    const uint32_t mask = count % 2 != 0 ? tile.mask & UINT32_C(0x7fffffff) : tile.mask;
    if (mask != 0) {
        const unsigned last = first + ((count - 1) | 1);
        fired->end = spk_list_mask_dsp(feed, neurons, mask, last, fired->end, fired->wide);
    }
}

SPK_INLINE bool spk_can_step_tuned(const spk_feed *feed, const spk_neurons *neurons) {
    return spk_all_known(feed, neurons) && neurons->timing != SPK_TWICE;
}

SPK_INLINE void spk_step_layer_tuned(const spk_feed *feed, const spk_neurons *neurons,
                                     spk_spikes *fired) {
    const unsigned rest = neurons->size % SPK_TILE, whole = neurons->size - rest;
    fired->end = (uint8_t *)spk_anew_dsp(feed, feed->places.fired);
    for (unsigned first = 0; first != whole;) {
        spk_step_tile_dsp(feed, neurons, first, SPK_TILE, fired);
        /* As assembly, so that the compiler does not keep a pointer for each use of `first`. */
        __asm__("adds %0, #16" : "+r"(first) : : "cc");
    }
    if (rest != 0) {
        spk_step_tile_dsp(feed, neurons, whole, rest, fired);
    }
    fired->first = (uint8_t *)spk_anew_dsp(feed, feed->places.fired);
    if (neurons->timing == SPK_AT_ONCE && !spk_clears_in_passing(neurons)) {
        for (const uint8_t *at = fired->first; at != fired->end; at += spk_index_size(fired)) {
            const unsigned neuron = spk_spike_at(fired, at);
            spk_reset_neuron(neurons, spk_cell(neurons, neuron), neuron);
        }
    }
}

#undef SPK_DSP_2
#undef SPK_DSP_3

#endif
