/* The AVR twins of a winner-take-all network's inner loops. */
#ifndef SPK_HMM_AVR_H
#define SPK_HMM_AVR_H

#include "spk_core.h"

// clang-format off
/* [sum] += [a] * [b], with [zero] in place of r1. */
#define SPK_AVR_HMM_ADD_PRODUCT                                                                    \
    "mul %A[a], %A[b]\n add %A[sum], r0\n adc %B[sum], r1\n adc %C[sum], %[zero]\n"                \
    "adc %D[sum], %[zero]\n"                                                                       \
    "mul %A[a], %B[b]\n add %B[sum], r0\n adc %C[sum], r1\n adc %D[sum], %[zero]\n"                \
    "mul %B[a], %A[b]\n add %B[sum], r0\n adc %C[sum], r1\n adc %D[sum], %[zero]\n"                \
    "mul %B[a], %B[b]\n add %C[sum], r0\n adc %D[sum], r1\n"

#define SPK_AVR_HMM_WEIGH(load)                                                                    \
    __asm__("clr %[zero]\n"                                                                        \
            "1: ld %A[a], X+\n ld %B[a], X+\n" load " %A[b], Z+\n" load " %B[b], Z+\n"             \
            "add r30, %[skip]\n adc r31, %[zero]\n" SPK_AVR_HMM_ADD_PRODUCT                        \
            "dec %[left]\n brne 1b\n"                                                              \
            "movw %[a], %C[sum]\n movw %[b], %[likelihood]\n"                                      \
            "clr %A[sum]\n clr %B[sum]\n movw %C[sum], %A[sum]\n" SPK_AVR_HMM_ADD_PRODUCT "clr r1" \
            : [sum] "+&r"(sum), [a] "=&r"(a), [b] "=&r"(b), [zero] "=&r"(zero),                    \
              [left] "+&r"(states), "+x"(belief), "+z"(column)                                     \
            : [skip] "r"(skip), [likelihood] "r"(likelihood)                                       \
            : "memory")

/* One input's weights into the sums. `load` leaves the next weight's worth in r0. */
#define SPK_AVR_HMM_ADD(load, sum, width)                                                          \
    ".if %[width] >= " #width "\n" load "add %A[" #sum "], r0\n adc %B[" #sum "], r1\n .endif\n"

#define SPK_AVR_HMM_INPUT(place, low, high, load)                                                  \
    "sbrs %[bits], " #place "\n rjmp 2f\n"                                                         \
    "movw " low ", %[weights]\n"                                                                   \
    "subi " low ", lo8(-" #place " * %[states])\n sbci " high ", hi8(-" #place " * %[states])\n"   \
    "subi %A[count], 0xFF\n sbci %B[count], 0xFF\n"                                                \
    SPK_AVR_HMM_ADD(load, first, 1) SPK_AVR_HMM_ADD(load, second, 2)                               \
    SPK_AVR_HMM_ADD(load, third, 3) SPK_AVR_HMM_ADD(load, fourth, 4) "2:"

#define SPK_AVR_HMM_SUM(page, ...)                                                                 \
    __asm__("1: movw r26, %[spikes]\n ld %[bits], X+\n movw %[spikes], r26\n" page                 \
            "cpse %[bits], r1\n rjmp 4f\n rjmp 5f\n 4:"                                            \
            SPK_AVR_HMM_INPUT(0, __VA_ARGS__) SPK_AVR_HMM_INPUT(1, __VA_ARGS__)                    \
            SPK_AVR_HMM_INPUT(2, __VA_ARGS__) SPK_AVR_HMM_INPUT(3, __VA_ARGS__)                    \
            SPK_AVR_HMM_INPUT(4, __VA_ARGS__) SPK_AVR_HMM_INPUT(5, __VA_ARGS__)                    \
            SPK_AVR_HMM_INPUT(6, __VA_ARGS__) SPK_AVR_HMM_INPUT(7, __VA_ARGS__)                    \
            "5: subi %A[weights], lo8(-8 * %[states])\n sbci %B[weights], hi8(-8 * %[states])\n"   \
            "dec %[left]\n breq 3f\n rjmp 1b\n 3:"                                                 \
            : [first] "+&r"(first), [second] "+&r"(second), [third] "+&r"(third),                  \
              [fourth] "+&r"(fourth), [count] "+&d"(count), [weights] "+&d"(weights),              \
              [spikes] "+&r"(spikes), [left] "+&r"(bytes), [bits] "=&r"(bits)                      \
            : [table] "r"((uint8_t)((uintptr_t)net->firing >> 8)), [states] "n"(net->states),      \
              [width] "n"(width)                                                                   \
            : "r26", "r27", "r30", "r31", "memory")
// clang-format on

SPK_INLINE uint32_t spk_hmm_posterior(const spk_hmm *net, const uint16_t *column,
                                      uint16_t likelihood) {
    const uint16_t *belief = net->belief;
    const uint8_t skip = (uint8_t)(2 * net->states - 2);
    uint8_t states = net->states, zero;
    uint16_t a, b;
    uint32_t sum = 0;
    if (net->learns) {
        SPK_AVR_HMM_WEIGH("ld");
    } else {
        SPK_AVR_HMM_WEIGH("lpm");
    }
    return sum;
}

/* The firing table starts on a page, so that a weight is the low byte of its entry's address. */
SPK_INLINE spk_hmm_sums spk_hmm_sum(const spk_hmm *net, const uint8_t *spikes, uint8_t bytes,
                                    const uint8_t *weights, uint8_t width) {
    uint16_t first = 0, second = 0, third = 0, fourth = 0, count = 0;
    uint8_t bits;
    if (net->learns) {
        SPK_AVR_HMM_SUM("mov r31, %[table]\n", "r26", "r27", "ld r30, X+\n lpm\n");
    } else {
        SPK_AVR_HMM_SUM("", "r30", "r31", "lpm r0, Z+\n");
    }
    const spk_hmm_sums sums = {first, second, third, fourth, count};
    return sums;
}

/* For up to 256 inputs, and at least one index. */
SPK_INLINE void spk_hmm_fire_listed(uint8_t *spikes, const uint8_t *indices, const uint8_t *end,
                                    uint8_t last_input) {
    uint8_t mask, zero;
    __asm__ volatile(
        "clr %[zero]\n 1: ld r30, X+\n cp %[last], r30\n brlo 2f\n"
        "ldi %[mask], 1\n sbrc r30, 1\n ldi %[mask], 4\n"
        "sbrc r30, 0\n lsl %[mask]\n sbrc r30, 2\n swap %[mask]\n"
        "mul r30, %[eighth]\n movw r30, %[spikes]\n add r30, r1\n adc r31, %[zero]\n"
        "ld r0, Z\n or r0, %[mask]\n st Z, r0\n"
        "2: cp r26, %A[end]\n brne 1b\n cp r27, %B[end]\n brne 1b\n clr r1"
        : [mask] "=&d"(mask), [zero] "=&r"(zero), "+&x"(indices)
        : [last] "r"(last_input), [eighth] "r"((uint8_t)32), [spikes] "r"(spikes), [end] "r"(end)
        : "r30", "r31", "memory");
}

#endif
