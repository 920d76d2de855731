"""Splits a data set into the parts that training uses, and tells the user what they hold."""

import logging
from dataclasses import replace

import numpy as np

from thermohd.data.dataset import Dataset, Samples, format_list
from thermohd.data.dependence import without_copies_of_test
from thermohd.data.findings import findings
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Label
from thermohd.golden.search.validation import Validation

from .inputs import missing_share
from .scores import indices_of_sample_labels

log = logging.getLogger(__name__)

_RARE_CLASS_SAMPLES = 10


def split_for_training(dataset: Dataset, *, hold_out: bool = True) -> Dataset:
    """Log the findings on the data, and return it with a test part if it can have one.

    The test part is the data's own, or else a fifth of the samples if `hold_out` is set.
    """
    dataset = without_copies_of_test(dataset)
    for subject, finding in findings(dataset).items():
        level = logging.WARNING if subject == "left out" else logging.INFO
        log.log(level, "%-9s %s", f"{subject.capitalize()}:", finding)
    dataset.require_labels()
    if dataset.test is not None:
        sizes = len(dataset.samples), len(dataset.test)
        log.info("Learning from %d samples; scoring on %d others", *sizes)
    elif hold_out:
        learnt, test = dataset.split()
        dataset = replace(dataset, samples=learnt, test=test)
        log.info(
            "Learning from %d samples; scoring on %d others, held out %s. The saved model will not "
            "have seen that fifth: train --folds 5 cross-validates, and then learns from all",
            len(learnt), len(test), "at random" if test.runs is None else "by run or time",
        )  # fmt: skip
    _check_training_part(dataset)
    return dataset


def _check_training_part(dataset: Dataset) -> None:
    """Warn of missing values, constant columns and rare classes in the training part."""
    learnt, schema = dataset.samples, dataset.schema
    labels, y = learnt.indexed()
    if (missing := 100 * missing_share(learnt.x)) == 100:
        raise ThermoHDError("every value of the samples is missing")
    if missing:
        log.warning("%.3g %% of the training values are missing, and count as the mean", missing)
    if schema.columns and not schema.categories.keys() >= set(schema.columns):
        rows = learnt.x.reshape(-1, learnt.x.shape[-1])
        unchanging = np.fmin.reduce(rows) == np.fmax.reduce(rows)
        # A column of categories takes up several features.
        ends = np.cumsum([schema.width(name) for name in schema.columns])
        by_column = zip(schema.columns, np.split(unchanging, ends[:-1]), strict=True)
        if constant := [name for name, features in by_column if features.all()]:
            log.info("Constant in training, and so of no effect: %s", format_list(constant))
    if rare := [labels[n] for n in np.flatnonzero(np.bincount(y) < _RARE_CLASS_SAMPLES)]:
        log.warning(
            "Under %d samples to learn from, so expect poor recall: %s",
            _RARE_CLASS_SAMPLES,
            format_list(rare),
        )


def validation_arrays(
    labels: tuple[Label, ...], part: Samples | None
) -> tuple[Array, Array] | None:
    """Return the samples of a validation `part` whose class is in `labels`, and their classes."""
    if part is None:
        return None
    y = indices_of_sample_labels(labels, part)
    return part.x[y >= 0], y[y >= 0]


def validation_of(learnt: Samples, part: Samples | None) -> Validation:
    """Return the data to choose options on: a validation `part`, or else folds of `learnt`."""
    labels, y = learnt.indexed()
    return Validation(learnt.x, y, learnt.grouping, validation_arrays(labels, part))
