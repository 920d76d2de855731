"""From a floating-point model that was trained elsewhere to the integer model."""

import math
from dataclasses import dataclass, replace

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.encoders.base import Encoder
from thermohd.golden.encoders.passthrough import Hypervectors
from thermohd.golden.encoders.projection import PHASES
from thermohd.golden.encoders.stored import StoredProjection
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.samples import checked_samples, flattened
from thermohd.golden.inputs.scaling import FULL_SCALE, Scaler
from thermohd.golden.memory.thermometer import TQHD, typical_deviation
from thermohd.golden.model.model import Geometry, Label, Model
from thermohd.golden.options import MAX_SHIFT
from thermohd.golden.reference import FloatEncoder, similarity
from thermohd.golden.tables import Tables

from .encoded import CALIBRATION_ROWS


@dataclass(frozen=True, eq=False)
class FloatModel:
    """A floating-point model: class vectors, (L, D), which are searched by cosine similarity.

    Without a `projection`, a sample is already a hypervector. With one, (D, J), the hypervector is
    `projection @ x`, and with `offsets` as well it is `cos(projection @ x + offsets)`.
    """

    class_vectors: Array
    projection: Array | None = None
    offsets: Array | None = None

    def __post_init__(self) -> None:
        vectors = _numbers("class_vectors", self.class_vectors)
        if vectors.ndim != 2:
            raise ThermoHDError(f"class_vectors must be (classes, dim), not {vectors.shape}")
        object.__setattr__(self, "class_vectors", vectors)
        dim = vectors.shape[1]
        if self.projection is not None:
            matrix = _numbers("projection", self.projection)
            if matrix.ndim != 2 or dim not in matrix.shape:
                raise ThermoHDError(f"projection must be ({dim}, features), not {matrix.shape}")
            object.__setattr__(self, "projection", matrix if len(matrix) == dim else matrix.T)
        if self.offsets is not None:
            offsets = _numbers("offsets", np.reshape(self.offsets, (1, -1)), zeros=True)[0]
            if self.projection is None or len(offsets) != dim:
                raise ThermoHDError(f"offsets need a projection, and must be {dim} angles")
            object.__setattr__(self, "offsets", offsets)

    @property
    def features(self) -> int:
        """The number of values in a raw sample."""
        return int((self.class_vectors if self.projection is None else self.projection).shape[1])

    def nearest(self, x: Array) -> Array:
        """Return the index of the most similar class for each raw sample."""

        def search(rows: Array) -> Array:
            if self.projection is not None:
                rows = FloatEncoder(self.projection.T, self.offsets).encode(rows)
            return np.asarray(similarity(rows, self.class_vectors).argmax(axis=1))

        width = max(self.features, self.class_vectors.shape[1])
        return blockwise(search, flattened(x, self.features), width)

    def quantized(
        self, examples: Array, labels: tuple[Label, ...], quantizer: TQHD, weight_bits: int
    ) -> Model:
        """Make the integer model. The raw samples in `examples` set its fixed scales."""
        x, (classes, dim) = flattened(examples, self.features), self.class_vectors.shape
        if not np.isfinite(x).all():
            raise ThermoHDError("the original cannot take missing values, nor infinite ones")
        calibration = x[np.random.default_rng(0).permutation(len(x))[:CALIBRATION_ROWS]]
        encoder: Encoder
        tables: dict[str, Array]
        if self.projection is None:
            encoder, tables = Hypervectors(features=dim, dim=dim), {}
            # The outermost pole lies near a quarter of full scale, with every threshold on a whole
            # step. Half a step up turns rounding into the ceiling, so no level is lost to it.
            gaps = quantizer.poles - 1
            deviation = FULL_SCALE // 4 // gaps * gaps / quantizer.first_pole
            gain = np.full(dim, deviation / _nonzero(typical_deviation(calibration)))
            scaler = Scaler(-0.4999 / gain, gain)
            thresholds = np.rint(quantizer.thresholds(deviation)).astype(np.int32)
        else:
            encoder, scaler, tables = self._stored(x, weight_bits)
            values = encoder.encode(scaler.quantize(calibration), Tables(0, tables))
            thresholds = quantizer.fixed(values, encoder.value_bits)
        return Model(
            geometry=Geometry(encoder, classes, quantizer.bits),
            seed=0,
            scaler=scaler,
            thresholds=thresholds,
            class_levels=quantizer.levels(self.class_vectors, self.class_vectors),
            labels=labels,
            tables=tables,
            shape=examples.shape[1:] if examples.ndim > 2 else None,
        )

    def _stored(
        self, x: Array, weight_bits: int
    ) -> tuple[StoredProjection, Scaler, dict[str, Array]]:
        """Quantise the projection, and return the encoder, its scaler and its tables.

        Each feature's weights fill their range, and then the widest feature fills the input's
        range.
        """
        assert self.projection is not None
        matrix, (dim, features) = self.projection.T, self.projection.shape
        activation = "rp" if self.offsets is None else "rff"
        encoder = StoredProjection(
            features=features, dim=dim, activation=activation, weight_bits=weight_bits
        )
        steps = _weight_steps(matrix, encoder.largest_weight)
        rounded = np.rint(matrix / np.where(steps > 0, steps, 1)[:, None])
        integers = rounded.clip(-encoder.largest_weight, encoder.largest_weight).astype(np.int8)

        low, high = x.min(axis=0).astype(np.float64), x.max(axis=0).astype(np.float64)
        # Only a phase can take up what centring removes.
        centre = np.zeros(features) if self.offsets is None else (low + high) / 2
        # A sum of integers is `units` x the float projection.
        units = (FULL_SCALE - 1) / _nonzero((np.maximum(high - centre, centre - low) * steps).max())
        phases = np.zeros(dim, np.uint8)
        if self.offsets is not None:
            shift = min(math.floor(math.log2(units * math.tau / PHASES)), MAX_SHIFT)
            if shift < 0:
                raise ThermoHDError(
                    "the projection turns the phase too fast for 8-bit inputs: check that the "
                    "samples are scaled as they were in training"
                )
            encoder, units = replace(encoder, shift=shift), (PHASES << shift) / math.tau
            turns = (self.offsets + centre @ matrix) / math.tau
            phases = ((np.rint(turns * PHASES) - encoder.phases()) % PHASES).astype(np.uint8)
        return encoder, Scaler(centre, units * steps), {"weights": integers, "phases": phases}


def _weight_steps(matrix: Array, largest: int) -> Array:
    """Return for each row the step that rounds it with the least error.

    With few bits it pays to clip the tails, so smaller steps than the full range needs are tried.
    """
    widest = np.abs(matrix).max(axis=1) / largest
    shares, errors = np.linspace(1, 0.25, 16), []
    for share in shares:
        step = np.where(widest > 0, share * widest, 1)[:, None]
        errors.append(
            np.square(np.rint(matrix / step).clip(-largest, largest) * step - matrix).sum(1)
        )
    return np.asarray(shares[np.argmin(errors, axis=0)] * widest)


def _nonzero(size: float) -> float:
    """Return `size`, or refuse it if it is too small to divide by."""
    if not size > 1e-150:
        raise ThermoHDError("the example samples all encode to zero, so they give no scale")
    return size


def _numbers(name: str, values: Array, *, zeros: bool = False) -> Array:
    """Return `values` as a matrix of finite doubles, or refuse them under their `name`."""
    try:
        array = checked_samples(values).astype(np.float64)
    except ValueError:
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise ThermoHDError(f"{name} must be a matrix of finite real numbers")
    if not (zeros or array.any()):
        raise ThermoHDError(f"{name} is all zeros")
    return array
