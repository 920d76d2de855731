"""The TQHD paper's encoders, built from Torchhd's parts to compare speed and accuracy with."""

import numpy as np
import torch
import torchhd
from torchhd import embeddings


def record(features, dim, low, high):
    """Return a record encoder with ten thermometer levels from `low` to `high`."""
    ids = embeddings.Random(features, dim)
    levels = embeddings.Thermometer(10, dim, low=low, high=high)
    return lambda x: torchhd.multiset(torchhd.bind(ids.weight, levels(x)))


def ngram(dim):
    """Return an encoder of the trigrams in a sequence of bytes."""
    symbols = embeddings.Random(256, dim)
    return lambda x: torchhd.ngrams(symbols(x), 3)


def spatiotemporal(dim):
    """Return the EMG encoder: four channels of 21 levels, at every 51st instant, as 4-grams."""
    ids, levels = embeddings.Random(4, dim), embeddings.Level(21, dim, low=0, high=20)
    return lambda x: torchhd.ngrams(
        torchhd.multiset(torchhd.bind(ids.weight, levels(x[:, ::51]))), 4
    )


@torch.inference_mode()
def encode(encoder, x, batch):
    """Encode the NumPy array `x` in batches, and return the hypervectors as a NumPy array."""
    x = torch.as_tensor(x, dtype=torch.long if x.dtype == np.int64 else torch.float32)
    return torch.cat([encoder(part) for part in x.split(batch)]).numpy()
