"""The integer model: exactly what the chip computes."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array, blocks, blockwise
from thermohd.golden.encoders.base import Encoder
from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.inputs.samples import checked_samples
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.memory.hamming import hamming, pack
from thermohd.golden.options import MAX_BITS, MAX_SEED
from thermohd.golden.tables import Basis, Tables

from .baseline import Baseline

MAX_CLASSES = 1024
COUNTER_BITS = 8

Label = str | int | float | bool


@dataclass(frozen=True)
class Geometry:
    """All that the circuit's structure depends on. The rest of a model is loadable."""

    encoder: Encoder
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

    `thresholds` holds B ascending integers, `class_levels` is (L, D), and `tables` has the arrays
    that the encoder stores. `shape` is that of a raw sample with several axes: an image, or a
    window's rows and columns. `schema` says how to read more data like that which it was trained
    on, and `learnt` has hashes of the samples that it learnt from. `learnt`, `baseline` and
    `training` have no effect on a prediction.

    A result is unsure if its margin is under `unsure_below`, and raises a board's alarm if its
    label is one of `alarms`. Once a model `has_alarm_rule`, its other classes are the normal ones,
    and every class that it learns later raises the alarm too. Learning goes on from `counters`,
    (L, D), whose top bits are the class levels, and `typical`, (D,), those of the mean query.
    """

    geometry: Geometry
    seed: int
    scaler: Scaler
    thresholds: Array
    class_levels: Array
    labels: tuple[Label, ...]
    tables: dict[str, Array] = field(default_factory=dict)
    shape: tuple[int, ...] | None = None
    schema: Schema = field(default_factory=Schema)
    unsure_below: int = 0
    alarms: tuple[Label, ...] = ()
    has_alarm_rule: bool = False
    counters: Array | None = None
    typical: Array | None = None
    learnt: Array | None = None
    baseline: Baseline | None = None
    training: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        geometry, encoder = self.geometry, self.geometry.encoder
        require_range("seed", self.seed, 0, MAX_SEED)
        limit = 1 << (encoder.value_bits - 1)
        largest = float(np.finfo(np.float64).max)
        arrays: list[tuple[str, Array, tuple[int, ...], str, float, float]] = [
            ("offset", self.scaler.offset, (encoder.features,), "f", -largest, largest),
            ("gain", self.scaler.gain, (encoder.features,), "f", -largest, largest),
            ("thresholds", self.thresholds, (geometry.bits,), "i", -limit, limit - 1),
            ("class_levels", self.class_levels, (geometry.classes, encoder.dim), "u", 0,
             geometry.bits),
        ]  # fmt: skip
        for name in ("centre", "knee") if self.scaler.knee is not None else ():
            values = np.asarray(getattr(self.scaler, name))
            arrays.append((name, values, (encoder.features,), "f", -largest, largest))
        shift = COUNTER_BITS - geometry.level_bits
        for name, axes in (("counters", (geometry.classes,)), ("typical", ())):
            if (state := getattr(self, name)) is not None:
                top = (geometry.bits + 1 << shift) - 1
                arrays.append((name, state, (*axes, encoder.dim), "u", 0, top))
        if self.tables.keys() != encoder.tables.keys():
            raise ThermoHDError(f"the {encoder.kind} encoder has the tables {[*encoder.tables]}")
        for name, spec in encoder.tables.items():
            arrays.append((name, self.tables[name], spec.shape, "iu", spec.low, spec.high))
        for name, array, shape, kinds, low, high in arrays:
            if array.shape != shape or array.dtype.kind not in kinds:
                raise ThermoHDError(f"{name} is {array.dtype} {array.shape}; expected {shape}")
            if not ((low <= array) & (array <= high)).all():
                raise ThermoHDError(f"{name} has a value outside {low:g} to {high:g}")
            array.setflags(write=False)
        if (np.diff(self.thresholds) < 0).any():
            raise ThermoHDError("thresholds must ascend")
        if self.counters is not None and (self.counters >> shift != self.class_levels).any():
            raise ThermoHDError("the top bits of the counters must be the class levels")
        require_range("unsure_below", self.unsure_below, 0, (1 << geometry.distance_bits) - 1)
        for label in self.alarms:
            require_choice("a class that raises the alarm", label, self.labels)
        if self.alarms:
            object.__setattr__(self, "has_alarm_rule", True)
        if len(self.labels) != geometry.classes or len(set(self.labels)) != geometry.classes:
            raise ThermoHDError(f"labels must name {geometry.classes} different classes")
        for extent in self.shape or ():
            require_range("an axis of the shape", extent, 1, 1 << 24)
        width = math.prod(self.shape[1:]) if self.shape else self._raw_features
        if self.columns is not None and sum(map(self.schema.width, self.columns)) != width:
            raise ThermoHDError(f"columns must name {width} features")

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of the columns that it reads, if it was trained on a table."""
        return self.schema.columns

    @property
    def _raw_features(self) -> int:
        encoder = self.geometry.encoder
        return math.prod(encoder.sample_shape or (encoder.features,))

    @cached_property
    def basis(self) -> Basis:
        return Tables(self.seed, self.tables) if self.tables else self.seed

    def features(self, x: Any) -> Array:
        """What the host takes from raw samples `x` and scales, (n, J).

        The columns of a data frame are matched by name.
        """
        if self.columns and hasattr(x, "columns"):
            x = self.schema.features_of(x)
        x = checked_samples(x)
        if self.shape and x.ndim > 2 and _axes(x.shape[1:]) != _axes(self.shape):
            raise ThermoHDError(
                f"the samples have shape {x.shape[1:]}, but the model needs {self.shape}"
            )
        return self.geometry.encoder.arrange(x)

    def inputs(self, x: Any) -> Array:
        """The int8 samples, (n, J), that the chip receives for raw samples `x`."""
        return self.scaler.quantize(self.features(x), self.geometry.encoder.input_range)

    def encode(self, inputs: Array) -> Array:
        """Hypervectors, (n, D), of int8 samples."""
        encoder = self.geometry.encoder
        width = max(encoder.dim, encoder.features)
        return blockwise(lambda block: encoder.encode(block, self.basis), inputs, width)

    def levels(self, inputs: Array) -> Array:
        """Thermometer levels, (n, D), of int8 samples."""
        return self.geometry.encoder.quantized(inputs, self.basis, self.thresholds)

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

    def predict(self, x: Any) -> Array:
        """The user's own labels for raw samples `x`."""
        return np.asarray(np.array(self.labels)[self.nearest(self.inputs(x))])


def _axes(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent > 1]


def decide(distances: Array) -> tuple[Array, Array]:
    """The nearest class (the lowest index on a tie) and its margin over the runner-up."""
    nearest = np.partition(distances, 1, axis=1)
    return distances.argmin(axis=1), nearest[:, 1] - nearest[:, 0]
