"""The host's scaling of each feature to the int8 value that the chip receives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from thermohd.golden.arrays import Array, blocks, blockwise

INPUT_BITS = 8
FULL_SCALE = 1 << (INPUT_BITS - 1)
#: The scalings that a search tries. A third, `sensor`, is the one that a board applies by itself.
SCALINGS = ("feature", "shared")
SENSOR_BITS = 16
#: A gain on the chip is a mantissa over 2 ** (GAIN_SHIFT + exponent).
MANTISSA_BITS, EXPONENT_BITS, GAIN_SHIFT = 11, 5, 4
_INT8 = (-FULL_SCALE, FULL_SCALE - 1)
#: A feature has heavy tails if its root mean square deviation is this many typical ones. For a
#: normal distribution the ratio is 1.5, and for a Laplace distribution 2.
_HEAVY = 4
#: A block is sized as if each value took this many elements, since scaling works on doubles.
_DOUBLES = 16
#: The medians come from about this many values, and at least this many rows.
_MEDIAN_VALUES, _MEDIAN_ROWS = 1 << 19, 64


@dataclass(frozen=True, eq=False)
class Scaler:
    """The scaling of each feature: (x - offset[j]) * gain[j], rounded half to even and saturated.

    Where `knee[j]` is above 0, x is first replaced by asinh((x - centre[j]) / knee[j]), which
    compresses heavy tails. A missing value, NaN, becomes the middle of the range, and an infinite
    one saturates.
    """

    offset: Array
    gain: Array
    centre: Array | None = None
    knee: Array | None = None

    @classmethod
    def identity(cls, features: int) -> Scaler:
        """Make the scaler that leaves every feature as it is."""
        return cls(np.zeros(features), np.ones(features))

    @classmethod
    def fit_tail_compression(cls, x: Array) -> Scaler:
        """Make a scaler that compresses the heavy-tailed features of `x`, and does nothing else.

        In such a feature, a few far values would otherwise squeeze all the rest into one step.
        """
        plain = cls.identity(x.shape[1])
        if x.dtype.itemsize == 1:
            return plain
        few = x[:: 1 + len(x) // max(_MEDIAN_VALUES // x.shape[1], _MEDIAN_ROWS)].astype(float)
        centre = _medians(few)
        # Values at the centre are left out, so that a feature that is mostly 0 keeps its scale.
        typical = _medians(np.where(few == centre, np.nan, np.abs(few - centre)))
        squares, counts = np.zeros((2, x.shape[1]))
        for block in _cache_blocks(x):
            deviations, _ = _without_nan(block - centre)
            squares += np.einsum("nj,nj->j", deviations, deviations)
            counts += np.count_nonzero(deviations, axis=0)
        heavy = (squares > counts * (_HEAVY * typical) ** 2) & (typical > 1e-150)
        return replace(plain, centre=centre, knee=typical * heavy) if heavy.any() else plain

    def fit_standard(self, x: Array, scaling: str) -> Scaler:
        """Fit the offsets and gains that give the features of `x` zero mean and unit variance.

        If `scaling` is `shared`, all features get one gain, which makes their mean variance 1.
        """
        sums, squares, counts = np.zeros((3, x.shape[1]))
        for block in _cache_blocks(x):
            values, present = _without_nan(self._compressed(block))
            sums += values.sum(axis=0, dtype=np.float64)
            counts += present
        offset = sums / np.maximum(counts, 1)
        for block in _cache_blocks(x):
            deviations, _ = _without_nan(self._compressed(block) - offset)
            squares += np.einsum("nj,nj->j", deviations, deviations)
        # Rounding in the mean gives a constant feature a tiny variance, so ask the data instead.
        varies = (np.fmin.reduce(x) < np.fmax.reduce(x)) & (squares > 0)
        variance = np.where(varies, squares / np.maximum(counts, 1), 0)
        if scaling == "shared":
            variance[:] = variance.mean()
        return replace(self, offset=offset, gain=varies / np.sqrt(np.where(varies, variance, 1)))

    def fit_range(self, low: Array, high: Array, levels: int) -> Scaler:
        """Fit the offsets and gains that map each `low` to 0 and each `high` to the top level."""
        low, high = np.nan_to_num(self._compressed(np.array([low, high], np.float64)))
        # A narrower range would need a gain beyond the largest float.
        varies = high - low > 1e-300
        return replace(
            self, offset=low, gain=varies * (levels - 1) / np.where(varies, high - low, 1)
        )

    def amplified(self, factor: float) -> Scaler:
        """Return this scaler with every gain multiplied by `factor`."""
        return replace(self, gain=self.gain * factor)

    def fixed_point(self) -> tuple[Array, Array, Array]:
        """Return the nearest offsets, mantissas and exponents that a chip can hold."""
        reach, most = 1 << SENSOR_BITS - 1, (1 << MANTISSA_BITS) - 1
        exponents = MANTISSA_BITS - GAIN_SHIFT - np.frexp(self.gain)[1].astype(int)
        exponents = exponents.clip(0, (1 << EXPONENT_BITS) - 1)
        mantissas = np.rint(np.ldexp(self.gain, GAIN_SHIFT + exponents)).clip(0, most)
        offsets = np.rint(self.offset).clip(-reach, reach - 1)
        return offsets.astype(int), mantissas.astype(int), exponents

    def snapped(self) -> Scaler:
        """Round to the `fixed_point` values, so that this scales exactly as the chip does."""
        offsets, mantissas, exponents = self.fixed_point()
        return Scaler(offsets.astype(float), np.ldexp(mantissas, -GAIN_SHIFT - exponents))

    def take(self, features: Array) -> Scaler:
        """Return the scaler whose feature j is this one's feature `features[j]`."""
        return Scaler(**{k: v[features] for k, v in vars(self).items() if v is not None})

    def _compressed(self, x: Array) -> Array:
        if self.knee is None or self.centre is None:
            return x
        x, heavy = x.astype(np.float64), self.knee > 0
        x[:, heavy] = np.arcsinh((x[:, heavy] - self.centre[heavy]) / self.knee[heavy])
        return x

    def scale(self, x: Array, limits: tuple[int, int] = _INT8) -> Array:
        """Return the scaled features before rounding, for an input range of `limits`."""
        scaled: Array = self._compressed(x) - self.offset
        if x.dtype.kind == "f" and (infinite := np.isinf(x)).any():
            # One step beyond the range saturates, and stays finite in the floating-point model.
            beyond = np.where(x > 0, limits[1] + 1, limits[0] - 1)
            np.copyto(scaled, beyond / np.where(self.gain, self.gain, 1), where=infinite)
        scaled *= self.gain
        if x.dtype.kind == "f":
            np.copyto(scaled, (sum(limits) + 1) // 2, where=np.isnan(x))
        return scaled

    def quantize(self, x: Array, limits: tuple[int, int] = _INT8) -> Array:
        """Return the int8 samples that the chip receives."""

        def convert(block: Array) -> Array:
            scaled = self.scale(block, limits)
            return np.rint(scaled, out=scaled).clip(*limits, out=scaled).astype(np.int8)

        return blockwise(convert, x, _DOUBLES * x.shape[1])

    def saturation(self, x: Array, limits: tuple[int, int] = _INT8) -> float:
        """Return the fraction of the values in `x` that lie outside `limits` once scaled."""
        rounded = (np.rint(self.scale(block, limits)) for block in _cache_blocks(x))
        return sum(int((r != r.clip(*limits)).sum()) for r in rounded) / x.size


def _cache_blocks(x: Array) -> Iterator[Array]:
    """Yield blocks of rows that still fit in the cache once they are doubles."""
    return (x[block] for block in blocks(len(x), _DOUBLES * x.shape[1]))


def _without_nan(values: Array) -> tuple[Array, Array | int]:
    """Return `values` with 0 for each NaN, and the number of other values in each column."""
    if not (missing := np.isnan(values)).any():
        return values, len(values)
    return np.where(missing, 0, values), len(values) - missing.sum(axis=0)


def _medians(x: Array) -> Array:
    """Return the upper median of each column's values that are not NaN, or 0 if all are."""
    present = len(x) - np.isnan(x).sum(axis=0)
    return np.asarray(np.nan_to_num(np.sort(x, axis=0)[present // 2, np.arange(x.shape[1])]))
