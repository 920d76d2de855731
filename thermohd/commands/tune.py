"""The `tune` command."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from thermohd.alarms import AlarmRule
from thermohd.data.dataset import Data
from thermohd.flow.board_file import BoardOrName, board_named
from thermohd.flow.target import Target
from thermohd.golden.errors import ThermoHDError, require_choice, require_positive, require_range
from thermohd.golden.model.model import Geometry, Label
from thermohd.golden.model.sensor import Sensor
from thermohd.golden.search import bayesian
from thermohd.golden.search.energy import WATTS, Meter
from thermohd.golden.search.greedy import Search
from thermohd.golden.search.limits import Limits
from thermohd.golden.search.sizes import RuledOut
from thermohd.golden.search.trials import Chip, Trial, pareto
from thermohd.golden.search.validation import Validation
from thermohd.golden.train.options import Options
from thermohd.golden.train.splits import Runs
from thermohd.golden.train.trainer import fit
from thermohd.keywords import taken
from thermohd.readers import read
from thermohd.readers.request import Reading
from thermohd.scoring.preparation import parted, validation_of
from thermohd.storage import studies
from thermohd.storage.files import FilePath, check_output

from .train import Training, finish, for_a_sensor, rate_on, require_board, sensor_for

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Tuning(Training):
    """The chosen trial, trained in full and scored on data that no trial saw.

    `latency_us` is the chip's, estimated, where a board was named, and otherwise that of software.
    `training_seconds` and `training_joules` are those of the final training. `pareto` has the
    feasible trials that no other beats in every objective; their accuracy is on validation data.
    """

    latency_us: float
    training_seconds: float
    training_joules: float
    energy_source: str
    trials: int
    pareto: list[dict[str, Any]]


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
    trials: int = 50,
    storage: str | None = None,
    sampler: str = "bayesian",
    watts: float = WATTS,
    force: bool = False,
    **options: Any,
) -> Tuning:
    """Search the `Options` that are not given, within the `Limits`, and save a model to `output`.

    The search starts from the model that `train` chooses, and keeps it unless it misses a limit or
    a trial clearly beats it. `learn`, `spare`, `standalone`, `normal`, `alarm` and `force` are as
    for `train`.

    The study is kept at the database URL `storage`, or else beside `output`, with `.study` added to
    its name. A call with the same data, options and limits joins it, until it has `trials` trials.
    """
    reading = taken(options, Reading)
    limits = Limits(**taken(options, Limits))
    fixed = {name: value for name, value in options.items() if value is not None}
    fixed = for_a_sensor(fixed) if standalone else fixed
    seed, alarms = Options(**fixed).seed, AlarmRule(normal=normal, alarm=alarm)
    require_range("the number of trials", trials, 1, 100_000)
    require_choice("the sampler", sampler, bayesian.SAMPLERS)
    require_positive("the wattage", watts)
    given = {"learn": learn, "spare": spare, "standalone": standalone}
    fitting: dict[str, Any] = {name: value for name, value in given.items() if value}
    require_board(board, fitting)
    board = None if board is None else board_named(board)
    study_file = None if storage or output is None else Path(f"{output}.study")
    if output is not None:
        check_output(output, data, force=force)
    if study_file:
        check_output(study_file, data, own=studies.is_study, force=force)

    dataset = parted(read(data, encoder=fixed.get("encoder"), **reading))
    learnt, (labels, y) = dataset.samples, dataset.samples.indexed()
    alarms.normal_among(labels)  # A misspelt class is refused before the search.
    shape, sensor = learnt.x.shape[1:], sensor_for(dataset, standalone)
    rate = None if board is None else rate_on(board, sensor, **fitting)
    chip = None if board is None else chip_of(board, sensor, **fitting)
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
    with suppress(RuledOut):  # A trial may still fit, with fewer bits or another encoder.
        default = search.settle(start)
    space = bayesian.Space(fixed, default, validation, limits, chip)
    seen = "".join(part.fingerprint() for part in (learnt, dataset.validation) if part)
    subject = [seen, sorted(fixed.items()), limits, board, sampler, watts]
    digest = hashlib.sha256(repr([*subject, fitting, sensor, default]).encode()).hexdigest()
    with studies.study(f"thermohd-{digest[:16]}", storage or study_file) as study:
        if earlier := len(bayesian.finished(study)):
            log.info("Resuming after %d finished trials", earlier)
        bayesian.optimize(study, space, trials=trials, sampler=sampler, seed=seed, watts=watts)
        tried = bayesian.finished(study)
    feasible = [t for t in tried if t.accuracy is not None and not limits.missed(t)]
    if not feasible:
        raise limits.refusal(tried)

    front, best = pareto(feasible), bayesian.winner(feasible, space, usual)
    search.warn_of_ruled_out(start, best.options)
    log.info("Training %s on all %d samples", best.options.describe(), len(y))
    with Meter(watts) as spent:
        result = fit(learnt.x, y, len(labels), best.options)
    unsure = usual.unsure_below(best.options)
    record = {
        "options": asdict(best.options),
        "board": board and board.name,
        "target": fitting,
        "trials": [
            trial_row(t) | {"feasible": not limits.missed(t), "pareto": t in front} for t in tried
        ],
    }
    result = replace(result, model=replace(result.model, unsure_below=unsure, training=record))
    speed = None if rate is None else rate(result.model.geometry)
    return Tuning(
        **vars(finish(result, dataset, labels, output, speed, alarms)),
        latency_us=best.costs[1],
        training_seconds=spent.seconds,
        training_joules=spent.joules,
        energy_source=spent.source,
        trials=len(tried),
        pareto=[trial_row(trial) for trial in front],
    )


def trial_row(trial: Trial) -> dict[str, Any]:
    figures = asdict(trial)
    return {k: v for k, v in (figures.pop("options") | figures).items() if v is not None}


def chip_of(board: BoardOrName, sensor: Sensor | None = None, **fitting: Any) -> Chip:
    """The latency and the load of a geometry on `board`, with the `Target` options `fitting`."""
    target = Target(board=board_named(board), **fitting)

    def chip(geometry: Geometry) -> tuple[float, float]:
        planned = target.plan(geometry, sensor)
        return planned.latency_cycles / planned.clock_mhz, planned.load

    return chip
