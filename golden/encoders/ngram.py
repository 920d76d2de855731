"""The n-gram encoder for text: products of permuted symbol vectors, all summed."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.inputs.samples import is_text
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.options import MAX_NGRAM, OptionValues
from thermohd.golden.prng import key_of, rotate, words

from .base import Encoder


@dataclass(frozen=True, kw_only=True)
class Ngram(Encoder):
    """An encoder whose sample is `features` bytes of UTF-8, each of which is one symbol.

    Bit p of the generator's word for (step, symbol) is set where the symbol's vector is -1 in
    dimension 32 x step + p. The permutation rotates each step's 32 dimensions by one place.
    """

    kind = "ngram"
    names = ("ngram",)
    #: The defaults are the TQHD paper's.
    own_options: ClassVar[dict[str, Any]] = {"ngram": 3, "length": 128}
    allowed_points = (32,)
    reads_text = True
    reads_flat_rows = False

    points: int = 32
    ngram: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("the n-gram size", self.ngram, 1, min(MAX_NGRAM, self.features))

    @classmethod
    def defaults(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        length = options.length or cls.own_options["length"]
        return cls.own_options | {"ngram": min(cls.own_options["ngram"], length)}

    @classmethod
    def own_fields(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        return {"features": options.length, "ngram": options.ngram}

    def fit_scaler(self, features: Array, options: OptionValues, channels: int | None) -> Scaler:
        """Leave the bytes as they are."""
        return Scaler.identity(self.features)

    @property
    def bound(self) -> int:
        """The number of n-grams in a sample."""
        return self.features - self.ngram + 1

    def arrange(self, x: Array) -> Array:
        """Collapse each line's spaces, and cut or repeat it to the length of a sample."""
        if not is_text(x):
            raise ThermoHDError("the ngram encoder reads text, but the data is numbers")
        length, symbols = self.features, bytearray()
        for number, line in enumerate(x.tolist(), 1):
            text = " ".join(unicodedata.normalize("NFC", line).split()).encode(errors="replace")
            if not text:
                raise ThermoHDError(f"sample {number} has no text")
            symbols += (text * (length // len(text) + 1))[:length]
        return np.frombuffer(symbols, np.int8).reshape(len(x), length)

    def encode(self, x: Array, seed: int, /) -> Array:
        tables, grams = _symbol_vectors(self, seed), self.bound

        def total(block: Array) -> Array:
            symbols = block.T.astype(np.uint8).astype(np.intp)
            products = tables[0].take(symbols[:grams], axis=0)
            for place in range(1, self.ngram):
                products ^= tables[place].take(symbols[place : place + grams], axis=0)
            # The doubling may wrap on the way, but the result fits.
            ones = np.zeros((len(block), self.dim), self.dtype)
            for plane in reversed(_count_ones(products)):
                ones += ones
                ones += np.unpackbits(plane.view(np.uint8), 1, self.dim, "little").view(np.int8)
            return np.asarray(grams - ones - ones)

        return blockwise(total, x, 4 * grams * self.steps)


@lru_cache(maxsize=1)
def _symbol_vectors(encoder: Ngram, seed: int) -> Array:
    """Return each symbol's packed vector, permuted for each place in an n-gram: (n, 256, steps)."""
    vectors = words(key_of(seed), np.arange(encoder.steps), np.arange(256)[:, None])
    return np.stack([rotate(vectors, n, 32) for n in reversed(range(encoder.ngram))]).astype("<u4")


def _count_ones(rows: Array) -> list[Array]:
    """Count the ones at each bit position down the first axis, with carry-save adders.

    The counts are returned as packed bit planes, the lowest first. `rows` is overwritten.
    """
    carries = []
    while third := len(rows) // 3:
        a, b, c = (rows[n * third : (n + 1) * third] for n in range(3))
        b ^= a
        both = (c ^ a) & b
        c ^= b
        a ^= both
        carries.append(a)
        rows = rows[2 * third :]
    if len(rows) == 2:
        carries.append(rows[:1] & rows[1:])
        rows = rows[:1] ^ rows[1:]
    return [rows[0], *(_count_ones(np.concatenate(carries)) if carries else [])]
