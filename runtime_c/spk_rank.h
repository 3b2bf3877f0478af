/* The rank-order matcher: each spike grows every prototype's distance, and the answer with it. */
#ifndef SPK_RANK_H
#define SPK_RANK_H

#include "spk_core.h"

#define SPK_NO_CLASS 255u
#define SPK_NOT_YET 255u
#define SPK_NO_DISTANCE 0xFFFFu

/* These two lie over the 16 bytes of `now` in the public state, whose header knows no kernel type.
 */
typedef struct SPK_MAY_ALIAS {
    uint16_t first_distance, second_distance;
    uint8_t first, second;
} spk_rank_nearest;

typedef struct SPK_MAY_ALIAS {
    uint8_t spikes, waiting, decision;
    bool decided, finished, reported;
    uint8_t logged; /* from here on, a new case clears only `nearest` */
    uint16_t drift;
    spk_rank_nearest nearest;
} spk_rank_now;

/* A pattern holds each sensor's place in the order; for L1, each place's sensor. */
typedef struct {
    uint8_t sensors, classes, capacity, log_size;
    unsigned prototypes;
    /* In flash, with prototypes sorted by class. `patterns` has a row for each pattern entry. */
    const uint8_t *patterns;
    const uint16_t *fields, *class_sizes;
    /* Up to eight class sizes, a byte each from the lowest, or 0. As constants they spare an
     * 8-bit core its loop over the classes. */
    uint64_t few_sizes;
    bool l1, retire;
    uint16_t margin, max_field, farthest, usual;
    spk_rank_now *now;
    /* `trained_slots` of them, then one for each learned prototype; each of one byte or two. */
    uint8_t *distances;
    unsigned distance_size, trained_slots;
    uint8_t *places; /* of each sensor in this case, or SPK_NOT_YET */
    uint8_t *learned, *log;
} spk_rank;

/* `learned` holds a count, a flag for each trained class that is forgotten, and then each learned
 * prototype, newest first: its pattern, and these. */
enum { SPK_RANK_CLASS, SPK_RANK_IDLE, SPK_RANK_FIELD, SPK_RANK_TAIL = SPK_RANK_FIELD + 2 };

SPK_INLINE uint8_t spk_rank_learned_count(const spk_rank *matcher) {
    return matcher->capacity > 0 ? matcher->learned[0] : (uint8_t)0;
}

SPK_INLINE uint8_t *spk_rank_forgotten(const spk_rank *matcher) {
    return matcher->learned + 1;
}

SPK_INLINE size_t spk_rank_record_size(const spk_rank *matcher) {
    return (size_t)matcher->sensors + SPK_RANK_TAIL;
}

SPK_INLINE uint8_t *spk_rank_record(const spk_rank *matcher, unsigned index) {
    return spk_rank_forgotten(matcher) + matcher->classes + index * spk_rank_record_size(matcher);
}

SPK_INLINE uint8_t *spk_rank_slot(const spk_rank *matcher, unsigned slot) {
    return matcher->distances + slot * matcher->distance_size;
}

SPK_INLINE uint16_t spk_rank_distance(const spk_rank *matcher, const uint8_t *slot) {
    return matcher->distance_size == 1 ? (uint16_t)*slot : *(const uint16_t *)(const void *)slot;
}

SPK_INLINE uint16_t spk_rank_learned_distance(const spk_rank *matcher, unsigned index) {
    return spk_rank_distance(matcher, spk_rank_slot(matcher, matcher->trained_slots + index));
}

/* With SIMD a class's slots start on a word, and each whole four are in the order 0, 2, 1, 3. */
SPK_INLINE unsigned spk_rank_class_slots(unsigned size) {
    return SPK_DSP ? size + size % 2 : size;
}

SPK_INLINE unsigned spk_rank_member_slot(unsigned member, unsigned size) {
    const bool swapped = SPK_DSP && member < size - size % 4 && (member + 1) % 4 >= 2;
    return swapped ? member ^ 3u : member;
}

SPK_INLINE uint8_t spk_rank_growth(const spk_rank *matcher, uint8_t theirs, uint8_t ours) {
    return (uint8_t)(theirs > ours ? theirs - ours : matcher->l1 ? ours - theirs : 0);
}

SPK_INLINE uint16_t spk_rank_grow(const spk_rank *matcher, uint8_t *slot, uint8_t theirs,
                                  uint8_t ours) {
    const uint16_t distance =
        (uint16_t)(spk_rank_distance(matcher, slot) + spk_rank_growth(matcher, theirs, ours));
    if (matcher->distance_size == 1) {
        *slot = (uint8_t)distance;
    } else {
        *(uint16_t *)(void *)slot = distance;
    }
    return distance;
}

/* Grows `count` distances, moves both pointers past them, and returns the least, or `least`. */
SPK_INLINE uint16_t spk_rank_grow_plain(const spk_rank *matcher, const uint8_t **row,
                                        uint8_t **slot, unsigned count, uint8_t ours,
                                        uint16_t least) {
    for (; count > 0; count--, *slot += matcher->distance_size) {
        const uint16_t distance = spk_rank_grow(matcher, *slot, spk_flash_u8((*row)++), ours);
        least = distance < least ? distance : least;
    }
    return least;
}

#if SPK_DSP
#include "spk_rank_dsp.h"
#elif SPK_AVR
#include "spk_rank_avr.h"
#else
#define spk_rank_grow_class(matcher, row, slot, count, ours)                                       \
    spk_rank_grow_plain(matcher, row, slot, count, ours, SPK_NO_DISTANCE)
#endif

SPK_INLINE spk_rank_nearest spk_rank_nobody(void) {
    spk_rank_nearest nearest;
    nearest.first_distance = nearest.second_distance = SPK_NO_DISTANCE;
    nearest.first = nearest.second = SPK_NO_CLASS;
    return nearest;
}

/* Keeps the two nearest classes. Of equally near prototypes, the one offered first counts. */
SPK_INLINE void spk_rank_offer(spk_rank_nearest *nearest, uint8_t owner, uint16_t distance) {
    if (distance >= nearest->second_distance) {
        return;
    }
    if (distance < nearest->first_distance) {
        if (owner != nearest->first) {
            nearest->second = nearest->first;
            nearest->second_distance = nearest->first_distance;
        }
        nearest->first = owner;
        nearest->first_distance = distance;
    } else if (owner != nearest->first) {
        nearest->second = owner;
        nearest->second_distance = distance;
    }
}

SPK_INLINE void spk_rank_reset(const spk_rank *matcher) {
    const unsigned slots = matcher->trained_slots + spk_rank_learned_count(matcher);
    memset(matcher->now, 0, offsetof(spk_rank_now, logged));
    memset(matcher->distances, 0, slots * matcher->distance_size);
    memset(matcher->places, SPK_NOT_YET, matcher->sensors);
    matcher->now->decision = SPK_NO_CLASS;
    matcher->now->nearest = spk_rank_nobody();
}

SPK_INLINE bool spk_rank_is_complete(const spk_rank *matcher) {
    return matcher->now->spikes == matcher->sensors;
}

SPK_INLINE void spk_rank_grow_owner(const spk_rank *matcher, spk_rank_nearest *nearest,
                                    const uint8_t **row, uint8_t **slot, uint8_t owner,
                                    unsigned size, uint8_t ours) {
    if (size == 0 || spk_rank_forgotten(matcher)[owner]) {
        *row += size;
        *slot += spk_rank_class_slots(size) * matcher->distance_size;
    } else {
        spk_rank_offer(nearest, owner, spk_rank_grow_class(matcher, row, slot, size, ours));
    }
}

/* Grows every distance by the pattern's new entry. */
SPK_INLINE spk_rank_nearest spk_rank_grow_all(const spk_rank *matcher, uint8_t entry,
                                              uint8_t ours) {
    spk_rank_nearest nearest = spk_rank_nobody();
    const uint8_t *record = spk_rank_record(matcher, 0);
    uint8_t *slot = spk_rank_slot(matcher, matcher->trained_slots);
    for (uint8_t left = spk_rank_learned_count(matcher); left > 0; left--) {
        const uint16_t distance = spk_rank_grow(matcher, slot, record[entry], ours);
        spk_rank_offer(&nearest, record[matcher->sensors + SPK_RANK_CLASS], distance);
        record += spk_rank_record_size(matcher);
        slot += matcher->distance_size;
    }
    const uint8_t *row = matcher->patterns + (size_t)entry * matcher->prototypes;
    slot = matcher->distances;
#define SPK_GROW_CLASS(owner, size)                                                                \
    spk_rank_grow_owner(matcher, &nearest, &row, &slot, owner, size, ours)
#define SPK_GROW_IF_THERE(owner) SPK_GROW_CLASS(owner, (uint8_t)(matcher->few_sizes >> 8 * owner))
    if (SPK_AVR && matcher->few_sizes != 0) {
        SPK_GROW_IF_THERE(0), SPK_GROW_IF_THERE(1), SPK_GROW_IF_THERE(2), SPK_GROW_IF_THERE(3);
        SPK_GROW_IF_THERE(4), SPK_GROW_IF_THERE(5), SPK_GROW_IF_THERE(6), SPK_GROW_IF_THERE(7);
        return nearest;
    }
    for (uint8_t owner = 0; owner != matcher->classes; owner++) {
        SPK_GROW_CLASS(owner, spk_flash_u16(matcher->class_sizes + owner));
    }
#undef SPK_GROW_IF_THERE
#undef SPK_GROW_CLASS
    return nearest;
}

SPK_INLINE bool spk_rank_spike(const spk_rank *matcher, uint8_t sensor) {
    spk_rank_now *now = matcher->now;
    if (sensor >= matcher->sensors || matcher->places[sensor] != SPK_NOT_YET) {
        return now->decided;
    }
    const uint8_t place = now->spikes++;
    const uint8_t entry = matcher->l1 ? place : sensor, ours = matcher->l1 ? sensor : place;
    matcher->places[sensor] = place;
    const spk_rank_nearest nearest = spk_rank_grow_all(matcher, entry, ours);
    now->nearest.first_distance = nearest.first_distance;
    now->nearest.second_distance = nearest.second_distance;
    now->nearest.first = nearest.first;
    now->nearest.second = nearest.second;
    if (!now->decided) {
        const uint16_t lead = (uint16_t)(nearest.second_distance - nearest.first_distance);
        now->decision = nearest.first;
        now->decided = lead >= matcher->margin || spk_rank_is_complete(matcher);
    }
    return now->decided;
}

SPK_INLINE int spk_rank_class(uint8_t owner) {
    return owner == SPK_NO_CLASS ? -1 : owner;
}

/* The class of a finished case, once. */
SPK_INLINE int spk_rank_event(const spk_rank *matcher) {
    spk_rank_now *now = matcher->now;
    const bool is_news = now->finished && !now->reported;
    now->reported = now->finished;
    return is_news ? spk_rank_class(now->decision) : -1;
}

SPK_INLINE uint8_t spk_rank_confidence(const spk_rank *matcher) {
    const spk_rank_nearest *nearest = &matcher->now->nearest;
    const uint32_t lead = (uint16_t)(nearest->second_distance - nearest->first_distance);
    return (uint8_t)(matcher->now->decision == nearest->first
                         ? 100 * lead / (lead + matcher->margin)
                         : 0);
}

#endif
