/* The latency encoder: from readings that span many decades to an order of spikes. */
#ifndef SPK_RANK_ENCODER_H
#define SPK_RANK_ENCODER_H

#include "spk_fixed.h"
#include "spk_float.h"

#define SPK_HAS_FIRED 32767

/* The tables are in flash. `logarithms` is for the eight bits after a reading's leading one. */
typedef struct {
    uint8_t sensors;
    const uint8_t *logarithms;
    const int16_t *offsets, *gains;
    bool centred;
} spk_latency_encoder;

/* log2 in 256ths; 0 counts as 1. */
SPK_INLINE int16_t spk_log2(uint32_t reading, const uint8_t *logarithms) {
    uint8_t exponent = 31;
    if (reading == 0) {
        return 0;
    }
    for (; (uint8_t)(reading >> 24) == 0; exponent = (uint8_t)(exponent - 8)) {
        reading <<= 8;
    }
    uint16_t top = (uint16_t)(reading >> 16);
    for (; top < 0x8000u; exponent--) {
        top = (uint16_t)(top << 1);
    }
    return (int16_t)(exponent << 8 | spk_flash_u8(logarithms + (uint8_t)(top >> 7)));
}

SPK_INLINE void spk_encode_latencies(const spk_latency_encoder *encoder, const uint32_t *readings,
                                     int16_t *latencies) {
    int32_t total = 0;
    for (uint8_t sensor = 0; sensor < encoder->sensors; sensor++) {
        const int16_t logarithm = spk_log2(readings[sensor], encoder->logarithms);
        latencies[sensor] = (int16_t)(logarithm - spk_flash_i16(encoder->offsets + sensor));
        total += latencies[sensor];
    }
    const int32_t reciprocal = (INT32_C(65536) + encoder->sensors / 2) / encoder->sensors;
    const int16_t mean = (int16_t)(encoder->centred ? total * reciprocal >> 16 : 0);
    for (uint8_t sensor = 0; sensor < encoder->sensors; sensor++) {
        const int32_t deviation = (int16_t)(latencies[sensor] - mean);
        const int16_t latency =
            spk_saturate(deviation * spk_flash_i16(encoder->gains + sensor) >> 8);
        latencies[sensor] = latency == SPK_HAS_FIRED ? (int16_t)(SPK_HAS_FIRED - 1) : latency;
    }
}

/* The sensor that fires next. An early decision spares sorting the rest. */
SPK_INLINE uint8_t spk_take_earliest(int16_t *latencies, uint8_t sensors) {
    const int16_t *next = latencies;
    int16_t least = SPK_HAS_FIRED;
    uint8_t earliest = 0;
    for (uint8_t sensor = 0; sensor != sensors; sensor++) {
        const int16_t latency = *next++;
        if (latency < least) {
            least = latency;
            earliest = sensor;
        }
    }
    latencies[earliest] = SPK_HAS_FIRED;
    return earliest;
}

/* Scales, truncates and saturates. Anything negative, and NaN, becomes 0. `scales` is in flash. */
SPK_INLINE void spk_readings_from_float(uint32_t *readings, const float *values,
                                        const float *scales, uint8_t sensors) {
    for (uint8_t sensor = 0; sensor < sensors; sensor++) {
        const float scaled = values[sensor] * spk_flash_float(scales + sensor);
        const uint32_t bits = spk_float_bits(scaled), two_to_the_32 = UINT32_C(0x4f800000);
        readings[sensor] = bits > SPK_INFINITY_BITS ? 0
                           : bits >= two_to_the_32  ? UINT32_MAX
                                                    : (uint32_t)scaled;
    }
}

#endif
