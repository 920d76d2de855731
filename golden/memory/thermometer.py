"""Thermometer codes: the TQHD quantiser and the Hamming distance between its words.

A word of B bits is named by its level, the number of ones in it.
"""

from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_positive, require_range
from thermohd.golden.options import MAX_BITS, OptionValues

from .hamming import hamming, pack


def quantize(values: Array, thresholds: Array) -> Array:
    """Levels: how many thresholds each value exceeds. A value on a threshold stays below it.

    The thresholds are (B,), or (B, n, 1) for each row its own.
    """
    levels = np.zeros_like(values, np.uint8)
    for threshold in thresholds.tolist() if thresholds.ndim == 1 else thresholds:
        levels += (values > threshold).view(np.uint8)
    return levels


def normalize(vectors: Array) -> Array:
    """Rows divided by their length; a zero row stays zero."""
    vectors = np.asarray(vectors, np.float64)
    length = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(length > 0, length, 1))


def typical_deviation(hypervectors: Array) -> float:
    """The chip's fixed scale. Normalising would put a deviation at each row's root mean square."""
    return float(np.sqrt(np.square(hypervectors, dtype=np.float64).mean(axis=1)).mean())


@dataclass(frozen=True, kw_only=True)
class TQHD:
    """The quantiser of Vieira, Castrillon and Beck.

    `poles` (I) poles lie evenly from -`first_pole` to +`first_pole` deviations. A value takes the
    nearest, or the lower of two equally near. The negative poles get the first words of `bits`
    (B) bits, the positive ones the last, and a pole at zero the middle word.
    """

    bits: int
    poles: int
    first_pole: float = 1.0

    def __post_init__(self) -> None:
        require_range("bits", self.bits, 1, MAX_BITS)
        require_range(f"poles, with {self.bits} bits,", self.poles, 2, self.bits + 1)
        require_positive("the first pole", self.first_pole)
        if self.poles % 2 and self.bits % 2:
            raise ThermoHDError(
                f"{self.poles} poles cannot map symmetrically onto words of {self.bits} bits: "
                "an odd number of poles needs an even number of bits"
            )

    @classmethod
    def of(cls, options: OptionValues) -> TQHD:
        """Make the quantiser that the training `options` describe."""
        poles = options.bits + 1 if options.poles is None else options.poles
        return cls(bits=options.bits, poles=poles, first_pole=options.first_pole)

    def thresholds(self, deviation: float) -> Array:
        """B ascending thresholds; one repeats where neighbouring poles are several bits apart."""
        half = self.poles // 2
        middle = [self.bits // 2] * (self.poles % 2)
        levels = [*range(half), *middle, *range(self.bits + 1 - half, self.bits + 1)]
        midpoints = (2 * np.arange(1, self.poles) - self.poles) / (self.poles - 1)
        return np.repeat(midpoints * self.first_pole * deviation, np.diff(levels))

    def fitted(self, class_vectors: Array) -> Array:
        """The thresholds for unit vectors, on the scale of the normalised `class_vectors`."""
        return self.thresholds(float(normalize(class_vectors).std(ddof=1)))

    def fixed(self, hypervectors: Array, value_bits: int) -> Array:
        """The chip's integer thresholds, for queries like `hypervectors`."""
        deviation, limit = typical_deviation(hypervectors), 1 << (value_bits - 1)
        return np.floor(self.thresholds(deviation)).clip(-limit, limit - 1).astype(np.int32)

    def levels(self, vectors: Array, class_vectors: Array) -> Array:
        """Levels of `vectors`, each normalised, on the scale of the normalised `class_vectors`."""
        # Scaling the thresholds instead leaves integers as they are, which is several times faster.
        vectors = np.asarray(vectors)
        squares = np.einsum("nd,nd->n", vectors, vectors, dtype=np.float64)
        limits = self.fitted(class_vectors)[:, None] * np.sqrt(np.where(squares > 0, squares, 1))
        if vectors.dtype.kind == "i" and vectors.min(initial=0) > np.iinfo(vectors.dtype).min:
            limits = np.floor(limits).clip(-np.iinfo(vectors.dtype).max - 1, vectors.max(initial=0))
            limits = limits.astype(vectors.dtype)
        return quantize(vectors, limits[..., None])

    def distances(self, queries: Array, class_vectors: Array) -> Array:
        """The paper's similarity search: Hamming distances, (n, L), of floating-point vectors."""
        words = (pack(self.levels(v, class_vectors), self.bits) for v in (queries, class_vectors))
        return hamming(*words)
