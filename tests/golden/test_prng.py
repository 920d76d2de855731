import math

import numpy as np

from thermohd.golden.prng import ROUND_CONSTANTS, feistel, field, key_of, words


def test_round_reproduces_the_published_simon32_64_vector():
    def right(x, n):
        return (x >> n | x << (16 - n)) & 0xFFFF

    z0 = "11111010001001010110000111001101111101000100101011000011100110"
    keys = [0x0100, 0x0908, 0x1110, 0x1918]
    for i in range(28):
        t = right(keys[i + 3], 3) ^ keys[i + 1]
        keys.append(0xFFFC ^ int(z0[i]) ^ keys[i] ^ t ^ right(t, 1))
    state = 0x6565, 0x6877
    for key in keys:
        state = feistel(*state, key)
    assert state == (0xC69B, 0xE9BB)


def test_constants_are_the_square_roots_they_claim_to_be():
    primes = (2, 3, 5, 7, 11, 13, 17, 19, 23)
    assert tuple(math.isqrt(p << 32) & 0xFFFF for p in primes) == ROUND_CONSTANTS


def test_bits_of_consecutive_counters_are_balanced_and_uncorrelated():
    word = words(key_of(0), 0, np.arange(4096))
    signs = 1.0 - 2 * (word[:, None] >> np.arange(32) & 1)
    neighbours = np.hstack([signs[:-1], signs[1:]])
    assert np.abs(signs.mean(axis=0)).max() < 0.07
    assert np.abs(np.corrcoef(neighbours.T) - np.eye(64)).max() < 0.1


def test_banks_get_uncorrelated_signs():
    word = words(key_of(5), 0, np.arange(4096))
    signs = np.stack([field(word, bank) >> 31 for bank in range(32)])
    assert np.abs(np.corrcoef(signs) - np.eye(32)).max() < 0.1


def test_neighbouring_seeds_share_no_words():
    sets = [set(words(key_of(seed), 0, np.arange(1000)).tolist()) for seed in range(8)]
    assert len(set.union(*sets)) == 8000
