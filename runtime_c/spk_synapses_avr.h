/* The twin of spk_sum_rows_plain for AVR. Eight sums stay in r2 to r17, and a weight takes five
 * cycles. They wrap on the way, and end on the true sum because that fits. */
#ifndef SPK_SYNAPSES_AVR_H
#define SPK_SYNAPSES_AVR_H

// clang-format off
/* `lanes` lists the sums' low registers in the order of a row's bytes; `in_order` by output. */
#define SPK_AVR_SUM(lanes, in_order, high_byte)                                                    \
    __asm__ volatile(".irp low, " lanes "\n"                                                       \
                     "movw \\low, r30\n"                                                           \
                     ".endr\n"                                                                     \
                     "1: movw r30, %[rows]\n"                                                      \
                     "ld r0, X+\n"                                                                 \
                     "mul r0, %[width]\n"                                                          \
                     "add r30, r0\n"                                                               \
                     "adc r31, r1\n"                                                               \
                     high_byte                                                                     \
                     "eor r1, r1\n"                                                                \
                     ".irp low, " lanes "\n"                                                       \
                     "lpm r0, Z+\n"                                                                \
                     "add \\low, r0\n"                                                             \
                     "adc \\low + 1, r1\n"                                                         \
                     ".endr\n"                                                                     \
                     "cp r26, %A[end]\n"                                                           \
                     "cpc r27, %B[end]\n"                                                          \
                     "brne 1b\n"                                                                   \
                     "movw r30, %[sums]\n"                                                         \
                     ".irp low, " in_order "\n"                                                    \
                     "st Z+, \\low\n"                                                              \
                     "st Z+, \\low + 1\n"                                                          \
                     ".endr\n"                                                                     \
                     : "+x"(at), "+z"(offset)                                                      \
                     : [rows] "r"(rows), [end] "r"(end), [sums] "r"(sums), [width] "r"(width)      \
                     : "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12",        \
                       "r13", "r14", "r15", "r16", "r17", "memory")

#define SPK_AVR_SUM_LANES(lanes, in_order)                                                         \
    if (wide) {                                                                                    \
        SPK_AVR_SUM(lanes, in_order, "ld r0, X+\n mul r0, %[width]\n add r31, r0\n");              \
    } else {                                                                                       \
        SPK_AVR_SUM(lanes, in_order, "");                                                          \
    }
// clang-format on

SPK_INLINE void spk_sum_lanes_avr(int16_t *sums, const uint8_t *rows, uint8_t width, bool eight,
                                  const spk_spikes *spikes) {
    const uint8_t *at = spikes->first, *end = spikes->end;
    const bool wide = spikes->wide;
    uint16_t offset = (uint16_t)(0u - spk_spike_count(spikes) * 128u);
    if (eight) {
        SPK_AVR_SUM_LANES("2, 6, 4, 8, 10, 14, 12, 16", "2, 4, 6, 8, 10, 12, 14, 16")
    } else {
        SPK_AVR_SUM_LANES("2, 6, 4, 8", "2, 4, 6, 8")
    }
}

SPK_INLINE void spk_sum_rows_tuned(spk_tile_sums *sums, const uint8_t *rows, unsigned width,
                                   const spk_spikes *spikes) {
    spk_sum_lanes_avr(sums->narrow, rows, (uint8_t)width, width >= 8, spikes);
    if (width > 8) {
        spk_sum_lanes_avr(sums->narrow + 8, rows + 8, (uint8_t)width, width == 16, spikes);
    }
}

#endif
