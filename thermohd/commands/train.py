"""The `train` command, and the steps that `tune` shares with it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

from thermohd.alarms import AlarmRule
from thermohd.data.dataset import Data, Dataset, Samples
from thermohd.flow.board_file import BoardOrName, board_named
from thermohd.flow.target import Target
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.inputs.duplicates import remembered
from thermohd.golden.model import model_file
from thermohd.golden.model.baseline import Baseline
from thermohd.golden.model.model import Label, Model
from thermohd.golden.model.sensor import Sensor
from thermohd.golden.options import flag
from thermohd.golden.progress import ticking
from thermohd.golden.search import greedy
from thermohd.golden.train.options import Options
from thermohd.golden.train.trainer import Fit
from thermohd.readers import read
from thermohd.reading_options import split_reading
from thermohd.rtl.sensors import sensor_bus
from thermohd.scoring.crossvalidation import CrossValidation, cross_validate
from thermohd.scoring.inputs import chip_inputs
from thermohd.scoring.preparation import split_for_training, validation_arrays
from thermohd.scoring.scores import Score, accuracy, indices_of_sample_labels, score
from thermohd.signatures import ReadingAndTrainingKeywords, spell_out_options
from thermohd.storage.files import FilePath, ModelOrPath, check_output

log = logging.getLogger(__name__)

_MOST_FOLDS = 100


@dataclass(frozen=True, kw_only=True)
class Training(Score):
    """A trained model, and its `Score` on samples that it did not learn from.

    Attributes
    ----------
    model
        The integer model, which is the one that the chip runs.
    alarms, has_alarm_rule
        The classes that raise a stand-alone board's alarm, and whether those are known.
    fold_accuracies
        The accuracy on each fold, if the model was cross-validated.
    float_accuracy, class_vectors
        The floating-point reference's accuracy and its class hypervectors, (L, D). Only perceptron
        and centroid training have such a reference.
    options
        The value of every training option, whether it was given or chosen.
    samples_per_second
        The cost model's estimate of the core's throughput, if a board was named.
    columns, left_out
        The columns that give the features, and why each other column is not used.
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


@spell_out_options
def train(
    data: Data,
    output: FilePath | None = None,
    *,
    board: BoardOrName | None = None,
    min_rate: float | None = None,
    like: ModelOrPath | None = None,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
    normal: Sequence[Label] | None = None,
    alarm: Sequence[Label] | None = None,
    folds: int | None = None,
    force: bool = False,
    **options: Unpack[ReadingAndTrainingKeywords],
) -> Training:
    """Train a model, score it on data that it has not seen, and save it.

    A search on validation data chooses the training options that are left out. Data with no test
    part of its own has a fifth of each class, or of its runs, held out for the score.

    Parameters
    ----------
    data
        A file or a folder; or a data frame, `(X, y)` or a `Dataset`.
    output
        The model file to write. By default, nothing is written.
    board
        The board that the circuit has to fit, by name or as a .toml file. Training then chooses the
        fastest model that loses no accuracy.
    min_rate
        With `board`, choose the most accurate model that classifies this many samples a second.
    like
        A model, or a build's folder. The new model can be uploaded to the same bitstream.
    learn
        Add the learner, so that the chip can go on learning.
    spare
        The number of empty class slots, for classes that come later.
    standalone
        "uart" or "spi": classify the raw rows that a sensor sends over this bus.
    normal
        The classes that raise no alarm. The default is any with a name such as ok or healthy.
    alarm
        In place of `normal`: the classes that raise the alarm.
    folds
        Cross-validate in this many folds, and then learn from all the data.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Training
        The model, its score, and the options that it was trained with.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = thermohd.train((X, y), "iris.thd", dim=64)
    >>> result.samples, result.accuracy > 0.8
    (30, True)
    """
    circuit = circuit_options(learn, spare, standalone)
    given: dict[str, Any] = dict(options)
    template = None
    if like is not None:
        from thermohd.flow.template import Template

        template = Template.of(like)
        given = template.options(given)
    if standalone:
        given = with_sensor_scaling(given)
    reading, training = split_reading(given)
    settings = Options(**training)
    if output is not None:
        check_output(output, data, like, force=force)
    require_board(board, circuit | {"min_rate": min_rate})
    if folds is not None:
        require_range("the number of folds", folds, 2, _MOST_FOLDS)
    board = None if board is None else board_named(board)
    target = None if board is None else Target(board=board, **circuit)
    record = {"board": None if board is None else board.name, "target": circuit}
    alarms = AlarmRule(normal=normal, alarm=alarm)
    dataset = read(data, encoder=settings.encoder, **reading)
    dataset = split_for_training(dataset, hold_out=folds is None)
    learnt, labels = dataset.samples, dataset.samples.indexed()[0]
    alarms.normal_among(labels)  # A misspelt class is refused before the search.
    sensor = sensor_for(dataset, standalone)
    if template:
        template.require(settings, learnt.x.shape[1:], len(labels))
    rate = None if target is None else partial(target.rate, sensor=sensor)
    validation_part = validation_arrays(labels, dataset.validation)

    def fit_to(samples: Samples) -> Fit:
        return greedy.train(
            samples.x,
            indices_of_sample_labels(labels, samples),
            settings,
            runs=samples.grouping,
            held_back=validation_part,
            rate=rate,
            min_rate=min_rate,
            calibrate=True,
        )

    with ticking("fitting the model"):
        cross_validation = None if folds is None else cross_validate(learnt, folds, fit_to)
        fit = fit_to(learnt)
    fit = replace(fit, model=replace(fit.model, training=fit.model.training | record))
    speed = None if rate is None else rate(fit.model.geometry)
    return score_and_save(fit, dataset, labels, output, speed, alarms, cross_validation)


def circuit_options(learn: bool, spare: int, standalone: str | None) -> dict[str, Any]:
    """Return the `Target` options that differ from their defaults, as a model file records them."""
    if standalone:
        sensor_bus(standalone)  # An unknown bus is refused even if no board is named.
    options = {"learn": learn, "spare": spare, "standalone": standalone}
    return {name: value for name, value in options.items() if value}


def require_board(board: BoardOrName | None, given: dict[str, Any]) -> None:
    """Refuse the `given` options that mean nothing without a board."""
    for name, value in given.items():
        if board is None and value is not None and name != "standalone":
            raise ThermoHDError(f"{flag(name)} needs --board")


def sensor_for(dataset: Dataset, bus: str | None) -> Sensor | None:
    """Return the sensor that would send the data's rows over `bus`, or None if there is no bus."""
    shape = dataset.samples.x.shape[1:]
    return Sensor.for_samples(shape, dataset.schema.stride, bus) if bus else None


def with_sensor_scaling(options: dict[str, Any]) -> dict[str, Any]:
    """Return `options` with the scaling that a stand-alone board applies."""
    if options.get("scaling") not in (None, "sensor"):
        raise ThermoHDError("--standalone has a scaling of its own: leave out --scaling")
    return options | {"scaling": "sensor"}


def score_and_save(
    fit: Fit,
    dataset: Dataset,
    labels: tuple[Label, ...],
    output: FilePath | None,
    samples_per_second: float | None,
    alarms: AlarmRule,
    cross_validation: CrossValidation | None = None,
) -> Training:
    """Give a fitted model its labels, schema and alarm rule, score it once, and save it.

    `dataset` comes from `split_for_training`. With no test part, the score is `cross_validation`'s.
    """
    learnt, test = dataset.samples, dataset.test
    baseline = Baseline.fit(learnt.x, learnt.indexed()[1], len(labels))
    model = replace(fit.model, labels=labels, baseline=baseline, learnt=remembered(learnt.hashes))
    model = alarms.apply_to(dataset.attach_schema(model))
    if test is None:
        assert cross_validation is not None
        found = cross_validation.score()
    else:
        found = score(model, test, model.nearest(chip_inputs(model, test)))
    if model.training.get("target", {}).get("standalone") and not model.has_alarm_rule:
        log.warning("No class is known to be normal, so build will need --normal or --alarm")
    result = Training(
        **vars(found),
        model=model,
        alarms=model.alarms,
        has_alarm_rule=model.has_alarm_rule,
        fold_accuracies=None if cross_validation is None else cross_validation.accuracies,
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
