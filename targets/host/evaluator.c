/* Runs a model called `model` over many cases, as a shared library for `spikec eval`. */
#include <stdlib.h>

#include "model.h"

/* `samples` holds the cases one after another. Writes each case's scores, and for each sample the
 * event that came with it. */
int evaluate(const float *samples, const int64_t *lengths, int64_t cases, int32_t *scores,
             int16_t *events) {
    model_state *state = malloc(sizeof *state);
    if (state == NULL) {
        return 1;
    }
    model_init(state);
    for (; cases > 0; cases--, lengths++) {
        model_reset(state);
        for (int64_t left = *lengths; left > 0; left--, samples += MODEL_CHANNELS) {
            model_step_float(state, samples);
            if (left == 1) {
                model_finish(state);
            }
            *events++ = (int16_t)model_event(state);
        }
        for (int place = 0; place < MODEL_CLASSES; place++) {
            *scores++ = model_scores(state)[place];
        }
    }
    free(state);
    return 0;
}
