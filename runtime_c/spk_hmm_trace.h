/* Shows a winner-take-all network's state to a visitor. */
#ifndef SPK_HMM_TRACE_H
#define SPK_HMM_TRACE_H

#include "spk_hmm.h"
#include "spk_trace.h"

SPK_INLINE void spk_hmm_trace(const spk_hmm *net, const spk_tracer *tracer) {
    const int32_t surprise = (int32_t)spk_hmm_surprise(net);
    spk_trace_values(tracer, (const int16_t *)net->now, SPK_HMM_BEFORE);
    spk_trace_scores(tracer, &surprise, 1);
    spk_trace_values(tracer, (const int16_t *)net->belief, net->states);
}

/* `size` is even. */
SPK_INLINE void spk_hmm_trace_learned(const spk_hmm *net, const spk_tracer *tracer,
                                      const uint8_t *learned, size_t size) {
    spk_trace_scores(tracer, net->silence, net->states);
    for (; size > 0; size -= 2, learned += 2) {
        spk_trace_word(tracer, (uint16_t)(learned[0] | (unsigned)learned[1] << 8));
    }
}

#endif
