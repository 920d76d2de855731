"""The pseudo-random generator that defines every generated basis.

A 32-bit word is a function of a key and a counter alone, so any folding can ask for any word. The
golden model and the circuit both call `feistel` and `field`, which take NumPy arrays or Amaranth
values of the right width. Saved models depend on every constant here.
"""

import math
from typing import Any, cast

import numpy as np

from .arrays import Array

# The first 16 fraction bits of the square roots of the first nine primes.
ROUND_CONSTANTS = (0x6A09, 0xBB67, 0x3C6E, 0xA54F, 0x510E, 0x9B05, 0x1F83, 0x5BE0, 0xCBBB)
#: The fractional parts of this number's multiples spread as evenly as any sequence can.
GOLDEN_SECTION = (5**0.5 - 1) / 2


def golden_hop(places: int) -> int:
    """Return a stride that visits all of so many `places` in a ring, and spreads any run evenly.

    It is near the golden section of `places`, and shares no factor with it.
    """
    hops = range(round(GOLDEN_SECTION * places), 2 * places + 1)
    return next(hop for hop in hops if math.gcd(hop, places) == 1)


def rotate[Bits: Any](value: Bits, amount: int, width: int) -> Bits:
    """Rotate `value`, which has `width` bits, left by `amount`."""
    amount %= width
    if hasattr(value, "rotate_left"):
        return cast(Bits, value.rotate_left(amount))
    return cast(Bits, (value << amount | value >> (width - amount)) & ((1 << width) - 1))


def feistel[Bits: Any](high: Bits, low: Bits, constant: Any) -> tuple[Bits, Bits]:
    """Apply one round of the Simon cipher to two 16-bit halves. It takes one LUT for each bit."""
    mixed = rotate(high, 1, 16) & rotate(high, 8, 16) ^ rotate(high, 2, 16)
    return low ^ mixed ^ constant, high


def words(key: int, high: Array | int, low: Array | int) -> Array:
    """Return the 32-bit words for the 16-bit counters `high` and `low`, broadcast together."""
    halves = np.asarray(high, np.uint32) ^ (key >> 16), np.asarray(low, np.uint32) ^ (key & 0xFFFF)
    for constant in ROUND_CONSTANTS:
        halves = feistel(*halves, constant)
    return np.asarray(halves[0] << 16 | halves[1], np.uint32)


def key_of(seed: int) -> int:
    """Return the key for a user's seed. It is mixed so that nearby seeds share no words."""
    return int(words(0, seed >> 16, seed & 0xFFFF))


def field[Bits: Any](word: Bits, bank: int) -> Bits:
    """Derive from `word` a different word for each of 32 banks. It takes one LUT for each bit."""
    a, b, c, d = (rotate(word, m * bank + k, 32) for m, k in ((1, 0), (5, 7), (9, 13), (13, 22)))
    mixed: Bits = a ^ b ^ c & d
    return mixed
