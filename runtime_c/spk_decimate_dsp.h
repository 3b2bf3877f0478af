/* The twins of spk_take_level, spk_take_first and spk_take_motion_plain for the Cortex-M4's DSP
 * instructions. They take two channels at a time. */
#ifndef SPK_DECIMATE_DSP_H
#define SPK_DECIMATE_DSP_H

/* The caller's sample need not be aligned to a word. */
SPK_INLINE uint32_t spk_next_pair(const int16_t **sample) {
    uint32_t pair;
    __builtin_memcpy(&pair, *sample, sizeof pair);
    *sample += 2;
    return pair;
}

SPK_INLINE void spk_take_first_pair(int32_t **sums, const int16_t **sample) {
    const int32_t pair = (int32_t)spk_next_pair(sample);
    int32_t *const first = *sums, *const second = first + 3;
    first[SPK_LEVEL] = (int16_t)pair, second[SPK_LEVEL] = pair >> 16;
    first[SPK_MOTION] = second[SPK_MOTION] = 0;
    first[SPK_PREVIOUS] = pair;
    *sums += 5;
}

// clang-format off
SPK_INLINE void spk_take_level_pair(int32_t **sums, const int16_t **sample) {
    const uint32_t pair = spk_next_pair(sample);
    int32_t first, second;
    __asm__ volatile("ldrd %[first], %[second], [%[sums]]\n"
                     "sxtah %[first], %[first], %[pair]\n"
                     "add %[second], %[second], %[pair], asr #16\n"
                     "strd %[first], %[second], [%[sums]], #8"
                     : [sums] "+&r"(*sums), [first] "=&r"(first), [second] "=&r"(second)
                     : [pair] "r"(pair)
                     : "memory");
}

/* LDM and STM take their registers in ascending order, so they are named here. */
SPK_INLINE void spk_take_motion_pair(int32_t **sums, const int16_t **sample) {
    const uint32_t next = spk_next_pair(sample);
    register uint32_t pair __asm__("r6") = next;
    uint32_t rise;
    __asm__ volatile("ldm %[sums], {r3, r4, r5, r8, r12}\n"
                     "ssub16 %[rise], r6, r5\n"
                     "ssub16 r5, r5, r6\n"
                     "sel r5, r5, %[rise]\n"
                     "sxtah r3, r3, r6\n"
                     "uxtah r4, r4, r5\n"
                     "add r8, r8, r6, asr #16\n"
                     "add r12, r12, r5, lsr #16\n"
                     "stm %[sums]!, {r3, r4, r6, r8, r12}"
                     : [sums] "+&r"(*sums), [rise] "=&r"(rise)
                     : "r"(pair)
                     : "r3", "r4", "r5", "r8", "r12", "cc", "memory");
}
// clang-format on

#endif
