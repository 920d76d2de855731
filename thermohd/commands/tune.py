"""The `tune` command: a Bayesian search for the most accurate model within limits."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from thermohd.alarms import AlarmRule
from thermohd.data.dataset import Data
from thermohd.flow.board_file import BoardOrName, board_named
from thermohd.flow.target import Target
from thermohd.golden.errors import ThermoHDError, require_choice, require_positive, require_range
from thermohd.golden.model.model import Label
from thermohd.golden.progress import ticking
from thermohd.golden.search import bayesian
from thermohd.golden.search.energy import WATTS, Meter
from thermohd.golden.search.greedy import Search
from thermohd.golden.search.limits import Limits
from thermohd.golden.search.sizes import RuledOut
from thermohd.golden.search.trials import Trial, pareto
from thermohd.golden.search.validation import Validation
from thermohd.golden.train.options import Options
from thermohd.golden.train.splits import Runs
from thermohd.golden.train.trainer import fit
from thermohd.readers import read
from thermohd.reading_options import split_reading
from thermohd.scoring.preparation import split_for_training, validation_of
from thermohd.signatures import ReadingAndTrainingKeywords, spell_out_options
from thermohd.storage import studies
from thermohd.storage.files import FilePath, check_output

from .train import (
    Training,
    circuit_options,
    require_board,
    score_and_save,
    sensor_for,
    with_sensor_scaling,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Tuning(Training):
    """The chosen trial, trained in full and scored on data that no trial saw.

    Attributes
    ----------
    latency_us
        The chip's estimated latency if a board was named, and otherwise the latency in software.
    training_seconds, training_joules, energy_source
        The time and the energy of the final training, and how that energy was found.
    trials
        The number of finished trials in the study.
    pareto
        The trials within the limits that no other beats in every objective. Their accuracy is on
        validation data.
    """

    latency_us: float
    training_seconds: float
    training_joules: float
    energy_source: str
    trials: int
    pareto: list[dict[str, Any]]


@spell_out_options
def tune(
    data: Data,
    output: FilePath | None = None,
    *,
    board: BoardOrName | None = None,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
    normal: Sequence[Label] | None = None,
    alarm: Sequence[Label] | None = None,
    min_accuracy: float | None = None,
    max_latency_us: float | None = None,
    max_training_seconds: float | None = None,
    max_training_joules: float | None = None,
    trials: int = 50,
    storage: str | None = None,
    sampler: str = "bayesian",
    watts: float = WATTS,
    force: bool = False,
    **options: Unpack[ReadingAndTrainingKeywords],
) -> Tuning:
    """Search for the most accurate model within limits, score it, and save it.

    The search varies only the training options that are left out, even those that have a default.
    It starts from the model that `train` chooses, and keeps that one unless it misses a limit or a
    trial clearly beats it. A later call with the same data, options and limits joins the same
    study.

    Parameters
    ----------
    data
        A file or a folder; or a data frame, `(X, y)` or a `Dataset`.
    output
        The model file to write. By default, nothing is written.
    board
        The board that the circuit has to fit, by name or as a .toml file. Latency is then the
        chip's.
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
    min_accuracy
        The lowest accuracy on validation data, as a fraction.
    max_latency_us
        The longest time to classify a sample, in microseconds.
    max_training_seconds, max_training_joules
        The most time and energy that training the model may take.
    trials
        The number of trials in the study, with those of earlier calls.
    storage
        The URL of a database in which several workers share the study. By default the study is a
        file beside `output`, with .study added to its name.
    sampler
        How each trial's options are chosen: "bayesian" or "random".
    watts
        The power of a busy processor core, for estimating energy where it cannot be measured.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Tuning
        All that `train` returns, with the model's costs and the study's Pareto front.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = thermohd.tune((X, y), dim=64, trials=2, min_accuracy=0.5)
    >>> result.trials, result.accuracy > 0.5
    (2, True)
    """
    reading, training = split_reading(options)
    limits = Limits(
        min_accuracy=min_accuracy,
        max_latency_us=max_latency_us,
        max_training_seconds=max_training_seconds,
        max_training_joules=max_training_joules,
    )
    fixed = {name: value for name, value in training.items() if value is not None}
    fixed = with_sensor_scaling(fixed) if standalone else fixed
    seed, alarms = Options(**fixed).seed, AlarmRule(normal=normal, alarm=alarm)
    require_range("the number of trials", trials, 1, 100_000)
    require_choice("the sampler", sampler, bayesian.SAMPLERS)
    require_positive("the wattage", watts)
    circuit = circuit_options(learn, spare, standalone)
    require_board(board, circuit)
    board = None if board is None else board_named(board)
    target = None if board is None else Target(board=board, **circuit)
    study_file = None if storage or output is None else Path(f"{output}.study")
    if output is not None:
        check_output(output, data, force=force)
    if study_file:
        check_output(study_file, data, own=studies.is_study, force=force)

    dataset = split_for_training(read(data, encoder=fixed.get("encoder"), **reading))
    learnt, (labels, y) = dataset.samples, dataset.samples.indexed()
    alarms.normal_among(labels)  # A misspelt class is refused before the search.
    shape, sensor = learnt.x.shape[1:], sensor_for(dataset, standalone)
    rate = None if target is None else partial(target.rate, sensor=sensor)
    chip = None if target is None else partial(target.latency_and_load, sensor=sensor)
    usual = validation_of(learnt, dataset.validation)
    # Neighbouring rows often share a speaker, a batch or a day, and many trials would learn to
    # exploit that. So rows that name no runs count as one run, and give up a block of each class.
    validation = usual
    if learnt.runs is None and dataset.validation is None:
        validation = Validation(learnt.x, y, Runs(np.zeros(len(y), int), 0, learnt.originals))
    if not validation.folds:
        raise ThermoHDError("there are too few samples to hold any back for validation")

    search, default = Search(usual, rate=rate), None
    start = replace(Options(**fixed), encoder=bayesian.encoders(fixed, shape)[0])
    # If the board rules this out, a trial may still fit with fewer bits or another encoder.
    with ticking("choosing options"), suppress(RuledOut):
        default = search.settle(start)
    space = bayesian.Space(fixed, default, validation, limits, chip)
    seen = "".join(part.fingerprint() for part in (learnt, dataset.validation) if part)
    subject = [seen, sorted(fixed.items()), limits, board, sampler, watts]
    digest = hashlib.sha256(repr([*subject, circuit, sensor, default]).encode()).hexdigest()
    with studies.study(f"thermohd-{digest[:16]}", storage or study_file) as study:
        if earlier := len(bayesian.finished(study)):
            log.info("Resuming after %d finished trials", earlier)
        with ticking("tuning"):
            bayesian.optimize(study, space, trials=trials, sampler=sampler, seed=seed, watts=watts)
        tried = bayesian.finished(study)
    feasible = [t for t in tried if t.accuracy is not None and not limits.missed(t)]
    if not feasible:
        raise limits.refusal(tried)

    front, best = pareto(feasible), bayesian.winner(feasible, space, usual)
    search.warn_of_ruled_out(start, best.options)
    log.info("Training %s on all %d samples", best.options.describe(), len(y))
    with ticking("fitting the model"), Meter(watts) as spent:
        result = fit(learnt.x, y, len(labels), best.options)
    unsure = usual.unsure_below(best.options)
    record = {
        "options": asdict(best.options),
        "board": None if board is None else board.name,
        "target": circuit,
        "trials": [
            trial_row(t) | {"feasible": not limits.missed(t), "pareto": t in front} for t in tried
        ],
    }
    result = replace(result, model=replace(result.model, unsure_below=unsure, training=record))
    speed = None if rate is None else rate(result.model.geometry)
    return Tuning(
        **vars(score_and_save(result, dataset, labels, output, speed, alarms)),
        latency_us=best.costs[1],
        training_seconds=spent.seconds,
        training_joules=spent.joules,
        energy_source=spent.source,
        trials=len(tried),
        pareto=[trial_row(trial) for trial in front],
    )


def trial_row(trial: Trial) -> dict[str, Any]:
    """Flatten a trial's options and figures into one dictionary, without those that are None."""
    figures = asdict(trial)
    return {k: v for k, v in (figures.pop("options") | figures).items() if v is not None}
