"""A front end for textures and vibration, whose patterns have no fixed position."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from thermohd.golden.arrays import Array, blockwise, exact_float
from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.inputs.samples import flattened
from thermohd.golden.inputs.scaling import FULL_SCALE

from .base import MAX_STREAMED, Encoder, Tables, TableSpec
from .hadamard import HadamardProjection, hadamard_matrix
from .prng import words

FRAMINGS = ("frames", "patches")
FRAME_SIZES = (32, 64, 128)
MAX_BLOCKS = 8
MAX_ENERGIES = 4096
#: A frame is a few rows of this many values.
ROW = 8

LOG_FRACTION_BITS = 5
LOG_BITS = 5 + LOG_FRACTION_BITS
GAIN_BITS = 10
GAIN_FRACTION_BITS = 5


@dataclass(frozen=True, kw_only=True)
class Framed(Encoder):
    """Frames through one shared projection, bundled over the sample, and then a Hadamard encoder.

    The raw sample is a signal of `shape` (instants, channels), or (channels, instants) if
    `transposed`, or an image of (height, width, colours). The chip gets `rows` rows; in each, a
    channel after another has its `columns` x 8 values. A signal has one column, so its frames
    start every 8 instants. An image's patches do not overlap.

    Each frame of `frame` values goes through `blocks` Hadamard transforms, all but the first after
    fixed sign flips. An output's magnitudes, summed over a channel's frames, are one *energy*. The
    logarithms of those, less `centres` and times `gains`, are the features of `inner`.
    """

    kind = "framed"
    allowed_points = HadamardProjection.allowed_points
    most_features = MAX_STREAMED

    activation: str = "rff"
    shift: int = 0
    shape: tuple[int, ...]
    transposed: bool = False
    frame: int
    blocks: int

    @classmethod
    def of(cls, *, shape: tuple[int, ...], frame: int, **fields: Any) -> Self:
        """With the number of features that follows from the rest."""
        if len(shape) == 3:
            features = (shape[0] - shape[0] % (frame // ROW)) * (shape[1] // ROW) * shape[2]
        else:
            channels, instants = shape if fields.get("transposed") else shape[::-1]
            features = instants // ROW * channels
        return cls(features=max(features, 1) * ROW, shape=shape, frame=frame, **fields)

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(self.shape))
        require_range("the axes of a framed sample", len(self.shape), 2, 3)
        require_choice("the frame", self.frame, FRAME_SIZES)
        require_range("blocks", self.blocks, 1, MAX_BLOCKS)
        super().__post_init__()
        if not self.columns or self.features % self.row_values or self.rows < self.height:
            raise ThermoHDError(f"a sample of {self.shape} has no whole frame of {self.frame}")
        require_range("channels x blocks x frame", self.energies, 1, MAX_ENERGIES)
        _ = self.inner  # Building it checks the other fields.

    @property
    def channels(self) -> int:
        return self.shape[0 if self.transposed else -1]

    @property
    def columns(self) -> int:
        return self.shape[1] // ROW if len(self.shape) == 3 else 1

    @property
    def row_values(self) -> int:
        return self.channels * self.columns * ROW

    @property
    def rows(self) -> int:
        return self.features // self.row_values

    @property
    def height(self) -> int:
        """Rows in a frame."""
        return self.frame // ROW

    @property
    def stride(self) -> int:
        """Rows from one strip of frames to the next."""
        return self.height if len(self.shape) == 3 else 1

    @property
    def strips(self) -> int:
        return (self.rows - self.height) // self.stride + 1

    @property
    def energies(self) -> int:
        return self.channels * self.blocks * self.frame

    @property
    def energy_bits(self) -> int:
        return (FULL_SCALE * self.frame * self.strips * self.columns).bit_length()

    @cached_property
    def inner(self) -> HadamardProjection:
        size: dict[str, Any] = {"features": self.energies, "dim": self.dim, "points": self.points}
        return HadamardProjection(activation=self.activation, shift=self.shift, **size)

    @property
    def bound(self) -> int:
        return self.inner.bound

    @property
    def value_bits(self) -> int:
        return self.inner.value_bits

    @property
    def tables(self) -> dict[str, TableSpec]:
        return {
            "centres": TableSpec((self.energies,), "<u2", 0, (1 << LOG_BITS) - 1),
            "gains": TableSpec((self.energies,), "<u2", 0, (1 << GAIN_BITS) - 1),
        }

    def arrange(self, x: Array) -> Array:
        """Rows and columns that fill no frame are left out."""
        x = flattened(x, math.prod(self.shape)).reshape(len(x), *self.shape)
        if len(self.shape) == 2:
            x = (x.swapaxes(1, 2) if self.transposed else x)[:, : self.rows * ROW]
            x = x.reshape(len(x), self.rows, ROW, self.channels)
        return x[:, : self.rows, : self.columns * ROW].swapaxes(2, 3).reshape(len(x), -1)

    def logarithms(self, x: Array) -> Array:
        """Of the energies, (n, `energies`), of int8 samples."""
        matrix = _matrix(self.frame, self.blocks)

        def of_block(block: Array) -> Array:
            grid = block.reshape(len(block), self.rows, self.channels, self.columns, ROW)
            strips = np.lib.stride_tricks.sliding_window_view(grid, self.height, axis=1)
            frames = strips[:, :: self.stride].transpose(0, 2, 1, 3, 5, 4).astype(np.float32, "C")
            outputs = frames.reshape(-1, self.frame) @ matrix
            magnitudes = np.abs(outputs, out=outputs).reshape(
                len(block), self.channels, self.strips * self.columns, matrix.shape[1]
            )
            exact = exact_float(1 << self.energy_bits)
            return log2(magnitudes.sum(axis=2, dtype=exact).reshape(len(block), self.energies))

        return blockwise(of_block, x, 4 * self.strips * self.columns * self.energies)

    def rescaled(self, logarithms: Array, tables: Tables) -> Array:
        """The int8 features of `inner`."""
        centred = logarithms.astype(np.int32) - tables.arrays["centres"]
        scaled = centred * tables.arrays["gains"] >> GAIN_FRACTION_BITS
        return np.asarray(scaled.clip(-FULL_SCALE, FULL_SCALE - 1), np.int8)

    def encode(self, x: Array, tables: Tables, /) -> Array:
        return self.inner.encode(self.rescaled(self.logarithms(x), tables), tables.seed)

    def quantized(self, x: Array, tables: Tables, thresholds: Array, /) -> Array:
        features = self.rescaled(self.logarithms(x), tables)
        return self.inner.quantized(features, tables.seed, thresholds)


def log2(values: Array) -> Array:
    """The place of the leading one, then the five bits after it. That of 0 is 0."""
    fraction, exponent = np.frexp(np.maximum(values, 1))
    steps = 1 << LOG_FRACTION_BITS
    return np.asarray((exponent - 2) * steps + np.floor(2 * steps * fraction), np.int16)


def flips(frame: int, blocks: int) -> Array:
    """Where a value is negated, (blocks, frame). The first block keeps brightness in one output."""
    block = np.arange(blocks)[:, None]
    return np.asarray((words(0, block, np.arange(frame)) & 1).astype(bool) & (block > 0))


@lru_cache
def _matrix(frame: int, blocks: int) -> Array:
    signs = np.where(flips(frame, blocks), -1, 1)
    return np.hstack([row[:, None] * hadamard_matrix(frame) for row in signs]).astype(np.float32)
