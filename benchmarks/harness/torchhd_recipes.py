"""The TQHD paper's encoders from Torchhd's own parts: the peer, and a control."""

import numpy as np
import torch
import torchhd
from torchhd import embeddings


def record(features, dim, low, high):
    ids, levels = (
        embeddings.Random(features, dim),
        embeddings.Thermometer(10, dim, low=low, high=high),
    )
    return lambda x: torchhd.multiset(torchhd.bind(ids.weight, levels(x)))


def ngram(dim):
    symbols = embeddings.Random(256, dim)
    return lambda x: torchhd.ngrams(symbols(x), 3)


def spatiotemporal(dim):
    ids, levels = embeddings.Random(4, dim), embeddings.Level(21, dim, low=0, high=20)
    return lambda x: torchhd.ngrams(
        torchhd.multiset(torchhd.bind(ids.weight, levels(x[:, ::51]))), 4
    )


@torch.inference_mode()
def encode(encoder, x, batch):
    x = torch.as_tensor(x, dtype=torch.long if x.dtype == np.int64 else torch.float32)
    return torch.cat([encoder(part) for part in x.split(batch)]).numpy()
