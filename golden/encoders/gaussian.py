"""The Gaussian basis: dense 5-bit weights, as in the manufacturing paper."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from thermohd.golden.arrays import Array, blocks, exact_float
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.scaling import FULL_SCALE
from thermohd.golden.options import OptionValues
from thermohd.golden.prng import key_of, words

from .base import MAX_WEIGHTS
from .projection import RandomProjection

WEIGHT_BITS = 5
#: The 32 equally likely quantiles of a normal distribution of deviation 7, from -15 to 15.
WEIGHTS = np.array([round(NormalDist(0, 7).inv_cdf((k + 0.5) / 32)) for k in range(32)], np.int8)
#: With this few features, the Hadamard basis has few directions and the dense one is cheap.
_FEW_FEATURES = 16


@dataclass(frozen=True, kw_only=True)
class GaussianProjection(RandomProjection):
    """A dense projection whose weights are drawn from `WEIGHTS`.

    Byte p of the generator's word for (step, feature) picks the weight of dimension 4 x step + p.
    """

    kind = "gaussian"
    allowed_points = (4,)

    points: int = 4

    @classmethod
    def is_candidate(cls, options: OptionValues, shape: tuple[int, ...], explore: bool) -> bool:
        allowed = not options.points and options.feature_bits in (None, *cls.allowed_feature_bits)
        return allowed and math.prod(shape) <= _FEW_FEATURES

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.features * self.dim > MAX_WEIGHTS:
            raise ThermoHDError(
                f"the gaussian basis allows {MAX_WEIGHTS:,} weights, not {self.features} features "
                f"x {self.dim} dimensions: lower --dim or use --basis hadamard"
            )

    @property
    def reads(self) -> int:
        return self.features

    @property
    def norm(self) -> float:
        return math.sqrt(self.features) * float(WEIGHTS.std())

    @property
    def bound(self) -> int:
        return FULL_SCALE * int(WEIGHTS.max()) * self.features

    def project(self, x: Array, seed: int, /) -> Array:
        return np.asarray(x @ _weights(self, seed), x.dtype if x.dtype.kind == "f" else np.int32)

    def matrix(self, seed: int, /, dim: int | None = None) -> Array:
        return _weights(self, seed)[:, :dim].astype(np.int8)


@lru_cache(maxsize=1)
def _weights(projection: GaussianProjection, seed: int) -> Array:
    """Return the weights, (features, dim), as floats in which BLAS sums them exactly."""
    dtype = exact_float(projection.bound)
    weights = np.empty((projection.features, projection.steps * projection.points), dtype)
    features = np.arange(projection.features)[:, None]
    for block in blocks(*weights.shape):
        word = words(key_of(seed), np.arange(projection.steps), features[block])
        weights[block] = WEIGHTS[word.astype("<u4").view(np.uint8) % len(WEIGHTS)]
    return weights[:, : projection.dim]
