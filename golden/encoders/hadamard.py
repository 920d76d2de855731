"""The Hadamard basis, which makes P dimensions with only P log P additions."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from thermohd.golden.arrays import Array, transposed
from thermohd.golden.butterfly import butterfly, hadamard_matrix
from thermohd.golden.errors import require_range
from thermohd.golden.inputs.scaling import FULL_SCALE
from thermohd.golden.options import FEATURE_BITS, OptionValues
from thermohd.golden.prng import field, key_of, words

from .projection import PHASES, RandomProjection

#: The bit of a bank's field that gives its sign; the address offset comes from the low bits.
SIGN_BIT = 31


@dataclass(frozen=True, kw_only=True)
class HadamardProjection(RandomProjection):
    """A sparse projection by a P-point butterfly, over features picked from P banks.

    Feature j is at address j // P of bank j % P, and addresses past the last feature hold 0. A
    *read* takes one feature from each bank, flips some signs, and applies the butterfly.

    Reads are numbered through the whole sample, and fall into *sweeps* of `depth` reads. In a
    sweep, each bank counts through all its addresses from a pseudo-random start, so every feature
    is read equally often. The signs change with each sweep, unless several reads add up to one
    dimension: a step can then meet a feature in two sweeps, and the two must not cancel.
    """

    kind = "hadamard"
    allowed_points: ClassVar[tuple[int, ...]] = (2, 4, 8, 16, 32)
    allowed_feature_bits = FEATURE_BITS

    def __post_init__(self) -> None:
        super().__post_init__()
        # One read has to take at least a byte of the sample.
        require_range("points, with such narrow features,", self.points, self.features_per_byte, 32)

    @classmethod
    def point_choices(cls, options: OptionValues) -> tuple[int, ...]:
        return 8, 16, 32, 4

    @property
    def depth(self) -> int:
        """The number of addresses in a bank."""
        return math.ceil(self.features / self.points)

    @property
    def offset_bits(self) -> int:
        """The width of a sweep's start address: the most bits that always stay below `depth`."""
        return self.depth.bit_length() - 1

    @property
    def reads(self) -> int:
        return math.ceil(self.depth / self.steps)

    @property
    def norm(self) -> float:
        return math.sqrt(self.reads * self.features / self.depth)

    @property
    def bound(self) -> int:
        return FULL_SCALE * self.points * self.reads

    def project(self, x: Array, seed: int, /) -> Array:
        return self._sums(x, seed, np.result_type(x, np.int16, self.dtype))

    def wrapped(self, x: Array, seed: int, /) -> Array:
        return self._sums(x, seed, np.min_scalar_type((PHASES << self.shift) - 1))

    def _sums(self, x: Array, seed: int, dtype: np.dtype[Any]) -> Array:
        features, signs = _schedule(self, seed)
        # Samples run along the last axis, so that every operation is on long contiguous rows.
        banks = np.zeros((2, stored := self.depth * self.points, len(x)), dtype)
        banks[0, : self.features] = transposed(x)
        np.negative(banks[0], out=banks[1])
        values = banks.reshape(2 * stored, len(x)).take(features + stored * (signs < 0), axis=0)
        summed = values.sum(axis=1, dtype=dtype) if self.reads > 1 else values[:, 0]
        return butterfly(summed).reshape(self.steps * self.points, len(x))[: self.dim].T

    def matrix(self, seed: int, /, dim: int | None = None) -> Array:
        dim = dim or self.dim
        steps = math.ceil(dim / self.points)
        features, signs = (part[:steps] for part in _schedule(self, seed))
        rows = hadamard_matrix(self.points)
        matrix = np.zeros((self.depth * self.points, steps, self.points), np.int8)
        np.add.at(matrix, (features, np.arange(steps)[:, None, None]), signs[..., None] * rows)
        return matrix.reshape(len(matrix), -1)[: self.features, :dim]

    def schedule(self, seed: int) -> tuple[Array, Array]:
        """Return the feature that is read and its sign, for each (step, read, bank)."""
        count = np.arange(self.steps * self.reads).reshape(self.steps, -1)
        sweep, place = np.divmod(count, self.depth)
        word = words(key := key_of(seed), 0, sweep)
        starts = self.fields(word)
        signs = self.signs(starts if self.reads == 1 else self.fields(np.full_like(word, key)))
        address = (place[..., None] + starts % (1 << self.offset_bits)) % self.depth
        return address * self.points + np.arange(self.points), signs

    def fields(self, word: Array) -> Array:
        """Derive each bank's own word from a word of the generator, along a new last axis."""
        return np.stack([field(word, bank) for bank in range(self.points)], -1).astype(np.int64)

    @staticmethod
    def signs(fields: Array) -> Array:
        """Return the sign, +1 or -1, that each bank's word gives."""
        return (1 - 2 * (fields >> SIGN_BIT)).astype(np.int8)


@lru_cache(maxsize=4)
def _schedule(projection: HadamardProjection, seed: int) -> tuple[Array, Array]:
    """Cache `projection.schedule(seed)`, which every block of samples needs."""
    return projection.schedule(seed)
