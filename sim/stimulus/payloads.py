"""Stream payloads as arrays, and their comparison with the golden model."""

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.model.model import Model, decide
from thermohd.rtl.core.argmin import result
from thermohd.rtl.core.model_port import ACCESS
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage


def sample_beats(design: Design, inputs: Array, filler: int = 0x55) -> Array:
    """The payloads of `samples`, a row of 32-bit chunks each. Unused lanes hold `filler`."""
    n, lanes, beats = len(inputs), design.folding.input_lanes, design.input_beats
    features = np.full((n, beats * lanes), filler, np.int8)
    features[:, : inputs.shape[1]] = inputs
    payloads = np.zeros((n, beats, (lanes // 4 + 1) * 4), np.int8)
    payloads[:, :, :lanes] = features.reshape(n, beats, lanes)
    payloads[:, -1, lanes] = 1
    return payloads.reshape(n * beats, payloads.shape[2]).view("<u4")


def write_beats(image: MemoryImage) -> Array:
    """The payloads of `bus` that load `image`, a row of 32-bit chunks each."""
    address, word = image.writes().astype("<u8").T
    payloads = address | word << ACCESS["word"].offset | 1 << ACCESS["write"].offset
    return np.asarray(payloads).view("<u4").reshape(-1, 2)


def read_beats(addresses: Array) -> Array:
    """Likewise, those that read `addresses`."""
    return addresses.astype("<u8").view("<u4").reshape(-1, 2)


def split_results(design: Design, results: Array) -> tuple[Array, Array]:
    """Class indices and margins from the payloads of `results`."""
    label_bits = result(design.geometry).members["payload"].shape["label"].width
    return results & ((1 << label_bits) - 1), results >> label_bits


def mismatched(
    design: Design, model: Model, inputs: Array, distances: Array, results: Array
) -> Array:
    """For each sample, whether any distance, the class or the margin differs from the model's."""
    expected = model.distances(inputs)
    decisions = np.stack(decide(expected)) != np.stack(split_results(design, results))
    distances = distances[:, : len(model.labels)]
    return np.asarray((distances != expected).any(axis=1) | decisions.any(axis=0))
