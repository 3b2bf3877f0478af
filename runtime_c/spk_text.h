/* Class names in flash. */
#ifndef SPK_TEXT_H
#define SPK_TEXT_H

#include "spk_core.h"

/* The text at `place` among `count` texts in flash that each end in a zero; past them, the next. */
SPK_INLINE const char *spk_text_at(const char *texts, unsigned count, int place) {
    for (unsigned skip = (unsigned)place < count ? (unsigned)place : count; skip > 0; texts++) {
        skip -= spk_flash_u8((const uint8_t *)texts) == 0;
    }
    return texts;
}

#endif
