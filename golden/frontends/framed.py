"""A front end for textures and vibration, whose patterns have no fixed position."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from thermohd.golden.arrays import Array, blockwise, exact_float
from thermohd.golden.butterfly import hadamard_matrix
from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.inputs.samples import flattened
from thermohd.golden.inputs.scaling import FULL_SCALE, Scaler
from thermohd.golden.inputs.shapes import image_shape, require_image, signal_shape
from thermohd.golden.options import FRAME_SIZES, MAX_BLOCKS, OptionValues
from thermohd.golden.prng import words
from thermohd.golden.tables import ChipTable, Tables, TableSpec

from .base import MAX_STREAMED, FrontEnd

MAX_ENERGIES = 4096
#: A frame is a few rows of this many values.
ROW = 8

LOG_FRACTION_BITS = 5
LOG_BITS = 5 + LOG_FRACTION_BITS
GAIN_BITS = 10
GAIN_FRACTION_BITS = 5

#: An input saturates at this many standard deviations, if the training data reaches that far.
_FULL_SCALE_DEVIATIONS = 6
#: A smaller image or a shorter signal has too few frames to describe a texture.
_LEAST_IMAGE_SIDE = 32
_LEAST_INSTANTS = 64
_MOST_CHANNELS = 64


@dataclass(frozen=True, kw_only=True)
class Framed(FrontEnd):
    """The energy of each Hadamard coefficient, summed over the frames of a sample.

    The raw sample is a signal of `shape` (instants, channels), or (channels, instants) if
    `transposed`, or an image of (height, width, colours). The chip receives `rows` rows. Within a
    row, each channel in turn has its `columns` x 8 values. A signal has one column, so a frame
    starts every 8 instants. The frames of an image are patches, which do not overlap.

    Each frame of `frame` values goes through `blocks` Hadamard transforms, all but the first after
    fixed sign flips. An *energy* is the magnitude of one coefficient, summed over the frames of
    one channel. The outputs are the logarithms of the energies, less `centres` and times `gains`.
    """

    kind = "framed"
    names = ("frames", "patches")
    own_options = ("frame", "blocks")

    transposed: bool = False
    frame: int
    blocks: int

    @classmethod
    def candidates(
        cls, options: OptionValues, shape: tuple[int, ...], explore: bool
    ) -> Iterator[dict[str, Any]]:
        image, (signal, transposed) = image_shape(shape, options.width), signal_shape(shape)
        channels, instants = signal if transposed else signal[::-1]
        size_given = bool(options.frame or options.blocks)
        framing = options.framing
        is_open = framing is None and (explore or size_given)

        large_image = image is not None and min(image[:2]) >= _LEAST_IMAGE_SIDE
        try_patches = is_open and large_image and options.scaling != "sensor"
        # An array that is plainly an image is not tried as a signal, but a flat row may be either.
        long_signal = instants >= _LEAST_INSTANTS and channels <= min(_MOST_CHANNELS, instants // 2)
        try_frames = is_open and (long_signal or (size_given and not try_patches))

        sizes = []
        if try_patches or framing == "patches":
            sizes += [("patches", 64, 1), ("patches", 64, 4)]
        if try_frames or framing == "frames":
            sizes += [("frames", 32, max(1, MAX_BLOCKS // channels)), ("frames", 64, 1)]
        for name, frame, blocks in sizes:
            frame, blocks = options.frame or frame, options.blocks or blocks
            yield {"framing": name, "frame": frame, "blocks": blocks}

    @classmethod
    def configured(cls, options: OptionValues, shape: tuple[int, ...]) -> Self:
        frame, blocks = options.frame or 0, options.blocks or 0
        if options.framing == "patches":
            return cls.of(shape=require_image(shape, options.width), frame=frame, blocks=blocks)
        signal, transposed = signal_shape(shape)
        return cls.of(shape=signal, transposed=transposed, frame=frame, blocks=blocks)

    @classmethod
    def of(cls, *, shape: tuple[int, ...], frame: int, **fields: Any) -> Self:
        """Make the front end, with the number of `features` that follows from the other fields."""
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
        require_range("the number of features", self.features, 1, MAX_STREAMED)
        if not self.columns or self.features % self.row_values or self.rows < self.height:
            raise ThermoHDError(f"a sample of {self.shape} has no whole frame of {self.frame}")
        require_range("channels x blocks x frame", self.outputs, 1, MAX_ENERGIES)

    @property
    def channels(self) -> int:
        """The number of channels of a signal, or of colours of an image."""
        return self.shape[0 if self.transposed else -1]

    @property
    def columns(self) -> int:
        """The number of frames that lie side by side in one channel."""
        return self.shape[1] // ROW if len(self.shape) == 3 else 1

    @property
    def row_values(self) -> int:
        """The number of values in a row, over all the channels."""
        return self.channels * self.columns * ROW

    @property
    def rows(self) -> int:
        """The number of rows that the chip receives for one sample."""
        return self.features // self.row_values

    @property
    def height(self) -> int:
        """The number of rows in a frame."""
        return self.frame // ROW

    @property
    def stride(self) -> int:
        """The number of rows from one strip to the next. A strip is one row of frames."""
        return self.height if len(self.shape) == 3 else 1

    @property
    def strips(self) -> int:
        """The number of strips in a sample."""
        return (self.rows - self.height) // self.stride + 1

    @property
    def outputs(self) -> int:
        """The number of energies."""
        return self.channels * self.blocks * self.frame

    @property
    def energy_bits(self) -> int:
        """The width of an energy, which no input can overflow."""
        return (FULL_SCALE * self.frame * self.strips * self.columns).bit_length()

    @property
    def tables(self) -> dict[str, TableSpec]:
        return {
            "centres": TableSpec((self.outputs,), "<u2", 0, (1 << LOG_BITS) - 1),
            "gains": TableSpec((self.outputs,), "<u2", 0, (1 << GAIN_BITS) - 1),
        }

    @property
    def chip_tables(self) -> dict[str, ChipTable]:
        """One memory, with a row for each energy: its centre, and above that its gain."""
        return {"scales": ChipTable(region=0, rows=self.outputs, bits=LOG_BITS + GAIN_BITS)}

    def chip_contents(self, tables: Tables) -> dict[str, Array]:
        centres, gains = (tables.arrays[name].astype(np.int64) for name in ("centres", "gains"))
        return {"scales": centres | gains << LOG_BITS}

    def sensor_run(self, window: int, channels: int) -> int | None:
        return ROW if self.shape == (window, channels) and not self.transposed else None

    def fit_scaler(self, features: Array) -> Scaler:
        """Give each channel one scale, which is the same at every position."""
        run = self.columns * ROW
        rows = features.reshape(-1, self.channels, run)
        offset, gain = np.zeros((2, self.channels))
        for channel in range(self.channels):
            values = rows[:, channel].reshape(-1, 1)
            unit = Scaler.identity(1).fit_standard(values, "feature")
            ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
            reach = min(np.abs(unit.scale(ends)).max(), _FULL_SCALE_DEVIATIONS) or 1
            offset[channel], gain[channel] = unit.offset[0], unit.gain[0] * (FULL_SCALE - 1) / reach
        return Scaler(offset, gain).take(np.arange(self.features) // run % self.channels)

    def fit_tables(self, measurements: Array, scaling: str, gain: float) -> dict[str, Array]:
        scaler = Scaler.identity(self.outputs).fit_standard(measurements, scaling)
        arrays = {"centres": scaler.offset, "gains": scaler.gain * gain * (1 << GAIN_FRACTION_BITS)}
        return {name: self.tables[name].rounded(values) for name, values in arrays.items()}

    def arrange(self, x: Array) -> Array:
        """Put the values in the chip's order, without the rows and columns that fill no frame."""
        x = flattened(x, math.prod(self.shape)).reshape(len(x), *self.shape)
        if len(self.shape) == 2:
            x = (x.swapaxes(1, 2) if self.transposed else x)[:, : self.rows * ROW]
            x = x.reshape(len(x), self.rows, ROW, self.channels)
        return x[:, : self.rows, : self.columns * ROW].swapaxes(2, 3).reshape(len(x), -1)

    def measure(self, x: Array) -> Array:
        """Return the logarithms of the energies, (n, `outputs`), of int8 samples."""
        matrix = _matrix(self.frame, self.blocks)

        def of_block(block: Array) -> Array:
            grid = block.reshape(len(block), self.rows, self.channels, self.columns, ROW)
            strips = np.lib.stride_tricks.sliding_window_view(grid, self.height, axis=1)
            frames = strips[:, :: self.stride].transpose(0, 2, 1, 3, 5, 4).astype(np.float32, "C")
            coefficients = frames.reshape(-1, self.frame) @ matrix
            magnitudes = np.abs(coefficients, out=coefficients).reshape(
                len(block), self.channels, self.strips * self.columns, matrix.shape[1]
            )
            exact = exact_float(1 << self.energy_bits)
            return log2(magnitudes.sum(axis=2, dtype=exact).reshape(len(block), self.outputs))

        return blockwise(of_block, x, 4 * self.strips * self.columns * self.outputs)

    def rescale(self, measurements: Array, tables: Tables) -> Array:
        """Centre and scale the logarithms, and saturate them to int8."""
        centred = measurements.astype(np.int32) - tables.arrays["centres"]
        scaled = centred * tables.arrays["gains"] >> GAIN_FRACTION_BITS
        return np.asarray(scaled.clip(-FULL_SCALE, FULL_SCALE - 1), np.int8)


def log2(values: Array) -> Array:
    """Return a fixed-point logarithm: the place of the leading one, then the five bits after it.

    The logarithm of 0 is taken to be 0.
    """
    fraction, exponent = np.frexp(np.maximum(values, 1))
    steps = 1 << LOG_FRACTION_BITS
    return np.asarray((exponent - 2) * steps + np.floor(2 * steps * fraction), np.int16)


def flips(frame: int, blocks: int) -> Array:
    """Return which values are negated before each block's transform, (blocks, frame).

    The first block negates none, so that a frame's brightness stays in one coefficient.
    """
    block = np.arange(blocks)[:, None]
    return np.asarray((words(0, block, np.arange(frame)) & 1).astype(bool) & (block > 0))


@lru_cache
def _matrix(frame: int, blocks: int) -> Array:
    """Return the sign flips and the transforms of all the blocks as one matrix."""
    signs = np.where(flips(frame, blocks), -1, 1)
    return np.hstack([row[:, None] * hadamard_matrix(frame) for row in signs]).astype(np.float32)
