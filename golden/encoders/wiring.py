"""Which features each step of a learnt projection reads.

A step reads one *word* of consecutive features from each of several banks. Word w is at address
w // banks of bank w % banks. The order of the features decides what a word holds, and saved models
depend on that order. The addresses are drawn once, before training, and are stored in the model.
"""

import math
from functools import lru_cache

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.prng import GOLDEN_SECTION, golden_hop

#: In an image of at least this many rows, a tile takes every second row, and so sees further.
_TALL = 16
#: A step's words are scattered about its centre by this share of its neighbourhood's side.
_SCATTER = 0.35


@lru_cache(maxsize=4)
def spread_order(features: int) -> Array:
    """Return an order in which each word holds features from all over the sample.

    Neighbouring features are often alike, so a word of them would tell less.
    """
    return np.arange(features) * golden_hop(features) % features


@lru_cache(maxsize=4)
def tile_order(features: int, width: int, word: int, banks: int) -> Array:
    """Return an order in which each word is a tile of an image with rows of `width` values.

    Neighbouring tiles go to different banks, so every bank has a tile near any point. The values of
    tiles that an edge cuts short come last.
    """
    tile_rows = 1 << (word.bit_length() - 1) // 2
    gap = 2 if features // width >= _TALL else 1
    row, column = np.divmod(np.arange(features), width)
    tile_row = row // (tile_rows * gap) * gap + row % gap
    tiles, tile_of, sizes = np.unique(
        tile_row * width + column // (word // tile_rows), return_inverse=True, return_counts=True
    )
    skew = 3 if banks > 4 else 2
    bank = np.where(sizes == word, (tiles % width + skew * (tiles // width)) % banks, banks)
    address = np.full(len(tiles), len(tiles))
    for number in range(banks):
        address[bank == number] = np.arange(np.count_nonzero(bank == number))
    return np.lexsort((tile_of, bank[tile_of], address[tile_of]))


def even_addresses(words: int, banks: int, steps: int, rng: np.random.Generator) -> Array:
    """Draw the addresses, (banks, steps), so that all the `words` are read about equally often."""
    addresses = np.zeros((banks, steps), int)
    for bank in range(min(banks, words)):
        depth = math.ceil((words - bank) / banks)
        sweeps = np.tile(np.arange(depth), (math.ceil(steps / depth), 1))
        addresses[bank] = rng.permuted(sweeps, axis=1).ravel()[:steps]
    return addresses


def local_addresses(
    order: Array, deviations: Array, word: int, banks: int, steps: int, rng: np.random.Generator
) -> Array:
    """Draw the addresses, (banks, steps), so that each step reads one neighbourhood of an image.

    `order` is the `tile_order`, and `deviations` is an image of how much each value varies. The
    neighbourhoods are spread evenly over the parts that vary.
    """
    words = math.ceil(len(order) / word)
    row, column = np.divmod(np.resize(order, (words, word)), deviations.shape[1])
    # A position is a complex number, so that a distance is an absolute value.
    positions = np.full(math.ceil(words / banks) * banks, np.inf, complex)
    positions[:words] = (row + 1j * column).mean(axis=1)

    def nearest(centres: Array) -> Array:
        distances = np.abs(positions - centres[:, None])
        distances += rng.normal(0, _SCATTER * math.sqrt(word * banks), distances.shape)
        return np.asarray(distances.reshape(len(centres), -1, banks).argmin(axis=1))

    return blockwise(nearest, _centres(deviations, steps, rng), len(positions)).T


def _centres(density: Array, count: int, rng: np.random.Generator) -> Array:
    """Return points, as row + column x i, that follow an image of `density` with no clumps."""
    within_rows = (density + 1e-6).cumsum(axis=1)
    down = within_rows[:, -1].cumsum()
    rows = np.searchsorted(down, (np.arange(count) + rng.random()) / count * down[-1])
    across = (np.arange(count) * GOLDEN_SECTION + rng.random()) % 1 * within_rows[rows, -1]
    return np.asarray(rows + 1j * (within_rows[rows] < across[:, None]).sum(axis=1))
