"""The commands that need no hardware: train, evaluate and predict."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .data import Data, Samples, read
from .golden import modelfile, search
from .golden.errors import ThermoHDError
from .golden.model import Geometry, Label, Model
from .golden.options import Options
from .golden.splits import stratified_folds
from .scoring import accuracy, chip_inputs, scored_part, sketch

log = logging.getLogger(__name__)

FilePath = str | os.PathLike[str]
ModelOrPath = Model | FilePath

_HELD_OUT_SHARE = 5


@dataclass(frozen=True)
class Training:
    """A model and its score on `samples` rows that it did not learn from.

    `float_accuracy` is the floating-point reference's, for the papers' trainings.
    `samples_per_second` is the cost model's estimate, where a board was named.
    """

    model: Model = field(repr=False)
    accuracy: float | None
    float_accuracy: float | None
    samples: int
    options: dict[str, Any]
    samples_per_second: float | None


@dataclass(frozen=True)
class Evaluation:
    accuracy: float
    samples: int


def as_model(model: ModelOrPath) -> Model:
    return model if isinstance(model, Model) else modelfile.load(model)


def check_output(output: FilePath, *inputs: object) -> None:
    """Refuse, before any work, an output file that is a folder or one of the inputs."""
    path = Path(output)
    if path.is_dir():
        raise ThermoHDError(f"{path} is a folder; the output has to be a file")
    paths = [source for source in inputs if isinstance(source, str | os.PathLike)]
    if path.exists() and any(map(path.samefile, paths)):
        raise ThermoHDError(f"{path} is an input; writing to it would destroy it")


def train(
    data: Data,
    output: FilePath | None = None,
    *,
    board: str | None = None,
    min_rate: float | None = None,
    label: str | None = None,
    ignore: Sequence[str] = (),
    **options: Any,
) -> Training:
    """Train a model with the given `Options`, score it, and save it to `output`.

    Data with no split of its own has a fifth of each class held out for the score.
    """
    settings = Options(**options)
    if output is not None:
        check_output(output, data)
    if min_rate is not None and board is None:
        raise ThermoHDError("--min-rate needs --board")
    rate = None if board is None else _rate_on(board)
    dataset = read(data, label=label, ignore=ignore)
    learnt, test = dataset.samples, dataset.test
    if learnt.y is None or (test is not None and test.y is None):
        raise ThermoHDError("the data has no labels to learn from and to score against")
    if test is None:
        learnt, test = _hold_out(learnt)
    assert learnt.y is not None

    fit = search.train(learnt.x, learnt.y, settings, rate=rate, min_rate=min_rate)
    model = replace(
        fit.model,
        columns=dataset.columns,
        label_column=dataset.label_column,
        training=fit.model.training | {"sketch": sketch(fit.model.inputs(learnt.x))},
    )
    score = accuracy(model, test, model.nearest(chip_inputs(model, test)))
    floating = fit.class_vectors is not None
    float_score = accuracy(model, test, fit.float_predict(test.x)) if floating else None
    speed = None if rate is None else rate(model.geometry)
    if output is not None:
        modelfile.save(model, output)
    return Training(model, score, float_score, len(test), model.training["options"], speed)


def _hold_out(samples: Samples) -> tuple[Samples, Samples]:
    assert samples.y is not None
    held = np.sort(stratified_folds(samples.y, _HELD_OUT_SHARE)[0])
    if not len(held):
        raise ThermoHDError(
            "every row has a label of its own, so none can be held out for a score: check --label"
        )
    return samples[np.delete(np.arange(len(samples)), held)], samples[held]


def _rate_on(board: str) -> search.Rate:
    from .hardware import board_named
    from .rtl.plan import plan

    target = board_named(board)

    def rate(geometry: Geometry) -> float:
        return plan(geometry, target).require_fit().samples_per_second

    return rate


def evaluate(model: ModelOrPath, data: Data, *, label: str | None = None) -> Evaluation:
    """The accuracy of the integer model, which is that of the chip."""
    model = as_model(model)
    samples, inputs = scored_part(model, data, label=label)
    score = accuracy(model, samples, model.nearest(inputs))
    if score is None:
        raise ThermoHDError(
            "the data has no labels: name their column with --label, or use predict"
        )
    return Evaluation(score, len(samples))


def predict(model: ModelOrPath, data: Data, *, label: str | None = None) -> list[Label]:
    """A label for each sample, as the training data spelt it."""
    model = as_model(model)
    _, inputs = scored_part(model, data, label=label, scoring=False)
    return [model.labels[index] for index in model.nearest(inputs)]
