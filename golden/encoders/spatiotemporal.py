"""The spatiotemporal encoder: a record of the channels at each instant, then n-grams over time."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.inputs.samples import flattened
from thermohd.golden.options import MAX_NGRAM, OptionValues

from .record import Record

_MOST_BITS = 32


@dataclass(frozen=True, kw_only=True)
class Spatiotemporal(Record):
    """An encoder whose sample is `length` instants, spread evenly over `window` rows.

    The features hold all the channels of one instant, and then those of the next. The permutation
    rotates each step's P dimensions by one place.
    """

    kind = "spatiotemporal"
    names = ("spatiotemporal",)
    #: The defaults are the TQHD paper's.
    own_options: ClassVar[dict[str, Any]] = Record.own_options | {
        "levels": 21,
        "level_vectors": "correlated",
        "ngram": 4,
        "length": 6,
    }
    allowed_points = (8, 16, 32)
    reads_flat_rows = False

    level_vectors: str = "correlated"
    ngram: int = 4
    length: int
    window: int

    def __post_init__(self) -> None:
        require_range("the window", self.window, 1, 1 << 24)
        require_range("the length, in instants of the window,", self.length, 1, self.window)
        require_range("the n-gram size", self.ngram, 1, min(MAX_NGRAM, self.length))
        if self.features % self.length:
            raise ThermoHDError(f"{self.features} features are not {self.length} whole instants")
        super().__post_init__()
        if self.value_bits > _MOST_BITS:
            raise ThermoHDError(
                f"{self.ngram}-grams of {self.channels} channels need {self.value_bits} bits, and "
                f"the limit is {_MOST_BITS}: lower --ngram"
            )

    @classmethod
    def defaults(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        """Return the defaults, shortened or lengthened to go with the window and the n-gram."""
        length = max(cls.own_options["length"], options.ngram or 0)
        length = min(length, shape[0]) if shape else length
        ngram = min(cls.own_options["ngram"], options.length or length)
        return cls.own_options | {"length": length, "ngram": ngram}

    @classmethod
    def point_choices(cls, options: OptionValues) -> tuple[int, ...]:
        # The permutation repeats after P places, and two n-grams must not overlap at both ends.
        return (8 if (options.ngram or 0) <= 4 else 16,)

    @classmethod
    def own_fields(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        if len(shape) < 2:
            raise ThermoHDError(
                "the spatiotemporal encoder needs windows: an array (samples, instants, channels), "
                "or a table with --window"
            )
        assert options.length
        return super().own_fields(options, shape) | {
            "features": options.length * math.prod(shape[1:]),
            "ngram": options.ngram,
            "length": options.length,
            "window": shape[0],
        }

    @property
    def channels(self) -> int:
        return self.features // self.length

    @property
    def banks(self) -> int:
        """The number of channels in a read, which never straddles two instants."""
        return math.gcd(self.channels, 4)

    @property
    def grams(self) -> int:
        """The number of n-grams in a sample."""
        return self.length - self.ngram + 1

    @property
    def bound(self) -> int:
        return self.grams * int(self.channels**self.ngram)

    def arrange(self, x: Array) -> Array:
        windows = flattened(x, self.window * self.channels).reshape(-1, self.window, self.channels)
        instants = np.arange(self.length) * (self.window - 1) // max(self.length - 1, 1)
        return windows[:, instants].reshape(len(x), self.features)

    def encode(self, x: Array, seed: int, /) -> Array:
        def total(block: Array) -> Array:
            by_instant = block.reshape(len(block), self.length, self.channels).swapaxes(0, 1)
            records = self.bind(by_instant.reshape(-1, self.channels), seed)
            records = records.reshape(self.steps, self.points, self.length, len(block))
            products = records[:, :, : self.grams]
            for place in range(1, self.ngram):
                products = np.roll(products, 1, axis=1) * records[:, :, place : place + self.grams]
            sums = products.sum(axis=2, dtype=self.dtype)
            return np.asarray(sums.reshape(self.steps * self.points, len(block))[: self.dim].T)

        return blockwise(total, x, self.dim * self.length)
