"""The host's scaling of each feature to the int8 value that the chip receives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from thermohd.golden.arrays import Array, blocks, tiles, unbuffered

INPUT_BITS = 8
FULL_SCALE = 1 << (INPUT_BITS - 1)
#: The scalings that suit any data. `rank` is for tables, and a board applies `sensor` by itself.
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
#: A rank-like scale has 17 evenly spaced quantiles as its knots, and one more beyond each end.
KNOTS = 19
#: Its standard score is clipped at the first number, and its outer knots are the second further.
_MOST_SCORE, _OUTER_KNOT = 3, 16


@dataclass(frozen=True, eq=False)
class Scaler:
    """The scaling of each feature: (x - offset[j]) * gain[j], rounded half to even and saturated.

    Where `knee[j]` is above 0, x is first replaced by asinh((x - centre[j]) / knee[j]), which
    compresses heavy tails. With `knots`, x is first replaced by its value on the straight lines
    through the points (knots[j], ranks[j]). A missing value, NaN, becomes the middle of the range,
    and an infinite one saturates. `bias[j]` is added before rounding, to missing values too.
    """

    offset: Array
    gain: Array
    centre: Array | None = None
    knee: Array | None = None
    knots: Array | None = None
    ranks: Array | None = None
    bias: Array | None = None

    @classmethod
    def identity(cls, features: int) -> Scaler:
        """Make the scaler that leaves every feature as it is."""
        return cls(np.zeros(features), np.ones(features))

    @classmethod
    def fit_curves(cls, x: Array, scaling: str | None) -> Scaler:
        """Make the scaler that bends each feature of `x` as this `scaling` does, and no more."""
        if scaling == "shared":
            return cls.identity(x.shape[1])
        return cls.fit_ranks(x) if scaling == "rank" else cls.fit_tail_compression(x)

    @classmethod
    def fit_tail_compression(cls, x: Array) -> Scaler:
        """Make a scaler that compresses the heavy-tailed features of `x`, and does nothing else.

        In such a feature, a few far values would otherwise squeeze all the rest into one step.
        """
        plain = cls.identity(x.shape[1])
        if x.dtype.itemsize == 1:
            return plain
        few = _few_rows(x)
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

    @classmethod
    def fit_ranks(cls, x: Array) -> Scaler:
        """Make a scaler that maps each feature of `x` to a rank-like value, and does nothing else.

        The value is the sum of the rank and of the clipped standard score, both with unit
        deviation. The rank spreads out values that crowd together, and the score keeps gaps open.
        """
        knots, ranks = np.zeros((2, x.shape[1], KNOTS))
        ends = zip(np.fmin.reduce(x), np.fmax.reduce(x), strict=True)
        for feature, (column, (low, high)) in enumerate(zip(_few_rows(x).T, ends, strict=True)):
            if low < high:
                values = np.sort(np.r_[low, column[~np.isnan(column)], high])
                knots[feature], ranks[feature] = _rank_curve(values)
        return replace(cls.identity(x.shape[1]), knots=knots, ranks=ranks)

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

    def fit_bias(self, x: Array, limits: tuple[int, int], *, slide: bool) -> Scaler:
        """Fit the bias that makes the best use of the few steps between `limits`.

        It puts a feature's mean between the two middle steps. With `slide`, a feature of `x` that
        would then leave steps unused at one end, and saturate at the other, is moved to use them.
        """
        low, high = limits
        bias = np.full(len(self.gain), (low + high) / 2)
        if slide:
            extremes = np.array([np.fmin.reduce(x), np.fmax.reduce(x)], np.float64)
            least, most = self.scale(extremes, limits)
            bias = bias.clip(*np.sort([low - least, high - most], axis=0))
        return replace(self, bias=bias)

    def fixed_point(self) -> tuple[Array, Array, Array]:
        """Return the nearest offsets, mantissas and exponents that a chip can hold."""
        reach, most = 1 << SENSOR_BITS - 1, (1 << MANTISSA_BITS) - 1
        exponents = MANTISSA_BITS - GAIN_SHIFT - np.frexp(self.gain)[1].astype(int)
        exponents = exponents.clip(0, (1 << EXPONENT_BITS) - 1)
        mantissas = np.rint(np.ldexp(self.gain, GAIN_SHIFT + exponents)).clip(0, most)
        biased = 0 if self.bias is None else self.bias / np.where(self.gain, self.gain, np.inf)
        offsets = np.rint(self.offset - biased).clip(-reach, reach - 1)
        return offsets.astype(int), mantissas.astype(int), exponents

    def snapped(self) -> Scaler:
        """Round to the `fixed_point` values, so that this scales exactly as the chip does."""
        offsets, mantissas, exponents = self.fixed_point()
        return Scaler(offsets.astype(float), np.ldexp(mantissas, -GAIN_SHIFT - exponents))

    def take(self, features: Array | slice) -> Scaler:
        """Return the scaler whose feature j is this one's feature `features[j]`."""
        return Scaler(**{k: v[features] for k, v in vars(self).items() if v is not None})

    def _compressed(self, x: Array) -> Array:
        if self.knots is not None and self.ranks is not None:
            curves = zip(x.T, self.knots, self.ranks, strict=True)
            return np.stack([np.interp(*curve) for curve in curves], axis=1)
        if self.knee is None or self.centre is None or not self.knee.any():
            return x
        x, heavy = x.astype(np.float64), self.knee > 0
        x[:, heavy] = np.arcsinh((x[:, heavy] - self.centre[heavy]) / self.knee[heavy])
        return x

    def scale(self, x: Array, limits: tuple[int, int] = _INT8) -> Array:
        """Return the scaled features before rounding, for an input range of `limits`."""
        return self._scale_into(np.empty_like(x, np.float64), x, limits)

    def _scale_into(self, scaled: Array, x: Array, limits: tuple[int, int]) -> Array:
        """Do as `scale` does, but write the result into the doubles `scaled`."""
        np.copyto(scaled, self._compressed(x))
        is_finite = x.dtype.kind != "f" or np.isfinite(x).all()
        bias = 0 if self.bias is None else self.bias
        with unbuffered():
            scaled -= self.offset
            if not is_finite:
                # One step beyond the range saturates, and stays finite in the floating-point model.
                beyond = np.where(x > 0, limits[1] + 1, limits[0] - 1) - bias
                np.copyto(scaled, beyond / np.where(self.gain, self.gain, 1), where=np.isinf(x))
            scaled *= self.gain
        if not is_finite:
            np.copyto(scaled, (sum(limits) + 1) // 2, where=np.isnan(x))
        if self.bias is not None:
            scaled += bias
        return scaled

    def quantize(self, x: Array, limits: tuple[int, int] = _INT8) -> Array:
        """Return the int8 samples that the chip receives, in the same memory order as `x`."""
        result, doubles = np.empty_like(x, np.int8), np.empty(0)
        for rows, columns in tiles(x, _DOUBLES):
            if doubles.shape != (tile := x[rows, columns]).shape:
                doubles = np.empty_like(tile, np.float64)
            self.take(columns)._scale_into(doubles, tile, limits)
            result[rows, columns] = np.rint(doubles, out=doubles).clip(*limits, out=doubles)
        return result

    def saturation(self, x: Array, limits: tuple[int, int] = _INT8) -> float:
        """Return the fraction of the values in `x` that lie outside `limits` once scaled."""
        rounded = (np.rint(self.scale(block, limits)) for block in _cache_blocks(x))
        return sum(int((r != r.clip(*limits)).sum()) for r in rounded) / x.size


def _few_rows(x: Array) -> Array:
    """Return enough evenly spaced rows of `x` to find its quantiles, as doubles."""
    return x[:: 1 + len(x) // max(_MEDIAN_VALUES // x.shape[1], _MEDIAN_ROWS)].astype(float)


def _rank_curve(values: Array) -> tuple[Array, Array]:
    """Return the knots of one feature's rank-like scale, and its value at each.

    The `values` ascend, and are not all equal. The outermost knots lie far beyond them, so that a
    reading which is far out of range still saturates.
    """
    knots = np.quantile(values, np.linspace(0, 1, KNOTS - 2))
    places = np.searchsorted(values, knots) + np.searchsorted(values, knots, "right")
    deviation = values.std() or 1
    scores = ((knots - values.mean()) / deviation).clip(-_MOST_SCORE, _MOST_SCORE)
    ranks = (places / len(values) - 1) * math.sqrt(3) + scores
    beyond = _OUTER_KNOT * deviation
    return (
        np.r_[knots[0] - beyond, knots, knots[-1] + beyond],
        np.r_[ranks[0] - _OUTER_KNOT, ranks, ranks[-1] + _OUTER_KNOT],
    )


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
