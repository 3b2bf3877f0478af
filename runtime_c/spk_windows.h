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

#if SPK_AVR || (SPK_THUMB && !defined(__ARM_FEATURE_IDIV))
#define SPK_SLOW_DIVISION 1
#else
#define SPK_SLOW_DIVISION 0
#endif

/* For numbers under 65,536 and a constant divisor. An M0+ or an AVR would call a slow routine; the
 * product with the reciprocal is at most one too low. */
SPK_INLINE unsigned spk_divide(unsigned number, unsigned divisor) {
    if (!SPK_SLOW_DIVISION || (divisor & (divisor - 1)) == 0) {
        return number / divisor;
    }
    const unsigned near =
        (unsigned)((uint32_t)number * (uint16_t)(UINT32_C(65536) / divisor) >> 16);
    return near + (number - near * divisor >= divisor);
}

/* The outputs that cover the input at `padded`, which counts from the start of the padding. */
SPK_INLINE spk_range spk_outputs_over(const spk_axis *axis, unsigned padded) {
    const unsigned end = spk_divide(padded, axis->stride) + 1;
    spk_range range;
    range.first = padded < axis->kernel ? 0 : spk_divide(padded - axis->kernel, axis->stride) + 1;
    range.end = end < axis->outputs ? end : axis->outputs;
    return range;
}

/* Whether every window lies within the inputs. */
SPK_INLINE bool spk_inside(const spk_axis *axis) {
    return axis->padding == 0 && (axis->outputs - 1) * axis->stride + axis->kernel <= axis->inputs;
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
    const unsigned line = spk_divide(index, window->columns.inputs);
    spk_spot spot;
    spot.channel = spk_divide(line, window->rows.inputs);
    spot.row = line - spot.channel * window->rows.inputs + window->rows.padding;
    spot.column = index - line * window->columns.inputs + window->columns.padding;
    spot.rows = spk_outputs_over(&window->rows, spot.row);
    spot.columns = spk_outputs_over(&window->columns, spot.column);
    return spot;
}

/* The kernel's place, among all channels' taps, for the first output of row `y` over a spot. Each
 * output to the right lies a stride earlier. */
SPK_INLINE size_t spk_first_tap(const spk_window *window, const spk_spot *spot, unsigned y) {
    const spk_axis *rows = &window->rows, *columns = &window->columns;
    const size_t line = (size_t)spot->channel * rows->kernel + spot->row - y * rows->stride;
    return line * columns->kernel + spot->column - spot->columns.first * columns->stride;
}

/* The weights are input channels x kernel rows x kernel columns x `channels`. */
SPK_INLINE void spk_add_conv(int32_t *drive, unsigned channels, const spk_window *window,
                             const spk_weights *weights, spk_events *events) {
    const spk_axis *rows = &window->rows, *columns = &window->columns;
    while (spk_next_event(events)) {
        const spk_spot spot = spk_locate(window, events->index);
        if (spot.columns.first >= spot.columns.end) {
            continue;
        }
        for (unsigned y = spot.rows.first; y < spot.rows.end; y++) {
            size_t tap = spk_first_tap(window, &spot, y);
            int32_t *sum = drive + y * columns->outputs + spot.columns.first;
            const int32_t *const end = sum + (spot.columns.end - spot.columns.first);
            do {
                spk_add_row(sum, channels, rows->outputs * columns->outputs, weights, tap, events);
                tap -= columns->stride;
            } while (++sum != end);
        }
    }
}

/* Whether each input lies in exactly one window. */
SPK_INLINE bool spk_tiles_exactly(const spk_axis *axis) {
    return axis->padding == 0 && axis->kernel == axis->stride &&
           axis->outputs * axis->kernel == axis->inputs;
}

/* Writes `size` counts: how many spikes each window holds, or with `maximum` whether any. */
SPK_INLINE void spk_pool_spikes(int16_t *counts, unsigned size, const spk_window *window,
                                bool maximum, const spk_spikes *spikes) {
    const spk_axis *rows = &window->rows, *columns = &window->columns;
    memset(counts, 0, size * sizeof *counts);
    for (const uint8_t *at = spikes->first; at != spikes->end; at += spk_index_size(spikes)) {
        const unsigned index = spk_spike_at(spikes, at);
        if (spk_tiles_exactly(rows) && spk_tiles_exactly(columns)) {
            const unsigned line = spk_divide(index, columns->inputs);
            int16_t *count = counts + spk_divide(line, rows->kernel) * columns->outputs +
                             spk_divide(index - line * columns->inputs, columns->kernel);
            *count = (int16_t)(maximum ? 1 : *count + (*count != 32767));
            continue;
        }
        const spk_spot spot = spk_locate(window, index);
        for (unsigned y = spot.rows.first; y < spot.rows.end; y++) {
            int16_t *line = counts + (spot.channel * rows->outputs + y) * columns->outputs;
            for (unsigned x = spot.columns.first; x < spot.columns.end; x++) {
                line[x] = (int16_t)(maximum ? 1 : line[x] + (line[x] != 32767));
            }
        }
    }
}

/* An image of int32_t if `wide`, and otherwise of int16_t. */
typedef struct {
    const void *values;
    bool wide, maximum;
} spk_pooling;

SPK_INLINE void spk_pool_one(const spk_pooling *pooling, int32_t *pooled, unsigned at) {
    const int32_t one = pooling->wide ? ((const int32_t *)pooling->values)[at]
                                      : ((const int16_t *)pooling->values)[at];
    *pooled = !pooling->maximum ? *pooled + one : one > *pooled ? one : *pooled;
}

/* The output at `y` and `x` of the channel that starts at the input `start`. */
SPK_INLINE int32_t spk_pool_window(const spk_pooling *pooling, const spk_window *window,
                                   unsigned start, unsigned y, unsigned x) {
    const spk_axis *down = &window->rows, *across = &window->columns;
    int32_t pooled = pooling->maximum ? INT32_MIN : 0;
    if (spk_inside(down) && spk_inside(across) && down->kernel <= 3) {
        unsigned at = start + y * down->stride * across->inputs + x * across->stride;
#define SPK_POOL_LINE(line)                                                                        \
    if (line < down->kernel) {                                                                     \
        SPK_UNROLLED(across->kernel, spk_pool_one(pooling, &pooled, at++));                        \
        at += across->inputs - across->kernel;                                                     \
    }
        SPK_POOL_LINE(0u)
        SPK_POOL_LINE(1u)
        SPK_POOL_LINE(2u)
#undef SPK_POOL_LINE
        return pooled;
    }
    const spk_range rows = spk_inputs_under(down, y), columns = spk_inputs_under(across, x);
    for (unsigned row = rows.first; row < rows.end; row++) {
        for (unsigned column = columns.first; column < columns.end; column++) {
            spk_pool_one(pooling, &pooled, start + row * across->inputs + column);
        }
    }
    return pooled;
}

/* Writes `size` outputs as wide as the inputs. */
SPK_INLINE void spk_pool(void *pooled, unsigned size, const spk_window *window, bool maximum,
                         const void *values, bool wide) {
    const spk_pooling pooling = {values, wide, maximum};
    const unsigned image = window->rows.inputs * window->columns.inputs;
    for (unsigned output = 0, start = 0; output != size; start += image) {
        for (unsigned y = 0; y != window->rows.outputs; y++) {
            for (unsigned x = 0; x != window->columns.outputs; x++, output++) {
                const int32_t one = spk_pool_window(&pooling, window, start, y, x);
                if (wide) {
                    ((int32_t *)pooled)[output] = one;
                } else {
                    ((int16_t *)pooled)[output] = spk_saturate(one);
                }
            }
        }
    }
}

#endif
