"""Accuracy and related metrics, with the confidence intervals and baselines to judge them by."""

import logging
import math
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation

import numpy as np

from thermohd.data.dataset import Samples, format_list
from thermohd.data.dependence import stretches
from thermohd.golden.arrays import Array, factorized
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Label, Model

log = logging.getLogger(__name__)

#: The quantile of the normal distribution for a two-sided 95 % interval.
_Z = 1.959964
#: With fewer runs than this, an inconclusive lead over the majority class is blamed on the runs.
_FEW_RUNS = 10
#: A score lists each run's accuracy if there are no more runs than this.
_LISTED_RUNS = 100


@dataclass(frozen=True, kw_only=True)
class Score:
    """How well a model classifies some labelled samples. Accuracies are shares from 0 to 1.

    Attributes
    ----------
    accuracy : float
        The share of the samples that were classified correctly.
    samples : int
        The number of samples.
    runs : int or None
        The number of runs that the samples come from, or None if they are independent.
    interval : (float, float)
        The 95 % confidence interval of the accuracy.
    balanced_accuracy : float
        The mean of the recalls.
    recall : dict
        The accuracy on each class that occurs in the samples.
    run_accuracies : dict or None
        The accuracy on each run, if there are at most 100 runs.
    majority_accuracy : float
        The accuracy of always predicting the commonest class in these samples.
    beats_majority : bool
        Whether the whole `interval` lies above `majority_accuracy`.
    too_few_runs : bool
        Whether the model beats the majority class on these samples, but the runs are too few to
        show that it would on a new run.
    logistic_accuracy : float or None
        The accuracy of a logistic regression that was trained on the same samples as the model.
    confusion : ndarray of shape (L, L)
        The counts by true class (rows) and predicted class (columns), in the model's order.
    """

    accuracy: float
    samples: int
    runs: int | None
    interval: tuple[float, float]
    balanced_accuracy: float
    recall: dict[str, float]
    run_accuracies: dict[str, float] | None
    majority_accuracy: float
    beats_majority: bool
    too_few_runs: bool
    logistic_accuracy: float | None
    confusion: Array = field(repr=False)


def score(model: Model, samples: Samples, predicted: Array) -> Score:
    """Score the class indices that `model` has `predicted` for labelled `samples`."""
    baseline = model.baseline.nearest(samples.x) if model.baseline else None
    return score_predictions(model.labels, samples, predicted, baseline)


def score_predictions(
    labels: tuple[Label, ...], samples: Samples, predicted: Array, baseline: Array | None
) -> Score:
    """Score `predicted`, and the logistic regression's predictions `baseline` if there are any.

    Both hold indices into `labels`. A warning is logged if the model does not beat the majority
    class.
    """
    assert samples.codes is not None and samples.classes is not None
    truth = indices_of_sample_labels(labels, samples)
    classes = len(labels)
    correct = truth == predicted
    counts = np.bincount(samples.codes)
    present = np.flatnonzero(counts)
    majority = float(counts.max() / len(correct))
    recalls = np.bincount(samples.codes, correct)[present] / counts[present]
    independent = _wilson_interval(correct, samples)
    low, high, units = _interval_over_runs(correct, samples, independent)
    runs, by_run = _run_accuracies(correct, samples)
    pairs = (truth.astype(np.int64) * classes + predicted)[truth >= 0]
    result = Score(
        accuracy=float(correct.mean()),
        samples=len(correct),
        runs=runs,
        interval=(low, high),
        balanced_accuracy=float(recalls.mean()),
        recall=dict(zip(map(str, samples.classes[present]), recalls.tolist(), strict=True)),
        run_accuracies=by_run,
        majority_accuracy=majority,
        beats_majority=low > majority,
        too_few_runs=low <= majority < independent[0] and units < _FEW_RUNS,
        logistic_accuracy=None if baseline is None else float(np.mean(baseline == truth)),
        confusion=np.bincount(pairs, minlength=classes**2).reshape(classes, classes),
    )
    if not result.beats_majority and len(present) > 1:
        log.warning("%s", majority_warning(result))
    return result


def majority_warning(result: Score) -> str:
    """Explain to the user why a score does not show that the model beats the majority class."""
    majority = f"always naming the majority class ({100 * result.majority_accuracy:.1f} %)"
    if not result.too_few_runs:
        low, high = (f"{100 * bound:.1f}" for bound in result.interval)
        return (
            f"This model is no better than {majority}, as far as these samples can show: its "
            f"accuracy is between {low} and {high} %."
        )
    by_run = ", ".join(
        f"{run}: {100 * a:.1f} %" for run, a in (result.run_accuracies or {}).items()
    )
    return (
        f"This model scores {100 * result.accuracy:.1f} %, ahead of {majority}, but the runs are "
        f"too few to show that it would on a new run ({by_run}). Record more runs."
    )


def _wilson_interval(correct: Array, samples: Samples) -> tuple[float, float]:
    """Return Wilson's interval, which assumes independent samples. Duplicates count as one."""
    n, share = float(len(correct)), float(correct.mean())
    if samples.originals is not None:
        n = n**2 / float(np.square(np.bincount(samples.originals)).sum())
    centre, shrink = share + _Z**2 / (2 * n), 1 + _Z**2 / n
    half_width = _Z * math.sqrt(share * (1 - share) / n + (_Z / (2 * n)) ** 2)
    return max((centre - half_width) / shrink, 0), min((centre + half_width) / shrink, 1)


def _interval_over_runs(
    correct: Array, samples: Samples, narrowest: tuple[float, float]
) -> tuple[float, float, int]:
    """Return Student's interval over the runs, and the number of independent units behind it.

    The interval is never narrower than `narrowest`. A few runs can agree by luck, so they are
    assumed to differ at least as much as if one run had got most of one class wrong. Four runs that
    are all correct then do not rule out the accuracy of a coin toss.
    """
    if samples.runs is None or samples.block == 1:
        return *narrowest, len(correct)
    from scipy.special import stdtrit

    assert samples.codes is not None
    units = factorized(samples.runs)[1].astype(np.int64)
    if samples.block is not None:
        # The runs are stretches of one log, so the units are blocks long enough to be uncorrelated.
        firsts = np.unique(units, return_index=True)[1]
        blocks = (np.arange(len(units)) - firsts[units]) // samples.block
        units = stretches(units, blocks).astype(np.int64)
    n, share, unit_count = len(correct), float(correct.mean()), int(units.max()) + 1
    if unit_count == 1:
        return 0, 1, 1
    unit_class_pairs = len(np.unique(units * (int(samples.codes.max()) + 1) + samples.codes))
    observed_squares = np.square(np.bincount(units, correct - share)).sum()
    squares = max(observed_squares, (n / unit_class_pairs) ** 2 / 3)
    t_quantile = float(stdtrit(unit_count - 1, 0.975))
    half_width = t_quantile * math.sqrt(unit_count / (unit_count - 1) * squares) / n
    return (
        max(min(narrowest[0], share - half_width), 0),
        min(max(narrowest[1], share + half_width), 1),
        unit_count,
    )


def _run_accuracies(correct: Array, samples: Samples) -> tuple[int | None, dict[str, float] | None]:
    """Return the number of runs, and the accuracy on each if they are few enough to list."""
    if samples.runs is None:
        return None, None
    runs, run_of_sample = factorized(samples.runs)
    if len(runs) > _LISTED_RUNS:
        return len(runs), None
    shares = (np.bincount(run_of_sample, correct) / np.bincount(run_of_sample)).tolist()
    return len(runs), dict(zip(map(samples.run_name, runs.tolist()), shares, strict=True))


def accuracy(model: Model, samples: Samples, predicted: Array) -> float | None:
    """Return the share of `predicted` class indices that are correct, or None without labels."""
    if samples.codes is None:
        return None
    return float((indices_of_sample_labels(model.labels, samples) == predicted).mean())


def indices_of_labels(classes: tuple[Label, ...], samples: Samples) -> Array:
    """Return the index in `classes` of each of `samples.classes`, or -1 for an unknown label."""
    assert samples.classes is not None
    # The same label can be 1 in one file and "1" or 1.0 in the next. Exact spellings come first.
    known: dict[object, int] = {_label_key(label): n for n, label in enumerate(classes)}
    known |= {("text", str(label)): n for n, label in enumerate(classes)}
    labels = samples.classes.tolist()
    return np.array([known.get(("text", str(s)), known.get(_label_key(s), -1)) for s in labels])


def indices_of_sample_labels(classes: tuple[Label, ...], samples: Samples) -> Array:
    """Return the index in `classes` of each sample's label, or -1 for an unknown label.

    Unknown labels get a warning. If every label is unknown, that is an error.
    """
    assert samples.codes is not None and samples.classes is not None
    labels, present = samples.classes.tolist(), np.flatnonzero(np.bincount(samples.codes))
    indices = indices_of_labels(classes, samples)
    if unknown := [labels[n] for n in present if indices[n] < 0]:
        message = f"the model does not know the label {format_list(unknown)}"
        if len(unknown) == len(present):
            raise ThermoHDError(f"{message}; its classes are {format_list(classes)}")
        log.warning("Counted as wrong: %s", message)
    return np.asarray(indices.astype(np.int16)[samples.codes])


def _label_key(label: Label) -> object:
    """Return a key that is the same for all spellings of a label, such as 1, "1" and "1.0"."""
    try:
        number = Decimal(str(label))
    except InvalidOperation:
        return unicodedata.normalize("NFC", str(label)).casefold()
    return number if number.is_finite() else label
