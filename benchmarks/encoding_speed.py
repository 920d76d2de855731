"""Time record and n-gram encoding beside Torchhd's, on the same samples and threads.

    python benchmarks/encoding_speed.py DATA_FOLDER

Needs the `benchmarks` extra. Exits with 1 if ThermoHD is under 10 times as fast.
"""

import argparse
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import thermohd
from harness import torchhd_recipes as peer
from harness.commands import Metric, check

SAMPLES = 1000
#: Torchhd gets the best of these batch sizes.
BATCHES = (1, 4, 16, 64)
CASES = {
    "isolet/isolet.npz": ("record", lambda dim: peer.record(617, dim, -1, 1)),
    "mnist/mnist.npz": ("record", lambda dim: peer.record(784, dim, 0, 255)),
    "languages": ("ngram", peer.ngram),
}


def samples_per_second(work, samples):
    """Return the samples per second of the fastest of three calls of `work`."""
    return samples / min(timeit.repeat(work, number=1, repeat=3))


def measure(data, encoder, make_peer, dim):
    """Time our `encoder`, and the Torchhd encoder that `make_peer` builds, at `dim` dimensions."""
    model = thermohd.train(data, encoder=encoder, training="centroid", dim=dim).model
    x = data.test.x[:SAMPLES]
    # ThermoHD starts from the raw samples, even text. Torchhd is given symbols as integers.
    ours = samples_per_second(lambda: model.encode(model.inputs(x)), len(x))
    coded = model.inputs(x).view(np.uint8).astype(np.int64) if encoder == "ngram" else x
    few = coded[: 128 * 1000 // dim]
    peer_rate = max(
        samples_per_second(partial(peer.encode, make_peer(dim), few, n), len(few)) for n in BATCHES
    )
    return [
        Metric("ThermoHD, samples/s", ours),
        Metric("Torchhd, samples/s", peer_rate),
        Metric("ratio", ours / peer_rate, at_least=10),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    threadpool_limits(arguments.threads)
    missed = False
    for name, (encoder, make_peer) in CASES.items():
        whole = thermohd.read(arguments.folder / name)
        data = thermohd.Dataset(whole.samples[:: len(whole.samples) // 500], whole.test[::5])
        for dim in (1000, 10_000):
            missed |= check(f"{encoder}, {name}, D={dim}", measure(data, encoder, make_peer, dim))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
