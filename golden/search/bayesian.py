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
from thermohd.golden.progress import track
from thermohd.golden.train.options import Options, encoder_names, foreign_options

from .choice import ENCODING_OPTIONS
from .limits import Limits
from .sampler import Distribution, GaussianProcessSampler
from .structures import structures
from .trials import Chip, Trial, measured_trial, planned_trial
from .validation import Validation

log = logging.getLogger(__name__)

SAMPLERS = ("bayesian", "random")
OBJECTIVES = ("error", "latency_us", "training_seconds", "training_joules")
_DIMS = tuple(round(dim) for dim in np.geomspace(100, 50_000, 19))
_START_DIM = 2048
#: A starting point has these values for the options that `train` did not settle.
_START_VALUES: dict[str, Any] = {option.name: option.start for option in ENCODING_OPTIONS}


def encoders(fixed: Mapping[str, Any], shape: tuple[int, ...]) -> list[str]:
    """Return the encoders that suit the `fixed` options and samples of `shape`, default first."""
    if "encoder" in fixed:
        return [fixed["encoder"]]
    is_text, is_window = not shape, len(shape) == 2
    names = []
    for name in encoder_names():
        encoder = Options(encoder=name).encoder_class
        suits_numbers = not encoder.reads_text and (encoder.reads_flat_rows or is_window)
        if encoder.reads_text if is_text else suits_numbers:
            names.append(name)
    return [name for name in names if not fixed.keys() & set(foreign_options(name))] or names


class Space:
    """The search space of a study: the options that are not `fixed`, and the range of each.

    Attributes
    ----------
    default
        The options that `train` chooses, or None if it finds no model that fits.
    distributions
        The range of each open option. A trial's parameters have one value from each.
    defaults
        The parameters that stand for `default`, in a list that is empty if `default` is None.
    starts
        The parameters of each structure, at the settings that `train` found for it or starts from.
    """

    def __init__(
        self,
        fixed: dict[str, Any],
        default: Options | None,
        validation: Validation,
        limits: Limits,
        chip: Chip | None,
    ) -> None:
        self.default = default
        self.validation = validation
        self.limits = limits
        self.chip = chip
        self._fixed = fixed
        shape = validation.x.shape[1:]
        #: The structures that can meet the limits, by name.
        self._structures: dict[str, Options] = {}
        # No trial varies the margin, so every one takes the margin that `train` found.
        given = replace(Options(**fixed), margin=default.margin) if default else Options(**fixed)
        smallest, refusal = [], None
        for encoder in encoders(fixed, shape):
            for structure in _structures(replace(given, encoder=encoder), shape):
                try:
                    smallest.append(
                        planned_trial(self._smallest(structure, _DIMS[0]), validation, chip)
                    )
                except ThermoHDError as error:
                    refusal = refusal or error
                    continue
                if not limits.missed(smallest[-1]):
                    self._structures[structure.structure()] = structure
        viable = list(self._structures)
        if not viable and (default is None or not self._meets_limits(default)):
            raise limits.refusal(smallest) if smallest or refusal is None else refusal
        if default:
            reopened = replace(default, dim=given.dim, points=given.points)
            self._structures[default.structure()] = reopened

        def is_feasible(dim: int) -> bool:
            for structure in self._structures.values():
                with suppress(ThermoHDError):
                    if self._meets_limits(self._smallest(structure, dim)):
                        return True
            return False

        # The range of D ends at the first infeasible size, so that it covers every feasible one.
        max_dim = next((dim for dim in _DIMS[1:] if not is_feasible(dim)), _DIMS[-1])
        # The rank-like scale is worth trying only where `train` found that it helps.
        scalings = (*SCALINGS, "rank") if default and default.scaling == "rank" else SCALINGS
        open_options: dict[str, Distribution] = {
            "structure": CategoricalDistribution(list(self._structures)),
            "dim": IntDistribution(_DIMS[0], max_dim, log=True),
            "sigma": FloatDistribution(0.1, 10, log=True),
            "bits": IntDistribution(1, 7, log=True),
            "first_pole": FloatDistribution(0.25, 2.5, log=True),
            "scaling": CategoricalDistribution(scalings),
        }
        closed = {*fixed, "bits"} if "poles" in fixed else set(fixed)
        self.distributions = {k: d for k, d in open_options.items() if k not in closed}
        dim = min(_START_DIM, max(max_dim // 2, _DIMS[0]))
        self.defaults = [self._nearest(default)] if default else []
        self.starts = [self._nearest(replace(self._structures[name], dim=dim)) for name in viable]

    def _meets_limits(self, options: Options) -> bool:
        """Return whether `options` meet the limits that can be checked without training."""
        return not self.limits.missed(planned_trial(options, self.validation, self.chip))

    def _nearest(self, options: Options) -> dict[str, Any]:
        """Return the parameters within the `distributions` that are closest to `options`."""
        settled = {name: value for name, value in asdict(options).items() if value is not None}
        values = _START_VALUES | settled | {"structure": options.structure()}
        return {
            name: values[name]
            if isinstance(d, CategoricalDistribution)
            else min(max(values[name], d.low), d.high)
            for name, d in self.distributions.items()
        }

    def _smallest(self, structure: Options, dim: int) -> Options:
        """Return `structure` with `dim` dimensions and one bit, except where those are fixed."""
        bits = structure.bits if {"bits", "poles"} & self._fixed.keys() else 1
        return replace(structure, dim=structure.dim or dim, bits=bits)

    def options(self, params: Mapping[str, Any]) -> Options:
        """Convert a trial's parameters to options, leaving out those with no effect on the model.

        Real numbers are rounded, so that two trials which hardly differ count as the same.
        """
        if self.default and params in self.defaults:
            return self.default
        options = self._structures[params["structure"]]
        unused = {"structure"}
        if options.value_range or (options.front_end_class and params.get("scaling") == "rank"):
            unused.add("scaling")
        if params.get("bits", options.bits) == 1:
            unused.add("first_pole")
        drawn: dict[str, Any] = {
            name: round(value, 2) if isinstance(value, float) else value
            for name, value in params.items()
            if name not in unused and options.takes(name)
        }
        return replace(options, **drawn)


def _structures(options: Options, shape: tuple[int, ...]) -> list[Options]:
    """Return the structures that `train` tries, and the gaussian basis even for many features."""
    options = options.with_defaults(shape)
    found = structures(options, shape)
    if (
        options.projects
        and found[0].framing == "none"
        and not (options.basis or options.points or options.feature_bits)
    ):
        found.append(replace(found[0], basis="gaussian"))
    return list(dict.fromkeys(found))


def finished(study: optuna.Study) -> list[Trial]:
    """Return the finished trials of `study`, in the order in which they were started."""
    records = (frozen.user_attrs["trial"] for frozen in _complete(study))
    return [Trial(**record | {"options": Options(**record["options"])}) for record in records]


def _complete(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])


def optimize(
    study: optuna.Study, space: Space, *, trials: int, sampler: str, seed: int, watts: float
) -> None:
    """Run trials in `study`, which minimises the `OBJECTIVES`, until `trials` have finished.

    The first trial is `train`'s choice. No options are tried twice, so a small space ends sooner.
    """
    started: dict[int, Options] = {}

    def is_new(params: Mapping[str, Any]) -> bool:
        return replace(space.options(params), points=None) not in started.values()

    guided = sampler == "bayesian"
    starts = [*space.defaults, *(space.starts if guided else [])]
    study.sampler = GaussianProcessSampler(
        space.distributions, seed=seed, starts=starts, guided=guided, is_new=is_new
    )
    for _ in track(range(trials - len(_complete(study))), "trials"):
        if len(_complete(study)) >= trials:  # Other workers add trials to the study too.
            break
        # A trial that another worker has only just started does not have all its parameters yet.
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
    """Measure the trial `asked`, and record its objectives and constraints in `study`."""
    validation, limits = space.validation, space.limits
    trial = Trial(options=space.options(asked.params))
    try:
        trial = planned_trial(trial.options, validation, space.chip)
        if not limits.missed(trial):
            trial = measured_trial(trial, validation, watts)
    except ThermoHDError:
        # A proposal outside its encoder's limits is merely infeasible. But an error in the options
        # that `train` chose would stop `train`, so it stops the study too.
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
    log.debug(
        "Trial %d, %s: %s, %d bits, first pole %g",
        len(_complete(study)), outcome, options.describe(), options.bits, options.first_pole,
        extra={"trial": True},
    )  # fmt: skip


def winner(feasible: Sequence[Trial], space: Space, usual: Validation) -> Trial:
    """Return the trial to keep: `train`'s choice, unless it is infeasible or clearly beaten.

    The best of many short trials owes some of its lead to luck. So it has to lead clearly, and
    must not fall behind when both are trained in full and scored on `usual`, the folds of `train`.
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
