/* The twin of spk_step_tile_plain for Cortex-M0+ and M3: a tile's sums go to the stack, and one
 * loop steps its neurons. A neuron that neither fires nor saturates takes no branch. */
#ifndef SPK_LAYER_THUMB_H
#define SPK_LAYER_THUMB_H

// clang-format off
/* `v` is the state being stepped, `x` what is added to it, and `k` a constant. `at` counts bytes
 * of sums up to zero. With one state a neuron it indexes the cells too, from their end. */
#define SPK_THUMB_LOAD(place)                                                                      \
    ".if %c[states] == 1\n ldrsh %[v], [%[cell], %[at]]\n"                                         \
    ".else\n movs %[v], #" place "\n ldrsh %[v], [%[cell], %[v]]\n .endif\n"

#define SPK_THUMB_DECAY(decay)                                                                     \
    ".if %c[" #decay "] != 65536\n"                                                                \
    "ldr %[k], =%c[" #decay "]\n muls %[v], %[k]\n asrs %[v], #16\n"                               \
    ".endif\n"

#if defined(__thumb2__)
#define SPK_THUMB_SATURATE(state) "ssat %[" #state "], #16, %[" #state "]\n"
#else
#define SPK_THUMB_SATURATE(state)                                                                  \
    "sxth %[k], %[" #state "]\n cmp %[k], %[" #state "]\n beq 9f\n"                                \
    "asrs %[" #state "], #31\n ldr %[k], =32767\n eors %[" #state "], %[k]\n 9:\n"
#endif

#define SPK_THUMB_DRIVE                                                                            \
    ".if %c[summed]\n"                                                                             \
    "ldrsh %[x], [%[sums], %[at]]\n"                                                               \
    ".if %c[gain] != 1\n movs %[k], #%c[gain]\n muls %[x], %[k]\n .endif\n"                        \
    ".if %c[based]\n ldm %[bases]!, {%[k]}\n adds %[x], %[k]\n .endif\n"                           \
    ".else\n ldm %[bases]!, {%[x]}\n .endif\n"

#define SPK_THUMB_CURRENT                                                                          \
    ".if %c[current]\n"                                                                            \
    SPK_THUMB_LOAD("2") "mov r12, %[v]\n"                                                          \
    SPK_THUMB_DECAY(current_decay) "adds %[x], %[v]\n" SPK_THUMB_SATURATE(x)                       \
    "strh %[x], [%[cell], #2]\n"                                                                   \
    ".if %c[current] == 2\n mov %[x], r12\n .endif\n"                                              \
    ".endif\n"

#define SPK_THUMB_LATE_RESET                                                                       \
    ".if %c[timing]\n cmp %[v], r8\n bge 5f\n 6:\n .endif\n"

#define SPK_THUMB_RESET_IS_DUE                                                                     \
    ".if %c[timing]\n 5:\n"                                                                        \
    ".if %c[reset] == 1\n ldr %[k], =%c[drop]\n subs %[x], %[k]\n"                                 \
    ".else\n movs %[v], #0\n .if %c[timing] == 2\n movs %[x], #0\n .endif\n .endif\n"              \
    "b 6b\n .endif\n"

/* Leaves the decayed reset trace in `x`. */
#define SPK_THUMB_TRACE                                                                            \
    ".if %c[reset] == 2\n"                                                                         \
    "movs %[x], #2 * %c[states] - 2\n ldrsh %[x], [%[cell], %[x]]\n"                               \
    "ldr %[k], =%c[trace_decay]\n muls %[x], %[k]\n asrs %[x], #16\n"                              \
    "strh %[x], [%[cell], #2 * %c[states] - 2]\n"                                                  \
    ".endif\n"

/* For a voltage that has reached the threshold. r10 is the list's end, and r11 the run's. */
#define SPK_THUMB_FIRE                                                                             \
    ".if %c[reset] == 0 && %c[timing] == 0\n movs %[v], #0\n .else\n" SPK_THUMB_SATURATE(v) ".endif\n"\
    ".if %c[reset] == 1 && %c[timing] == 0\n ldr %[k], =%c[drop]\n subs %[v], %[k]\n .endif\n"     \
    ".if %c[reset] == 2\n"                                                                         \
    "subs %[k], %[v], %[x]\n cmp %[k], r8\n blt 2b\n"                                              \
    "ldr %[k], =%c[drop]\n adds %[x], %[k]\n" SPK_THUMB_SATURATE(x)                                \
    "strh %[x], [%[cell], #2 * %c[states] - 2]\n"                                                  \
    ".endif\n"                                                                                     \
    "asrs %[k], %[at], #1\n add %[k], r11\n mov %[x], r10\n"                                       \
    ".if %c[wide]\n strh %[k], [%[x]]\n .else\n strb %[k], [%[x]]\n .endif\n"                      \
    "adds %[x], #1 + %c[wide]\n mov r10, %[x]\n b 2b\n"

/* Steps `count` neurons from `first`. The enums' numbers appear in the assembly. */
SPK_INLINE void spk_step_run_thumb(const spk_feed *feed, const spk_neurons *neurons, unsigned first,
                                   unsigned count, const int16_t *sums, spk_spikes *fired) {
    int16_t *cell = spk_cell(neurons, spk_states(neurons) == 1 ? first + count : first);
    const int32_t *bases = feed->base != SPK_NO_BASE ? feed->bases + first : NULL;
    int32_t at = -2 * (int32_t)count, v, x, k;
    register int32_t r8 __asm__("r8") = neurons->threshold.all;
    register int32_t r9 __asm__("r9") = -32768;
    register uint8_t *r10 __asm__("r10") = fired->end;
    register unsigned r11 __asm__("r11") = first + count;
    __asm__ volatile(".syntax unified\n"
                     "1:" SPK_THUMB_DRIVE SPK_THUMB_CURRENT
                     SPK_THUMB_LOAD("0") SPK_THUMB_LATE_RESET SPK_THUMB_DECAY(decay)
                     "adds %[v], %[x]\n" SPK_THUMB_TRACE
                     "cmp %[v], r8\n bge 3f\n cmp %[v], r9\n blt 4f\n"
                     "2: .if %c[states] == 1\n strh %[v], [%[cell], %[at]]\n"
                     ".else\n strh %[v], [%[cell]]\n adds %[cell], #2 * %c[states]\n .endif\n"
                     "adds %[at], #2\n bne 1b\n b 7f\n"
                     "3:" SPK_THUMB_FIRE
                     "4: mov %[v], r9\n b 2b\n"
                     SPK_THUMB_RESET_IS_DUE
                     ".ltorg\n 7:"
                     : [cell] "+&l"(cell), [bases] "+&l"(bases), [at] "+&l"(at), [v] "=&l"(v),
                       [x] "=&l"(x), [k] "=&l"(k), "+r"(r10)
                     : [sums] "l"(sums), "r"(r8), "r"(r9), "r"(r11),
                       [states] "n"(spk_states(neurons)), [summed] "n"((int)feed->summed),
                       [based] "n"((int)feed->base), [gain] "n"((int)feed->synapses.gain),
                       [current] "n"((int)neurons->current), [reset] "n"((int)neurons->reset),
                       [timing] "n"((int)neurons->timing), [wide] "n"((int)fired->wide),
                       [decay] "n"(neurons->decay.all), [drop] "n"(neurons->reset_drop.all),
                       [current_decay] "n"(neurons->current_decay.all),
                       [trace_decay] "n"(neurons->trace_decay.all)
                     : "r12", "cc", "memory");
    fired->end = r10;
}
// clang-format on

SPK_INLINE bool spk_can_step_tuned(const spk_feed *feed, const spk_neurons *neurons) {
    return spk_all_known(feed, neurons);
}

SPK_INLINE void spk_step_tile_thumb(const spk_feed *feed, const spk_neurons *neurons,
                                    unsigned first, unsigned count, spk_spikes *fired) {
    SPK_ALIGNED int16_t sums[SPK_TILE];
    spk_sum_rows_tuned(sums, spk_tile_rows(&feed->synapses, first), spk_padded(count),
                       &feed->input);
    spk_step_run_thumb(feed, neurons, first, count, sums + count, fired);
}

SPK_INLINE void spk_step_layer_tuned(const spk_feed *feed, const spk_neurons *neurons,
                                     spk_spikes *fired) {
    const unsigned rest = neurons->size % SPK_TILE, whole = neurons->size - rest;
    if (!feed->summed) {
        spk_step_run_thumb(feed, neurons, 0, neurons->size, NULL, fired);
        return;
    }
    for (unsigned first = 0; first != whole; first += SPK_TILE) {
        spk_step_tile_thumb(feed, neurons, first, SPK_TILE, fired);
    }
    if (rest != 0) {
        spk_step_tile_thumb(feed, neurons, whole, rest, fired);
    }
}

#endif
