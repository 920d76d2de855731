"""The input quantiser: the host's scaling of each feature to int8."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, blocks, blockwise
from .projection import FULL_SCALE

SCALINGS = ("feature", "shared")


@dataclass(frozen=True, eq=False)
class Scaler:
    """Feature j becomes (x - offset[j]) * gain[j], rounded half to even and saturated."""

    offset: Array
    gain: Array

    @classmethod
    def standardizing(cls, x: Array, scaling: str) -> "Scaler":
        """Centre `x` and give unit variance to each feature, or to the features on average."""
        offset = x.mean(axis=0, dtype=np.float64)
        squares = np.zeros_like(offset)
        for block in blocks(*x.shape):
            squares += np.square(x[block] - offset).sum(axis=0)
        # Rounding in the mean gives a constant feature a tiny variance, so ask the data instead.
        varies = (x.min(axis=0) < x.max(axis=0)) & (squares > 0)
        variance = np.where(varies, squares / len(x), 0)
        if scaling == "shared":
            variance[:] = variance.mean()
        return cls(offset, varies / np.sqrt(np.where(varies, variance, 1)))

    def amplified(self, factor: float) -> "Scaler":
        return Scaler(self.offset, self.gain * factor)

    def scale(self, x: Array) -> Array:
        """The scaled features before rounding."""
        return np.asarray((x - self.offset) * self.gain)

    def quantize(self, x: Array) -> Array:
        """The int8 samples that the chip receives."""

        def convert(block: Array) -> Array:
            return np.rint(self.scale(block)).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int8)

        return blockwise(convert, x, x.shape[1])

    def saturation(self, x: Array) -> float:
        """The fraction of values in `x` that lie outside the int8 range once scaled."""
        rounded = (np.rint(self.scale(x[block])) for block in blocks(*x.shape))
        return sum(int(((r < -FULL_SCALE) | (r >= FULL_SCALE)).sum()) for r in rounded) / x.size
