/* Unrolled loops, which compilers do not make at -Os. */
#ifndef SPK_UNROLL_H
#define SPK_UNROLL_H

#include "spk_core.h"

#define SPK_TWICE_OVER(statement)                                                                  \
    statement;                                                                                     \
    statement

/* Runs `statement` `count` times; the count is a constant. */
#if SPK_TUNED && !defined(__AVR__)
#define SPK_UNROLLED(count, statement)                                                             \
    do {                                                                                           \
        for (unsigned spk_left = (count) / 8; spk_left != 0; spk_left--) {                         \
            SPK_TWICE_OVER(SPK_TWICE_OVER(SPK_TWICE_OVER(statement)));                             \
        }                                                                                          \
        if (((count) & 4) != 0) {                                                                  \
            SPK_TWICE_OVER(SPK_TWICE_OVER(statement));                                             \
        }                                                                                          \
        if (((count) & 2) != 0) {                                                                  \
            SPK_TWICE_OVER(statement);                                                             \
        }                                                                                          \
        if (((count) & 1) != 0) {                                                                  \
            statement;                                                                             \
        }                                                                                          \
    } while (0)
#else
#define SPK_UNROLLED(count, statement)                                                             \
    for (unsigned spk_left = (count); spk_left != 0; spk_left--) {                                 \
        statement;                                                                                 \
    }
#endif

#endif
