/* The AVR twin of spk_hmm_nudge_pairs. */
#ifndef SPK_HMM_LEARNING_AVR_H
#define SPK_HMM_LEARNING_AVR_H

// clang-format off
#define SPK_AVR_HMM_SILENCE(high, add, carry)                                                      \
    "movw r30, %[table]\n add r30, " high "\n adc r31, r1\n add r30, " high "\n adc r31, r1\n"     \
    "lpm r0, Z+\n" add " %A[gain], r0\n lpm\n" carry " %B[gain], r0\n"

/* The weight whose high byte is at Z, and whose fraction is in [low]. */
#define SPK_AVR_HMM_NUDGE(noise, kept)                                                             \
    "ld %[old], Z\n mov %A[now], %[old]\n sbrc %[spikes], 0\n com %A[now]\n"                       \
    "mul %A[now], %[rate]\n mov %A[now], %[dither]\n andi %A[now], " noise "\n"                    \
    "add %A[now], r0\n mov %B[now], r1\n clr r1\n adc %B[now], r1\n"                               \
    "lsr %B[now]\n ror %A[now]\n lsr %B[now]\n ror %A[now]\n lsr %B[now]\n ror %A[now]\n"          \
    "andi %A[now], " kept "\n lsr %[spikes]\n brcs 2f\n"                                           \
    "com %B[now]\n neg %A[now]\n sbci %B[now], 0xFF\n"                                             \
    "2: add %[low], %A[now]\n adc %B[now], r1\n breq 5f\n"                                         \
    "add %B[now], %[old]\n brne 3f\n ldi %B[now], 1\n clr %[low]\n"                                \
    "3: cpi %B[now], 255\n brne 4f\n ldi %B[now], 254\n ldi %[low], " kept "\n"                    \
    "4: st Z, %B[now]\n push r30\n push r31\n"                                                     \
    SPK_AVR_HMM_SILENCE("%B[now]", "add", "adc") SPK_AVR_HMM_SILENCE("%[old]", "sub", "sbc")       \
    "pop r31\n pop r30\n"                                                                          \
    "5: add r30, %[states]\n adc r31, r1\n subi %[dither], lo8(-%[stride])\n"

#define SPK_AVR_HMM_NUDGE_BYTE "ld %[low], X\n" SPK_AVR_HMM_NUDGE("7", "0xFF") "st X+, %[low]\n"

#define SPK_AVR_HMM_NUDGE_NIBBLES                                                                  \
    "ld %[low], X\n andi %[low], 0xF0\n" SPK_AVR_HMM_NUDGE("127", "0xF0")                          \
    "mov %[first], %[low]\n ld %[low], X\n swap %[low]\n andi %[low], 0xF0\n"                      \
    SPK_AVR_HMM_NUDGE("127", "0xF0") "swap %[low]\n or %[low], %[first]\n st X+, %[low]\n"

#define SPK_AVR_HMM_NUDGE_PAIRS(pair)                                                              \
    __asm__ volatile("1:" pair "dec %[left]\n breq 6f\n rjmp 1b\n 6:"                              \
                     : [now] "=&d"(moved), [low] "=&d"(low), [old] "=&r"(old),                     \
                       [first] "=&r"(first), [gain] "+&r"(gain), [dither] "+&d"(sweep->dither),    \
                       [spikes] "+&r"(spikes), [left] "+&r"(pairs), "+&x"(sweep->low),             \
                       "+&z"(sweep->high)                                                          \
                     : [rate] "r"(sweep->rate), [states] "r"(net->states),                         \
                       [table] "r"(plastic->silence_table), [stride] "n"(SPK_HMM_DITHER_STRIDE)    \
                     : "memory")
// clang-format on

SPK_INLINE void spk_hmm_nudge_pairs(const spk_hmm *net, const spk_hmm_plastic *plastic,
                                    spk_hmm_sweep *sweep, uint8_t spikes, uint8_t pairs) {
    uint16_t moved;
    int16_t gain = 0;
    uint8_t low, old, first;
    if (plastic->packed) {
        SPK_AVR_HMM_NUDGE_PAIRS(SPK_AVR_HMM_NUDGE_NIBBLES);
    } else {
        SPK_AVR_HMM_NUDGE_PAIRS(SPK_AVR_HMM_NUDGE_BYTE SPK_AVR_HMM_NUDGE_BYTE);
    }
    sweep->silence += gain;
}

#endif
