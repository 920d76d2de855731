"""Cross-validation, which scores every sample with a model that has not seen the sample's run."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thermohd.data.dataset import Samples
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.baseline import Baseline
from thermohd.golden.model.model import Label
from thermohd.golden.train.trainer import Fit

from .scores import Score, score_predictions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CrossValidation:
    """The predictions of all the folds of a cross-validation.

    Attributes
    ----------
    labels, samples
        The classes, and the samples that were scored.
    predicted, baseline
        For each sample, the index into `labels` from the model and from a logistic regression.
    accuracies
        The accuracy on each fold.
    """

    labels: tuple[Label, ...]
    samples: Samples
    predicted: Array
    baseline: Array | None
    accuracies: list[float]

    def score(self) -> Score:
        """Return the score of all the folds together."""
        return score_predictions(self.labels, self.samples, self.predicted, self.baseline)


def cross_validate(samples: Samples, folds: int, fit: Callable[[Samples], Fit]) -> CrossValidation:
    """Call `fit`, which includes the search for options, once for each of the `folds`."""
    labels, y = samples.indexed()
    predicted, logistic = np.full((2, len(samples)), -1, np.int16)
    accuracies = []
    for kept, held in samples.folds(folds):
        if not len(held):
            continue
        learnt, x = samples[kept], samples.x[held]
        model = fit(learnt).model
        predicted[held] = np.array(model.labels)[model.nearest(model.inputs(x))]
        if baseline := Baseline.fit(learnt.x, y[kept], len(labels)):
            logistic[held] = baseline.nearest(x)
        accuracies.append(float(np.mean(predicted[held] == y[held])))
        log.info("Fold %d: %.1f %% of %d samples", len(accuracies), 100 * accuracies[-1], len(held))
    if not accuracies:
        raise ThermoHDError("every sample has a label of its own, so none can be scored")
    if len(accuracies) < folds:
        log.warning("The data has only enough runs for %d folds", len(accuracies))
    rows = np.flatnonzero(predicted >= 0)
    baselines = logistic[rows] if (logistic[rows] >= 0).all() else None
    return CrossValidation(labels, samples[rows], predicted[rows], baselines, accuracies)
