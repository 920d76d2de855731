"""The training samples under one encoder, from which many class memories can be learnt."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.encoders.base import Encoder
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.inputs.shapes import image_shape
from thermohd.golden.memory.thermometer import TQHD, quantize
from thermohd.golden.model.model import Geometry, Model
from thermohd.golden.model.online import Rule
from thermohd.golden.options import OptionValues
from thermohd.golden.reference import Rows
from thermohd.golden.tables import Tables

from .augment import Jittered

#: Encodings larger than this are not kept, and are computed again whenever they are needed.
_KEEP_BYTES = 600 << 20
#: The number of samples from which the quantiser's thresholds are set.
CALIBRATION_ROWS = 512


class EncodedSamples:
    """Training `features`, as `encoder` arranged them from samples of `shape`, and classes `y`.

    Of the `options`, only those of the encoding count. With `keep`, the integer hypervectors are
    made once and kept, which pays if several quantisers will be tried.
    """

    def __init__(
        self,
        features: Array,
        y: Array,
        *,
        classes: int,
        shape: tuple[int, ...],
        encoder: Encoder,
        scaler: Scaler,
        options: OptionValues,
        keep: bool,
    ) -> None:
        self.y, self.classes, self.encoder, self.scaler = y, classes, encoder, scaler
        #: The class vectors and corrections that a paper's method has made, by its name and epochs.
        self.learnt_vectors: dict[tuple[str, int], tuple[Array, int]] = {}
        self._features, self._shape, self._keep = features, shape, keep
        self._seed, self._jitter = options.seed, options.jitter
        self._image = image_shape(shape, options.width)
        inputs = scaler.quantize(features, encoder.input_range)
        self._basis, self._inner, self._inner_inputs = encoder.fit_basis(inputs, options)
        self._rng = np.random.default_rng(self._seed)
        rows = self._rng.permutation(len(y))[:CALIBRATION_ROWS]
        self._calibration = self._encode_inner(self._inner_inputs[rows])

    def rng(self) -> np.random.Generator:
        """Return a random generator that starts at the same point for every training."""
        return copy.deepcopy(self._rng)

    def encode(self, features: Array) -> Array:
        """Return the chip's hypervectors for other arranged `features`."""
        inputs = self.scaler.quantize(features, self.encoder.input_range)
        return self.encoder.encode(inputs, self._basis)

    def encode_floats(self, features: Array) -> Array:
        """Return the floating-point model's hypervectors for other arranged `features`."""
        scaled = self.scaler.scale(features, self.encoder.input_range)
        return self.encoder.reference(scaled, self._basis)

    def _encode_inner(self, inputs: Array) -> Array:
        return self._inner.encode(inputs, self._seed)

    @cached_property
    def integer_hypervectors(self) -> Rows:
        """The chip's hypervectors of the training samples, (n, D)."""
        return encoded_rows(self._encode_inner, self._inner_inputs)

    @cached_property
    def float_hypervectors(self) -> Rows:
        """The floating-point model's hypervectors of the training samples, (n, D)."""
        if self.encoder.exact:
            return self.integer_hypervectors
        return encoded_rows(self.encode_floats, self._features)

    def thresholds(self, quantizer: TQHD) -> Array:
        """Return the chip's thresholds for this `quantizer`."""
        return quantizer.fixed(self._calibration, self.encoder.value_bits)

    def levels(self, quantizer: TQHD) -> Rows:
        """Return the thermometer levels of the training samples, (n, D)."""
        thresholds, limits = self.thresholds(quantizer), self.encoder.input_range

        def encode(inputs: Array) -> Array:
            return self._inner.quantized(inputs, self._seed, thresholds)

        if self._jitter and self._image:
            jitter = self._features, self._image, self._jitter, self._seed
            return Jittered(lambda images: encode(self.scaler.quantize(images, limits)), *jitter)
        if self._keep:
            values = self.integer_hypervectors
            numbers = np.arange(len(self.y))
            return encoded_rows(lambda rows: quantize(values[rows], thresholds), numbers)
        return encoded_rows(encode, self._inner_inputs)

    def model(self, quantizer: TQHD, class_levels: Array) -> Model:
        """Make the model that has these `class_levels`. Its labels are the class indices."""
        geometry = Geometry(self.encoder, self.classes, quantizer.bits)
        thresholds = self.thresholds(quantizer)
        return Model(
            geometry=geometry,
            seed=self._seed,
            scaler=self.scaler,
            thresholds=thresholds,
            typical=Rule.of(geometry).typical(quantize(self._calibration, thresholds)),
            class_levels=class_levels,
            labels=tuple(range(self.classes)),
            tables=dict(self._basis.arrays) if isinstance(self._basis, Tables) else {},
            shape=self._shape if len(self._shape) > 1 else None,
        )


@dataclass(frozen=True)
class _Recomputed:
    """The rows of `encode(x)`, computed whenever they are asked for."""

    encode: Callable[[Array], Array]
    x: Array

    def __getitem__(self, rows: Array) -> Array:
        return self.encode(self.x[rows])


def encoded_rows(encode: Callable[[Array], Array], x: Array) -> Rows:
    """Return `encode(x)`, or if that is too large to keep, an object that makes rows on demand."""
    first = encode(x[:1])
    if first.nbytes * len(x) > _KEEP_BYTES:
        return _Recomputed(encode, x)
    return blockwise(encode, x, max(first.size, x[:1].size))
