"""The `train` command."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .alarms import AlarmRule
from .boards import BoardOrName, board_named
from .data import Data, Dataset, Samples, listing
from .files import FilePath, ModelOrPath, check_output
from .golden import modelfile, search
from .golden.arrays import Array
from .golden.baseline import Baseline
from .golden.errors import ThermoHDError
from .golden.model import Geometry, Label, Model
from .golden.options import Options
from .golden.sensor import Sensor
from .golden.sizes import Rate
from .golden.training import Fit
from .inputs import chip_inputs, sketch
from .keywords import taken
from .readers import read
from .readers.request import Reading
from .scores import Score, accuracy, score
from .targets import Target

log = logging.getLogger(__name__)

_RARE = 10


@dataclass(frozen=True, kw_only=True)
class Training(Score):
    """A model and its score on samples that it did not learn from.

    `float_accuracy` is the floating-point reference's, and `class_vectors` its memory, (L, D),
    for the papers' trainings. `samples_per_second` is the cost model's estimate, where a board was
    named. `columns` and `left_out` are the `Dataset`'s.
    """

    model: Model = field(repr=False)
    alarms: tuple[Label, ...]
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
    force: bool = False,
    **options: Any,
) -> Training:
    """Train a model with the given `Reading` and `Options`, score it, and save it to `output`.

    Data with no split of its own has a fifth of each class, or of its runs, held out for the score.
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
    record = {"board": None if board is None else board_named(board).name}
    dataset = parted(read(data, **reading))
    learnt = dataset.samples
    runs, (labels, y) = learnt.grouping, learnt.indexed()
    bus, shape = fitting.get("standalone"), learnt.x.shape[1:]
    alarms = AlarmRule(normal=normal, alarm=alarm)
    alarms.normal_among(labels)  # A misspelt class is refused before the search.
    sensor = Sensor.for_samples(shape, dataset.schema.stride, bus) if bus else None
    if template:
        template.require(settings, shape, len(labels))
    rate = None if board is None else rate_on(board, sensor, **fitting)
    fit = search.train(
        learnt.x, y, settings, runs=runs, rate=rate, min_rate=min_rate, calibrate=True
    )
    fit = replace(fit, model=replace(fit.model, training=fit.model.training | record))
    return finish(fit, dataset, labels, output, rate and rate(fit.model.geometry), alarms)


def for_a_sensor(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("scaling") not in (None, "sensor"):
        raise ThermoHDError("--standalone has a scaling of its own: leave out --scaling")
    return options | {"scaling": "sensor"}


def parted(dataset: Dataset) -> Dataset:
    """With a test part of its own, and a notice of what there is to learn from."""
    learnt, test = dataset.split()
    labels, y = learnt.indexed()
    used = f" of {listing(dataset.columns)}" if dataset.columns else ""
    held = (
        ""
        if dataset.test
        else f", held out {'at random' if test.runs is None else 'by run or time'}"
    )
    log.info(
        "Learning from %d samples%s; scoring on %d others%s", len(learnt), used, len(test), held
    )
    if dataset.columns and not dataset.schema.categories.keys() >= set(dataset.columns):
        rows = learnt.x.reshape(-1, learnt.x.shape[-1])
        flat, at = np.fmin.reduce(rows) == np.fmax.reduce(rows), 0
        widths = ((name, dataset.schema.width([name])) for name in dataset.columns)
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
) -> Training:
    """Complete a model that learnt from a `parted` data set, score it once, and save it."""
    learnt, test = dataset.samples, dataset.test
    assert test is not None
    record = {"sketch": sketch(fit.model, learnt), "left_out": dataset.left_out}
    y, training = learnt.indexed()[1], fit.model.training | record
    baseline = Baseline.fit(learnt.x, y, len(labels))
    model = replace(fit.model, labels=labels, baseline=baseline, training=training)
    model = alarms.applied(dataset.describe(model))
    result = Training(
        **vars(score(model, test, model.nearest(chip_inputs(model, test)))),
        model=model,
        alarms=model.alarms,
        float_accuracy=_float_accuracy(fit, model, test),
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
        return target.plan(geometry, sensor).require_fit().samples_per_second

    return rate
