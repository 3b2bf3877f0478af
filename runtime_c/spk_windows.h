/* Convolution and pooling over images of channels x rows x columns. An event visits only the
 * windows that cover it. */
#ifndef SPK_WINDOWS_H
#define SPK_WINDOWS_H

#include "spk_events.h"
#include "spk_fixed.h"

/* Output o covers the `kernel` inputs from o * stride - padding. */
typedef struct {
    unsigned inputs, outputs, kernel, stride, padding;
} spk_axis;

typedef struct {
    spk_axis rows, columns;
} spk_window;

/* The places from `first` to before `end`; none if `end` is not above `first`. */
typedef struct {
    unsigned first, end;
} spk_range;

/* The outputs that cover the input at `padded`, which counts from the start of the padding. */
SPK_INLINE spk_range spk_outputs_over(const spk_axis *axis, unsigned padded) {
    const unsigned end = padded / axis->stride + 1;
    spk_range range;
    range.first = padded < axis->kernel ? 0 : (padded - axis->kernel) / axis->stride + 1;
    range.end = end < axis->outputs ? end : axis->outputs;
    return range;
}

SPK_INLINE spk_range spk_inputs_under(const spk_axis *axis, unsigned output) {
    const unsigned start = output * axis->stride, end = start + axis->kernel - axis->padding;
    spk_range range;
    range.first = start > axis->padding ? start - axis->padding : 0;
    range.end = end < axis->inputs ? end : axis->inputs;
    return range;
}

/* An input's place in the padded image, and the outputs that cover it. */
typedef struct {
    unsigned channel, row, column;
    spk_range rows, columns;
} spk_spot;

SPK_INLINE spk_spot spk_locate(const spk_window *window, unsigned index) {
    const unsigned line = index / window->columns.inputs;
    spk_spot spot;
    spot.channel = line / window->rows.inputs;
    spot.row = line % window->rows.inputs + window->rows.padding;
    spot.column = index % window->columns.inputs + window->columns.padding;
    spot.rows = spk_outputs_over(&window->rows, spot.row);
    spot.columns = spk_outputs_over(&window->columns, spot.column);
    return spot;
}

/* The weights are input channels x kernel rows x kernel columns x `channels`. */
SPK_INLINE void spk_add_conv(int32_t *drive, unsigned channels, const spk_window *window,
                             const spk_weights *weights, spk_events *events) {
    const spk_axis *rows = &window->rows, *columns = &window->columns;
    while (spk_next_event(events)) {
        const spk_spot spot = spk_locate(window, events->index);
        for (unsigned y = spot.rows.first; y < spot.rows.end; y++) {
            const size_t line = (size_t)spot.channel * rows->kernel + spot.row - y * rows->stride;
            for (unsigned x = spot.columns.first; x < spot.columns.end; x++) {
                const size_t tap = line * columns->kernel + spot.column - x * columns->stride;
                spk_add_row(drive + y * columns->outputs + x, channels,
                            rows->outputs * columns->outputs, weights, tap, events);
            }
        }
    }
}

/* Writes `size` counts: how many spikes each window holds, or with `maximum` whether any. */
SPK_INLINE void spk_pool_spikes(int16_t *counts, unsigned size, const spk_window *window,
                                bool maximum, const spk_spikes *spikes) {
    memset(counts, 0, size * sizeof *counts);
    for (const uint8_t *at = spikes->first; at != spikes->end; at += spk_index_size(spikes)) {
        const spk_spot spot = spk_locate(window, spk_spike_at(spikes, at));
        for (unsigned y = spot.rows.first; y < spot.rows.end; y++) {
            int16_t *line =
                counts + (spot.channel * window->rows.outputs + y) * window->columns.outputs;
            for (unsigned x = spot.columns.first; x < spot.columns.end; x++) {
                line[x] = spk_saturate(maximum ? 1 : line[x] + INT32_C(1));
            }
        }
    }
}

/* One output, over an image of int32_t if `wide` and otherwise of int16_t. */
SPK_INLINE int32_t spk_pool_window(const spk_window *window, bool maximum, const void *image,
                                   bool wide, unsigned output) {
    const unsigned line = output / window->columns.outputs, channel = line / window->rows.outputs;
    const spk_range rows = spk_inputs_under(&window->rows, line % window->rows.outputs);
    const spk_range columns = spk_inputs_under(&window->columns, output % window->columns.outputs);
    int32_t pooled = maximum ? -INT32_C(2147483647) : 0;
    for (unsigned y = rows.first; y < rows.end; y++) {
        const unsigned start = (channel * window->rows.inputs + y) * window->columns.inputs;
        for (unsigned at = start + columns.first; at < start + columns.end; at++) {
            const int32_t one = wide ? ((const int32_t *)image)[at] : ((const int16_t *)image)[at];
            pooled = !maximum ? pooled + one : one > pooled ? one : pooled;
        }
    }
    return pooled;
}

SPK_INLINE void spk_pool_values(int16_t *pooled, unsigned size, const spk_window *window,
                                bool maximum, const int16_t *values) {
    for (unsigned output = 0; output != size; output++) {
        pooled[output] = spk_saturate(spk_pool_window(window, maximum, values, false, output));
    }
}

SPK_INLINE void spk_pool_drive(int32_t *pooled, unsigned size, const spk_window *window,
                               bool maximum, const int32_t *drive) {
    for (unsigned output = 0; output != size; output++) {
        pooled[output] = spk_pool_window(window, maximum, drive, true, output);
    }
}

#endif
