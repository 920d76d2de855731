"""One training run, with every option already settled."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.encoders.base import Tables
from thermohd.golden.encoders.framed import Framed
from thermohd.golden.inputs.shapes import image_shape
from thermohd.golden.memory.thermometer import TQHD, quantize
from thermohd.golden.model.model import Geometry, Model
from thermohd.golden.model.online import Rule
from thermohd.golden.reference import Rows, bundle, retrain, similarity

from . import aware
from .augment import Jittered
from .configure import encoder_of, scaler_of, tables_of
from .options import Options

#: Encodings larger than this are recomputed when needed instead of kept.
_KEEP_BYTES = 600 << 20
CALIBRATION_ROWS = 512
_PERCEPTRON_EPOCHS = 20
_SAMPLES_A_DIMENSION = 16


@dataclass(frozen=True)
class Fit:
    """A model whose labels are class indices and, for the papers' trainings, its float twin."""

    model: Model
    class_vectors: Array | None = None

    def float_predict(self, x: Array) -> Array:
        """Class indices from the floating-point reference: cosine search, nothing rounded."""
        vectors, model, encoder = self.class_vectors, self.model, self.model.geometry.encoder
        assert vectors is not None

        def search(features: Array) -> Array:
            queries = encoder.reference(
                model.scaler.scale(features, encoder.input_range), model.basis
            )
            return np.asarray(similarity(queries, vectors).argmax(axis=1))

        features = model.features(x)
        return blockwise(search, features, max(vectors.shape[1], features.shape[1]))


class Trainer:
    """Training samples under one encoder, from which many class memories can be learnt.

    `options` settles the encoder alone. With `keep`, the integer hypervectors are made only once.
    """

    def __init__(
        self, x: Array, y: Array, classes: int, options: Options, *, keep: bool = False
    ) -> None:
        self.y, self.classes, self.seed, self._keep = y, classes, options.seed, keep
        self.encoder = encoder = encoder_of(options, x.shape[1:])
        self._shape = x.shape[1:] if x.ndim > 2 else None
        self._jitter, self._image = options.jitter, image_shape(x.shape[1:], options.width)
        self._features = encoder.arrange(x)
        self.scaler = scaler_of(encoder, self._features, options, x.shape[1:])
        self._inputs = self.scaler.quantize(self._features, encoder.input_range)
        self._basis: int | Tables = self.seed
        #: What encodes `_inputs`.
        self._inner = encoder
        if isinstance(encoder, Framed):
            # Only the front end's small output is kept, and encoded again where need be.
            logarithms = encoder.logarithms(self._inputs)
            self._basis = tables_of(encoder, logarithms, options)
            self._inputs = encoder.rescaled(logarithms, self._basis)
            self._inner = encoder.inner
        self._rng = np.random.default_rng(self.seed)
        examples = self._rng.permutation(len(y))[:CALIBRATION_ROWS]
        self._examples = self._encode(self._inputs[examples])

    def encode(self, inputs: Array) -> Array:
        return self.encoder.encode(inputs, self._basis)

    def _encode(self, inputs: Array) -> Array:
        return self._inner.encode(inputs, self.seed)

    def reference(self, features: Array) -> Array:
        scaled = self.scaler.scale(features, self.encoder.input_range)
        return self.encoder.reference(scaled, self._basis)

    @cached_property
    def values(self) -> Rows:
        """The chip's hypervectors."""
        return kept(self._encode, self._inputs)

    @cached_property
    def hypervectors(self) -> Rows:
        """The floating-point model's."""
        return self.values if self.encoder.exact else kept(self.reference, self._features)

    def class_vectors(
        self, training: str, epochs: int | None, *, trial: bool = False
    ) -> tuple[Array, int]:
        """By one of the papers' trainings; and the corrections that it made."""
        vectors = bundle(self.hypervectors, self.y, self.classes)
        if training == "centroid":
            return vectors, 0
        epochs = min(epochs or _PERCEPTRON_EPOCHS, 3) if trial else epochs or _PERCEPTRON_EPOCHS
        order = copy.deepcopy(self._rng).permutation(len(self.y))
        return retrain(vectors, self.hypervectors, self.y, epochs=epochs, order=order)

    def levels(self, quantizer: TQHD) -> Rows:
        """The thermometer levels of the chip's hypervectors."""
        thresholds, limits = self.thresholds(quantizer), self.encoder.input_range

        def encode(inputs: Array) -> Array:
            return self._inner.quantized(inputs, self.seed, thresholds)

        if self._jitter and self._image:
            jitter = self._features, self._image, self._jitter, self.seed
            return Jittered(lambda images: encode(self.scaler.quantize(images, limits)), *jitter)
        if self._keep:
            return kept(
                lambda rows: quantize(self.values[rows], thresholds), np.arange(len(self.y))
            )
        return kept(encode, self._inputs)

    def aware_levels(
        self, quantizer: TQHD, queries: Rows, steps: int, margin: float | None
    ) -> Array:
        """Class levels, learnt from `levels`."""
        rng, bits = copy.deepcopy(self._rng), quantizer.bits
        return aware.fit_levels(
            queries,
            self.y,
            classes=self.classes,
            bits=bits,
            steps=steps,
            margin=margin or 1,
            rng=rng,
        )

    def thresholds(self, quantizer: TQHD) -> Array:
        return quantizer.fixed(self._examples, self.encoder.value_bits)

    def model(self, quantizer: TQHD, class_levels: Array) -> Model:
        geometry = Geometry(self.encoder, self.classes, quantizer.bits)
        thresholds = self.thresholds(quantizer)
        return Model(
            geometry=geometry,
            seed=self.seed,
            scaler=self.scaler,
            thresholds=thresholds,
            typical=Rule.of(geometry).typical(quantize(self._examples, thresholds)),
            class_levels=class_levels,
            labels=tuple(range(self.classes)),
            tables=dict(self._basis.arrays) if isinstance(self._basis, Tables) else {},
            shape=self._shape,
        )


def fit(x: Array, y: Array, classes: int, options: Options, *, trial: int | None = None) -> Fit:
    """Train on samples `x` with class indices `y`. A `trial` is cut short at that many steps."""
    trainer, quantizer = Trainer(x, y, classes, options), options.quantizer()
    if options.training == "aware":
        steps = min(aware_steps(len(y), options), trial or math.inf)
        levels = trainer.aware_levels(
            quantizer, trainer.levels(quantizer), int(steps), options.margin
        )
        return Fit(trainer.model(quantizer, levels))
    vectors, _ = trainer.class_vectors(options.training, options.epochs, trial=bool(trial))
    return Fit(trainer.model(quantizer, quantizer.levels(vectors, vectors)), vectors)


def aware_steps(samples: int, options: Options) -> int:
    """Small data needs many passes and large data few.

    Moved images stay new for longer, which pays if the model is large enough to learn them.
    """
    epoch = math.ceil(samples / aware.BATCH)
    roomy = _SAMPLES_A_DIMENSION * (options.dim or 0) >= samples
    usual = (300 + 10 * epoch) * (2 if options.jitter and roomy else 1)
    return options.epochs * epoch if options.epochs else min(usual, 15_000)


@dataclass(frozen=True)
class _Recomputed:
    encode: Callable[[Array], Array]
    x: Array

    def __getitem__(self, rows: Array) -> Array:
        return self.encode(self.x[rows])


def kept(encode: Callable[[Array], Array], x: Array) -> Rows:
    """`encode(x)`; or where that is too large, something that makes its rows on demand."""
    first = encode(x[:1])
    if first.nbytes * len(x) > _KEEP_BYTES:
        return _Recomputed(encode, x)
    return blockwise(encode, x, max(first.size, x[:1].size))
