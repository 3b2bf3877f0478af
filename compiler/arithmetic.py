"""The few operations in which the float and the integer form of a graph differ."""

import numpy as np

from spikec.compiler.ir import SCORE_MAX, SCORE_MIN, STATE_MAX, STATE_MIN, Array, ValueInput


class FloatArithmetic:
    """Real numbers, in float64. Decays are plain fractions."""

    dtype: type[np.generic] = np.float64

    def read(self, samples: Array, node: ValueInput) -> Array:
        return np.asarray((samples - node.center) * node.scale)

    def multiply(self, value: Array, fraction: Array, bits: int) -> Array:
        """`value` times a factor that the integer form holds with `bits` fractional bits."""
        return np.asarray(value * fraction)

    def shift(self, value: Array, bits: int | Array) -> Array:
        return np.asarray(value / 2**bits)

    def round_shift(self, value: Array, bits: int) -> Array:
        return self.shift(value, bits)

    def mean(self, total: Array, count: Array) -> Array:
        return np.asarray(total / count)

    def saturate(self, value: Array) -> Array:
        return value

    def saturate_score(self, value: Array) -> Array:
        return value

    def weighted_sums(self, inputs: Array, weights: Array) -> Array:
        # float64 is exact for the integer form too, whose sums stay under 2**31, and far faster.
        return np.asarray(np.asarray(inputs, np.float64) @ weights, self.dtype)


class IntegerArithmetic(FloatArithmetic):
    """What the firmware computes, held in int64 so that nothing here can wrap."""

    dtype = np.int64

    def read(self, samples: Array, node: ValueInput) -> Array:
        """Scales in float32, rounds halves away from zero, saturates, and takes NaN as 0."""
        with np.errstate(over="ignore", invalid="ignore"):
            centred = samples.astype(np.float32) - node.center.astype(np.float32)
            scaled = (centred * node.scale.astype(np.float32)).astype(np.float64)
        scaled = self.saturate(np.nan_to_num(scaled))
        return np.asarray(np.trunc(scaled + np.copysign(0.5, scaled)), np.int64)

    def multiply(self, value: Array, fraction: Array, bits: int) -> Array:
        return self.shift(value * fraction, bits)

    def shift(self, value: Array, bits: int | Array) -> Array:
        """Rounds towards minus infinity."""
        return np.asarray(value >> bits)

    def round_shift(self, value: Array, bits: int) -> Array:
        """Rounds halves upwards."""
        return self.shift(value + (1 << bits >> 1), bits)

    def mean(self, total: Array, count: Array) -> Array:
        """Rounds towards zero."""
        return np.asarray(np.sign(total) * (np.abs(total) // count))

    def saturate(self, value: Array) -> Array:
        return np.asarray(value.clip(STATE_MIN, STATE_MAX))

    def saturate_score(self, value: Array) -> Array:
        return np.asarray(value.clip(SCORE_MIN, SCORE_MAX))
