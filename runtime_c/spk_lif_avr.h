/* The shortest path on AVR, for a layer of under 256 plain LIF neurons whose drive fits 16 bits.
 * It runs group after group of eight neurons without returning to C. A neuron compares only its
 * voltage's high byte; the few that come near the threshold, or overflow, call a routine. */
#ifndef SPK_LIF_AVR_H
#define SPK_LIF_AVR_H

// clang-format off
/* X is the input list and r22 its length, r21:r20 the group's rows, Y the next cell, r23 the
 * group's first neuron, r24 how many have fired, and r25 zero. Z is a row, and later the new
 * voltage. The first lane hands its register r2 over to the gain. */
#define SPK_LIF_START(sum) SPK_AVR_IF_LANE(sum, "movw " #sum ", r0\n")

/* Rows hold lanes 0, 2, 1, 3, so a short group may have to pass over lane 2. */
#define SPK_LIF_WEIGHT(sum, code)                                                                  \
    SPK_AVR_IF_LANE(sum, code)                                                                     \
    ".if " #sum " %% 8 == 6 && " #sum " == 2 * %[lanes] + 2\n adiw r30, 1\n .endif\n"
#define SPK_LIF_ADD(sum)                                                                           \
    SPK_LIF_WEIGHT(sum, "lpm r0, Z+\n add " #sum ", r0\n adc " #sum " + 1, r25\n")
#define SPK_LIF_SET(sum) SPK_LIF_WEIGHT(sum, "lpm " #sum ", Z+\n")
#define SPK_LIF_ROW "ld r0, X+\n mul r0, r19\n movw r30, r0\n add r30, r20\n adc r31, r21\n"

/* For a voltage whose high byte has reached the threshold's. */
#define SPK_LIF_NEAR(sum)                                                                          \
    "cpi r30, lo8(%[threshold])\n ldi r18, hi8(%[threshold])\n cpc r31, r18\n"                     \
    "brlt .Lstore%=_" #sum "\n"                                                                    \
    ".Lcall%=_" #sum ": ldi r18, " #sum " / 2 - 1\n rcall .Lfire%=\n"

/* A branch reaches 64 words, so the outer lanes have stubs before and after the group. The middle
 * one branches around its own, as all do when a fine decay lengthens them. */
#define SPK_LIF_HAS_STUB(sum) #sum " != 8 && %[decay_low] == 0"
#define SPK_LIF_STUB(sum)                                                                          \
    SPK_AVR_IF_LANE(sum, ".if " SPK_LIF_HAS_STUB(sum) "\n .Lnear%=_" #sum ":" SPK_LIF_NEAR(sum)    \
                         "rjmp .Lstore%=_" #sum "\n .endif\n")

/* Adds the decayed voltage to Z, its largest part last. The sum's high register takes a fraction. */
#define SPK_LIF_DECAY(sum)                                                                         \
    ".if %[decay] == 256\n ld r0, Y\n ldd r1, Y + 1\n"                                             \
    ".elseif %[decay_low]\n"                                                                       \
    "ld r18, Y\n ldi r19, %[decay_low]\n mul r18, r19\n mov " #sum " + 1, r1\n"                    \
    "ldi r19, %[decay]\n mul r18, r19\n add " #sum " + 1, r0\n adc r30, r1\n adc r31, r25\n"       \
    "ldd r18, Y + 1\n ldi r19, %[decay_low]\n mulsu r18, r19\n sbc r31, r25\n"                     \
    "add " #sum " + 1, r0\n adc r30, r1\n adc r31, r25\n ldi r19, %[decay]\n mulsu r18, r19\n"     \
    ".else\n"                                                                                      \
    "ld r18, Y\n mul r18, r19\n add r30, r1\n adc r31, r25\n ldd r18, Y + 1\n mulsu r18, r19\n"    \
    ".endif\n"                                                                                     \
    "add r30, r0\n adc r31, r1\n"

#define SPK_LIF_LANE(sum)                                                                          \
    SPK_AVR_IF_LANE(sum,                                                                           \
        ".if " #sum " == 2\n ldi r18, %[gain]\n mul r2, r18\n mov r2, r18\n"                       \
        ".else\n mul " #sum ", r2\n .endif\n"                                                      \
        "movw r30, r0\n mul " #sum " + 1, r2\n add r31, r0\n"                                      \
        SPK_LIF_DECAY(sum)                                                                         \
        ".if %[may_rise]\n brvs .Lcall%=_" #sum "\n .endif\n"                                      \
        "cpi r31, hi8(%[threshold])\n"                                                             \
        ".if " SPK_LIF_HAS_STUB(sum) "\n brge .Lnear%=_" #sum "\n"                                 \
        ".else\n brlt .Lstore%=_" #sum "\n" SPK_LIF_NEAR(sum) ".endif\n"                           \
        ".Lstore%=_" #sum ": st Y+, r30\n st Y+, r31\n")

/* r18 is the lane. r1:r0 still holds the last addend: taking it off again shows an overflow. */
#define SPK_LIF_FIRE                                                                               \
    "3: lsl r31\n ldi r30, 0\n ldi r31, 0x80\n brcc 5f\n sbiw r30, 1\n rjmp 4f\n"                  \
    ".Lfire%=: cp r30, r0\n cpc r31, r1\n brvs 3b\n 4:\n"                                          \
    ".if %[drop]\n"                                                                                \
    "subi r30, lo8(%[drop])\n sbci r31, hi8(%[drop])\n"                                            \
    "movw r0, r30\n .endif\n"                                                                      \
    "movw r30, r26\n add r30, r24\n adc r31, r25\n"                                                \
    ".if %[to_fired] >= 0 && %[to_fired] < 64\n add r18, r23\n std Z + %[to_fired], r18\n"         \
    ".else\n subi r30, lo8(-(%[to_fired]))\n sbci r31, hi8(-(%[to_fired]))\n"                      \
    "add r18, r23\n st Z, r18\n .endif\n"                                                          \
    "inc r24\n"                                                                                    \
    ".if %[drop]\n movw r30, r0\n .else\n clr r30\n clr r31\n .endif\n"                            \
    "5: ret\n"

/* Every sum starts at -128 a spike. For an even count its low byte is zero, and the first row
 * can be loaded in place of being added. */
#define SPK_LIF_SUM                                                                                \
    "ldi r19, 0x80\n mulsu r19, r22\n" SPK_AVR_EIGHT(SPK_LIF_START)                                \
    "ldi r19, %[width]\n mov r18, r22\n"                                                           \
    "sbrc r18, 0\n rjmp 1f\n"                                                                      \
    "subi r18, 1\n brcs .Lnone%=\n"                                                                \
    SPK_LIF_ROW SPK_AVR_EIGHT_AS_STORED(SPK_LIF_SET)                                               \
    "1:" SPK_LIF_ROW SPK_AVR_EIGHT_AS_STORED(SPK_LIF_ADD) "dec r18\n brne 1b\n"                    \
    "sub r26, r22\n sbc r27, r25\n"

/* Steps the groups of `lanes` neurons from `first` to before `end`, whose rows are `width` long. */
SPK_INLINE uint8_t spk_step_groups_avr(const spk_feed *feed, const spk_neurons *neurons,
                                       unsigned first, unsigned end, unsigned lanes, unsigned width,
                                       uint8_t count_fired) {
    const bool subtracts = neurons->reset == SPK_RESET_SUBTRACT;
    const unsigned lane = first % SPK_TILE;
    const uint8_t *input = feed->input.first;
    int16_t *cell = neurons->cells + first;
    register uint16_t r20 __asm__("r20") = (uint16_t)(spk_tile_rows(&feed->synapses, first - lane) + lane);
    register uint8_t r22 __asm__("r22") = (uint8_t)spk_spike_count(&feed->input);
    register uint8_t r24 __asm__("r24") = count_fired;
    __asm__ volatile("push r28\n push r29\n movw r28, r30\n ldi r23, %[first]\n clr r25\n"
                     "rjmp .Lsum%=\n"
                     SPK_LIF_STUB(2) SPK_LIF_STUB(4) SPK_LIF_STUB(6)
                     ".Lupdate%=: ldi r19, lo8(%[decay])\n"
                     SPK_AVR_EIGHT(SPK_LIF_LANE)
                     ".if %[end] - %[first] > 8\n"
                     "subi r23, -8\n cpi r23, lo8(%[end])\n brne .Lnext%=\n"
                     ".endif\n"
                     "rjmp .Ldone%=\n"
                     SPK_LIF_STUB(10) SPK_LIF_STUB(12) SPK_LIF_STUB(14) SPK_LIF_STUB(16)
                     SPK_LIF_FIRE
                     ".Lnone%=: rjmp .Lupdate%=\n"
                     ".if %[end] - %[first] > 8\n"
                     ".Lnext%=: subi r20, -8\n sbci r21, -1\n sbrc r23, 3\n rjmp .Lsum%=\n"
                     "subi r20, lo8(16 - %[tile])\n sbci r21, hi8(16 - %[tile])\n"
                     ".endif\n"
                     ".Lsum%=:" SPK_LIF_SUM "rjmp .Lupdate%=\n"
                     ".Ldone%=: eor r1, r1\n pop r29\n pop r28"
                     : "+z"(cell), "+r"(r20), "+r"(r24)
                     : "x"(input), "r"(r22), [first] "n"(first), [end] "n"(end), [lanes] "n"(lanes),
                       [width] "n"(width), [tile] "n"(SPK_TILE * feed->synapses.inputs),
                       [gain] "n"((int)feed->synapses.gain),
                       [decay] "n"((int)(neurons->decay.all >> 8)),
                       [decay_low] "n"((int)(neurons->decay.all & 0xff)),
                       [threshold] "n"((int)neurons->threshold.all),
                       [drop] "n"((int)(subtracts ? neurons->reset_drop.all : 0)),
                       /* Otherwise only a fall can overflow, and it wraps to above the threshold. */
                       [may_rise] "n"((int)(subtracts || neurons->starts_charged ||
                                            feed->largest + neurons->threshold.all > 32767)),
                       [to_fired] "n"((int)feed->places.fired - (int)feed->places.input)
                     : "r18", "r19", "r23", "r25", SPK_AVR_SUM_CLOBBERS);
    return r24;
}
// clang-format on

/* The drive leaves room for the smaller parts of the decayed voltage, so that only the last
 * addition can overflow. */
SPK_INLINE bool spk_is_lif_avr(const spk_feed *feed, const spk_neurons *neurons) {
    return !SPK_FAR && feed->summed && feed->base == SPK_NO_BASE && feed->largest <= 32767 - 512 &&
           feed->synapses.inputs < 256 && neurons->size < 256 && spk_states(neurons) == 1 &&
           neurons->timing == SPK_AT_ONCE && neurons->reset != SPK_RESET_NONE;
}

SPK_INLINE void spk_step_lif_avr(const spk_feed *feed, const spk_neurons *neurons,
                                 spk_spikes *fired) {
    const unsigned size = neurons->size, rest = size % SPK_TILE, whole = size - rest;
    const unsigned width = spk_padded(rest);
    uint8_t count = 0;
    if (whole != 0) {
        count = spk_step_groups_avr(feed, neurons, 0, whole, 8, SPK_TILE, count);
    }
    if (rest >= 8) {
        count = spk_step_groups_avr(feed, neurons, whole, whole + 8, 8, width, count);
    }
    if (size % 8 != 0) {
        count = spk_step_groups_avr(feed, neurons, size & ~7u, size, size % 8, width, count);
    }
    fired->end = fired->first + count;
}

#endif
