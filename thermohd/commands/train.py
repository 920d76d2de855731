"""The `train` command."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from thermohd.alarms import AlarmRule
from thermohd.data.dataset import Data, Dataset, Samples
from thermohd.flow.board_file import BoardOrName, board_named
from thermohd.flow.target import Target
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.inputs.duplicates import remembered
from thermohd.golden.model import model_file
from thermohd.golden.model.baseline import Baseline
from thermohd.golden.model.model import Geometry, Label, Model
from thermohd.golden.model.sensor import Sensor
from thermohd.golden.search import greedy
from thermohd.golden.search.sizes import Rate
from thermohd.golden.train.options import Options
from thermohd.golden.train.trainer import Fit
from thermohd.keywords import taken
from thermohd.readers import read
from thermohd.readers.request import Reading
from thermohd.rtl.planner import rates
from thermohd.scoring.crossvalidation import CrossValidation, cross_validate
from thermohd.scoring.inputs import chip_inputs
from thermohd.scoring.preparation import held_back, parted
from thermohd.scoring.scores import Score, accuracy, class_numbers, score
from thermohd.storage.files import FilePath, ModelOrPath, check_output

log = logging.getLogger(__name__)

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
        from thermohd.flow.template import Template

        options = (template := Template.of(like)).options(options)
    if fitting.get("standalone"):
        options = for_a_sensor(options)
    reading, settings = taken(options, Reading), Options(**options)
    if output is not None:
        check_output(output, data, like, force=force)
    require_board(board, fitting | {"min-rate": min_rate})
    if folds is not None:
        require_range("the number of folds", folds, 2, _MOST_FOLDS)
    record = {"board": None if board is None else board_named(board).name, "target": fitting}
    alarms = AlarmRule(normal=normal, alarm=alarm)
    dataset = parted(read(data, encoder=settings.encoder, **reading), hold_out=folds is None)
    learnt, labels = dataset.samples, dataset.samples.indexed()[0]
    alarms.normal_among(labels)  # A misspelt class is refused before the search.
    sensor = sensor_for(dataset, fitting.get("standalone"))
    if template:
        template.require(settings, learnt.x.shape[1:], len(labels))
    rate = None if board is None else rate_on(board, sensor, **fitting)
    validation_part = held_back(labels, dataset.validation)

    def fitted(samples: Samples) -> Fit:
        return greedy.train(
            samples.x,
            class_numbers(labels, samples),
            settings,
            runs=samples.grouping,
            held_back=validation_part,
            rate=rate,
            min_rate=min_rate,
            calibrate=True,
        )

    crossed = None if folds is None else cross_validate(learnt, folds, fitted)
    fit = fitted(learnt)
    fit = replace(fit, model=replace(fit.model, training=fit.model.training | record))
    return finish(fit, dataset, labels, output, rate and rate(fit.model.geometry), alarms, crossed)


def require_board(board: BoardOrName | None, given: dict[str, Any]) -> None:
    """Refuse the `given` options that mean nothing without a board."""
    for name, value in given.items():
        if board is None and value is not None and name != "standalone":
            raise ThermoHDError(f"--{name} needs --board")


def sensor_for(dataset: Dataset, bus: str | None) -> Sensor | None:
    """The sensor that would send the data's rows over `bus`, if the board is to stand alone."""
    shape = dataset.samples.x.shape[1:]
    return Sensor.for_samples(shape, dataset.schema.stride, bus) if bus else None


def for_a_sensor(options: dict[str, Any]) -> dict[str, Any]:
    """`options` with the scaling that a stand-alone board applies."""
    if options.get("scaling") not in (None, "sensor"):
        raise ThermoHDError("--standalone has a scaling of its own: leave out --scaling")
    return options | {"scaling": "sensor"}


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
        model_file.save(model, output)
    return result


def _float_accuracy(fit: Fit, model: Model, test: Samples) -> float | None:
    return None if fit.class_vectors is None else accuracy(model, test, fit.float_predict(test.x))


def rate_on(board: BoardOrName, sensor: Sensor | None = None, **fitting: Any) -> Rate:
    target = Target(board=board_named(board), **fitting)

    def rate(geometry: Geometry) -> float:
        return rates.samples_per_second(target.plan(geometry, sensor).require_fit())

    return rate
