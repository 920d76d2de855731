"""From a data set to the parts that training uses, with notices of what they hold."""

import logging
from dataclasses import replace

import numpy as np

from thermohd.data.dataset import Dataset, Samples, listing
from thermohd.data.dependence import without_copies_of_test
from thermohd.data.findings import findings
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Label
from thermohd.golden.search.validation import Validation

from .inputs import missing_share
from .scores import class_numbers

log = logging.getLogger(__name__)

_RARE = 10


def parted(dataset: Dataset, *, hold_out: bool = True) -> Dataset:
    """The data with a test part: its own, or else a fifth of it if `hold_out` is set."""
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
    _give_notices(dataset)
    return dataset


def _give_notices(dataset: Dataset) -> None:
    """Say what in the training part is missing, constant or rare."""
    learnt, schema = dataset.samples, dataset.schema
    labels, y = learnt.indexed()
    if (missing := 100 * missing_share(learnt.x)) == 100:
        raise ThermoHDError("every value of the samples is missing")
    if missing:
        log.warning("%.3g %% of the training values are missing, and count as the mean", missing)
    if schema.columns and not schema.categories.keys() >= set(schema.columns):
        rows = learnt.x.reshape(-1, learnt.x.shape[-1])
        flat, at = np.fmin.reduce(rows) == np.fmax.reduce(rows), 0
        widths = ((name, schema.width(name)) for name in schema.columns)
        if constant := [name for name, width in widths if flat[at : (at := at + width)].all()]:
            log.info("Constant in training, and so of no effect: %s", listing(constant))
    if rare := [labels[n] for n in np.flatnonzero(np.bincount(y) < _RARE)]:
        log.warning(
            "Under %d samples to learn from, so expect poor recall: %s", _RARE, listing(rare)
        )


def held_back(labels: tuple[Label, ...], part: Samples | None) -> tuple[Array, Array] | None:
    """The samples of a validation `part` that are of the classes `labels`, and their indices."""
    if part is None:
        return None
    y = class_numbers(labels, part)
    return part.x[y >= 0], y[y >= 0]


def validation_of(learnt: Samples, part: Samples | None) -> Validation:
    """What options are chosen on: the data's own validation `part`, or else folds of `learnt`."""
    labels, y = learnt.indexed()
    return Validation(learnt.x, y, learnt.grouping, held_back(labels, part))
