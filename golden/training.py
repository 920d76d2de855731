"""One training run, with every option already settled."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from . import aware
from .arrays import Array, blockwise
from .model import BASES, Geometry, Model, encode_levels
from .options import Options
from .projection import FULL_SCALE, PHASES, Projection
from .reference import Rows, bundle, retrain, similarity
from .scaling import Scaler

#: Encodings larger than this are recomputed when needed instead of kept.
_KEEP_BYTES = 600 << 20
_CALIBRATION_ROWS = 512
_PERCEPTRON_EPOCHS = 20


@dataclass(frozen=True)
class Fit:
    """A model whose labels are class indices and, for the papers' trainings, its float twin."""

    model: Model
    class_vectors: Array | None = None

    def float_predict(self, x: Array) -> Array:
        """Class indices from the floating-point reference: cosine search, nothing rounded."""
        vectors, model = self.class_vectors, self.model
        assert vectors is not None
        encode = _float_encoding(model.geometry.encoder, model.seed, model.scaler)
        width = max(vectors.shape[1], x.shape[1])
        return blockwise(lambda rows: similarity(encode(rows), vectors).argmax(axis=1), x, width)


def geometry_of(options: Options, features: int, classes: int) -> Geometry:
    """The geometry for options whose basis, dim and points are settled."""
    assert options.basis and options.dim and options.points
    encoder = BASES[options.basis](
        features=features, dim=options.dim, points=options.points, activation=options.encoder
    )
    if options.encoder == "rff":
        # Sigma goes into the host's gain, so that one circuit serves every usual bandwidth. Only
        # when that would leave under three deviations of headroom does the shift give way.
        shift = math.ceil(math.log2(encoder.norm * math.sqrt(2)) - 1e-9)
        encoder = replace(encoder, shift=shift)
        while encoder.shift and 3 * _input_gain(encoder, options.sigma) > FULL_SCALE:
            encoder = replace(encoder, shift=encoder.shift - 1)
    return Geometry(encoder, classes, options.bits)


def _input_gain(encoder: Projection, sigma: float | None) -> float:
    """Input steps to one deviation of a feature."""
    if encoder.activation == "rp":
        return FULL_SCALE / 4
    return (sigma or 1) * (PHASES << encoder.shift) / math.tau / encoder.norm


def fit(x: Array, y: Array, classes: int, options: Options, *, trial: bool = False) -> Fit:
    """Train on samples `x` with class indices `y`. A `trial` is cut short, to compare options."""
    assert options.scaling
    geometry = geometry_of(options, x.shape[1], classes)
    encoder, seed, quantizer = geometry.encoder, options.seed, options.quantizer()
    rng = np.random.default_rng(seed)
    scaler = Scaler.standardizing(x, options.scaling).amplified(_input_gain(encoder, options.sigma))
    inputs = scaler.quantize(x)

    # TQHD normalises each query, which puts one deviation at the query's root mean square. The
    # chip has no normaliser, and uses the mean of that over the training data.
    sample = encoder.encode(inputs[rng.permutation(len(x))[:_CALIBRATION_ROWS]], seed)
    deviation = float(np.sqrt(np.square(sample, dtype=np.float64).mean(axis=1)).mean())
    limit = 1 << (encoder.value_bits - 1)
    thresholds = np.floor(quantizer.thresholds(deviation)).clip(-limit, limit - 1).astype(np.int32)

    vectors = None
    if options.training == "aware":
        queries = _rows(lambda rows: encode_levels(encoder, seed, thresholds, rows), inputs)
        steps = _steps(len(y), options.epochs, trial)
        levels = aware.fit_levels(
            queries, y, classes=classes, bits=options.bits, steps=steps, rng=rng
        )
    else:
        hypervectors = _rows(_float_encoding(encoder, seed, scaler), x)
        vectors = bundle(hypervectors, y, classes)
        if options.training == "perceptron":
            epochs = options.epochs or _PERCEPTRON_EPOCHS
            epochs, order = min(epochs, 3) if trial else epochs, rng.permutation(len(y))
            vectors, _ = retrain(vectors, hypervectors, y, epochs=epochs, order=order)
        levels = quantizer.levels(vectors, vectors)
    model = Model(
        geometry=geometry,
        seed=seed,
        scaler=scaler,
        thresholds=thresholds,
        class_levels=levels,
        labels=tuple(range(classes)),
    )
    return Fit(model, vectors)


def _steps(samples: int, epochs: int | None, trial: bool) -> int:
    """Small data needs many passes and large data few, so the default is bounded in steps."""
    epoch = math.ceil(samples / aware.BATCH)
    steps = epochs * epoch if epochs else min(max(40 * epoch, 300), 15_000)
    return min(steps, max(15 * epoch, 100), 2000) if trial else steps


def _float_encoding(encoder: Projection, seed: int, scaler: Scaler) -> Callable[[Array], Array]:
    """Eq. 2 or 3 on the chip's own basis, from raw samples."""
    radians = np.float32(math.tau / PHASES)

    def encode(x: Array) -> Array:
        projections = encoder.project(scaler.scale(x).astype(np.float32), seed)
        if encoder.activation == "rp":
            return projections
        return np.asarray(np.cos((projections / (1 << encoder.shift) + encoder.phases()) * radians))

    return encode


@dataclass(frozen=True)
class _Recomputed:
    encode: Callable[[Array], Array]
    x: Array

    def __getitem__(self, rows: Array) -> Array:
        return self.encode(self.x[rows])


def _rows(encode: Callable[[Array], Array], x: Array) -> Rows:
    first = encode(x[:1])
    if first.nbytes * len(x) > _KEEP_BYTES:
        return _Recomputed(encode, x)
    return blockwise(encode, x, max(first.size, x.shape[1]))
