"""The thermometer quantiser, TQHD.

A thermometer word of B bits is named by its *level*, which is the number of ones in it.
"""

from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_positive, require_range
from thermohd.golden.options import MAX_BITS, OptionValues

from .hamming import hamming, pack


def quantize(values: Array, thresholds: Array) -> Array:
    """Return the levels of `values`: the number of thresholds that each value exceeds.

    A value that equals a threshold does not exceed it. The thresholds have the shape (B,), or (B,
    n, 1) if each row has its own.
    """
    levels = np.zeros_like(values, np.uint8)
    for threshold in thresholds.tolist() if thresholds.ndim == 1 else thresholds:
        levels += (values > threshold).view(np.uint8)
    return levels


def normalize(vectors: Array) -> Array:
    """Divide each row by its length. A row of zeros stays as it is."""
    vectors = np.asarray(vectors, np.float64)
    length = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(length > 0, length, 1))


def typical_deviation(hypervectors: Array) -> float:
    """Return the mean of the rows' root mean squares, which is the chip's fixed scale.

    The paper normalises each query by its own length. The chip uses this one scale in place of
    that.
    """
    return float(np.sqrt(np.square(hypervectors, dtype=np.float64).mean(axis=1)).mean())


@dataclass(frozen=True, kw_only=True)
class TQHD:
    """The thermometer quantiser of Vieira, Castrillon and Beck.

    A value is rounded to the nearest of a few evenly spaced *poles*, or to the lower of two equally
    near ones. The negative poles get the first thermometer words, the positive poles the last, and
    a pole at zero the middle word.

    Parameters
    ----------
    bits
        B, the number of bits in a word.
    poles
        I, the number of poles, from 2 to B + 1. An odd number needs an even B.
    first_pole
        The position of the outermost poles, in standard deviations either side of zero.

    Examples
    --------
    >>> import thermohd
    >>> thermohd.TQHD(bits=3, poles=4).thresholds(deviation=3.0).tolist()
    [-2.0, 0.0, 2.0]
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
        """Make the quantiser that the training options describe.

        Parameters
        ----------
        options
            The options, of which `bits`, `poles` and `first_pole` count.

        Returns
        -------
        TQHD
        """
        poles = options.bits + 1 if options.poles is None else options.poles
        return cls(bits=options.bits, poles=poles, first_pole=options.first_pole)

    def thresholds(self, deviation: float) -> Array:
        """Return the thresholds between the poles.

        Parameters
        ----------
        deviation
            The standard deviation of the values that will be quantised.

        Returns
        -------
        ndarray
            B ascending thresholds. One repeats where neighbouring poles are several bits apart.
        """
        half = self.poles // 2
        middle = [self.bits // 2] * (self.poles % 2)
        levels = [*range(half), *middle, *range(self.bits + 1 - half, self.bits + 1)]
        midpoints = (2 * np.arange(1, self.poles) - self.poles) / (self.poles - 1)
        return np.repeat(midpoints * self.first_pole * deviation, np.diff(levels))

    def fitted(self, class_vectors: Array) -> Array:
        """Return the thresholds for unit vectors, as the paper sets them.

        Parameters
        ----------
        class_vectors
            The class vectors, (L, D). Once normalised, they give the standard deviation.

        Returns
        -------
        ndarray
            B ascending thresholds.
        """
        return self.thresholds(float(normalize(class_vectors).std(ddof=1)))

    def fixed(self, hypervectors: Array, value_bits: int) -> Array:
        """Return the chip's integer thresholds.

        Parameters
        ----------
        hypervectors
            Typical queries, (n, D), which give the scale.
        value_bits
            The width of a signed dimension, to which the thresholds saturate.

        Returns
        -------
        ndarray
            B ascending integers.
        """
        deviation, limit = typical_deviation(hypervectors), 1 << (value_bits - 1)
        return np.floor(self.thresholds(deviation)).clip(-limit, limit - 1).astype(np.int32)

    def levels(self, vectors: Array, class_vectors: Array) -> Array:
        """Normalise and quantise hypervectors, as the paper does.

        Parameters
        ----------
        vectors
            The hypervectors to quantise, (n, D).
        class_vectors
            The class vectors, (L, D), which set the thresholds.

        Returns
        -------
        ndarray
            The levels, (n, D), from 0 to B.
        """
        # Scaling the thresholds instead leaves integers as they are, which is several times faster.
        vectors = np.asarray(vectors)
        squares = np.einsum("nd,nd->n", vectors, vectors, dtype=np.float64)
        limits = self.fitted(class_vectors)[:, None] * np.sqrt(np.where(squares > 0, squares, 1))
        if vectors.dtype.kind == "i" and vectors.min(initial=0) > np.iinfo(vectors.dtype).min:
            limits = np.floor(limits).clip(-np.iinfo(vectors.dtype).max - 1, vectors.max(initial=0))
            limits = limits.astype(vectors.dtype)
        return quantize(vectors, limits[..., None])

    def distances(self, queries: Array, class_vectors: Array) -> Array:
        """Search the classes as the paper does.

        Parameters
        ----------
        queries
            Floating-point hypervectors, (n, D).
        class_vectors
            The class vectors, (L, D).

        Returns
        -------
        ndarray
            The Hamming distances, (n, L), between their thermometer words.
        """
        words = (pack(self.levels(v, class_vectors), self.bits) for v in (queries, class_vectors))
        return hamming(*words)
