"""The integer generator that defines every pseudo-random basis.

A 32-bit word is a function of a key and a counter alone, so any folding can ask for any word.
`feistel` and `field` take NumPy arrays or Amaranth values of the right width: the
golden model and the circuit both call them. Saved models depend on every constant.
"""

from typing import Any, cast

import numpy as np

from .arrays import Array

# The first 16 fraction bits of the square roots of the first nine primes.
ROUND_CONSTANTS = (0x6A09, 0xBB67, 0x3C6E, 0xA54F, 0x510E, 0x9B05, 0x1F83, 0x5BE0, 0xCBBB)
#: Its multiples, less their whole parts, spread as evenly as any sequence can.
GOLDEN_SECTION = (5**0.5 - 1) / 2


def rotate[Bits: Any](value: Bits, amount: int, width: int) -> Bits:
    """`value`, of `width` bits, rotated left."""
    amount %= width
    if hasattr(value, "rotate_left"):
        return cast(Bits, value.rotate_left(amount))
    return cast(Bits, (value << amount | value >> (width - amount)) & ((1 << width) - 1))


def feistel[Bits: Any](high: Bits, low: Bits, constant: Any) -> tuple[Bits, Bits]:
    """One round of the Simon cipher on two 16-bit halves: one 4-input LUT a bit."""
    mixed = rotate(high, 1, 16) & rotate(high, 8, 16) ^ rotate(high, 2, 16)
    return low ^ mixed ^ constant, high


def words(key: int, high: Array | int, low: Array | int) -> Array:
    """The words for the counters `high` and `low` (16 bits each, broadcast together)."""
    halves = np.asarray(high, np.uint32) ^ (key >> 16), np.asarray(low, np.uint32) ^ (key & 0xFFFF)
    for constant in ROUND_CONSTANTS:
        halves = feistel(*halves, constant)
    return np.asarray(halves[0] << 16 | halves[1], np.uint32)


def key_of(seed: int) -> int:
    """The key for a user's seed. Mixing keeps neighbouring seeds from sharing words."""
    return int(words(0, seed >> 16, seed & 0xFFFF))


def field[Bits: Any](word: Bits, bank: int) -> Bits:
    """A different 32-bit word for each of 32 banks, made from one: one 4-input LUT a bit."""
    a, b, c, d = (rotate(word, m * bank + k, 32) for m, k in ((1, 0), (5, 7), (9, 13), (13, 22)))
    mixed: Bits = a ^ b ^ c & d
    return mixed
