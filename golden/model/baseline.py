"""A logistic regression on the raw samples, whose score is shown beside the model's."""

import warnings
from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.inputs.samples import finite, is_text
from thermohd.golden.inputs.scaling import Scaler

#: The baseline learns from at most this many values, and has at most this many weights.
_MOST_VALUES = 1 << 25
_MOST_WEIGHTS = 1 << 22
_LEAST_ROWS = 500
_ITERATIONS = 100
_TRIGRAM_BITS = 12


@dataclass(frozen=True, eq=False)
class Baseline:
    """A linear classifier whose class scores are (features - `offset`) @ `weights` + `bias`.

    The features are a sample's values, or the frequencies of a line's hashed trigrams. A missing or
    infinite value counts as the mean.
    """

    offset: Array
    weights: Array
    bias: Array

    def __post_init__(self) -> None:
        if self.weights.shape != (*self.offset.shape, *self.bias.shape):
            raise ValueError("the baseline's arrays do not fit together")

    @classmethod
    def fit(cls, x: Array, y: Array, classes: int) -> Baseline | None:
        """Fit scikit-learn's logistic regression, with its default penalty, to standard scores.

        The result is None if it would have too many weights.
        """
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        width = features_of(x[:1]).shape[1]
        if width * classes > _MOST_WEIGHTS:
            return None
        rows = np.random.default_rng(0).permutation(len(y))
        rows = np.union1d(rows[: max(_MOST_VALUES // width, _LEAST_ROWS)], np.unique(y, True)[1])
        features = finite(features_of(x[rows]))
        scaler = Scaler.identity(width).fit_standard(features, "feature")
        scaled = blockwise(lambda block: scaler.scale(block).astype(np.float32), features, width)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            fitted = LogisticRegression(max_iter=_ITERATIONS).fit(scaled, y[rows])
        weights, bias = fitted.coef_.T * scaler.gain[:, None], fitted.intercept_.astype(np.float64)
        if classes == 2:
            weights, bias = np.hstack([0 * weights, weights]), np.r_[0, bias]
        return cls(scaler.offset, weights, bias)

    def nearest(self, x: Array) -> Array:
        """Return the index of each raw sample's predicted class."""

        def decide(block: Array) -> Array:
            centred = features_of(block) - self.offset
            np.copyto(centred, 0, where=~np.isfinite(centred))
            return np.asarray((centred @ self.weights + self.bias).argmax(axis=1))

        return blockwise(decide, x, len(self.offset))


def features_of(x: Array) -> Array:
    """Return the baseline's features for the raw samples `x`."""
    if not is_text(x):
        return x.reshape(len(x), int(np.prod(x.shape[1:])))
    counts = np.zeros((len(x), 1 << _TRIGRAM_BITS), np.float32)
    for row, line in zip(counts, x.tolist(), strict=True):
        codes = np.frombuffer(f" {line} ".encode(errors="replace"), np.uint8).astype(np.uint32)
        trigrams = codes[:-2] << 16 | codes[1:-1] << 8 | codes[2:]
        # Knuth's multiplicative hash.
        np.add.at(row, trigrams * np.uint32(2654435761) >> 32 - _TRIGRAM_BITS, 1 / len(codes))
    return counts
