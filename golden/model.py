"""The integer model: exactly what the chip computes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .arrays import Array, blocks, blockwise
from .errors import ThermoHDError, require_range
from .gaussian import GaussianProjection
from .hadamard import HadamardProjection
from .projection import Projection
from .scaling import Scaler
from .thermometer import MAX_BITS, hamming, pack, quantize

MAX_CLASSES = 1024
MAX_SEED = (1 << 32) - 1
#: Larger values overflow when they are squared and summed.
MAX_MAGNITUDE = 1e150
BASES: dict[str, type[Projection]] = {p.basis: p for p in (HadamardProjection, GaussianProjection)}

Label = str | int | float | bool


@dataclass(frozen=True)
class Geometry:
    """All that the circuit's structure depends on. The rest of a model is loadable."""

    encoder: Projection
    classes: int
    bits: int

    def __post_init__(self) -> None:
        require_range("the number of classes", self.classes, 2, MAX_CLASSES)
        require_range("bits", self.bits, 1, MAX_BITS)

    @property
    def level_bits(self) -> int:
        """Stored bits for one dimension of one class."""
        return self.bits.bit_length()

    @property
    def distance_bits(self) -> int:
        """Wide enough that all ones, which stands for no class, is beyond any distance."""
        return (self.encoder.dim * self.bits + 1).bit_length()


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """A trained classifier. Immutable.

    `thresholds` holds B ascending integers and `class_levels` is (L, D). `columns` and
    `label_column` name the table that it was trained on, if any. `training` records how it was
    made and has no effect on a prediction.
    """

    geometry: Geometry
    seed: int
    scaler: Scaler
    thresholds: Array
    class_levels: Array
    labels: tuple[Label, ...]
    columns: tuple[str, ...] | None = None
    label_column: str | None = None
    training: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        geometry, encoder = self.geometry, self.geometry.encoder
        require_range("seed", self.seed, 0, MAX_SEED)
        limit = 1 << (encoder.value_bits - 1)
        largest = float(np.finfo(np.float64).max)
        for name, array, shape, kinds, low, high in (
            ("offset", self.scaler.offset, (encoder.features,), "f", -largest, largest),
            ("gain", self.scaler.gain, (encoder.features,), "f", -largest, largest),
            ("thresholds", self.thresholds, (geometry.bits,), "i", -limit, limit - 1),
            ("class_levels", self.class_levels, (geometry.classes, encoder.dim), "u", 0,
             geometry.bits),
        ):  # fmt: skip
            if array.shape != shape or array.dtype.kind not in kinds:
                raise ThermoHDError(f"{name} is {array.dtype} {array.shape}; expected {shape}")
            if not ((low <= array) & (array <= high)).all():
                raise ThermoHDError(f"{name} has a value outside {low:g} to {high:g}")
            array.setflags(write=False)
        if (np.diff(self.thresholds) < 0).any():
            raise ThermoHDError("thresholds must ascend")
        if len(self.labels) != geometry.classes or len(set(self.labels)) != geometry.classes:
            raise ThermoHDError(f"labels must name {geometry.classes} different classes")
        if self.columns is not None and len(self.columns) != encoder.features:
            raise ThermoHDError(f"columns must name {encoder.features} features")

    def inputs(self, x: Array) -> Array:
        """The int8 samples that the chip receives for raw samples `x`, (n, J)."""
        return self.scaler.quantize(checked_samples(x, self.geometry.encoder.features))

    def levels(self, inputs: Array) -> Array:
        """Thermometer levels, (n, D), of int8 samples."""
        return encode_levels(self.geometry.encoder, self.seed, self.thresholds, inputs)

    def distances(self, inputs: Array) -> Array:
        """Hamming distances, (n, L), from int8 samples to every class."""
        encoder, bits = self.geometry.encoder, self.geometry.bits
        classes = pack(self.class_levels, bits)
        result = np.empty((len(inputs), len(classes)), np.int32)
        for block in blocks(len(inputs), max(encoder.dim, encoder.features)):
            result[block] = hamming(pack(self.levels(inputs[block]), bits), classes)
        return result

    def nearest(self, inputs: Array) -> Array:
        """The index of the nearest class to each int8 sample; the lowest on a tie."""
        return np.asarray(self.distances(inputs).argmin(axis=1))

    def predict(self, x: Array) -> Array:
        """The user's own labels for raw samples `x`, (n, J)."""
        return np.asarray(np.array(self.labels)[self.nearest(self.inputs(x))])


def encode_levels(encoder: Projection, seed: int, thresholds: Array, inputs: Array) -> Array:
    """Encode and quantise int8 samples."""
    width = max(encoder.dim, encoder.features)
    return blockwise(lambda x: quantize(encoder.encode(x, seed), thresholds), inputs, width)


def decide(distances: Array) -> tuple[Array, Array]:
    """The nearest class (the lowest index on a tie) and its margin over the runner-up."""
    nearest = np.partition(distances, 1, axis=1)
    return distances.argmin(axis=1), nearest[:, 1] - nearest[:, 0]


def checked_samples(x: Array, features: int | None = None) -> Array:
    """`x` as a table of finite numbers, with `features` columns if that is given."""
    x = np.asarray(x)
    if x.dtype.kind not in "biuf":
        raise ThermoHDError(f"samples must be real numbers, not {x.dtype}")
    if x.ndim != 2 or x.size == 0:
        raise ThermoHDError(f"samples must be a non-empty table (rows, features), not {x.shape}")
    if features is not None and x.shape[1] != features:
        raise ThermoHDError(f"the data has {x.shape[1]} features, but the model needs {features}")
    if not -MAX_MAGNITUDE < float(x.min()) <= float(x.max()) < MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(x) < np.float64(MAX_MAGNITUDE)))[0]
        value = "NaN" if np.isnan(x[row, column]) else x[row, column]
        raise ThermoHDError(
            f"sample {row + 1}, feature {column + 1} is {value}: every value must be a finite "
            f"number below {MAX_MAGNITUDE:g}, so fill it in or drop the sample"
        )
    return x
