"""The `train` command."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .alarms import AlarmRule
from .boards import BoardOrName, board_named
from .crossvalidation import CrossValidation, cross_validate
from .data import Data, Dataset, Samples, listing
from .dependence import without_copies_of_test
from .files import FilePath, ModelOrPath, check_output
from .golden import modelfile, search
from .golden.arrays import Array
from .golden.baseline import Baseline
from .golden.duplicates import remembered
from .golden.errors import ThermoHDError, require_range
from .golden.model import Geometry, Label, Model
from .golden.options import Options
from .golden.sensor import Sensor
from .golden.sizes import Rate
from .golden.training import Fit
from .inputs import chip_inputs, missing_share
from .inspection import findings
from .keywords import taken
from .readers import read
from .readers.request import Reading
from .rtl import rates
from .scores import Score, accuracy, class_numbers, score
from .targets import Target

log = logging.getLogger(__name__)

_RARE = 10
_MOST_FOLDS = 100


@dataclass(frozen=True, kw_only=True)
class Training(Score):
    """A model and its score on samples that it did not learn from.

    `float_accuracy` is the floating-point reference's, and `class_vectors` its memory, (L, D),
    for the papers' trainings. `samples_per_second` is the cost model's estimate, where a board was
    named. `columns` and `left_out` are the `Dataset`'s. `alarms` are the classes that raise a
    board's alarm, if it `has_alarm_rule`. `fold_accuracies` are those of a cross-validation.
    """

    model: Model = field(repr=False)
    alarms: tuple[Label, ...]
    has_alarm_rule: bool
    fold_accuracies: list[float] | None
    float_accuracy: float | None
    options: dict[str, Any]
    samples_per_second: float | None
    columns: tuple[str, ...] | None
    left_out: dict[str, str]
    class_vectors: Array | None = field(repr=False)


def train(
    data: Data,
    output: FilePath | None = None,
    *,
    board: BoardOrName | None = None,
    min_rate: float | None = None,
    like: ModelOrPath | None = None,
    normal: Sequence[Label] | None = None,
    alarm: Sequence[Label] | None = None,
    folds: int | None = None,
    force: bool = False,
    **options: Any,
) -> Training:
    """Train a model with the given `Reading` and `Options`, score it, and save it to `output`.

    Data with no split of its own has a fifth of each class, or of its runs, held out for the score.
    With `folds`, it is cross-validated instead, and the model then learns from all of it.
    The `Target` options shape the circuit that has to fit `board`. A model `like` another, or like
    a build's, can be uploaded to its bitstream. Every class but the `normal` ones raises the
    alarm; or name those that do with `alarm`. `force` lets `output` replace any file.
    """
    fitting, template = taken(options, Target), None
    if like is not None:
        from .likeness import Likeness

        options = (template := Likeness.of(like)).options(options)
    if fitting.get("standalone"):
        options = for_a_sensor(options)
    reading, settings = taken(options, Reading), Options(**options)
    if output is not None:
        check_output(output, data, like, force=force)
    for name, value in (fitting | {"min-rate": min_rate, "standalone": None}).items():
        if value is not None and board is None:
            raise ThermoHDError(f"--{name} needs --board")
    if folds is not None:
        require_range("the number of folds", folds, 2, _MOST_FOLDS)
    record = {"board": None if board is None else board_named(board).name, "target": fitting}
    alarms, dataset = (
        AlarmRule(normal=normal, alarm=alarm),
        read(data, encoder=settings.encoder, **reading),
    )
    dataset = parted(dataset, hold_out=folds is None)
    learnt = dataset.samples
    labels, bus, shape = learnt.indexed()[0], fitting.get("standalone"), learnt.x.shape[1:]
    alarms.normal_among(labels)  # A misspelt class is refused before the search.
    sensor = Sensor.for_samples(shape, dataset.schema.stride, bus) if bus else None
    if template:
        template.require(settings, shape, len(labels))
    rate = None if board is None else rate_on(board, sensor, **fitting)

    def fitted(samples: Samples) -> Fit:
        return search.train(
            samples.x,
            class_numbers(labels, samples),
            settings,
            runs=samples.grouping,
            rate=rate,
            min_rate=min_rate,
            calibrate=True,
        )

    crossed = None if folds is None else cross_validate(learnt, folds, fitted)
    fit = fitted(learnt)
    fit = replace(fit, model=replace(fit.model, training=fit.model.training | record))
    return finish(fit, dataset, labels, output, rate and rate(fit.model.geometry), alarms, crossed)


def held_back(labels: tuple[Label, ...], validation: Samples | None) -> tuple[Array, Array] | None:
    """The samples of a validation part that are of the classes `labels`, and their indices."""
    if validation is None:
        return None
    y = class_numbers(labels, validation)
    return validation.x[y >= 0], y[y >= 0]


def for_a_sensor(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("scaling") not in (None, "sensor"):
        raise ThermoHDError("--standalone has a scaling of its own: leave out --scaling")
    return options | {"scaling": "sensor"}


def parted(dataset: Dataset, *, hold_out: bool = True) -> Dataset:
    """The data with a test part, unless none is to be held out; and notices of what it is."""
    dataset = without_copies_of_test(dataset)
    for subject, finding in findings(dataset).items():
        log.log(
            logging.WARNING if subject == "left out" else logging.INFO,
            "%-9s %s",
            subject.capitalize() + ":",
            finding,
        )
    learnt, test = (
        dataset.split()
        if hold_out or dataset.samples.codes is None
        else (dataset.samples, dataset.test)
    )
    labels, y = learnt.indexed()
    if dataset.test is not None:
        log.info("Learning from %d samples; scoring on %d others", len(learnt), len(dataset.test))
    elif test is not None:
        log.info(
            "Learning from %d samples; scoring on %d others, held out %s. The saved model will not "
            "have seen that fifth: train --folds 5 cross-validates, and then learns from all",
            len(learnt), len(test), "at random" if test.runs is None else "by run or time",
        )  # fmt: skip
    if (missing := missing_share(learnt.x)) == 1:
        raise ThermoHDError("every value of the samples is missing")
    if missing:
        log.warning(
            "%.3g %% of the training values are missing, and count as the mean", 100 * missing
        )
    if dataset.columns and not dataset.schema.categories.keys() >= set(dataset.columns):
        rows = learnt.x.reshape(-1, learnt.x.shape[-1])
        flat, at = np.fmin.reduce(rows) == np.fmax.reduce(rows), 0
        widths = ((name, dataset.schema.width(name)) for name in dataset.columns)
        if constant := [name for name, width in widths if flat[at : (at := at + width)].all()]:
            log.info("Constant in training, and so of no effect: %s", listing(constant))
    if rare := [labels[n] for n in np.flatnonzero(np.bincount(y) < _RARE)]:
        log.warning(
            "Under %d samples to learn from, so expect poor recall: %s", _RARE, listing(rare)
        )
    return replace(dataset, samples=learnt, test=test)


def finish(
    fit: Fit,
    dataset: Dataset,
    labels: tuple[Label, ...],
    output: FilePath | None,
    samples_per_second: float | None,
    alarms: AlarmRule,
    crossed: CrossValidation | None = None,
) -> Training:
    """Complete a model that learnt from a `parted` data set, score it once, and save it.

    With no test part, the score is that of the cross-validation `crossed`.
    """
    learnt, test = dataset.samples, dataset.test
    baseline = Baseline.fit(learnt.x, learnt.indexed()[1], len(labels))
    model = replace(fit.model, labels=labels, baseline=baseline, learnt=remembered(learnt.hashes))
    model = alarms.applied(dataset.describe(model))
    if test is None:
        assert crossed is not None
        found = crossed.score()
    else:
        found = score(model, test, model.nearest(chip_inputs(model, test)))
    if model.training.get("target", {}).get("standalone") and not model.has_alarm_rule:
        log.warning("No class is known to be normal, so build will need --normal or --alarm")
    result = Training(
        **vars(found),
        model=model,
        alarms=model.alarms,
        has_alarm_rule=model.has_alarm_rule,
        fold_accuracies=None if crossed is None else crossed.accuracies,
        float_accuracy=None if test is None else _float_accuracy(fit, model, test),
        options=model.training["options"],
        samples_per_second=samples_per_second,
        columns=dataset.columns,
        left_out=dataset.left_out,
        class_vectors=fit.class_vectors,
    )
    if output is not None:
        modelfile.save(model, output)
    return result


def _float_accuracy(fit: Fit, model: Model, test: Samples) -> float | None:
    return None if fit.class_vectors is None else accuracy(model, test, fit.float_predict(test.x))


def rate_on(board: BoardOrName, sensor: Sensor | None = None, **fitting: Any) -> Rate:
    target = Target(board=board_named(board), **fitting)

    def rate(geometry: Geometry) -> float:
        return rates.samples_per_second(target.plan(geometry, sensor).require_fit())

    return rate
