/* The kernels' arithmetic at limits that no short case reaches, against 64-bit arithmetic.
 * Writes the line of the first check that fails, or 0. */
#include "spikec_board.h"
#include "spk_hmm.h"
#include "spk_input.h"
#include "spk_rank.h"
#include "spk_readout.h"
#include "spk_sleep.h"
#include "spk_windows.h"

#define SATURABLE 0x7fff7fff
#define COUNT(array) (sizeof array / sizeof *array)
#define EACH(index, array) for (unsigned index = 0; index < COUNT(array); index++)
#define CHECK(condition)                                                                           \
    if (!(condition))                                                                              \
    return __LINE__

/* Volatile, so that the compiler cannot work the answers out. */
static volatile const int16_t states[] = {-32768, -32767, -257, -256, -255, -129, -1,    0,
                                          1,      127,    128,  255,  256,  9999, 32766, 32767};
static volatile const int32_t decays[] = {0, 1, 255, 256, 257, 32768, 59001, 65280, 65535, 65536};
static volatile const uint8_t gains[] = {0, 1, 2, 127, 128, 255};
static volatile const int32_t totals[] = {INT32_MIN,
                                          INT32_MIN + 1,
                                          -0x1000000,
                                          -65537,
                                          -65536,
                                          -32769,
                                          -32768,
                                          -256,
                                          -1,
                                          0,
                                          1,
                                          255,
                                          32767,
                                          32768,
                                          65535,
                                          65536,
                                          0xffffff,
                                          0xff8000,
                                          SATURABLE,
                                          0x1000000,
                                          INT32_MAX - 1,
                                          INT32_MAX};

static int64_t clamped(int64_t value, int64_t most) {
    return value > most ? most : value < -most - 1 ? -most - 1 : value;
}

static bool fits(int64_t value) {
    return value == (int32_t)value;
}

static int sums(void) {
    EACH(t, totals) {
        const int32_t total = totals[t];
        CHECK(total > SATURABLE || spk_saturate(total) == clamped(total, 32767));
        EACH(other, totals) {
            const int64_t sum = (int64_t)total + totals[other];
            CHECK(spk_add_score(total, totals[other]) == clamped(sum, INT32_MAX));
        }
        EACH(s, states) {
            EACH(g, gains) {
                const int64_t sum = total + (int64_t)states[s] * gains[g];
                CHECK(!fits(sum) || spk_add_gained(total, states[s], gains[g]) == sum);
            }
            EACH(other, states) {
                const int64_t sum = total + (int64_t)states[s] * states[other];
                CHECK(!fits(sum) || spk_add_times(total, states[s], states[other]) == sum);
            }
        }
    }
    return 0;
}

static int products(void) {
    EACH(s, states) {
        EACH(d, decays) {
            CHECK(spk_decay(states[s], decays[d]) == (int64_t)states[s] * decays[d] >> 16);
        }
        EACH(g, gains) {
            CHECK(spk_decay_coarsely(states[s], gains[g]) == (int64_t)states[s] * gains[g] >> 8);
        }
        const unsigned number = (uint16_t)states[s];
        CHECK(spk_divide(number, 3) == number / 3 && spk_divide(number, 255) == number / 255);
    }
    return 0;
}

static int confidences(void) {
    EACH(t, totals) {
        EACH(other, totals) {
            const int32_t scores[] = {totals[t], totals[other]};
            const int64_t apart = (int64_t)scores[0] - scores[1], gap = apart < 0 ? -apart : apart;
            const int64_t lead = gap < 0x1000000 ? gap : 0x1000000;
            CHECK(spk_confidence(scores, 2, 0x1000001) == 100 * lead / (lead + 0x1000001));
        }
    }
    return 0;
}

static int floats(void) {
    static volatile const float values[] = {0.49999997f, 0.5f,       1.5f,
                                            32766.5f,    32767.498f, 32767.5f};
    static const int32_t rounded[] = {0, 1, 2, 32767, 32767, 32768};
    EACH(v, values) {
        CHECK(spk_input_from_float(values[v], 0, 1) == clamped(rounded[v], 32767));
        CHECK(spk_input_from_float(-values[v], 0, 1) == -rounded[v]);
    }
    return 0;
}

static int lists(void) {
    static const uint8_t indices[] = {0, 0, 1, 2};
    static volatile size_t count = 3;
    uint8_t list[4] = {9, 9, 9, 9};
    CHECK(!spk_copy_rising(list, indices, 1, count + 1, 3) && list[3] == 9);
    CHECK(spk_copy_rising(list, indices + 1, 1, count, 3) && list[2] == 2);
    return 0;
}

/* Whatever lies behind a matcher's `places`, the sensor past the last is ignored. */
static int sensors(void) {
    static volatile uint8_t past_the_last = 2;
    uint8_t places[] = {SPK_NOT_YET, SPK_NOT_YET, SPK_NOT_YET};
    spk_rank_now now = {0};
    const spk_rank matcher = {.sensors = 2, .now = &now, .places = places};
    spk_rank_spike(&matcher, past_the_last);
    CHECK(now.spikes == 0 && places[2] == SPK_NOT_YET);
    return 0;
}

static int jumps(void) {
    static const uint16_t rows[] SPK_FLASH = {255, 256, 257, 258, 0x8080, 0xff00, 0xffff};
    EACH(r, rows) {
        EACH(s, states) {
            int16_t cell = states[s];
            const spk_neurons neurons = spk_population(&cell, 1);
            spk_jump(&neurons, rows + r);
            CHECK(cell == (int64_t)states[s] * spk_flash_u16(rows + r) >> 16);
        }
    }
    return 0;
}

/* With no fractions in the table, each halving of the mass is one bit. */
static int surprises(void) {
    static const uint16_t halvings[32] SPK_FLASH = {0};
    uint16_t now[SPK_HMM_BEFORE + SPK_HMM_MASS + 1] = {0};
    int32_t evidence = 1;
    const spk_hmm net = {.now = now, .halvings = halvings, .evidence = &evidence};
    now[SPK_HMM_BEFORE] = 0x8000;
    for (unsigned bits = 0; bits != 16; bits++) {
        now[SPK_HMM_MASS] = (uint16_t)(0x8000u >> bits);
        CHECK(spk_hmm_surprise(&net) == (bits == 0 ? 0 : bits * SPK_HMM_BIT - 1));
    }
    return 0;
}

int ENTRY(void) {
    static int (*const checks[])(void) = {sums,  products, confidences, floats,
                                          lists, sensors,  jumps,       surprises};
    int line = 0;
    EACH(c, checks) {
        line = line != 0 ? line : checks[c]();
    }
    board_write((uint8_t)line);
    board_flush();
    return board_read();
}
