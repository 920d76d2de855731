"""The integer model, which computes exactly what the chip does."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array, blocks, blockwise
from thermohd.golden.encoders.base import Encoder
from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.inputs.samples import checked_samples
from thermohd.golden.inputs.scaling import KNOTS, Scaler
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
    """Everything that the circuit's structure depends on. The rest of a model can be loaded.

    `classes` is the number of classes, L, and `bits` the length of a thermometer word, B.
    """

    encoder: Encoder
    classes: int
    bits: int

    def __post_init__(self) -> None:
        require_range("the number of classes", self.classes, 2, MAX_CLASSES)
        require_range("bits", self.bits, 1, MAX_BITS)

    @property
    def level_bits(self) -> int:
        """The number of bits that store one dimension of one class."""
        return self.bits.bit_length()

    @property
    def distance_bits(self) -> int:
        """The width of a distance. All ones stands for no class, and exceeds any real distance."""
        return (self.encoder.dim * self.bits + 1).bit_length()


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """A trained classifier. It is immutable, and comes from `train`, `convert` or `load`.

    Attributes
    ----------
    geometry
        The encoder, the number of classes L, and the thermometer bits B.
    seed
        The seed of the encoder's generated basis.
    scaler
        The host's scaling of each feature.
    thresholds
        The quantiser's B ascending integers.
    class_levels
        The class memory, (L, D).
    labels
        The name of each class, in the chip's order.
    tables
        The arrays that the encoder stores.
    shape
        The shape of a raw sample that has several axes, such as an image or a window.
    schema
        How the training data was read, so that more of it is read alike.
    unsure_below
        A result whose margin is below this is unsure.
    alarms, has_alarm_rule
        The labels that raise a board's alarm, and whether it is known which do. If it is, the
        other classes are the normal ones, and every class that is learnt later raises the alarm.
    counters, typical
        The state from which online learning goes on: the counters, (L, D), whose top bits are the
        class levels, and those of the mean query, (D,).
    learnt, baseline, training
        Hashes of the training samples, the logistic regression that is scored beside the model,
        and the record of its training. None of them affects a prediction.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=128).model
    >>> model.predict(X[:2]).tolist()
    [0, 0]
    >>> model.distances(model.inputs(X[:2])).shape
    (2, 3)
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
        for names, more in (
            (("centre", "knee"), ()),
            (("knots", "ranks"), (KNOTS,)),
            (("bias",), ()),
        ):
            if any(getattr(self.scaler, name) is not None for name in names):
                for name in names:
                    values = np.asarray(getattr(self.scaler, name))
                    arrays.append((name, values, (encoder.features, *more), "f", -largest, largest))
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
        """What the encoder's methods take as their basis: the seed, with any stored tables."""
        return Tables(self.seed, self.tables) if self.tables else self.seed

    def features(self, x: Any) -> Array:
        """Arrange raw samples as the chip takes them, before any scaling.

        Parameters
        ----------
        x
            Raw samples: an array, lines of text, or a data frame whose columns are matched by name.

        Returns
        -------
        ndarray
            The features, (n, J).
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
        """Scale raw samples to the integers that the chip receives.

        Parameters
        ----------
        x
            Raw samples: an array, lines of text, or a data frame whose columns are matched by name.

        Returns
        -------
        ndarray
            The int8 samples, (n, J).
        """
        return self.scaler.quantize(self.features(x), self.geometry.encoder.input_range)

    def encode(self, inputs: Array) -> Array:
        """Encode samples into hypervectors.

        Parameters
        ----------
        inputs
            The int8 samples, (n, J), that `inputs` returns.

        Returns
        -------
        ndarray
            The integer hypervectors, (n, D).
        """
        encoder = self.geometry.encoder
        width = max(encoder.dim, encoder.features)
        return blockwise(lambda block: encoder.encode(block, self.basis), inputs, width)

    def levels(self, inputs: Array) -> Array:
        """Encode and quantise samples.

        Parameters
        ----------
        inputs
            The int8 samples, (n, J), that `inputs` returns.

        Returns
        -------
        ndarray
            The thermometer levels, (n, D), from 0 to B.
        """
        return self.geometry.encoder.quantized(inputs, self.basis, self.thresholds)

    def distances(self, inputs: Array) -> Array:
        """Measure each sample's distance to every class.

        Parameters
        ----------
        inputs
            The int8 samples, (n, J), that `inputs` returns.

        Returns
        -------
        ndarray
            The Hamming distances, (n, L).
        """
        encoder, bits = self.geometry.encoder, self.geometry.bits
        classes = pack(self.class_levels, bits)
        result = np.empty((len(inputs), len(classes)), np.int32)
        for block in blocks(len(inputs), max(encoder.dim, encoder.features)):
            result[block] = hamming(pack(self.levels(inputs[block]), bits), classes)
        return result

    def nearest(self, inputs: Array) -> Array:
        """Find each sample's nearest class. Of equally near classes, the first wins.

        Parameters
        ----------
        inputs
            The int8 samples, (n, J), that `inputs` returns.

        Returns
        -------
        ndarray
            Indices into `labels`, (n,).
        """
        return np.asarray(self.distances(inputs).argmin(axis=1))

    def predict(self, x: Any) -> Array:
        """Classify raw samples, exactly as the chip would.

        Parameters
        ----------
        x
            Raw samples: an array, lines of text, or a data frame whose columns are matched by name.

        Returns
        -------
        ndarray
            The labels, (n,), as the training data wrote them.
        """
        return np.asarray(np.array(self.labels)[self.nearest(self.inputs(x))])


def _axes(shape: tuple[int, ...]) -> list[int]:
    """Return the extents of `shape` without those of 1, which change no layout."""
    return [extent for extent in shape if extent > 1]


def decide(distances: Array) -> tuple[Array, Array]:
    """Return each sample's nearest class, and its margin over the second nearest.

    Of equally near classes, the one with the lowest index wins.
    """
    nearest = np.partition(distances, 1, axis=1)
    return distances.argmin(axis=1), nearest[:, 1] - nearest[:, 0]
