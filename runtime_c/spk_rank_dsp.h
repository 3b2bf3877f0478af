/* The twin of spk_rank_grow_plain for the Cortex-M4's DSP instructions: four prototypes a round. */
#ifndef SPK_RANK_DSP_H
#define SPK_RANK_DSP_H

// clang-format off
/* A class's row may start on any byte, which LDR allows. The minimum does without USUB16 and SEL,
 * which give a wrong one in Renode 1.16. */
#define SPK_DSP_GROW(growth)                                                                       \
    __asm__ volatile("1: ldr %[theirs], [%[row]], #4\n"                                            \
                     growth                                                                        \
                     "ldrd %[even], %[odd], [%[slot]]\n"                                           \
                     "uxtab16 %[even], %[even], %[theirs]\n"                                       \
                     "uxtab16 %[odd], %[odd], %[theirs], ror #8\n"                                 \
                     "strd %[even], %[odd], [%[slot]], #8\n"                                       \
                     "uqsub16 %[theirs], %[least], %[even]\n"                                      \
                     "sub %[least], %[least], %[theirs]\n"                                         \
                     "uqsub16 %[theirs], %[least], %[odd]\n"                                       \
                     "sub %[least], %[least], %[theirs]\n"                                         \
                     "subs %[rounds], #1\n"                                                        \
                     "bne 1b"                                                                      \
                     : [theirs] "=&r"(theirs), [even] "=&r"(even), [odd] "=&r"(odd),               \
                       [row] "+&r"(*row), [slot] "+&r"(*slot), [least] "+&r"(least),               \
                       [rounds] "+&r"(rounds)                                                      \
                     : [ours] "r"(ours * UINT32_C(0x01010101))                                     \
                     : "cc", "memory")
// clang-format on

SPK_INLINE uint16_t spk_rank_grow_class(const spk_rank *matcher, const uint8_t **row,
                                        uint8_t **slot, unsigned count, uint8_t ours) {
    uint32_t least = UINT32_C(0xFFFFFFFF), rounds = count / 4, theirs, even, odd;
    if (rounds > 0 && matcher->l1) {
        SPK_DSP_GROW("uqsub8 %[even], %[ours], %[theirs]\n"
                     "uqsub8 %[theirs], %[theirs], %[ours]\n"
                     "orr %[theirs], %[theirs], %[even]\n");
    } else if (rounds > 0) {
        SPK_DSP_GROW("uqsub8 %[theirs], %[theirs], %[ours]\n");
    }
    const uint16_t low = (uint16_t)least, high = (uint16_t)(least >> 16);
    const uint16_t all =
        spk_rank_grow_plain(matcher, row, slot, count % 4, ours, low < high ? low : high);
    *slot += count % 2 * sizeof(uint16_t);
    return all;
}

#endif
