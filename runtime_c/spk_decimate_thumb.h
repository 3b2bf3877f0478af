/* The twin of spk_take_motion_plain for the Cortex-M0, whose compiler loads a word at a time. */
#ifndef SPK_DECIMATE_THUMB_H
#define SPK_DECIMATE_THUMB_H

// clang-format off
/* LDM and STM take their registers in ascending order, so they are named here. Both move
 * their base, so `*read` follows the same words as `*sums`. */
SPK_INLINE void spk_take_motion(int32_t **read, int32_t **sums, const int16_t **sample) {
    const int32_t next = *(*sample)++;
    register int32_t value __asm__("r6") = next;
    __asm__ volatile(".syntax unified\n"
                     "ldm %[read]!, {r3, r4, r5}\n"
                     "adds r3, r6\n"
                     "subs r5, r6\n"
                     "bpl 1f\n"
                     "negs r5, r5\n"
                     "1: adds r4, r5\n"
                     "stm %[sums]!, {r3, r4, r6}"
                     : [sums] "+&l"(*sums), [read] "+&l"(*read)
                     : "r"(value)
                     : "r3", "r4", "r5", "cc", "memory");
}
// clang-format on

#endif
