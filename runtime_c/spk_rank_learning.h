/* The matcher's fields: which classes fire, the final answer, and learning on the device. */
#ifndef SPK_RANK_LEARNING_H
#define SPK_RANK_LEARNING_H

#include "spk_rank.h"

typedef enum {
    SPK_LEARNED,
    SPK_ALREADY_KNOWN,
    SPK_FULL,
    SPK_INCOMPLETE,
    SPK_BAD_ARGUMENT
} spk_rank_lesson;

/* A walk over the trained prototypes. */
typedef struct {
    unsigned prototype, member, class_size, class_slot;
    uint8_t next_class;
} spk_rank_walk;

SPK_INLINE spk_rank_walk spk_rank_start_walk(void) {
    spk_rank_walk walk;
    walk.prototype = walk.member = ~0u;
    walk.class_size = walk.class_slot = walk.next_class = 0;
    return walk;
}

/* Moves to the next prototype, and gives its class and distance. False after the last. */
SPK_INLINE bool spk_rank_walk_on(const spk_rank *matcher, spk_rank_walk *walk, uint8_t *owner,
                                 uint16_t *distance) {
    if (++walk->prototype == matcher->prototypes) {
        return false;
    }
    /* This could be one `while (member == class_size)`, but avr-gcc 5.4 compiles that wrongly at
     * -O2: it tests the size of the class before. */
    if (++walk->member == walk->class_size) {
        walk->member = 0;
        walk->class_slot += spk_rank_class_slots(walk->class_size);
        do {
            walk->class_size = spk_flash_u16(matcher->class_sizes + walk->next_class++);
        } while (walk->class_size == 0);
    }
    const unsigned slot = walk->class_slot + spk_rank_member_slot(walk->member, walk->class_size);
    *owner = (uint8_t)(walk->next_class - 1);
    *distance = spk_rank_distance(matcher, spk_rank_slot(matcher, slot));
    return true;
}

SPK_INLINE uint8_t *spk_rank_tail(const spk_rank *matcher, unsigned index) {
    return spk_rank_record(matcher, index) + matcher->sensors;
}

SPK_INLINE uint16_t spk_rank_field(const uint8_t *tail) {
    return (uint16_t)(tail[SPK_RANK_FIELD] | (unsigned)tail[SPK_RANK_FIELD + 1] << 8);
}

/* Sets a field to the lesser of two distances, but at least 1. */
SPK_INLINE void spk_rank_set_field(uint8_t *tail, uint16_t one, uint16_t other) {
    const uint16_t field = one < other ? one : other;
    tail[SPK_RANK_FIELD] = (uint8_t)(field > 0 ? field : 1);
    tail[SPK_RANK_FIELD + 1] = (uint8_t)(field >> 8);
}

/* A trained field ends at the nearest learned prototype of another class. Working that out when
 * it matters takes no RAM, and nothing in the store. */
SPK_INLINE bool spk_rank_is_shadowed(const spk_rank *matcher, unsigned prototype, uint8_t owner,
                                     uint16_t distance) {
    for (uint8_t index = 0; distance > 0 && index < spk_rank_learned_count(matcher); index++) {
        const uint8_t *record = spk_rank_record(matcher, index);
        const uint8_t *theirs = matcher->patterns + prototype;
        if (record[matcher->sensors + SPK_RANK_CLASS] == owner) {
            continue;
        }
        unsigned apart = 0;
        for (uint8_t entry = 0; entry < matcher->sensors && apart <= distance; entry++) {
            apart += spk_rank_growth(matcher, spk_flash_u8(theirs + entry * matcher->prototypes),
                                     record[entry]);
        }
        if (apart <= distance) {
            return true;
        }
    }
    return false;
}

/* The two nearest classes among the prototypes that have the case in their fields. */
SPK_INLINE spk_rank_nearest spk_rank_firing(const spk_rank *matcher) {
    spk_rank_nearest firing = spk_rank_nobody();
    uint16_t distance = 0;
    uint8_t owner = 0;
    if (matcher->now->spikes == 0) {
        return firing;
    }
    for (uint8_t index = 0; index < spk_rank_learned_count(matcher); index++) {
        const uint8_t *tail = spk_rank_tail(matcher, index);
        distance = spk_rank_learned_distance(matcher, index);
        if (distance < spk_rank_field(tail)) {
            spk_rank_offer(&firing, tail[SPK_RANK_CLASS], distance);
        }
    }
    for (spk_rank_walk walk = spk_rank_start_walk();
         spk_rank_walk_on(matcher, &walk, &owner, &distance);) {
        const uint16_t to_beat =
            owner == firing.first ? firing.first_distance : firing.second_distance;
        if (distance < to_beat && distance < spk_flash_u16(matcher->fields + walk.prototype) &&
            !spk_rank_forgotten(matcher)[owner] &&
            !spk_rank_is_shadowed(matcher, walk.prototype, owner, distance)) {
            spk_rank_offer(&firing, owner, distance);
        }
    }
    return firing;
}

/* 0, 1, or 2 for several. */
SPK_INLINE int spk_rank_classes_in(spk_rank_nearest firing) {
    return (firing.first != SPK_NO_CLASS) + (firing.second != SPK_NO_CLASS);
}

SPK_INLINE uint8_t *spk_rank_logged(const spk_rank *matcher, uint8_t index) {
    const bool is_there = matcher->log_size > 0 && index < matcher->now->logged;
    return is_there ? matcher->log + (size_t)index * matcher->sensors : NULL;
}

SPK_INLINE void spk_rank_unlog(const spk_rank *matcher, uint8_t index) {
    uint8_t *order = matcher->log + (size_t)index * matcher->sensors;
    const size_t later = (size_t)(--matcher->now->logged - index);
    if (matcher->log_size > 1) {
        memmove(order, order + matcher->sensors, later * matcher->sensors);
    }
}

SPK_INLINE void spk_rank_write_order(const spk_rank *matcher, uint8_t *order) {
    for (uint8_t sensor = 0; sensor < matcher->sensors; sensor++) {
        order[matcher->places[sensor]] = sensor;
    }
}

SPK_INLINE void spk_rank_log(const spk_rank *matcher) {
    if (matcher->now->logged == matcher->log_size) {
        spk_rank_unlog(matcher, 0);
    }
    spk_rank_write_order(matcher, matcher->log + (size_t)matcher->now->logged++ * matcher->sensors);
}

/* Ends a whole case with the nearest class that fires, and takes note of how near it came. */
SPK_INLINE void spk_rank_conclude(const spk_rank *matcher, uint8_t verdict) {
    spk_rank_now *now = matcher->now;
    const uint16_t nearest = now->nearest.first_distance;
    const int32_t level = (int32_t)(nearest < matcher->farthest ? nearest : matcher->farthest) << 4;
    now->finished = true;
    now->decision = verdict;
    now->drift = (uint16_t)(now->drift + ((level - now->drift) >> 3));
    for (uint8_t index = 0; index < spk_rank_learned_count(matcher); index++) {
        uint8_t *idle = spk_rank_tail(matcher, index) + SPK_RANK_IDLE;
        const bool was_nearest = spk_rank_learned_distance(matcher, index) == nearest;
        *idle = (uint8_t)(was_nearest ? 0 : *idle + (*idle < 255));
    }
    if (verdict == SPK_NO_CLASS && matcher->log_size > 0) {
        spk_rank_log(matcher);
    }
}

SPK_INLINE uint16_t spk_rank_drift(const spk_rank *matcher) {
    const uint32_t percent = UINT32_C(100) * matcher->now->drift / matcher->usual;
    return (uint16_t)(percent < 0xFFFF ? percent : 0xFFFF);
}

SPK_INLINE size_t spk_rank_learned_size(const spk_rank *matcher) {
    return (size_t)(spk_rank_record(matcher, spk_rank_learned_count(matcher)) - matcher->learned);
}

/* After a load: whatever the store says, the count stays within the array. */
SPK_INLINE void spk_rank_limit_count(const spk_rank *matcher) {
    matcher->learned[0] =
        matcher->learned[0] < matcher->capacity ? matcher->learned[0] : matcher->capacity;
}

/* Shrinks the learned fields of other classes to the case. Returns the stalest prototype. */
SPK_INLINE uint8_t spk_rank_make_way(const spk_rank *matcher, uint8_t label) {
    uint8_t stalest = 0, longest_idle = 0;
    for (uint8_t index = 0; index < spk_rank_learned_count(matcher); index++) {
        uint8_t *tail = spk_rank_tail(matcher, index);
        if (tail[SPK_RANK_CLASS] != label) {
            spk_rank_set_field(tail, spk_rank_field(tail),
                               spk_rank_learned_distance(matcher, index));
        }
        if (tail[SPK_RANK_IDLE] >= longest_idle) {
            longest_idle = tail[SPK_RANK_IDLE];
            stalest = index;
        }
    }
    return stalest;
}

/* The case becomes a prototype, unless it is already identified as `label` and nothing else. */
SPK_INLINE spk_rank_lesson spk_rank_learn(const spk_rank *matcher, int label,
                                          spk_rank_nearest firing) {
    const spk_rank_nearest *nearest = &matcher->now->nearest;
    const uint8_t count = spk_rank_learned_count(matcher);
    const bool is_full = count == matcher->capacity;
    if (label < 0 || label >= (int)SPK_NO_CLASS) {
        return SPK_BAD_ARGUMENT;
    }
    if (!spk_rank_is_complete(matcher)) {
        return SPK_INCOMPLETE;
    }
    if (firing.first == label && firing.second == SPK_NO_CLASS && nearest->first == label) {
        return SPK_ALREADY_KNOWN;
    }
    if (matcher->capacity == 0 || (is_full && !matcher->retire)) {
        return SPK_FULL;
    }
    const uint8_t stalest = spk_rank_make_way(matcher, (uint8_t)label);
    const size_t size = spk_rank_record_size(matcher);
    uint8_t *record = spk_rank_record(matcher, 0), *tail = spk_rank_tail(matcher, 0);
    if (matcher->capacity > 1) {
        memmove(record + size, record, (is_full ? stalest : count) * size);
    }
    if (matcher->l1) {
        spk_rank_write_order(matcher, record);
    } else {
        memcpy(record, matcher->places, matcher->sensors);
    }
    tail[SPK_RANK_CLASS] = (uint8_t)label;
    tail[SPK_RANK_IDLE] = 0;
    spk_rank_set_field(tail, matcher->max_field,
                       nearest->first == label ? nearest->second_distance
                                               : nearest->first_distance);
    matcher->learned[0] = (uint8_t)(count + !is_full);
    return SPK_LEARNED;
}

/* SPK_NO_CLASS forgets all that was learned, and brings back the trained classes. */
SPK_INLINE void spk_rank_forget(const spk_rank *matcher, int label) {
    uint8_t kept = 0;
    for (uint8_t index = 0; label != (int)SPK_NO_CLASS && index < spk_rank_learned_count(matcher);
         index++) {
        if (spk_rank_tail(matcher, index)[SPK_RANK_CLASS] != label) {
            memmove(spk_rank_record(matcher, kept++), spk_rank_record(matcher, index),
                    spk_rank_record_size(matcher));
        }
    }
    matcher->learned[0] = kept;
    if (label == (int)SPK_NO_CLASS) {
        memset(spk_rank_forgotten(matcher), 0, matcher->classes);
    } else if (label >= 0 && label < matcher->classes) {
        spk_rank_forgotten(matcher)[label] = 1;
    }
}

#endif
