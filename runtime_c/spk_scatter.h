/* Convolution of spikes or counts in 16-bit sums, whose channels lie side by side: an event adds
 * short unbroken rows, four weights at a time. Afterwards the sums go into the drive.
 *
 * The weights are input channels x kernel rows x kernel columns x words. A word holds four output
 * channels as in spk_synapses.h, and each two sums share a word. A dense connection from counts
 * is the convolution of an image with one place. */
#ifndef SPK_SCATTER_H
#define SPK_SCATTER_H

#include "spk_windows.h"

typedef struct {
    const int32_t *weights;
    unsigned channels;
    uint8_t gain;
    uint32_t *sums; /* scratch */
} spk_scatter;

#if (SPK_DSP || SPK_THUMB) && defined(__thumb2__)
// clang-format off
#define SPK_THUMB_SCATTER(held, additions)                                                         \
    __asm__ volatile("ldr %[odd], [%[weights]], #4\n ldrd %[first], %[second], [%[sums]]\n"        \
                     "and %[even], %[odd], #0x00ff00ff\n sub %[even], #0x00800080\n"               \
                     "and %[odd], #0xff00ff00\n" additions                                         \
                     "strd %[first], %[second], [%[sums]], #8"                                     \
                     : [sums] "+&r"(*sums), [weights] "+&r"(*weights), [first] "=&r"(first),       \
                       [second] "=&r"(second), [even] "=&r"(even), [odd] "=&r"(odd)                \
                     : [amount] held(amount)                                                       \
                     : "memory")
// clang-format on
#elif SPK_THUMB
// clang-format off
#define SPK_THUMB1_SCATTER_PAIR(bytes, multiply)                                                   \
    "ands %[" #bytes "], %[mask]\n add %[" #bytes "], %[offset]\n"                                 \
    ".if " #multiply "\n muls %[" #bytes "], %[amount]\n .endif\n"                                 \
    "ldr %[sum], [%[sums]]\n adds %[sum], %[" #bytes "]\n stm %[sums]!, {%[sum]}\n"
#define SPK_THUMB1_SCATTER(factor, multiply)                                                       \
    __asm__ volatile(".syntax unified\n ldm %[weights]!, {%[even]}\n lsrs %[odd], %[even], #8\n"   \
                     SPK_THUMB1_SCATTER_PAIR(even, multiply) SPK_THUMB1_SCATTER_PAIR(odd, multiply)\
                     : [sums] "+&l"(*sums), [weights] "+&l"(*weights), [sum] "=&l"(sum),           \
                       [even] "=&l"(even), [odd] "=&l"(odd)                                        \
                     : [mask] "l"(mask), [offset] "r"(0u - UINT32_C(0x800080)),                    \
                       [amount] "l"(factor)                                                        \
                     : "cc", "memory")
// clang-format on
#elif SPK_AVR
// clang-format off
/* Adds the next weight to a sum. `product` multiplies it, and leaves the high byte in `upper`. */
#define SPK_AVR_SCATTER(product, low, high)                                                        \
    "lpm %[weight], Z+\n subi %[weight], 128\n" product                                            \
    "add " low ", %[weight]\n adc " high ", %[upper]\n"
#define SPK_AVR_SCATTER_QUAD(product)                                                              \
    __asm__(SPK_AVR_SCATTER(product, "%A[first]", "%B[first]")                                     \
            SPK_AVR_SCATTER(product, "%A[second]", "%B[second]")                                   \
            SPK_AVR_SCATTER(product, "%C[first]", "%D[first]")                                     \
            SPK_AVR_SCATTER(product, "%C[second]", "%D[second]")                                   \
            "eor r1, r1"                                                                           \
            : [first] "+&r"(first), [second] "+&r"(second), "+z"(*weights),                        \
              [weight] "=&d"(weight), [upper] "=&r"(upper)                                         \
            : [amount] "r"((uint16_t)amount))
// clang-format on
#endif

/* Adds a word of weights to two words of sums, and moves both pointers on. A word is the whole
 * number low + 65536 * high, except that on AVR the halves are kept apart. */
SPK_INLINE void spk_scatter_quad(uint32_t **sums, const int32_t **weights, uint32_t amount) {
#if defined(SPK_THUMB_SCATTER)
    uint32_t first, second, even, odd;
    if (SPK_KNOWN(amount) && amount == 1) {
        SPK_THUMB_SCATTER("X", "add %[first], %[even]\n add %[second], %[second], %[odd], lsr #8\n"
                               "sub %[second], #0x00800080\n");
    } else {
        SPK_THUMB_SCATTER("r", "mla %[first], %[even], %[amount], %[first]\n"
                               "lsr %[odd], #8\n sub %[odd], #0x00800080\n"
                               "mla %[second], %[odd], %[amount], %[second]\n");
    }
#elif SPK_THUMB
    const uint32_t mask = UINT32_C(0xff00ff);
    uint32_t sum, even, odd;
    if (SPK_KNOWN(amount) && amount == 1) {
        SPK_THUMB1_SCATTER(mask, 0);
    } else {
        SPK_THUMB1_SCATTER(amount, 1);
    }
#else
    uint32_t first = (*sums)[0], second = (*sums)[1];
#if SPK_AVR
    uint8_t weight, upper;
    if (SPK_KNOWN(amount) && amount == 1) {
        SPK_AVR_SCATTER_QUAD("sbc %[upper], %[upper]\n");
    } else {
        SPK_AVR_SCATTER_QUAD("mul %[weight], %B[amount]\n mov %[upper], r0\n"
                             "sbrc %[weight], 7\n sub %[upper], %A[amount]\n"
                             "mul %[weight], %A[amount]\n mov %[weight], r0\n add %[upper], r1\n");
    }
#else
    const uint32_t word = (uint32_t)spk_flash_i32((*weights)++);
    first += ((word & UINT32_C(0xff00ff)) - UINT32_C(0x800080)) * amount;
    second += ((word >> 8 & UINT32_C(0xff00ff)) - UINT32_C(0x800080)) * amount;
#endif
    *(*sums)++ = first;
    *(*sums)++ = second;
#endif
}

SPK_INLINE void spk_scatter_event(const spk_scatter *scatter, const spk_window *window,
                                  unsigned index, uint32_t amount) {
    const spk_axis *columns = &window->columns;
    const unsigned words = (scatter->channels + 3) / 4;
    const spk_spot spot = spk_locate(window, index);
    if (spot.columns.first >= spot.columns.end) {
        return;
    }
    for (unsigned y = spot.rows.first; y < spot.rows.end; y++) {
        size_t tap = spk_first_tap(window, &spot, y);
        uint32_t *sums = scatter->sums + 2 * words * (y * columns->outputs + spot.columns.first);
        const uint32_t *const end = sums + 2 * words * (spot.columns.end - spot.columns.first);
        do {
            const int32_t *weights = scatter->weights + tap * words;
            SPK_UNROLLED(words, spk_scatter_quad(&sums, &weights, amount));
            tap -= columns->stride;
        } while (sums != end);
    }
}

/* Adds the next word's sums to the drives of `channel` and, if `both`, of the next; moves on. */
SPK_INLINE void spk_unpack_sums(int32_t *drive, unsigned *channel, const uint32_t **sums,
                                unsigned places, uint8_t gain, bool both) {
    const uint32_t word = *(*sums)++;
    drive += *channel * places;
    *drive = spk_add_gained(*drive, (int16_t)word, gain);
    if (both) {
        const int16_t high = (int16_t)((word + (SPK_AVR ? 0u : 0x8000u)) >> 16);
        drive[places] = spk_add_gained(drive[places], high, gain);
    }
    *channel += 2;
}

SPK_INLINE void spk_add_scattered(int32_t *drive, const spk_scatter *scatter,
                                  const spk_window *window, spk_events *events) {
    const unsigned places = window->rows.outputs * window->columns.outputs;
    const unsigned words = (scatter->channels + 3) / 4 * 2;
    if (!spk_next_event(events)) {
        return;
    }
    memset(scatter->sums, 0, (size_t)places * words * sizeof *scatter->sums);
    do {
        spk_scatter_event(scatter, window, events->index,
                          events->listed ? 1u : (uint32_t)events->amount);
    } while (spk_next_event(events));
    for (unsigned place = 0; place != places; place++) {
        const uint32_t *sums = scatter->sums + place * words;
        unsigned channel = 0;
        SPK_UNROLLED(scatter->channels / 2,
                     spk_unpack_sums(drive + place, &channel, &sums, places, scatter->gain, true));
        if (scatter->channels % 2 != 0) {
            spk_unpack_sums(drive + place, &channel, &sums, places, scatter->gain, false);
        }
    }
}

#endif
