/* The twin of spk_rank_grow_plain for AVR, for fewer than 256 prototypes. */
#ifndef SPK_RANK_AVR_H
#define SPK_RANK_AVR_H

// clang-format off
#define SPK_AVR_GROW_BYTE                                                                          \
    "ld r0, X\n add %A[sum], r0\n st X+, %A[sum]\n"                                                \
    "cp %A[sum], %A[least]\n brsh 3f\n mov %A[least], %A[sum]\n"

#define SPK_AVR_GROW_WORD                                                                          \
    "ld r0, X\n add %A[sum], r0\n st X+, %A[sum]\n"                                                \
    "ld %B[sum], X\n adc %B[sum], r1\n st X+, %B[sum]\n"                                           \
    "cp %A[sum], %A[least]\n cpc %B[sum], %B[least]\n brsh 3f\n movw %[least], %[sum]\n"

/* `when_late` handles a prototype whose entry is under ours. */
#define SPK_AVR_GROW(when_late, grow)                                                              \
    __asm__ volatile("1: lpm %A[sum], Z+\n sub %A[sum], %[ours]\n brcc 2f\n" when_late " %A[sum]\n"\
                     "2:" grow "3: dec %[left]\n brne 1b"                                          \
                     : [sum] "=&r"(grown), [least] "+&r"(least), [left] "+&r"(left), "+z"(*row),   \
                       "+x"(*slot)                                                                 \
                     : [ours] "r"(ours)                                                            \
                     : "memory")

#define SPK_AVR_GROW_AS(type, grow)                                                                \
    type least = (type)~0u, grown;                                                                 \
    if (matcher->l1) {                                                                             \
        SPK_AVR_GROW("neg", grow);                                                                 \
    } else {                                                                                       \
        SPK_AVR_GROW("clr", grow);                                                                 \
    }                                                                                              \
    return least
// clang-format on

SPK_INLINE uint16_t spk_rank_grow_class(const spk_rank *matcher, const uint8_t **row,
                                        uint8_t **slot, unsigned count, uint8_t ours) {
    uint8_t left = (uint8_t)count;
    if (matcher->prototypes >= 256) {
        return spk_rank_grow_plain(matcher, row, slot, count, ours, SPK_NO_DISTANCE);
    } else if (matcher->distance_size == 1) {
        SPK_AVR_GROW_AS(uint8_t, SPK_AVR_GROW_BYTE);
    } else {
        SPK_AVR_GROW_AS(uint16_t, SPK_AVR_GROW_WORD);
    }
}

#endif
