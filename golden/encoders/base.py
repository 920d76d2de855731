"""What every encoder is: a map from int8 features to signed integers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import require_choice, require_range
from thermohd.golden.inputs.samples import flattened
from thermohd.golden.inputs.scaling import FULL_SCALE
from thermohd.golden.memory.thermometer import quantize

MAX_FEATURES = 65_536
#: The limit for an encoder that never holds a whole sample.
MAX_STREAMED = 1 << 20
MAX_DIM = 65_536
#: The most features x dimensions for an encoder whose basis the golden model writes out.
MAX_WEIGHTS = 1 << 28


@dataclass(frozen=True)
class TableSpec:
    """The shape, type and range of an array of integers that a model stores for its encoder."""

    shape: tuple[int, ...]
    dtype: str
    low: int
    high: int

    def fitted(self, values: Array) -> Array:
        return np.asarray(np.rint(values).clip(self.low, self.high), self.dtype)


@dataclass(frozen=True, eq=False)
class Tables:
    """The basis of an encoder that stores arrays."""

    seed: int
    arrays: Mapping[str, Array]


@dataclass(frozen=True, kw_only=True)
class Encoder(ABC):
    """From `features` int8 values to `dim` integers, in `steps` of `points` dimensions each.

    An encoder holds only what shapes its circuit. The `basis` that its methods take is loadable:
    a seed, or `Tables` if it has `tables`.
    """

    kind: ClassVar[str]
    allowed_points: ClassVar[tuple[int, ...]]
    #: Whether the papers' floating-point model has exactly the chip's hypervectors.
    exact: ClassVar[bool] = True
    most_features: ClassVar[int] = MAX_FEATURES
    trained_elsewhere: ClassVar[bool] = False

    features: int
    dim: int
    points: int

    def __post_init__(self) -> None:
        require_range("the number of features", self.features, 1, self.most_features)
        require_range("dim", self.dim, 1, MAX_DIM)
        require_choice(f"points of the {self.kind} encoder", self.points, self.allowed_points)

    def settings(self) -> dict[str, Any]:
        """Return the values that, with `kind`, are enough to make this encoder again."""
        return asdict(self)

    def resized(self, dim: int) -> Self:
        """Return the same encoder with `dim` dimensions."""
        return replace(self, dim=dim)

    @property
    def steps(self) -> int:
        return math.ceil(self.dim / self.points)

    @property
    def input_range(self) -> tuple[int, int]:
        """The lowest and highest input; others saturate."""
        return -FULL_SCALE, FULL_SCALE - 1

    @property
    @abstractmethod
    def bound(self) -> int:
        """No sum is larger in magnitude, whatever the input."""

    @property
    def value_bits(self) -> int:
        """The width of an encoded dimension, sign included."""
        return self.bound.bit_length() + 1

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest type that holds any sum."""
        return np.min_scalar_type(-self.bound - 1)

    @property
    def tables(self) -> dict[str, TableSpec]:
        return {}

    def arrange(self, x: Array) -> Array:
        """The features, (n, features), that the host takes from checked raw samples."""
        return flattened(x, self.features)

    @abstractmethod
    def encode(self, x: Array, basis: Any, /) -> Array:
        """Hypervectors, (n, dim), of int8 samples, (n, features)."""

    def quantized(self, x: Array, basis: Any, thresholds: Array, /) -> Array:
        """The thermometer levels of those hypervectors."""
        return quantize(self.encode(x, basis), thresholds)

    def reference(self, scaled: Array, basis: Any, /) -> Array:
        """The floating-point model's hypervectors, from scaled features that are not rounded."""
        return self.encode(np.rint(scaled).clip(*self.input_range).astype(np.int8), basis)

    def worst_case_signs(self, basis: Any, /) -> Array:
        """Features to set high, with the rest low, for an extreme first dimension."""
        return np.resize([True, False], self.features)
