/* The twin of spk_sum_rows_plain for AVR. Eight sums stay in r2 to r17, and a weight takes five
 * cycles. They wrap on the way, and end on the true sum because that fits. */
#ifndef SPK_SYNAPSES_AVR_H
#define SPK_SYNAPSES_AVR_H

// clang-format off
/* The preprocessor repeats code here, not the assembler: GCC sizes its jumps by counting lines.
 * Each calls `each` with a sum's low register; sums are in the order of their outputs. */
#define SPK_AVR_FOUR(each) each(2) each(4) each(6) each(8)
#define SPK_AVR_EIGHT(each) SPK_AVR_FOUR(each) each(10) each(12) each(14) each(16)
#define SPK_AVR_FOUR_AS_STORED(each) each(2) each(6) each(4) each(8)
#define SPK_AVR_EIGHT_AS_STORED(each) SPK_AVR_FOUR_AS_STORED(each) each(10) each(14) each(12) each(16)

/* For a group that has only its first `lanes` outputs. */
#define SPK_AVR_IF_LANE(sum, code) ".if " #sum " <= 2 * %[lanes]\n" code ".endif\n"

/* For far rows, r25 is the address's third byte, and RAMPZ (port 0x3b) takes Z's carries. */
#if SPK_FAR
#define SPK_AVR_LPM "elpm"
#define SPK_AVR_PAGE(rows) (uint8_t)((rows) >> 16)
#define SPK_AVR_CARRY_PAGE(load) load "\n eor r1, r1\n adc r0, r1\n out 0x3b, r0\n"
#else
#define SPK_AVR_LPM "lpm"
#define SPK_AVR_PAGE(rows) 0
#define SPK_AVR_CARRY_PAGE(load)
#endif

#define SPK_AVR_START_SUM(sum) "movw " #sum ", r30\n"
#define SPK_AVR_ADD_WEIGHT(sum) SPK_AVR_LPM " r0, Z+\n add " #sum ", r0\n adc " #sum " + 1, r1\n"
#define SPK_AVR_STORE_SUM(sum) "st Z+, " #sum "\n st Z+, " #sum " + 1\n"

/* Sums the rows of the spikes from X to r20, then points Z at r22. r24 is a row's width. A sum
 * starts at -128 a spike. */
#define SPK_AVR_SUM(lanes)                                                                         \
    "movw r30, r26\n sub r30, r20\n sbc r31, r21\n"                                                \
    ".if %[wide]\n asr r31\n ror r30\n .endif\n"                                                   \
    "lsr r31\n ror r30\n mov r31, r30\n clr r30\n ror r30\n"                                       \
    lanes(SPK_AVR_START_SUM)                                                                       \
    "rjmp 2f\n"                                                                                    \
    "1: movw r30, r18\n"                                                                           \
    "ld r0, X+\n mul r0, r24\n add r30, r0\n adc r31, r1\n"                                        \
    SPK_AVR_CARRY_PAGE("mov r0, r25")                                                              \
    ".if %[wide]\n ld r0, X+\n mul r0, r24\n add r31, r0\n"                                        \
    SPK_AVR_CARRY_PAGE("in r0, 0x3b") ".endif\n"                                                   \
    "eor r1, r1\n"                                                                                 \
    lanes##_AS_STORED(SPK_AVR_ADD_WEIGHT)                                                          \
    "2: cp r26, r20\n cpc r27, r21\n brne 1b\n"                                                    \
    "movw r30, r22\n"

#define SPK_AVR_SUM_REGISTERS(destination, pointer)                                                \
    const uint8_t *at = spikes->first;                                                             \
    const void *z = pointer;                                                                       \
    register uint16_t r18 __asm__("r18") = (uint16_t)rows;                                         \
    register const uint8_t *r20 __asm__("r20") = spikes->end;                                      \
    register int16_t *r22 __asm__("r22") = destination;                                            \
    register uint8_t r25 __asm__("r25") = SPK_AVR_PAGE(rows);                                      \
    register uint8_t r24 __asm__("r24") = (uint8_t)width

#define SPK_AVR_SUM_OUTPUTS "+x"(at), "+z"(z), "+r"(r18), "+r"(r20), "+r"(r22), "+r"(r24), "+r"(r25)
#define SPK_AVR_SUM_CLOBBERS                                                                       \
    "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",      \
    "r16", "r17", "memory"

#define SPK_AVR_SUM_AND_STORE(lanes, is_wide)                                                      \
    SPK_AVR_SUM_REGISTERS(sums, NULL);                                                             \
    __asm__ volatile(SPK_AVR_SUM(lanes) lanes(SPK_AVR_STORE_SUM)                                   \
                     : SPK_AVR_SUM_OUTPUTS : [wide] "n"(is_wide) : SPK_AVR_SUM_CLOBBERS)
// clang-format on

SPK_INLINE void spk_sum_lanes_avr(int16_t *sums, spk_rows rows, unsigned width, bool eight,
                                  const spk_spikes *spikes) {
    if (eight && spikes->wide) {
        SPK_AVR_SUM_AND_STORE(SPK_AVR_EIGHT, 1);
    } else if (eight) {
        SPK_AVR_SUM_AND_STORE(SPK_AVR_EIGHT, 0);
    } else if (spikes->wide) {
        SPK_AVR_SUM_AND_STORE(SPK_AVR_FOUR, 1);
    } else {
        SPK_AVR_SUM_AND_STORE(SPK_AVR_FOUR, 0);
    }
}

SPK_INLINE void spk_sum_rows_tuned(int16_t *sums, spk_rows rows, unsigned width,
                                   const spk_spikes *spikes) {
    spk_sum_lanes_avr(sums, rows, width, width >= 8, spikes);
    if (width > 8) {
        spk_sum_lanes_avr(sums + 8, rows + 8, width, width == 16, spikes);
    }
}

#endif
