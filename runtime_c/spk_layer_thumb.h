/* The twin of spk_step_tile_plain for Cortex-M0+ and M3: a tile's sums go to the stack, and one
 * loop steps its neurons. A neuron that neither fires nor saturates takes no branch. */
#ifndef SPK_LAYER_THUMB_H
#define SPK_LAYER_THUMB_H

// clang-format off
/* `v` is the state being stepped, `x` what is added to it, and `k` a parameter. `at` counts up to
 * zero by twos, and indexes every array of 16-bit numbers from its end. r8 is the threshold, r10
 * the end of the list, and r11 twice the neuron after the last. */
#define SPK_THUMB_EACH(load, name)                                                                 \
    "ldr %[k], %[each]\n ldr %[k], [%[k], #4 * " SPK_THUMB_##name "]\n"                            \
    "add %[k], r11\n" load " %[k], [%[k], %[at]]\n"

/* A parameter's bit in `own`, and its place in `each`. */
#define SPK_THUMB_decay "0"
#define SPK_THUMB_threshold "1"
#define SPK_THUMB_current_decay "2"
#define SPK_THUMB_reset_drop "3"
#define SPK_THUMB_trace_decay "4"
#define SPK_THUMB_voltage_bias "5"
#define SPK_THUMB_OWN(name) "(%c[own] >> " SPK_THUMB_##name ") & 1"
#define SPK_THUMB_PARAMETER(name)                                                                  \
    ".if " SPK_THUMB_OWN(name) "\n" SPK_THUMB_EACH("ldrh", name) "adds %[k], #1\n"                 \
    ".else\n ldr %[k], =%c[" #name "]\n .endif\n"

#if defined(__thumb2__)
/* r9 is the gain, and lr the decay. */
#define SPK_THUMB_SET_UP "mov r9, #%c[gain]\n"
#define SPK_THUMB_LOAD(to, place) "ldrsh %[" #to "], [%[cell], #" place "]\n"
#define SPK_THUMB_TIMES_DECAY "mul %[v], %[v], lr\n"
#define SPK_THUMB_SHIFT_AND_ADD(to) "add %[" #to "], %[x], %[v], asr #16\n"
#define SPK_THUMB_SATURATE(state) "ssat %[" #state "], #16, %[" #state "]\n"
#define SPK_THUMB_TEST SPK_THUMB_SATURATE(v) "cmp %[v], r8\n bge 3f\n"
#define SPK_THUMB_SATURATE_TESTED
#define SPK_THUMB_GAIN_AND_BASE                                                                    \
    ".if %c[based]\n ldr %[k], [%[bases]], #4\n mla %[x], %[x], r9, %[k]\n"                        \
    ".elseif %c[gain] != 1\n mul %[x], %[x], r9\n .endif\n"
#else
/* r9 is the lowest state. The decay is in lr, and in a layer without bases also in `bases`. */
#define SPK_THUMB_SET_UP "ldr %[k], =-32768\n mov r9, %[k]\n"
#define SPK_THUMB_LOAD(to, place)                                                                  \
    "movs %[" #to "], #" place "\n ldrsh %[" #to "], [%[cell], %[" #to "]]\n"
#define SPK_THUMB_TIMES_DECAY                                                                      \
    ".if %c[based]\n mov %[k], lr\n muls %[v], %[k]\n .else\n muls %[v], %[bases]\n .endif\n"
#define SPK_THUMB_SHIFT_AND_ADD(to) "asrs %[v], #16\n adds %[" #to "], %[x], %[v]\n"
#define SPK_THUMB_SATURATE(state)                                                                  \
    "sxth %[k], %[" #state "]\n cmp %[k], %[" #state "]\n beq 9f\n"                                \
    "asrs %[" #state "], #31\n ldr %[k], =32767\n eors %[" #state "], %[k]\n 9:\n"
#define SPK_THUMB_TEST "cmp %[v], r8\n bge 3f\n cmp %[v], r9\n blt 4f\n"
#define SPK_THUMB_SATURATE_TESTED SPK_THUMB_SATURATE(v)
#define SPK_THUMB_GAIN_AND_BASE                                                                    \
    ".if %c[gain] != 1\n movs %[k], #%c[gain]\n muls %[x], %[k]\n .endif\n"                        \
    ".if %c[based]\n ldm %[bases]!, {%[k]}\n adds %[x], %[k]\n .endif\n"
#endif

#define SPK_THUMB_HOLD(name, where)                                                                \
    ".if (" SPK_THUMB_OWN(name) ") == 0\n ldr %[k], =%c[" #name "]\n mov " where ", %[k]\n .endif\n"

/* A gain of 0 means that there are no sums. */
#define SPK_THUMB_DRIVE                                                                            \
    ".if %c[gain]\n ldrsh %[x], [%[sums], %[at]]\n" SPK_THUMB_GAIN_AND_BASE                        \
    ".else\n ldm %[bases]!, {%[x]}\n .endif\n"

#define SPK_THUMB_CURRENT                                                                          \
    ".if %c[current]\n"                                                                            \
    SPK_THUMB_LOAD(v, "2") ".if %c[current] == 2\n mov r12, %[v]\n .endif\n"                       \
    SPK_THUMB_PARAMETER(current_decay) "muls %[v], %[k]\n"                                         \
    SPK_THUMB_SHIFT_AND_ADD(x) SPK_THUMB_SATURATE(x) "strh %[x], [%[cell], #2]\n"                  \
    ".if %c[current] == 2\n mov %[x], r12\n .endif\n"                                              \
    ".if " SPK_THUMB_OWN(voltage_bias) "\n"                                                        \
    SPK_THUMB_EACH("ldrsh", voltage_bias) "adds %[x], %[k]\n .endif\n"                             \
    ".endif\n"

#define SPK_THUMB_CHARGE                                                                           \
    ".if " SPK_THUMB_OWN(decay) "\n"                                                               \
    SPK_THUMB_PARAMETER(decay) "muls %[v], %[k]\n" SPK_THUMB_SHIFT_AND_ADD(v)                      \
    ".elseif %c[decay] == 65536\n adds %[v], %[x]\n"                                               \
    ".else\n" SPK_THUMB_TIMES_DECAY SPK_THUMB_SHIFT_AND_ADD(v) ".endif\n"

/* A reset that acts twice has the rest of its step here. */
#define SPK_THUMB_RESET_IS_DUE                                                                     \
    ".if %c[timing]\n 5:\n"                                                                        \
    ".if %c[reset] == 1\n" SPK_THUMB_PARAMETER(reset_drop) "subs %[x], %[k]\n"                     \
    ".else\n movs %[v], #0\n .if %c[timing] == 2\n movs %[x], #0\n .endif\n .endif\n"              \
    ".if %c[timing] == 3\n"                                                                        \
    SPK_THUMB_CHARGE SPK_THUMB_SATURATE(v) "cmp %[v], r8\n bge 8b\n"                               \
    SPK_THUMB_PARAMETER(reset_drop) "adds %[v], %[k]\n" SPK_THUMB_SATURATE(v) "b 2b\n"             \
    ".else\n b 6b\n .endif\n"                                                                      \
    ".endif\n"

/* Leaves the decayed reset trace in `x`. */
#define SPK_THUMB_TRACE                                                                            \
    ".if %c[reset] == 2\n"                                                                         \
    SPK_THUMB_LOAD(x, "2 * %c[states] - 2") SPK_THUMB_PARAMETER(trace_decay)                       \
    "muls %[x], %[k]\n asrs %[x], #16\n strh %[x], [%[cell], #2 * %c[states] - 2]\n"               \
    ".endif\n"

/* For a voltage that has reached the threshold. */
#define SPK_THUMB_FIRE                                                                             \
    ".if %c[reset] == 0 && %c[timing] == 0\n movs %[v], #0\n"                                      \
    ".else\n" SPK_THUMB_SATURATE_TESTED ".endif\n"                                                 \
    ".if %c[reset] == 1 && (%c[timing] == 0 || %c[timing] == 3)\n"                                 \
    SPK_THUMB_PARAMETER(reset_drop) "subs %[v], %[k]\n"                                            \
    ".elseif %c[reset] == 2\n"                                                                     \
    "subs %[k], %[v], %[x]\n cmp %[k], r8\n blt 2b\n"                                              \
    SPK_THUMB_PARAMETER(reset_drop) "adds %[x], %[k]\n" SPK_THUMB_SATURATE(x)                      \
    "strh %[x], [%[cell], #2 * %c[states] - 2]\n"                                                  \
    ".endif\n"                                                                                     \
    "8: mov %[k], r11\n adds %[k], %[at]\n lsrs %[k], #1\n mov %[x], r10\n"                        \
    ".if %c[wide]\n strh %[k], [%[x]]\n .else\n strb %[k], [%[x]]\n .endif\n"                      \
    "adds %[x], #1 + %c[wide]\n mov r10, %[x]\n b 2b\n"

#define SPK_THUMB_OPERAND(name) [name] "n"(neurons->name.all)

/* Steps `count` neurons from `first`. The enums' numbers appear in the assembly. */
SPK_INLINE void spk_step_run_thumb(const spk_feed *feed, const spk_neurons *neurons, unsigned first,
                                   unsigned count, const int16_t *sums, spk_spikes *fired) {
    const unsigned states = spk_states(neurons), own = spk_own_parameters(neurons);
    int16_t *cell = spk_cell(neurons, states == 1 ? first + count : first);
    uintptr_t bases = feed->base != SPK_NO_BASE ? (uintptr_t)(feed->bases + first)
                                                : (uintptr_t)neurons->decay.all;
    const void *const arrays[] = {neurons->decay.each, neurons->threshold.each,
                                  neurons->current_decay.each, neurons->reset_drop.each,
                                  neurons->trace_decay.each, neurons->voltage_bias};
    const void *const *each = own != 0 ? arrays : NULL;
    int32_t at = -2 * (int32_t)count, v, x, k;
    register uint8_t *r10 __asm__("r10") = fired->end;
    register unsigned r11 __asm__("r11") = 2 * (first + count);
    __asm__ volatile(".syntax unified\n"
                     SPK_THUMB_SET_UP SPK_THUMB_HOLD(threshold, "r8") SPK_THUMB_HOLD(decay, "lr")
                     "1: .if " SPK_THUMB_OWN(threshold) "\n"
                     SPK_THUMB_PARAMETER(threshold) "mov r8, %[k]\n .endif\n"
                     SPK_THUMB_DRIVE SPK_THUMB_CURRENT
                     ".if %c[states] == 1\n ldrsh %[v], [%[cell], %[at]]\n"
                     ".else\n" SPK_THUMB_LOAD(v, "0") ".endif\n"
                     ".if %c[timing]\n cmp %[v], r8\n bge 5f\n 6:\n .endif\n"
                     SPK_THUMB_CHARGE SPK_THUMB_TRACE SPK_THUMB_TEST
                     "2: .if %c[states] == 1\n strh %[v], [%[cell], %[at]]\n"
                     ".else\n strh %[v], [%[cell]]\n adds %[cell], #2 * %c[states]\n .endif\n"
                     "adds %[at], #2\n bne 1b\n b 7f\n"
                     "3:" SPK_THUMB_FIRE
                     "4: mov %[v], r9\n b 2b\n"
                     SPK_THUMB_RESET_IS_DUE
                     ".ltorg\n 7:"
                     : [cell] "+&l"(cell), [bases] "+&l"(bases), [at] "+&l"(at), [v] "=&l"(v),
                       [x] "=&l"(x), [k] "=&l"(k), "+r"(r10)
                     : [sums] "l"(sums), "r"(r11), [states] "n"(states), [own] "n"(own),
                       [based] "n"((int)feed->base), [wide] "n"((int)fired->wide),
                       [gain] "n"(feed->summed ? feed->synapses.gain : 0),
                       [current] "n"((int)neurons->current), [reset] "n"((int)neurons->reset),
                       [timing] "n"((int)neurons->timing), SPK_THUMB_OPERAND(decay),
                       SPK_THUMB_OPERAND(threshold), SPK_THUMB_OPERAND(current_decay),
                       SPK_THUMB_OPERAND(reset_drop), SPK_THUMB_OPERAND(trace_decay),
                       [each] "m"(each)
                     : "r8", "r9", "r12", "lr", "cc", "memory");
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
