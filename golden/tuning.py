"""Constrained multi-objective Bayesian optimisation (Piran et al., Section 3.4), on Optuna."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from .errors import ThermoHDError
from .limits import Limits
from .options import Options, foreign_options
from .scaling import SCALINGS
from .structures import structures
from .surrogate import Distribution, Surrogate
from .trials import Chip, Trial, measured, placed
from .validation import Validation

log = logging.getLogger(__name__)

SAMPLERS = ("bayesian", "random")
OBJECTIVES = ("error", "latency_us", "training_seconds", "training_joules")
_DIMS = tuple(round(dim) for dim in np.geomspace(100, 50_000, 19))
_FIRST_DIM = 2048
_FIRST = {"sigma": 1.0, "bits": 3, "first_pole": 1.0, "scaling": "feature"}


class Space:
    """What is left open by the options in `fixed`, for the samples of `validation`."""

    def __init__(
        self, fixed: dict[str, Any], validation: Validation, limits: Limits, chip: Chip | None
    ) -> None:
        self.validation, self.limits, self.chip = validation, limits, chip
        self._fixed, shape = fixed, validation.x.shape[1:]
        names = (
            ["rff", "rp", "record", *["spatiotemporal"] * (len(shape) == 2)] if shape else ["ngram"]
        )
        names = [name for name in names if not fixed.keys() & set(foreign_options(name))] or names
        #: Those that can be built, by name.
        self._structures: dict[str, Options] = {}
        smallest, refusal = [], None
        for encoder in [fixed["encoder"]] if "encoder" in fixed else names:
            for structure in _structures(replace(Options(**fixed), encoder=encoder), shape):
                try:
                    smallest.append(placed(self._least(structure, _DIMS[0]), validation, chip))
                except ThermoHDError as error:
                    refusal = refusal or error
                    continue
                if not limits.missed(smallest[-1]):
                    self._structures[structure.structure()] = structure
        if not self._structures:
            raise limits.refusal(smallest) if smallest or refusal is None else refusal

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
        given = {*fixed, *["bits"] * ("poles" in fixed)}
        self.distributions = {k: d for k, d in open_options.items() if k not in given}
        dim = min(_FIRST_DIM, max(most_dim // 2, _DIMS[0]))
        usual = {
            name: value for name, value in (_FIRST | {"dim": dim}).items() if name not in given
        }
        #: Each structure, at settings near those that `train` starts from.
        self.starts = [usual | {"structure": name} for name in self._structures]

    def _least(self, structure: Options, dim: int) -> Options:
        bits = structure.bits if {"bits", "poles"} & self._fixed.keys() else 1
        return replace(structure, dim=structure.dim or dim, bits=bits)

    def options(self, params: Mapping[str, Any]) -> Options:
        """For a draw from the `distributions`, less what its encoder has no use for."""
        options = self._structures[params["structure"]]
        unused = {"structure", *foreign_options(str(options.encoder))}
        unused |= {"sigma"} if options.encoder == "rp" else set()
        return replace(options, **{k: v for k, v in params.items() if k not in unused})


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
    """Add to `study`, which minimises the `OBJECTIVES`, until `trials` have finished in it."""
    validation, limits, chip = space.validation, space.limits, space.chip
    study.sampler = Surrogate(
        space.distributions, seed, space.starts if sampler == "bayesian" else []
    )
    while (done := len(_complete(study))) < trials:
        asked = study.ask(dict(space.distributions))
        trial = Trial(options=space.options(asked.params))
        with suppress(ThermoHDError):  # A size beyond the encoder's own limits.
            trial = placed(trial.options, validation, chip)
            if not limits.missed(trial):
                trial = measured(trial, validation, watts)
        excesses = limits.excesses(trial)
        if trial.accuracy is None and not limits.missed(trial):
            excesses["fit"] = 1
        for name, excess in excesses.items():
            asked.set_constraint(name, excess)
        asked.set_user_attr("trial", asdict(trial))
        study.tell(asked, [1 - (trial.accuracy or 0), *(max(c, 1e-9) for c in trial.costs[1:])])
        outcome = "not feasible" if trial.accuracy is None else f"{trial.accuracy:.1%}"
        log.info(
            "Trial %d, %s: %s, %d bits",
            done + 1,
            outcome,
            trial.options.describe(),
            trial.options.bits,
        )
