"""How good a set of predictions is, with what it takes to judge that."""

import logging
import math
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation

import numpy as np

from thermohd.data.dataset import Samples, listing
from thermohd.data.dependence import stretches
from thermohd.golden.arrays import Array, factorized
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Label, Model

log = logging.getLogger(__name__)

_Z = 1.959964
#: With fewer runs than this, a lead that the interval cannot confirm is put down to their number.
_FEW_RUNS = 10
#: A score lists each run's accuracy if there are no more runs than this.
_LISTED_RUNS = 100


@dataclass(frozen=True, kw_only=True)
class Score:
    """The score of a model on `samples` labelled samples, from `runs` runs if they come in any.

    interval: holds the true accuracy with 95 % confidence.
    recall: for each class that occurs; `balanced_accuracy` is their mean.
    run_accuracies: the accuracy on each run, if there are at most 100 runs.
    majority_accuracy: of always naming the commonest class in these samples. The model
        `beats_majority` if all of its interval lies above that. If it does not, but does lead on
        these samples by more than chance, there are `too_few_runs` to tell.
    logistic_accuracy: of a logistic regression that learnt from the same samples as the model.
    confusion: counts by true class (rows) and predicted class, in the model's order.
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
    """The score of the class indices `predicted` by `model` for labelled `samples`."""
    baseline = model.baseline.nearest(samples.x) if model.baseline else None
    return score_of(model.labels, samples, predicted, baseline)


def score_of(
    labels: tuple[Label, ...], samples: Samples, predicted: Array, baseline: Array | None
) -> Score:
    """The score of the indices into `labels` that were `predicted`, beside the `baseline`'s."""
    assert samples.codes is not None and samples.classes is not None
    truth, classes = class_numbers(labels, samples), len(labels)
    right, counts = truth == predicted, np.bincount(samples.codes)
    present, majority = np.flatnonzero(counts), float(counts.max() / len(right))
    recalls = np.bincount(samples.codes, right)[present] / counts[present]
    independent = _wilson_interval(right, samples)
    low, high, units = _interval_over_runs(right, samples, independent)
    runs, by_run = _run_accuracies(right, samples)
    pairs = (truth.astype(np.int64) * classes + predicted)[truth >= 0]
    result = Score(
        accuracy=float(right.mean()),
        samples=len(right),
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
        log.warning("%s", doubt(result))
    return result


def doubt(found: Score) -> str:
    """Why a score does not show that the model beats the majority class."""
    majority = f"always naming the majority class ({100 * found.majority_accuracy:.1f} %)"
    if not found.too_few_runs:
        low, high = (f"{100 * bound:.1f}" for bound in found.interval)
        return (
            f"This model is no better than {majority}, as far as these samples can show: its "
            f"accuracy is between {low} and {high} %."
        )
    each = ", ".join(f"{run}: {100 * a:.1f} %" for run, a in (found.run_accuracies or {}).items())
    return (
        f"This model scores {100 * found.accuracy:.1f} %, ahead of {majority}, but the runs are "
        f"too few to show that it would on a new run ({each}). Record more runs."
    )


def _wilson_interval(right: Array, samples: Samples) -> tuple[float, float]:
    """The interval for independent samples. The copies of a sample count as one."""
    n, share = float(len(right)), float(right.mean())
    if samples.originals is not None:
        n = n**2 / float(np.square(np.bincount(samples.originals)).sum())
    centre, shrink = share + _Z**2 / (2 * n), 1 + _Z**2 / n
    reach = _Z * math.sqrt(share * (1 - share) / n + (_Z / (2 * n)) ** 2)
    return max((centre - reach) / shrink, 0), min((centre + reach) / shrink, 1)


def _interval_over_runs(
    right: Array, samples: Samples, least: tuple[float, float]
) -> tuple[float, float, int]:
    """Student's interval over the runs, where it is wider than the `least`; and their number.

    A few runs can agree by luck. So they are taken to differ at least as much as if one run had
    got most of one class wrong; four runs that are all right then do not rule out a coin's toss.
    """
    if samples.runs is None or samples.block == 1:
        return *least, len(right)
    from scipy.special import stdtrit

    assert samples.codes is not None
    units = factorized(samples.runs)[1].astype(np.int64)
    if samples.block is not None:
        # The stretches of a log follow each other, and count in blocks that are unalike.
        firsts = np.unique(units, return_index=True)[1]
        blocks = (np.arange(len(units)) - firsts[units]) // samples.block
        units = stretches(units, blocks).astype(np.int64)
    n, share, k = len(right), float(right.mean()), int(units.max()) + 1
    if k == 1:
        return 0, 1, 1
    cells = len(np.unique(units * (int(samples.codes.max()) + 1) + samples.codes))
    squares = max(np.square(np.bincount(units, right - share)).sum(), (n / cells) ** 2 / 3)
    reach = float(stdtrit(k - 1, 0.975)) * math.sqrt(k / (k - 1) * squares) / n
    return max(min(least[0], share - reach), 0), min(max(least[1], share + reach), 1), k


def _run_accuracies(right: Array, samples: Samples) -> tuple[int | None, dict[str, float] | None]:
    """The number of runs, and the accuracy on each if they are few enough to list."""
    if samples.runs is None:
        return None, None
    runs, places = factorized(samples.runs)
    if len(runs) > _LISTED_RUNS:
        return len(runs), None
    shares = (np.bincount(places, right) / np.bincount(places)).tolist()
    return len(runs), dict(zip(map(samples.run_name, runs.tolist()), shares, strict=True))


def accuracy(model: Model, samples: Samples, predicted: Array) -> float | None:
    """The share of `predicted` class indices that are right, or None without labels."""
    if samples.codes is None:
        return None
    return float((class_numbers(model.labels, samples) == predicted).mean())


def label_numbers(classes: tuple[Label, ...], samples: Samples) -> Array:
    """The index of each of `samples.classes` among `classes`, or -1."""
    assert samples.classes is not None
    # The same label can be 1 in one file and "1" or 1.0 in the next. Exact spellings come first.
    known: dict[object, int] = {_value(label): n for n, label in enumerate(classes)}
    known |= {("text", str(label)): n for n, label in enumerate(classes)}
    labels = samples.classes.tolist()
    return np.array([known.get(("text", str(s)), known.get(_value(s), -1)) for s in labels])


def class_numbers(classes: tuple[Label, ...], samples: Samples) -> Array:
    """The index of each sample's label among `classes`, or -1."""
    assert samples.codes is not None and samples.classes is not None
    labels, present = samples.classes.tolist(), np.flatnonzero(np.bincount(samples.codes))
    indices = label_numbers(classes, samples)
    if unknown := [labels[n] for n in present if indices[n] < 0]:
        message = f"the model does not know the label {listing(unknown)}"
        if len(unknown) == len(present):
            raise ThermoHDError(f"{message}; its classes are {listing(classes)}")
        log.warning("Counted as wrong: %s", message)
    return np.asarray(indices.astype(np.int16)[samples.codes])


def _value(label: Label) -> object:
    try:
        number = Decimal(str(label))
    except InvalidOperation:
        return unicodedata.normalize("NFC", str(label)).casefold()
    return number if number.is_finite() else label
