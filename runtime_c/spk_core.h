/* What differs between processors: which kernels run, and how constants are read. */
#ifndef SPK_CORE_H
#define SPK_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* GCC's loop optimiser may build an address on a base of zero. Version 12 then takes it for a null
 * access, ignores what follows and drops calls to the function. This turns that inference off. */
#if defined(__GNUC__) && __GNUC__ >= 12 && defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC optimize("no-delete-null-pointer-checks")
/* The pragma brings back an analysis of registers that GCC leaves off for Thumb-1, where it errs.
 */
#if defined(__thumb__) && !defined(__thumb2__)
#pragma GCC optimize("no-ipa-ra")
#endif
#endif

/* Kernels take their shapes as constants. Inlining is what specialises them, even at -Os. Without
 * optimisation it would only copy every option's code to every caller. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define SPK_INLINE static inline __attribute__((always_inline))
#else
#define SPK_INLINE static inline
#endif

#if defined(__GNUC__)
#define SPK_NOINLINE static __attribute__((noinline))
#define SPK_ALIGNED __attribute__((aligned(4)))
#define SPK_MAY_ALIAS __attribute__((may_alias))
#define SPK_KNOWN(value) __builtin_constant_p(value)
#else
#define SPK_NOINLINE static
#define SPK_ALIGNED
#define SPK_MAY_ALIAS
#define SPK_KNOWN(value) 0
#endif

/* The assembly needs registers that unoptimised builds hold back. SPK_PLAIN also selects the
 * plain twins. Either way the results are the same, bit for bit. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(SPK_PLAIN)
#define SPK_TUNED 1
#else
#define SPK_TUNED 0
#endif

#if SPK_TUNED && defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && !defined(__ARMEB__)
#define SPK_DSP 1
#else
#define SPK_DSP 0
#endif

/* Cortex-M cores without DSP instructions: M0+ and M3. Their assembly needs all eight low
 * registers, and Clang keeps one for a frame pointer. */
#if SPK_TUNED && !SPK_DSP && defined(__thumb__) && defined(__ARM_ARCH_PROFILE) &&                  \
    __ARM_ARCH_PROFILE == 'M' && !defined(__ARMEB__) && !defined(__clang__)
#define SPK_THUMB 1
#else
#define SPK_THUMB 0
#endif

#if SPK_TUNED && defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__)
#define SPK_AVR 1
#else
#define SPK_AVR 0
#endif

#define SPK_ASSEMBLY (SPK_DSP || SPK_THUMB || SPK_AVR)

/* The layers' assembly takes its parameters as immediates, which -Og does not work out. */
#if SPK_ASSEMBLY && !defined(__clang__)
#define SPK_LAYER_FUNCTION SPK_NOINLINE __attribute__((optimize("Os")))
#else
#define SPK_LAYER_FUNCTION SPK_NOINLINE
#endif

#if defined(__AVR__)
#include <avr/pgmspace.h>
#define SPK_FLASH PROGMEM
#define SPK_READ(type, avr_reader, address) ((type)avr_reader(address))
#else
#define SPK_FLASH SPK_ALIGNED
#define SPK_READ(type, avr_reader, address) (*(address))
#endif

/* Zeroes aligned memory. Newlib's memset would add 160 bytes to a model that needs no other. */
SPK_INLINE void spk_clear(void *words, size_t bytes) {
    if (bytes % 4 != 0) {
        memset(words, 0, bytes);
        return;
    }
#if SPK_DSP || SPK_THUMB
    __asm__ volatile(".syntax unified\n 1: subs %0, #4\n str %2, [%1, %0]\n bne 1b"
                     : "+&l"(bytes)
                     : "l"(words), "l"(0)
                     : "cc", "memory");
#elif SPK_AVR
    __asm__ volatile("1: st Z+, r1\n st Z+, r1\n st Z+, r1\n st Z+, r1\n sbiw %0, 4\n brne 1b"
                     : "+w"(bytes), "+z"(words)
                     :
                     : "memory");
#else
    memset(words, 0, bytes);
#endif
}

SPK_INLINE uint8_t spk_flash_u8(const uint8_t *address) {
    return SPK_READ(uint8_t, pgm_read_byte, address);
}

SPK_INLINE int8_t spk_flash_i8(const int8_t *address) {
    return SPK_READ(int8_t, pgm_read_byte, address);
}

SPK_INLINE uint16_t spk_flash_u16(const uint16_t *address) {
    return SPK_READ(uint16_t, pgm_read_word, address);
}

SPK_INLINE int16_t spk_flash_i16(const int16_t *address) {
    return SPK_READ(int16_t, pgm_read_word, address);
}

SPK_INLINE int32_t spk_flash_i32(const int32_t *address) {
    return SPK_READ(int32_t, pgm_read_dword, address);
}

SPK_INLINE uint32_t spk_flash_u32(const uint32_t *address) {
    return SPK_READ(uint32_t, pgm_read_dword, address);
}

SPK_INLINE float spk_flash_float(const float *address) {
    return SPK_READ(float, pgm_read_float, address);
}

#endif
