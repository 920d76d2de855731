"""Constrained multi-objective Bayesian optimisation (Piran et al., Section 3.4), on Optuna."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.scaling import SCALINGS
from thermohd.golden.train.options import Options, foreign_options

from .limits import Limits
from .sampler import Distribution, Surrogate
from .structures import structures
from .trials import Chip, Trial, measured, placed
from .validation import Validation

log = logging.getLogger(__name__)

SAMPLERS = ("bayesian", "random")
OBJECTIVES = ("error", "latency_us", "training_seconds", "training_joules")
_DIMS = tuple(round(dim) for dim in np.geomspace(100, 50_000, 19))
_FIRST_DIM = 2048
_FIRST: dict[str, Any] = {"sigma": 1.0, "scaling": "feature"}


def encoders(fixed: Mapping[str, Any], shape: tuple[int, ...]) -> list[str]:
    """Those that go with the options in `fixed` and samples of `shape`, the usual one first."""
    if "encoder" in fixed:
        return [fixed["encoder"]]
    names = ["rff", "rp", "record", *["spatiotemporal"] * (len(shape) == 2)] if shape else ["ngram"]
    return [name for name in names if not fixed.keys() & set(foreign_options(name))] or names


class Space:
    """What is left open by the options in `fixed`, for the samples of `validation`.

    `default` is what `train` chooses, or None if it finds no model that fits.
    """

    def __init__(
        self,
        fixed: dict[str, Any],
        default: Options | None,
        validation: Validation,
        limits: Limits,
        chip: Chip | None,
    ) -> None:
        self.default, self.validation, self.limits, self.chip = default, validation, limits, chip
        self._fixed, shape = fixed, validation.x.shape[1:]
        #: Those that can be built, by name.
        self._structures: dict[str, Options] = {}
        # No trial varies the margin, so every one takes the margin that `train` found.
        given = replace(Options(**fixed), margin=default.margin) if default else Options(**fixed)
        smallest, refusal = [], None
        for encoder in encoders(fixed, shape):
            for structure in _structures(replace(given, encoder=encoder), shape):
                try:
                    smallest.append(placed(self._least(structure, _DIMS[0]), validation, chip))
                except ThermoHDError as error:
                    refusal = refusal or error
                    continue
                if not limits.missed(smallest[-1]):
                    self._structures[structure.structure()] = structure
        viable = list(self._structures)
        if not viable and (default is None or limits.missed(placed(default, validation, chip))):
            raise limits.refusal(smallest) if smallest or refusal is None else refusal
        if default:
            reopened = replace(default, dim=given.dim, points=given.points)
            self._structures[default.structure()] = reopened

        def allowed(dim: int) -> bool:
            for structure in self._structures.values():
                with suppress(ThermoHDError):
                    if not limits.missed(placed(self._least(structure, dim), validation, chip)):
                        return True
            return False

        # Up to the first size that is too large, so that all that are not lie inside.
        most_dim = next((dim for dim in _DIMS[1:] if not allowed(dim)), _DIMS[-1])
        open_options: dict[str, Distribution] = {
            "structure": CategoricalDistribution(list(self._structures)),
            "dim": IntDistribution(_DIMS[0], most_dim, log=True),
            "sigma": FloatDistribution(0.1, 10, log=True),
            "bits": IntDistribution(1, 7, log=True),
            "first_pole": FloatDistribution(0.25, 2.5, log=True),
            "scaling": CategoricalDistribution(SCALINGS),
        }
        closed = {*fixed, *["bits"] * ("poles" in fixed)}
        self.distributions = {k: d for k, d in open_options.items() if k not in closed}
        dim = min(_FIRST_DIM, max(most_dim // 2, _DIMS[0]))
        #: The draws that stand for `train`'s choice: one, or none if it made no choice.
        self.defaults = [self._nearest(default)] if default else []
        #: Each structure, at the settings that `train` found for it or starts from.
        self.starts = [self._nearest(replace(self._structures[name], dim=dim)) for name in viable]

    def _nearest(self, options: Options) -> dict[str, Any]:
        """The draw from the `distributions` that is most like `options`."""
        settled = {name: value for name, value in asdict(options).items() if value is not None}
        values = _FIRST | settled | {"structure": options.structure()}
        return {
            name: values[name]
            if isinstance(d, CategoricalDistribution)
            else min(max(values[name], d.low), d.high)
            for name, d in self.distributions.items()
        }

    def _least(self, structure: Options, dim: int) -> Options:
        bits = structure.bits if {"bits", "poles"} & self._fixed.keys() else 1
        return replace(structure, dim=structure.dim or dim, bits=bits)

    def options(self, params: Mapping[str, Any]) -> Options:
        """For a draw from the `distributions`, less what would have no effect on the model.

        Real numbers are rounded, so that two draws which hardly differ count as the same.
        """
        if self.default and params in self.defaults:
            return self.default
        options = self._structures[params["structure"]]
        unused = {"structure", *foreign_options(str(options.encoder))}
        unused |= {"sigma"} if options.encoder == "rp" else set()
        unused |= {"scaling"} if options.value_range else set()
        unused |= {"first_pole"} if params.get("bits", options.bits) == 1 else set()
        drawn: dict[str, Any] = {
            name: round(value, 2) if isinstance(value, float) else value
            for name, value in params.items()
            if name not in unused
        }
        return replace(options, **drawn)


def _structures(options: Options, shape: tuple[int, ...]) -> list[Options]:
    """Those that `train` tries, and the dense basis whatever the size."""
    options = options.with_defaults(shape)
    found = structures(options, shape)
    if options.projects and found[0].framing == "none" and not (options.basis or options.points):
        found.append(replace(found[0], basis="gaussian"))
    return list(dict.fromkeys(found))


def finished(study: optuna.Study) -> list[Trial]:
    """In the order in which they were started."""
    records = (frozen.user_attrs["trial"] for frozen in _complete(study))
    return [Trial(**record | {"options": Options(**record["options"])}) for record in records]


def _complete(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])


def optimize(
    study: optuna.Study, space: Space, *, trials: int, sampler: str, seed: int, watts: float
) -> None:
    """Add to `study`, which minimises the `OBJECTIVES`, until `trials` have finished in it.

    The first trial is `train`'s choice. No options are tried twice, so a small space ends sooner.
    """
    started: dict[int, Options] = {}

    def is_new(params: Mapping[str, Any]) -> bool:
        return replace(space.options(params), points=None) not in started.values()

    guided = sampler == "bayesian"
    starts = [*space.defaults, *(space.starts if guided else [])]
    study.sampler = Surrogate(
        space.distributions, seed=seed, starts=starts, guided=guided, is_new=is_new
    )
    while len(_complete(study)) < trials:
        # Other workers add to the study too. One that is still drawing has only some parameters.
        for other in study.get_trials(False, [TrialState.COMPLETE, TrialState.RUNNING]):
            if other.number not in started and other.params.keys() == space.distributions.keys():
                started[other.number] = replace(space.options(other.params), points=None)
        asked = study.ask(dict(space.distributions))
        if not is_new(asked.params):
            study.tell(asked, state=TrialState.PRUNED)
            log.info("Every setting that the options leave open has been tried")
            break
        _run(study, asked, space, watts)
    if space.default and all(trial.options != space.default for trial in finished(study)):
        # The first trial was interrupted, and the others have to be compared with it.
        study.enqueue_trial(space.defaults[0])
        _run(study, study.ask(dict(space.distributions)), space, watts)


def _run(study: optuna.Study, asked: optuna.Trial, space: Space, watts: float) -> None:
    validation, limits = space.validation, space.limits
    trial = Trial(options=space.options(asked.params))
    try:
        trial = placed(trial.options, validation, space.chip)
        if not limits.missed(trial):
            trial = measured(trial, validation, watts)
    except ThermoHDError:
        # A draw may be beyond its encoder's limits, but what stops `train` stops the study.
        if trial.options == space.default:
            raise
    excesses = limits.excesses(trial)
    if trial.accuracy is None and not limits.missed(trial):
        excesses["fit"] = 1
    for name, excess in excesses.items():
        asked.set_constraint(name, excess)
    asked.set_user_attr("trial", asdict(trial))
    study.tell(asked, [1 - (trial.accuracy or 0), *(max(c, 1e-9) for c in trial.costs[1:])])
    outcome = "not feasible" if trial.accuracy is None else f"{trial.accuracy:.1%}"
    options = trial.options
    log.info(
        "Trial %d, %s: %s, %d bits, first pole %g",
        len(_complete(study)), outcome, options.describe(), options.bits, options.first_pole,
    )  # fmt: skip


def winner(feasible: Sequence[Trial], space: Space, usual: Validation) -> Trial:
    """`train`'s choice, unless it is not among the `feasible` trials or the best one beats it.

    The best of many short trials owes some of its lead to luck. So it has to lead clearly, and
    must not fall behind when both are trained in full and scored on `train`'s `usual` folds.
    """
    best = min(feasible, key=lambda trial: trial.costs)
    default = next((trial for trial in feasible if trial.options == space.default), None)
    if default is None:
        log.info("The choice of train misses a limit, so the most accurate trial takes its place")
        return best
    if space.validation.clearly_beats(best.accuracy or 0, default.accuracy or 0):
        if usual.accuracy_in_full(best.options) >= usual.accuracy_in_full(default.options):
            return best
        log.info("Kept the choice of train: the best trial lost its lead when trained in full")
    else:
        log.info("Kept the choice of train: no trial beat it by more than the noise")
    return default
