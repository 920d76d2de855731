"""The commands that need no hardware: train, evaluate and predict."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .boards import BoardOrName, board_named
from .data import Data, Dataset, Samples, listing
from .golden import modelfile, search
from .golden.arrays import Array
from .golden.baseline import Baseline
from .golden.errors import ThermoHDError, require_choice
from .golden.model import Geometry, Label, Model
from .golden.options import Options
from .golden.sensor import Sensor
from .golden.sizes import Rate
from .golden.training import Fit
from .inputs import chip_inputs, scored_part, sketch
from .readers import read
from .readers.request import READING
from .scores import Score, accuracy, score

log = logging.getLogger(__name__)

FilePath = str | os.PathLike[str]
ModelOrPath = Model | FilePath

_RARE = 10
_FITTING = ("learn", "spare", "standalone")


@dataclass(frozen=True, kw_only=True)
class Training(Score):
    """A model and its score on samples that it did not learn from.

    `float_accuracy` is the floating-point reference's, and `class_vectors` its memory, (L, D),
    for the papers' trainings. `samples_per_second` is the cost model's estimate, where a board was
    named. `columns` and `left_out` are the `Dataset`'s.
    """

    model: Model = field(repr=False)
    float_accuracy: float | None
    options: dict[str, Any]
    samples_per_second: float | None
    columns: tuple[str, ...] | None
    left_out: dict[str, str]
    class_vectors: Array | None = field(repr=False)


def as_model(model: ModelOrPath) -> Model:
    return model if isinstance(model, Model) else modelfile.load(model)


def check_output(output: FilePath, *inputs: object) -> None:
    """Refuse, before any work, an output file that is a folder or one of the inputs."""
    path = Path(output)
    if path.is_dir():
        raise ThermoHDError(f"{path} is a folder; the output has to be a file")
    paths = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    ours = path.suffix in (".thd", ".study", ".html", ".vcd")
    inside = not ours and any(p.resolve() in path.resolve().parents for p in paths)
    if path.exists() and (inside or any(map(path.samefile, paths))):
        raise ThermoHDError(f"{path} is an input; writing to it would destroy it")


def reading_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take those of `Reading` out of `options`."""
    return {name: options.pop(name) for name in READING if name in options}


def train(
    data: Data,
    output: FilePath | None = None,
    *,
    board: BoardOrName | None = None,
    min_rate: float | None = None,
    like: ModelOrPath | None = None,
    alarm: Sequence[Label] | None = None,
    **options: Any,
) -> Training:
    """Train a model with the given `Reading` and `Options`, score it, and save it to `output`.

    Data with no split of its own has a fifth of each class, or of its runs, held out for the score.
    The `Target` options shape the circuit that has to fit `board`. A model `like` another, or like
    a build's, can be uploaded to its bitstream. The `alarm` classes are by default all but the
    commonest.
    """
    fitting, template = {n: options.pop(n) for n in _FITTING if n in options}, None
    if like is not None:
        from .likeness import Likeness

        options = (template := Likeness.of(like)).options(options)
    if fitting.get("standalone"):
        options = _for_a_sensor(options)
    reading, settings = reading_options(options), Options(**options)
    if output is not None:
        check_output(output, data)
    for name, value in (fitting | {"min-rate": min_rate, "standalone": None}).items():
        if value is not None and board is None:
            raise ThermoHDError(f"--{name} needs --board")
    record = {"board": None if board is None else board_named(board).name}
    dataset = parted(read(data, **reading))
    learnt = dataset.samples
    runs, (labels, y) = learnt.grouping, learnt.indexed()
    bus, shape, alarms = fitting.get("standalone"), learnt.x.shape[1:], _alarms(alarm, labels)
    sensor = Sensor.for_samples(shape, dataset.schema.stride, bus) if bus else None
    if template:
        template.require(settings, shape, len(labels))
    rate = None if board is None else rate_on(board, sensor, **fitting)
    fit = search.train(
        learnt.x, y, settings, runs=runs, rate=rate, min_rate=min_rate, calibrate=True
    )
    fit = replace(fit, model=replace(fit.model, training=fit.model.training | record))
    return finish(fit, dataset, labels, output, rate and rate(fit.model.geometry), alarms)


def _for_a_sensor(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("scaling") not in (None, "sensor"):
        raise ThermoHDError("--standalone has a scaling of its own: leave out --scaling")
    return options | {"scaling": "sensor"}


def _alarms(given: Sequence[Label] | None, labels: tuple[Label, ...]) -> tuple[Label, ...] | None:
    if given is None:
        return None
    given = [given] if isinstance(given, str | int | float) else given
    spelt = {str(label): label for label in labels}
    for label in given:
        require_choice("a class that raises the alarm", str(label), spelt)
    return tuple(spelt[str(label)] for label in given)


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
    alarms: tuple[Label, ...] | None = None,
) -> Training:
    """Complete a model that learnt from a `parted` data set, score it once, and save it."""
    learnt, test = dataset.samples, dataset.test
    assert test is not None
    record = {"sketch": sketch(fit.model, learnt), "left_out": dataset.left_out}
    y, training = learnt.indexed()[1], fit.model.training | record
    baseline, usual = Baseline.fit(learnt.x, y, len(labels)), int(np.bincount(y).argmax())
    alarms = labels[:usual] + labels[usual + 1 :] if alarms is None else alarms
    model = replace(fit.model, labels=labels, alarms=alarms, baseline=baseline, training=training)
    model = dataset.describe(model)
    result = Training(
        **vars(score(model, test, model.nearest(chip_inputs(model, test)))),
        model=model,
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
    from .targets import Target

    target = Target(board=board_named(board), **fitting)

    def rate(geometry: Geometry) -> float:
        return target.plan(geometry, sensor).require_fit().samples_per_second

    return rate


def evaluate(model: ModelOrPath, data: Data, **reading: Any) -> Score:
    """The score of the integer model, which is that of the chip."""
    model = as_model(model)
    samples, inputs = scored_part(model, data, **reading)
    if samples.codes is None:
        raise ThermoHDError(
            "the data has no labels: name their column with --label, or use predict"
        )
    return score(model, samples, model.nearest(inputs))


def predict(model: ModelOrPath, data: Data, **reading: Any) -> list[Label]:
    """A label for each sample, as the training data spelt it."""
    model = as_model(model)
    _, inputs = scored_part(model, data, scoring=False, **reading)
    return [model.labels[index] for index in model.nearest(inputs).tolist()]
