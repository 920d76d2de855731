"""Recognising samples that are copies of each other, by a hash of their values."""

import hashlib

import numpy as np

from thermohd.golden.arrays import Array, blockwise

from .samples import is_text

#: A model remembers this many hashes at most. Beyond that it keeps the smallest, a fair sample.
MAX_REMEMBERED = 1 << 17
#: With fewer different samples than this, repeats are the nature of the data and not copies.
_LEAST_DISTINCT = 20
#: So is a sample that makes up over this share of its class, such as a sensor's reading at rest.
_COMMON_SHARE = 0.25


def sample_hashes(x: Array) -> Array:
    """Return a 64-bit hash of each raw sample. Numbers are hashed in single precision."""
    if is_text(x):
        lines = (line.encode(errors="replace") for line in x.tolist())
        digests = b"".join(hashlib.blake2b(line, digest_size=8).digest() for line in lines)
        return np.frombuffer(digests, "<u8")
    width = x[:1].size
    multipliers = np.frombuffer(hashlib.shake_128(b"thermohd").digest(8 * width), "<u8") | 1

    def hashed(block: Array) -> Array:
        with np.errstate(over="ignore"):
            # Adding zero gives both zeros the same bits.
            values = np.add(block.reshape(len(block), width), 0, dtype=np.float32, order="C")
        values[np.isnan(values)] = np.nan
        return np.asarray(values.view(np.uint32) @ multipliers)

    return blockwise(hashed, x, 8 * width)


def remembered(*hashes: Array) -> Array:
    """Return the hashes that a model keeps of the samples that it learnt from, sorted."""
    joined = np.concatenate(hashes)
    if len(joined) > 4 * MAX_REMEMBERED:
        joined = np.partition(joined, 4 * MAX_REMEMBERED)[: 4 * MAX_REMEMBERED]
    return np.unique(joined)[:MAX_REMEMBERED]


def originals(hashes: Array, y: Array) -> Array | None:
    """Return for each sample the index of the first one with its hash, which may be itself.

    The result is None if no sample is a copy. `y` has the samples' class indices.
    """
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated) or len(hashes) - len(repeated) < _LEAST_DISTINCT:
        return None
    # A table of the hashes' top bits rules out most samples far faster than a search would.
    suspect = np.zeros(1 << 22, bool)
    suspect[repeated >> 42] = True
    rows = np.flatnonzero(suspect[hashes >> 42])
    _, first, group, sizes = np.unique(
        hashes[rows], return_index=True, return_inverse=True, return_counts=True
    )
    first = rows[first]
    copied = (sizes > 1) & (sizes <= np.maximum(_COMMON_SHARE * np.bincount(y)[y[first]], 2))
    if not copied.any():
        return None
    result = np.arange(len(hashes), dtype=np.int32)
    result[rows[copied[group]]] = first[group[copied[group]]]
    return result
