"""Stream payloads as arrays, and their comparison with the golden model."""

import math

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.model.model import Model, decide
from thermohd.rtl.core.argmin import result
from thermohd.rtl.core.model_port import ACCESS
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage


def sample_beats(design: Design, inputs: Array, filler: int = 0x55) -> Array:
    """Return the payloads that send `inputs` on the core's `samples` stream.

    Each beat is a row of 32-bit chunks. The unused lanes of a sample's last beat hold `filler`.
    """
    n, lanes, beats = len(inputs), design.folding.input_lanes, design.input_beats
    encoder = design.geometry.encoder
    features = np.full((n, beats * lanes), filler, np.uint8)
    features[:, : encoder.sample_bytes] = encoder.packed(inputs)
    payloads = np.zeros((n, beats, (lanes // 4 + 1) * 4), np.uint8)
    payloads[:, :, :lanes] = features.reshape(n, beats, lanes)
    payloads[:, -1, lanes] = 1  # The `last` flag follows the lanes.
    return payloads.reshape(n * beats, payloads.shape[2]).view("<u4")


def write_beats(image: MemoryImage) -> Array:
    """Return the payloads that load `image` over the core's `bus`, as rows of 32-bit chunks."""
    address, word = image.writes().astype("<u8").T
    payloads = address | word << ACCESS["word"].offset | 1 << ACCESS["write"].offset
    return np.asarray(payloads).view("<u4").reshape(-1, 2)


def read_beats(addresses: Array) -> Array:
    """Return the payloads that read `addresses` over the core's `bus`, as rows of 32-bit chunks."""
    return addresses.astype("<u8").view("<u4").reshape(-1, 2)


def split_results(design: Design, results: Array) -> tuple[Array, Array]:
    """Return the class indices and the margins in the payloads of the core's `results` stream."""
    label_bits = result(design.geometry).members["payload"].shape["label"].width
    return results & ((1 << label_bits) - 1), results >> label_bits


def distance_chunks(design: Design) -> int:
    """Return the number of 32-bit chunks in a payload of the core's `distances` monitor."""
    return math.ceil(design.folding.readout * design.geometry.distance_bits / 32)


def split_distances(design: Design, payloads: Array) -> Array:
    """Return the distances, (n, slots), in the monitor's payloads, given as rows of chunks."""
    lanes, width = design.folding.readout, design.geometry.distance_bits
    chunks = np.pad(payloads.astype(np.uint64), ((0, 0), (0, 1)))
    chunk, shift = np.divmod(np.arange(lanes, dtype=np.uint64) * width, 32)
    values = (chunks[:, chunk] | chunks[:, chunk + 1] << 32) >> shift & (1 << width) - 1
    by_sample = values.astype(np.uint32).reshape(-1, design.readout_beats * lanes)
    return np.asarray(by_sample[:, : design.geometry.classes])


def mismatched(
    design: Design, model: Model, inputs: Array, distances: Array, results: Array
) -> Array:
    """Return for each sample whether a distance, the class or the margin differs from `model`."""
    expected = model.distances(inputs)
    wrong_decisions = np.stack(decide(expected)) != np.stack(split_results(design, results))
    distances = distances[:, : len(model.labels)]
    return np.asarray((distances != expected).any(axis=1) | wrong_decisions.any(axis=0))
