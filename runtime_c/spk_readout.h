/* Readouts: from spikes to class scores, and from scores to a decision. */
#ifndef SPK_READOUT_H
#define SPK_READOUT_H

#include "spk_neurons.h"
#include "spk_readout_counts.h"
#include "spk_synapses.h"

SPK_INLINE void spk_count_spikes(int32_t *scores, const spk_spikes *spikes) {
    for (const uint8_t *at = spikes->first; at != spikes->end; at += spk_index_size(spikes)) {
        int32_t *score = scores + spk_spike_at(spikes, at);
        *score = spk_add_score(*score, 1);
    }
}

SPK_INLINE void spk_add_counts(int32_t *scores, const int16_t *counts, unsigned classes) {
    for (unsigned place = 0; place != classes; place++) {
        scores[place] = spk_add_score(scores[place], counts[place]);
    }
}

typedef enum { SPK_SUM, SPK_PEAK, SPK_LAST } spk_summary;

/* `*started` is 0 until a case's first step. */
SPK_INLINE void spk_score_voltages(int32_t *scores, const spk_neurons *neurons, spk_summary summary,
                                   uint8_t *started) {
    for (unsigned neuron = 0; neuron != neurons->size; neuron++) {
        const int16_t voltage = *spk_cell(neurons, neuron);
        if (summary == SPK_SUM) {
            scores[neuron] = spk_add_score(scores[neuron], voltage);
        } else if (summary == SPK_LAST || !*started || voltage > scores[neuron]) {
            scores[neuron] = voltage;
        }
    }
    *started = 1;
}

/* `synapses` holds the first bin's weights; the other bins' follow. */
typedef struct {
    spk_synapses synapses;
    unsigned classes;
    unsigned bins;
    unsigned steps_per_bin;
    uint8_t *bin;
    uint16_t *steps_in_bin;
} spk_bins;

SPK_INLINE void spk_score_tile(int32_t *scores, const spk_synapses *synapses, unsigned first,
                               unsigned count, const spk_spikes *spikes) {
    SPK_ALIGNED int16_t narrow[SPK_TILE];
    int32_t wide[SPK_TILE];
    spk_sum_tile(narrow, wide, synapses, first, count, spikes);
    int32_t *score = scores + first;
    unsigned lane = 0;
    do {
        *score = spk_add_score(*score, synapses->narrow ? narrow[lane] : wide[lane]);
        score++;
    } while (++lane != count);
}

/* The synapses of this step's bin; also counts the step. The last bin never ends. */
SPK_INLINE spk_synapses spk_step_bins(const spk_bins *bins) {
    const unsigned bin = bins->bins == 1 ? 0u : *bins->bin;
    if (bin + 1 < bins->bins &&
        (bins->steps_per_bin == 1 || ++*bins->steps_in_bin == bins->steps_per_bin)) {
        *bins->bin = (uint8_t)(bin + 1);
        *bins->steps_in_bin = 0;
    }
    spk_synapses synapses = bins->synapses;
    synapses.weights += (spk_row_offset)bin * synapses.inputs * spk_padded(bins->classes);
    return synapses;
}

/* Adds the spikes' weights in the current bin to the scores. */
SPK_INLINE void spk_score_bins(int32_t *scores, const spk_bins *bins, const spk_spikes *spikes) {
    const unsigned rest = bins->classes % SPK_TILE, whole = bins->classes - rest;
    const spk_synapses synapses = spk_step_bins(bins);
    if (spk_silent(spikes)) {
        return;
    }
    for (unsigned first = 0; first != whole; first += SPK_TILE) {
        spk_score_tile(scores, &synapses, first, SPK_TILE, spikes);
    }
    if (rest != 0) {
        spk_score_tile(scores, &synapses, whole, rest, spikes);
    }
}

/* spk_score_bins for neurons that fire up to `most` times a step. */
SPK_INLINE void spk_score_counts(int32_t *scores, const spk_bins *bins, const int16_t *counts,
                                 unsigned most) {
    const spk_synapses synapses = spk_step_bins(bins);
    spk_add_counted_rows(scores, bins->classes, &synapses, counts, most);
}

/* The first class with the highest score, or -1 while all scores are equal. */
SPK_INLINE int spk_best_class(const int32_t *scores, unsigned classes) {
    const int32_t *best = scores, *const end = scores + classes, *other = scores + 1;
    int32_t highest = *best;
    while (other != end && *other == highest) {
        other++;
    }
    if (other == end) {
        return -1;
    }
    do {
        if (*other > highest) {
            highest = *other;
            best = other;
        }
    } while (++other != end);
    return (int)(best - scores);
}

/* 0 to 99: 0 for a tie, 50 when the best class leads by `unit`, the score of one logit. */
SPK_INLINE uint8_t spk_confidence(const int32_t *scores, unsigned classes, uint32_t unit) {
    int32_t best = scores[0], runner_up = INT32_MIN;
    for (unsigned other = 1; other < classes; other++) {
        const int32_t lower = scores[other] < best ? scores[other] : best;
        runner_up = lower > runner_up ? lower : runner_up;
        best = scores[other] > best ? scores[other] : best;
    }
    uint32_t lead = (uint32_t)best - (uint32_t)runner_up;
    lead = lead < UINT32_C(0x1000000) ? lead : UINT32_C(0x1000000);
    return (uint8_t)(100 * lead / (lead + unit));
}

#endif
