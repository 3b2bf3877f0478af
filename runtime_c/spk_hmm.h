/* A winner-take-all network's belief over hidden states, and how a step moves it on. */
#ifndef SPK_HMM_H
#define SPK_HMM_H

#include "spk_core.h"

/* Where the firing table goes. */
#if SPK_AVR
#define SPK_HMM_PAGE SPK_FLASH __attribute__((aligned(256)))
#else
#define SPK_HMM_PAGE SPK_FLASH
#endif

#define SPK_HMM_BIT 256
#define SPK_HMM_NOBODY 0xFFFFu
#define SPK_HMM_REPLAY_FLOOR 256u

/* The places in `now`. The class holds SHARE of the belief, whose sum is MASS and was BEFORE.
 * REPORTED is the class of the last event. */
enum {
    SPK_HMM_CLASS,
    SPK_HMM_SHARE,
    SPK_HMM_MASS,
    SPK_HMM_RANDOM,
    SPK_HMM_MOVE,
    SPK_HMM_LEARNING,
    SPK_HMM_BEFORE,
    SPK_HMM_REPORTED
};

/* If it `learns`, what can be learned is in RAM. If not, that is in flash, and `weights` holds
 * the entries of `firing` in place of their indices. */
typedef struct {
    unsigned inputs;
    uint8_t states;
    bool samples, learns;
    const uint8_t *firing; /* this and the next are in flash */
    const uint16_t *halvings;
    const uint8_t *weights;      /* inputs x states */
    const uint16_t *transitions; /* moves x states x states */
    const int32_t *silence, *bias;
    int32_t *evidence;
    uint16_t *now, *belief;
} spk_hmm;

SPK_INLINE uint16_t spk_hmm_transition(const spk_hmm *net, const uint16_t *address) {
    return net->learns ? *address : spk_flash_u16(address);
}

SPK_INLINE int32_t spk_hmm_constant(const spk_hmm *net, const int32_t *address) {
    return net->learns ? *address : spk_flash_i32(address);
}

/* The number of the current move's row of transitions out of `source`. */
SPK_INLINE unsigned spk_hmm_row(const spk_hmm *net, uint8_t source) {
    return (unsigned)net->now[SPK_HMM_MOVE] * net->states + source;
}

/* xorshift16 (7, 9, 8). */
SPK_INLINE uint16_t spk_hmm_random(uint16_t *now) {
    uint16_t bits = now[SPK_HMM_RANDOM];
    bits = (uint16_t)(bits ^ bits << 7);
    bits = (uint16_t)(bits ^ bits >> 9);
    bits = (uint16_t)(bits ^ bits << 8);
    return now[SPK_HMM_RANDOM] = bits;
}

/* An index, in proportion to shares whose sum fits 16 bits. */
static inline uint8_t spk_hmm_draw(uint16_t *now, const uint16_t *shares, uint8_t count) {
    uint16_t left = 0;
    uint8_t unit;
    for (unit = 0; unit < count; unit++) {
        left = (uint16_t)(left + shares[unit]);
    }
    left = (uint16_t)((uint32_t)spk_hmm_random(now) * left >> 16);
    for (unit = 0; unit + 1 < count && left >= shares[unit]; unit++) {
        left = (uint16_t)(left - shares[unit]);
    }
    return unit;
}

SPK_INLINE void spk_hmm_clear_surprise(const spk_hmm *net) {
    net->now[SPK_HMM_BEFORE] = net->now[SPK_HMM_MASS];
    *net->evidence = 0;
}

SPK_INLINE void spk_hmm_reset(const spk_hmm *net) {
    for (uint8_t unit = 0; unit < net->states; unit++) {
        net->belief[unit] = (uint16_t)(0xFFFFu / net->states);
    }
    net->now[SPK_HMM_CLASS] = net->now[SPK_HMM_REPORTED] = SPK_HMM_NOBODY;
    net->now[SPK_HMM_SHARE] = 0;
    net->now[SPK_HMM_MASS] = (uint16_t)(0xFFFFu / net->states * net->states);
    spk_hmm_clear_surprise(net);
}

SPK_INLINE void spk_hmm_assume(const spk_hmm *net, uint8_t unit) {
    memset(net->belief, 0, net->states * sizeof *net->belief);
    net->belief[unit] = net->now[SPK_HMM_SHARE] = net->now[SPK_HMM_MASS];
    net->now[SPK_HMM_CLASS] = unit;
}

/* A unit's drive on the way in, and its unnormalised belief on the way out. */
typedef union {
    int32_t drive;
    uint32_t product;
} spk_hmm_cell;

/* The sums of up to four units, few enough to stay in registers. 256 inputs cannot wrap them. */
typedef struct {
    uint16_t first, second, third, fourth, spikes;
} spk_hmm_sums;

#if SPK_AVR
#include "spk_hmm_avr.h"
#else
/* The prior of the unit whose `column` of transitions this is, times its likelihood. */
SPK_INLINE uint32_t spk_hmm_posterior(const spk_hmm *net, const uint16_t *column,
                                      uint16_t likelihood) {
    uint32_t prior = 0;
    for (unsigned source = 0; source < net->states; source++) {
        prior +=
            (uint32_t)net->belief[source] * spk_hmm_transition(net, column + source * net->states);
    }
    return (prior >> 16) * likelihood;
}
#endif

/* Turns drives into products, and returns their sum, which is under 2^31. */
SPK_INLINE uint32_t spk_hmm_weigh(const spk_hmm *net, spk_hmm_cell *cells, int32_t strongest) {
    const uint16_t *column = net->transitions + spk_hmm_row(net, 0) * net->states;
    uint32_t total = 0;
    for (uint8_t left = net->states; left > 0; left--, cells++, column++) {
        const uint32_t lag = (uint32_t)(strongest - cells->drive);
        uint32_t product = 0;
        if (lag < 16 * SPK_HMM_BIT) {
            const uint16_t fraction = spk_flash_u16(net->halvings + (uint8_t)((uint8_t)lag >> 3));
            product = spk_hmm_posterior(net, column, (uint16_t)(fraction >> (uint8_t)(lag >> 8)));
        }
        total += cells->product = product;
    }
    return total;
}

SPK_INLINE void spk_hmm_advance(const spk_hmm *net, spk_hmm_cell *cells) {
    uint8_t leader = 0, shift = 0;
    int32_t strongest = cells[0].drive;
    for (uint8_t unit = 1; unit < net->states; unit++) {
        if (cells[unit].drive > strongest) {
            strongest = cells[leader = unit].drive;
        }
    }
    *net->evidence = strongest - spk_hmm_constant(net, net->bias + leader);
    uint32_t total = spk_hmm_weigh(net, cells, strongest);
    for (; shift < 31 && total >> 31 == 0; total <<= 1) {
        shift++;
    }
    *net->evidence += SPK_HMM_BIT * (1 - shift);
    leader = 0;
    uint16_t mass = 0, share = 0;
    for (uint8_t unit = 0; unit < net->states; unit++) {
        const uint16_t belief = net->belief[unit] = (uint16_t)(cells[unit].product << shift >> 16);
        mass = (uint16_t)(mass + belief);
        if (belief > share) {
            share = belief;
            leader = unit;
        }
    }
    net->now[SPK_HMM_BEFORE] = net->now[SPK_HMM_MASS];
    net->now[SPK_HMM_MASS] = mass;
    if (net->samples) {
        leader = spk_hmm_draw(net->now, net->belief, net->states);
        share = net->belief[leader];
        spk_hmm_assume(net, leader);
    }
    net->now[SPK_HMM_CLASS] = leader;
    net->now[SPK_HMM_SHARE] = share;
}

/* Draws a successor of the class, leaving out transitions that only the floor keeps alive. */
SPK_INLINE uint8_t spk_hmm_successor(const spk_hmm *net, uint16_t *shares) {
    if (net->now[SPK_HMM_CLASS] == SPK_HMM_NOBODY) {
        return spk_hmm_draw(net->now, net->belief, net->states);
    }
    const unsigned row = spk_hmm_row(net, (uint8_t)net->now[SPK_HMM_CLASS]);
    for (uint8_t unit = 0; unit < net->states; unit++) {
        const uint16_t share = spk_hmm_transition(net, net->transitions + row * net->states + unit);
        shares[unit] = share < SPK_HMM_REPLAY_FLOOR ? (uint16_t)0 : share;
    }
    return spk_hmm_draw(net->now, shares, net->states);
}

/* -log2(mass / 65536), in steps of 1/32 bit. */
static inline int spk_hmm_depth(const uint16_t *halvings, uint16_t mass) {
    int depth = 0;
    uint8_t index = 0;
    for (; mass != 0 && mass < 0x8000u; mass = (uint16_t)(mass << 1)) {
        depth += SPK_HMM_BIT;
    }
    for (uint8_t stride = 16; stride > 0; stride = (uint8_t)(stride >> 1)) {
        if (spk_flash_u16(halvings + index + stride) > mass >> 1) {
            index = (uint8_t)(index + stride);
        }
    }
    return depth + index * (SPK_HMM_BIT / 32);
}

SPK_INLINE uint32_t spk_hmm_surprise(const spk_hmm *net) {
    const int32_t surprise = spk_hmm_depth(net->halvings, net->now[SPK_HMM_MASS]) -
                             spk_hmm_depth(net->halvings, net->now[SPK_HMM_BEFORE]) -
                             *net->evidence;
    return surprise < 0 ? 0 : (uint32_t)surprise;
}

SPK_INLINE int spk_hmm_class(const spk_hmm *net) {
    return (int16_t)net->now[SPK_HMM_CLASS];
}

/* The class, if the last event was of another. */
SPK_INLINE int spk_hmm_event(const spk_hmm *net) {
    const bool is_news = net->now[SPK_HMM_CLASS] != net->now[SPK_HMM_REPORTED];
    net->now[SPK_HMM_REPORTED] = net->now[SPK_HMM_CLASS];
    return is_news ? spk_hmm_class(net) : -1;
}

SPK_INLINE uint8_t spk_hmm_confidence(const spk_hmm *net) {
    return (uint8_t)(UINT32_C(100) * net->now[SPK_HMM_SHARE] / net->now[SPK_HMM_MASS]);
}

#endif
