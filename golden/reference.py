"""The floating-point model of Piran et al. (2025): a reference, not what the chip computes."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Array, blocks
from .memory.thermometer import normalize
from .progress import track

_RETRAIN_BLOCK = 64


class Rows(Protocol):
    """An array of hypervectors, or an object that computes the rows that are asked for."""

    def __getitem__(self, rows: Array, /) -> Array: ...


@dataclass(frozen=True, eq=False)
class FloatEncoder:
    """A random projection by `basis`, (J, D), as in Eq. 2.

    With `offsets`, it gives the random Fourier features of Eq. 3.
    """

    basis: Array
    offsets: Array | None = None

    @classmethod
    def gaussian(
        cls, features: int, dim: int, *, sigma: float, activation: str = "rff", seed: int = 0
    ) -> FloatEncoder:
        """Draw the paper's encoder: a normal basis of deviation `sigma`, and uniform offsets."""
        rng = np.random.default_rng(seed)
        basis = sigma * rng.standard_normal((features, dim), np.float32)
        offsets = rng.uniform(0, 2 * np.pi, dim).astype(np.float32)
        return cls(basis, offsets if activation == "rff" else None)

    def encode(self, x: Array) -> Array:
        """Return the hypervectors, (n, D), of the samples `x`, (n, J)."""
        projections = x.astype(self.basis.dtype) @ self.basis
        return np.asarray(
            projections if self.offsets is None else np.cos(projections + self.offsets)
        )


def bundle(hypervectors: Rows, y: Array, classes: int, rows: Array | None = None) -> Array:
    """Return the class vectors, (L, D): the sum of each class's hypervectors (Eq. 4).

    If `rows` is given, only those samples are summed.
    """
    rows = np.arange(len(y)) if rows is None else rows
    sums = np.zeros((classes, hypervectors[rows[:1]].shape[1]))
    for block in blocks(len(rows), sums.shape[1]):
        members = (y[rows[block]] == np.arange(classes)[:, None]).astype(np.float32)
        sums += members @ hypervectors[rows[block]]
    return sums


def similarity(hypervectors: Array, class_vectors: Array) -> Array:
    """Return the cosine similarities, (n, L), of Eq. 5. The largest is the prediction (Eq. 6)."""
    return np.asarray(normalize(hypervectors) @ normalize(class_vectors).T)


def retrain(
    class_vectors: Array, hypervectors: Rows, y: Array, *, epochs: int, order: Array | None = None
) -> tuple[Array, int]:
    """Apply perceptron retraining (Eq. 7 and 8), to one sample at a time in this `order`.

    Return the new class vectors and the number of corrections. It stops early after an epoch with
    no mistake.
    """
    vectors = np.array(class_vectors, np.float64)
    order = np.arange(len(y)) if order is None else order
    corrections = 0
    for _ in track(range(epochs), "retraining"):
        before = corrections
        for start in range(0, len(order), _RETRAIN_BLOCK):
            rows = order[start : start + _RETRAIN_BLOCK]
            corrections += _correct(vectors, hypervectors[rows].astype(np.float64), y[rows])
        if corrections == before:
            break
    return vectors, corrections


def _correct(vectors: Array, queries: Array, y: Array) -> int:
    """Correct `vectors` in place for each mistake in turn, rescoring only the classes changed."""
    scores = queries @ normalize(vectors).T
    corrections = row = 0
    while (wrong := np.flatnonzero(scores[row:].argmax(axis=1) != y[row:])).size:
        row += int(wrong[0])
        right, rival = y[row], scores[row].argmax()
        vectors[right] += queries[row]
        vectors[rival] -= queries[row]
        row += 1
        corrections += 1
        scores[row:, [right, rival]] = queries[row:] @ normalize(vectors[[right, rival]]).T
    return corrections


def operations(
    features: int, dim: int, classes: int, samples: int, corrections: int
) -> dict[str, int]:
    """Count the paper's operations for a dense basis: Eq. 11 for one query, Eq. 14 and 15."""
    return {
        "inference_operations": dim * (features + classes),
        "training_operations": samples * dim * (features + 1),
        "retraining_operations": corrections * dim * (features + classes + 1),
    }
