"""The `tune` command."""

import hashlib
import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from . import studies
from .alarms import AlarmRule
from .boards import BoardOrName, board_named
from .data import Data
from .files import FilePath, check_output
from .golden import tuning
from .golden.errors import ThermoHDError, require_choice, require_positive, require_range
from .golden.limits import Limits
from .golden.meter import WATTS, Meter
from .golden.model import Geometry
from .golden.options import Options
from .golden.splits import Runs
from .golden.training import fit
from .golden.trials import Chip, Trial, pareto
from .golden.validation import Validation
from .keywords import taken
from .readers import read
from .readers.request import Reading
from .rtl.plan import plan
from .training import Training, finish, parted, rate_on

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Tuning(Training):
    """The most accurate feasible trial, trained in full and scored on data that no trial saw.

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
    trials: int = 50,
    storage: str | None = None,
    sampler: str = "bayesian",
    watts: float = WATTS,
    **options: Any,
) -> Tuning:
    """Search the `Options` that are not given, within the `Limits`, and save a model to `output`.

    The study is kept at the database URL `storage`, or else beside `output`, with `.study` added to
    its name. A call with the same data, options and limits joins it, until it has `trials` trials.
    """
    reading = taken(options, Reading)
    limits = Limits(**taken(options, Limits))
    fixed = {name: value for name, value in options.items() if value is not None}
    seed = Options(**fixed).seed
    require_range("the number of trials", trials, 1, 100_000)
    require_choice("the sampler", sampler, tuning.SAMPLERS)
    require_positive("the wattage", watts)
    place = storage or (None if output is None else Path(f"{output}.study"))
    for path in (output, None if storage else place):
        if path is not None:
            check_output(path, data)
    board = None if board is None else board_named(board)
    chip = None if board is None else chip_of(board)

    dataset = parted(read(data, **reading))
    learnt, (labels, y) = dataset.samples, dataset.samples.indexed()
    # Neighbouring rows often share a speaker, a batch or a day, and many trials would learn to
    # exploit that. So rows that name no runs count as one run, and give up a block of each class.
    validation = Validation(learnt.x, y, learnt.grouping or Runs(np.zeros(len(y), int), gap=0))
    if not validation.folds:
        raise ThermoHDError("there are too few samples to hold any back for validation")
    space = tuning.Space(fixed, validation, limits, chip)
    subject = repr([learnt.fingerprint(), sorted(fixed.items()), limits, board, sampler, watts])
    name = f"thermohd-{hashlib.sha256(subject.encode()).hexdigest()[:16]}"
    with studies.study(name, place) as study:
        if earlier := len(tuning.finished(study)):
            log.info("Resuming after %d finished trials", earlier)
        tuning.optimize(study, space, trials=trials, sampler=sampler, seed=seed, watts=watts)
        tried = tuning.finished(study)
    front = pareto(t for t in tried if t.accuracy is not None and not limits.missed(t))
    if not front:
        raise limits.refusal(tried)

    best = front[0]
    log.info("Training %s on all %d samples", best.options.describe(), len(y))
    with Meter(watts) as spent:
        result = fit(learnt.x, y, len(labels), best.options)
    unsure = validation.unsure_below(best.options)
    record = {
        "options": asdict(best.options),
        "board": board and board.name,
        "trials": [
            trial_row(t) | {"feasible": not limits.missed(t), "pareto": t in front} for t in tried
        ],
    }
    result = replace(result, model=replace(result.model, unsure_below=unsure, training=record))
    speed = None if board is None else rate_on(board)(result.model.geometry)
    return Tuning(
        **vars(finish(result, dataset, labels, output, speed, AlarmRule())),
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


def chip_of(board: BoardOrName) -> Chip:
    target = board_named(board)

    def chip(geometry: Geometry) -> tuple[float, float]:
        planned = plan(geometry, target)
        return planned.latency_cycles / planned.clock_mhz, planned.load

    return chip
