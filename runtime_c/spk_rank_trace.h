/* Shows a matcher's state to a visitor, in an order that no layout changes. */
#ifndef SPK_RANK_TRACE_H
#define SPK_RANK_TRACE_H

#include "spk_rank_learning.h"
#include "spk_trace.h"

SPK_INLINE void spk_trace_bytes(const spk_tracer *tracer, const uint8_t *bytes, size_t count) {
    while (count-- > 0) {
        spk_trace_word(tracer, *bytes++);
    }
}

SPK_INLINE void spk_rank_trace(const spk_rank *matcher, const spk_tracer *tracer) {
    const spk_rank_now *now = matcher->now;
    uint16_t distance = 0;
    uint8_t owner = 0;
    spk_trace_word(tracer, now->spikes);
    spk_trace_word(tracer, now->decided);
    spk_trace_word(tracer, now->finished);
    spk_trace_word(tracer, (uint16_t)spk_rank_class(now->decision));
    spk_trace_word(tracer, (uint16_t)spk_rank_class(now->nearest.first));
    spk_trace_word(tracer, now->nearest.first_distance);
    spk_trace_word(tracer, (uint16_t)spk_rank_class(now->nearest.second));
    spk_trace_word(tracer, now->nearest.second_distance);
    spk_trace_word(tracer, now->drift);
    spk_trace_word(tracer, spk_rank_learned_count(matcher));
    spk_trace_word(tracer, now->logged);
    for (uint8_t index = 0; index < spk_rank_learned_count(matcher); index++) {
        spk_trace_word(tracer, spk_rank_learned_distance(matcher, index));
    }
    for (spk_rank_walk walk = spk_rank_start_walk();
         spk_rank_walk_on(matcher, &walk, &owner, &distance);) {
        spk_trace_word(tracer, distance);
    }
    spk_trace_bytes(tracer, matcher->learned, spk_rank_learned_size(matcher));
    spk_trace_bytes(tracer, matcher->log, (size_t)now->logged * matcher->sensors);
}

#endif
