"""The training samples under one encoder, from which many class memories can be learnt."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from thermohd.golden.arrays import Array, blockwise, transposed
from thermohd.golden.encoders.base import Encoder
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.inputs.shapes import image_shape
from thermohd.golden.memory.thermometer import TQHD, quantize
from thermohd.golden.model.model import Geometry, Model
from thermohd.golden.model.online import Rule
from thermohd.golden.options import OptionValues
from thermohd.golden.reference import Rows
from thermohd.golden.tables import Basis, Tables

from .augment import Jittered

#: Encodings larger than this are not kept, and are computed again whenever they are needed.
_KEEP_BYTES = 600 << 20
#: The number of samples from which the quantiser's thresholds are set.
CALIBRATION_ROWS = 512


class EncodedSamples:
    """Training samples `x`, the `features` that `encoder` arranged them as, and classes `y`.

    Of the `options`, only those of the encoding count. With `keep`, the integer hypervectors are
    made once and kept, which pays if several quantisers will be tried.
    """

    def __init__(
        self,
        x: Array,
        features: Array,
        y: Array,
        *,
        classes: int,
        encoder: Encoder,
        scaler: Scaler,
        options: OptionValues,
        keep: bool,
    ) -> None:
        self.y, self.classes, self.encoder, self.scaler = y, classes, encoder, scaler
        #: The class vectors and corrections that a paper's method has made, by its name and epochs.
        self.learnt_vectors: dict[tuple[str, int], tuple[Array, int]] = {}
        #: The class levels that a learnt basis was trained with, once it has been.
        self.joint_levels: Array | None = None
        self._x, self._features, self._shape, self._keep = x, features, x.shape[1:], keep
        self._seed, self._jitter = options.seed, options.jitter
        self._image = image_shape(self._shape, options.width)
        # Training picks out rows, so they are stored row by row even if the features are not.
        inputs = transposed(scaler.quantize(features, encoder.input_range).T)
        #: `inner` is the encoder behind any front end.
        self.basis, self.inner, self._inner_inputs = encoder.fit_basis(inputs, options)
        self._rng = np.random.default_rng(self._seed)
        self._examples = self._inner_inputs[self._rng.permutation(len(y))[:CALIBRATION_ROWS]]
        # The first sets the thresholds for good. The second is made again if the basis is trained.
        self._calibration = self._typical = self._encode_inner(self._examples)

    def trained(self, basis: Basis, levels: Array) -> Self:
        """Return these samples under a `basis` that was trained with these class `levels`.

        The thresholds stay as they were in training.
        """
        trained = copy.copy(self)
        for cached in ("integer_hypervectors", "float_hypervectors"):
            vars(trained).pop(cached, None)
        trained.basis, trained.joint_levels, trained.learnt_vectors = basis, levels, {}
        trained._typical = trained._encode_inner(self._examples)
        return trained

    def rng(self) -> np.random.Generator:
        """Return a random generator that starts at the same point for every training."""
        return copy.deepcopy(self._rng)

    def encode(self, features: Array) -> Array:
        """Return the chip's hypervectors for other arranged `features`."""
        inputs = self.scaler.quantize(features, self.encoder.input_range)
        return self.encoder.encode(inputs, self.basis)

    def encode_floats(self, features: Array) -> Array:
        """Return the floating-point model's hypervectors for other arranged `features`."""
        scaled = self.scaler.scale(features, self.encoder.input_range)
        return self.encoder.reference(scaled, self.basis)

    def _encode_inner(self, inputs: Array) -> Array:
        return self.inner.encode(inputs, self.inner.own_basis(self.basis))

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

    def inputs(self) -> Rows:
        """Return the int8 inputs of `inner`. With jitter, each image moves whenever it is read."""
        if not (self._jitter and self._image):
            return self._inner_inputs

        def scaled(images: Array) -> Array:
            return self.scaler.quantize(self.encoder.arrange(images), self.encoder.input_range)

        return Jittered(scaled, self._x, self._image, self._jitter, self._seed)

    def levels(self, quantizer: TQHD) -> Rows:
        """Return the thermometer levels of the training samples, (n, D)."""
        thresholds, inputs = self.thresholds(quantizer), self.inputs()

        def encode(rows: Array) -> Array:
            return self.inner.quantized(rows, self.inner.own_basis(self.basis), thresholds)

        if isinstance(inputs, Jittered):
            return _Recomputed(encode, inputs)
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
            typical=Rule.of(geometry).typical(quantize(self._typical, thresholds)),
            class_levels=class_levels,
            labels=tuple(range(self.classes)),
            tables=dict(self.basis.arrays) if isinstance(self.basis, Tables) else {},
            shape=self._shape if len(self._shape) > 1 else None,
        )


@dataclass(frozen=True)
class _Recomputed:
    """The rows of `encode(x)`, computed whenever they are asked for."""

    encode: Callable[[Array], Array]
    x: Rows

    def __getitem__(self, rows: Array) -> Array:
        return self.encode(self.x[rows])


def encoded_rows(encode: Callable[[Array], Array], x: Array) -> Rows:
    """Return `encode(x)`, or if that is too large to keep, an object that makes rows on demand."""
    first = encode(x[:1])
    if first.nbytes * len(x) > _KEEP_BYTES:
        return _Recomputed(encode, x)
    return blockwise(encode, x, max(first.size, x[:1].size))
