"""`HDClassifier`, the integer model as a scikit-learn estimator."""

import inspect
import textwrap
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .arrays import Array
from .inputs.samples import checked_samples
from .model import online
from .model.model import Model
from .options import OPTIONS
from .search.greedy import train
from .search.structures import structures
from .train.methods import Aware
from .train.options import Options
from .train.trainer import encode_samples


def _document_options[T](estimator: type[T]) -> type[T]:
    """Add each training option's help to the Parameters in the estimator's docstring."""
    if estimator.__doc__:  # Python's -OO removes docstrings.
        entries = "".join(
            f"{name}\n{textwrap.indent(textwrap.fill(row.help, 92), '    ')}\n"
            for name, row in OPTIONS.items()
            if name != "seed"
        )
        before, heading, after = inspect.cleandoc(estimator.__doc__).partition("-" * 10 + "\n")
        estimator.__doc__ = before + heading + entries + after
    return estimator


@_document_options
class HDClassifier(ClassifierMixin, BaseEstimator):
    """A hyperdimensional classifier whose predictions are exactly the chip's.

    It takes the training options of `thermohd.train`. `X` is a table; for the `ngram` encoder it is
    a list of strings, and for `spatiotemporal` an array (samples, instants, channels).

    Parameters
    ----------
    random_state
        The seed of the basis and of the order of training.

    Attributes
    ----------
    model_ : Model
        The trained model, for `thermohd.save`, `simulate` and `build`.
    classes_ : ndarray
        The labels, sorted, in the order of `decision_function`. `model_.labels` has them in the
        chip's order, in which a class that `partial_fit` adds comes last.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thermohd import HDClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> HDClassifier(dim=256).fit(X, y).predict(X[:2])
    array([0, 0])
    """

    model_: Model

    def __init__(
        self,
        *,
        encoder: str = "rff",
        basis: str | None = None,
        training: str = "aware",
        dim: int | None = None,
        bits: int = 3,
        poles: int | None = None,
        first_pole: float = 1.0,
        points: int | None = None,
        sigma: float | None = None,
        shift: int | None = None,
        feature_bits: int | None = None,
        fan_in: int | None = None,
        weight_bits: int | None = None,
        scaling: str | None = None,
        framing: str | None = None,
        frame: int | None = None,
        blocks: int | None = None,
        width: int | None = None,
        levels: int | None = None,
        level_vectors: str | None = None,
        value_range: tuple[float, float] | None = None,
        ngram: int | None = None,
        length: int | None = None,
        margin: float | None = None,
        jitter: int | None = None,
        noise: float | None = None,
        epochs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.encoder = encoder
        self.basis = basis
        self.training = training
        self.dim = dim
        self.bits = bits
        self.poles = poles
        self.first_pole = first_pole
        self.points = points
        self.sigma = sigma
        self.shift = shift
        self.feature_bits = feature_bits
        self.fan_in = fan_in
        self.weight_bits = weight_bits
        self.scaling = scaling
        self.framing = framing
        self.frame = frame
        self.blocks = blocks
        self.width = width
        self.levels = levels
        self.level_vectors = level_vectors
        self.value_range = value_range
        self.ngram = ngram
        self.length = length
        self.margin = margin
        self.jitter = jitter
        self.noise = noise
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the options that are left open on validation data, and train.

        Parameters
        ----------
        X, y
            The samples and their labels.

        Returns
        -------
        HDClassifier
            This estimator.
        """
        X, y = validate_data(self, X, y) if self._takes_table() else (X, np.asarray(y))
        check_classification_targets(y)
        self._set_model(train(X, y, self._options()).model)
        self.classes_ = np.unique(y)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from each sample in turn, by the chip's own rule. New labels become classes.

        Before any `fit`, the first batch sets the scaling and any learnt basis, and the class
        memory starts empty.

        Parameters
        ----------
        X, y
            The samples and their labels.
        classes
            The classes that an empty memory starts with. The default is the labels in `y`.

        Returns
        -------
        HDClassifier
            This estimator.
        """
        fitted = hasattr(self, "model_")
        if self._takes_table():
            X, y = validate_data(self, X, y, reset=not fitted)
        check_classification_targets(y)
        if not fitted:
            self._start_empty(X, y, np.unique(y if classes is None else classes))
        model, given = self.model_, np.asarray(y).tolist()
        labels = list(dict.fromkeys([*model.labels, *given]))
        learner = online.Learner(model, len(labels))
        learner.learn(model.inputs(X), np.array([labels.index(label) for label in given]))
        self.model_ = online.with_state(model, learner.state, labels)
        self.classes_ = np.unique(labels)
        return self

    def _start_empty(self, X: Any, y: Any, classes: Array) -> None:
        """Make a model with an empty class memory, whose scaling comes from `X`.

        A learnt basis is trained on `X` and `y` too.
        """
        x = checked_samples(X)
        options = self._options().with_defaults(x.shape[1:])
        options = replace(options, dim=options.dim or 1024, points=options.point_choices()[0])
        if options.projects:
            options = replace(options, scaling=options.scaling or "feature")
        (options, *_) = structures(options, x.shape[1:])
        classes = np.union1d(classes, y) if options.learns_basis else classes
        indices = np.searchsorted(classes, y) if options.learns_basis else np.zeros(len(x), int)
        trainer = Aware().learn_basis(encode_samples(x, indices, len(classes), options), options)
        model = trainer.model(options.quantizer(), np.zeros((len(classes), options.dim or 0), "u1"))
        self._set_model(online.emptied(replace(model, labels=tuple(classes.tolist()))))

    def _options(self) -> Options:
        # Parameter grids hold NumPy scalars.
        chosen = {
            k: v.item() if isinstance(v, np.generic) else v for k, v in self.get_params().items()
        }
        seed = chosen.pop("random_state")
        return Options(seed=0 if seed is None else seed, **chosen)

    def _set_model(self, model: Model) -> None:
        """Keep `model` as `model_`, with the column names of the data frame that it learnt."""
        names = getattr(self, "feature_names_in_", None)
        columns = None if names is None else tuple(names)
        self.model_ = replace(model, schema=replace(model.schema, columns=columns))

    def decision_function(self, X: Any) -> Array:
        """Score each class by its negated Hamming distance, so that the highest wins.

        Parameters
        ----------
        X
            The samples.

        Returns
        -------
        ndarray
            The scores, (n, L). With two classes, the second's lead over the first, (n,).
        """
        distances = self._distances(X).astype(np.float64)[:, np.argsort(self.model_.labels)]
        return distances[:, 0] - distances[:, 1] if len(self.classes_) == 2 else -distances

    def predict(self, X: Any) -> Array:
        """Classify as the chip does. Of equally near classes, the first in `model_.labels` wins.

        Parameters
        ----------
        X
            The samples.

        Returns
        -------
        ndarray
            A label for each sample.
        """
        nearest = self._distances(X).argmin(axis=1)
        places = np.argsort(np.argsort(self.model_.labels))
        return np.asarray(self.classes_[places[nearest]])

    def _distances(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False) if self._takes_table() else X
        return self.model_.distances(self.model_.inputs(X))

    def _takes_table(self) -> bool:
        """Say whether `X` is a table, which scikit-learn can check."""
        return Options(encoder=self.encoder).encoder_class.reads_flat_rows
