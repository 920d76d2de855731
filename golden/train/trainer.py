"""One training run, with every option already chosen."""

from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.model.model import Model
from thermohd.golden.reference import similarity

from .configure import encoder_of, scaler_of
from .encoded import EncodedSamples
from .methods import UNLIMITED, Aware, Budget
from .options import Options

#: A trial of a method that has no gradient steps stops after this many passes over the data.
_TRIAL_EPOCHS = 3


@dataclass(frozen=True)
class Fit:
    """A trained model, whose labels are class indices.

    The papers' methods also give the floating-point `class_vectors`, (L, D), that it was quantised
    from.
    """

    model: Model
    class_vectors: Array | None = None

    def float_predict(self, x: Array) -> Array:
        """Return the floating-point model's class indices, by cosine and with nothing rounded."""
        vectors, model, encoder = self.class_vectors, self.model, self.model.geometry.encoder
        assert vectors is not None

        def search(features: Array) -> Array:
            queries = encoder.reference(
                model.scaler.scale(features, encoder.input_range), model.basis
            )
            return np.asarray(similarity(queries, vectors).argmax(axis=1))

        features = model.features(x)
        return blockwise(search, features, max(vectors.shape[1], features.shape[1]))


def encode_samples(
    x: Array, y: Array, classes: int, options: Options, *, keep: bool = False
) -> EncodedSamples:
    """Fit the scaling and the encoder of `options` to raw samples `x` with class indices `y`.

    With `keep`, the integer hypervectors are kept for more than one training.
    """
    shape = x.shape[1:]
    encoder = encoder_of(options, shape)
    features = encoder.arrange(x)
    return EncodedSamples(
        x,
        features,
        y,
        classes=classes,
        encoder=encoder,
        scaler=scaler_of(encoder, features, options, shape),
        options=options,
        keep=keep,
    )


def fit_encoded(samples: EncodedSamples, options: Options, budget: Budget = UNLIMITED) -> Fit:
    """Learn the classes by the method of `options`. `train`, `tune` and `sweep` all end here.

    A learnt basis is trained first, by aware training, whatever the method.
    """
    samples = Aware().learn_basis(samples, options, budget)
    levels, vectors = options.method.learn(samples, options, budget)
    return Fit(samples.model(options.quantizer(), levels), vectors)


def fit(x: Array, y: Array, classes: int, options: Options, *, trial: int | None = None) -> Fit:
    """Train on raw samples `x` with class indices `y`. A `trial` stops after that many steps."""
    budget = Budget(steps=trial, epochs=_TRIAL_EPOCHS) if trial else UNLIMITED
    return fit_encoded(encode_samples(x, y, classes, options), options, budget)
