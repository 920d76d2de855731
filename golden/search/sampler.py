"""The sampler that proposes a study's trials, by expected improvement under Gaussian processes.

Optuna's own Gaussian-process sampler is not used because it needs PyTorch.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState
from scipy.special import ndtr
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from thermohd.golden.arrays import Array

Distribution = CategoricalDistribution | FloatDistribution | IntDistribution

_RANDOM_TRIALS = 4
_CANDIDATES = 1000
#: The predicted standard deviation is scaled by this. Unscaled, it makes a short study spend most
#: of its trials on far corners of the space.
_EXPLORATION = 0.5
#: A Gaussian process is fitted to at most this many trials, because the cost of a fit is cubic.
_MAX_FITTED_TRIALS = 200


class GaussianProcessSampler(optuna.samplers.BaseSampler):
    """A sampler for a constrained study whose objectives are an error and some positive costs.

    The first trials are `starts`, and the next few are random. If `guided` is false, all the others
    are random too. Otherwise three trials in four minimise the error alone, and the fourth adds the
    costs with a random weight, which fills in the Pareto front.

    The random numbers depend only on `seed` and the trial's number. A proposal that `is_new`
    rejects is replaced by the next best, and is returned only if no proposal is new.
    """

    def __init__(
        self,
        space: Mapping[str, Distribution],
        *,
        seed: int,
        starts: Sequence[Mapping[str, Any]],
        guided: bool,
        is_new: Callable[[Mapping[str, Any]], bool],
    ) -> None:
        self._space = dict(space)
        self._seed = seed
        self._starts = starts
        self._guided = guided
        self._is_new = is_new

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, BaseDistribution]:
        """Tell Optuna that all the parameters are sampled together."""
        return dict(self._space)

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: Any
    ) -> Any:
        """Refuse to sample one parameter alone, which Optuna never needs to ask for."""
        raise NotImplementedError("all the parameters are sampled together")

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Any) -> Any:
        """Return the parameters of `trial`: the most promising of many random candidates."""
        rng = np.random.default_rng([self._seed, trial.number])
        done = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        candidates = rng.random((_CANDIDATES, len(self._space)))
        trained = [t for t in done if t.values[0] < 1]
        if (
            not self._guided
            or trial.number < len(self._starts) + _RANDOM_TRIALS
            or len(trained) < 2
        ):
            start = self._starts[trial.number : trial.number + 1]
            return self._first_new(chain(start, map(self._params, candidates)))

        cost_weight = rng.uniform(0.05, 0.5)
        if trial.number % 4 != 3:
            cost_weight = 0

        def loss(t: FrozenTrial) -> float:
            return math.log(t.values[0] + 0.005) + cost_weight * float(np.log(t.values[1:]).mean())

        def excess(t: FrozenTrial) -> float:
            return max(t.constraints.values())

        # Half of the candidates are neighbours of the best trials.
        ranked = sorted(trained, key=lambda t: (max(excess(t), 0), loss(t)))[:_MAX_FITTED_TRIALS]
        near = self._units(ranked[:3])[rng.integers(min(len(ranked), 3), size=_CANDIDATES // 2)]
        moved = near + rng.normal(0, 0.15, near.shape) * (rng.random(near.shape) < 0.5)
        candidates[: len(near)] = moved.clip(0, 0.999)

        # A logarithm compresses the worst losses, so that the fit concentrates on the good trials.
        losses = np.array([loss(t) for t in ranked])
        losses = np.log(losses - losses.min() + 0.2)
        mean, deviation = self._predict(ranked, losses, candidates)
        deviation *= _EXPLORATION
        z = (losses[0] - mean) / deviation
        improvement = deviation * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(math.tau))
        if any(excess(t) > 0 for t in done):
            recent = done[-_MAX_FITTED_TRIALS:]
            log_loads = np.log([max(1 + excess(t), 0.3) for t in recent])
            mean, deviation = self._predict(recent, log_loads, candidates)
            # Until some trial is feasible, only the probability of meeting the limits counts.
            improvement = (improvement if excess(ranked[0]) <= 0 else 1) * ndtr(-mean / deviation)
        best_first = candidates[np.argsort(-improvement, kind="stable")]
        return self._first_new(map(self._params, best_first))

    def _first_new(self, proposals: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        for params in proposals:
            if self._is_new(params):
                break
        return dict(params)

    def _predict(self, trials: list[FrozenTrial], y: Array, units: Array) -> tuple[Array, Array]:
        """Fit a Gaussian process to the values `y` of `trials`, and predict at the points `units`.

        Return the mean and the standard deviation. The deviation leaves out measurement noise.
        """
        x = self._features(self._units(trials))
        signal = kernels.ConstantKernel(1, (0.1, 10)) * kernels.Matern(
            np.ones(x.shape[1]), (0.2, 10), nu=2.5
        )
        process = GaussianProcessRegressor(signal + kernels.WhiteKernel(0.02, (0.002, 0.2)))
        centre, spread = y.mean(), y.std() or 1
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            process.fit(x, (y - centre) / spread)
        mean, deviation = process.predict(self._features(units), return_std=True)
        variance = np.maximum(deviation**2 - process.kernel_.k2.noise_level, 1e-9)
        return centre + spread * mean, spread * np.sqrt(variance)

    def _features(self, units: Array) -> Array:
        """Return the inputs of a Gaussian process: `units`, with each category one-hot encoded."""
        columns = []
        for unit, d in zip(units.T, self._space.values(), strict=True):
            count = len(d.choices) if isinstance(d, CategoricalDistribution) else 0
            columns.append(
                np.eye(count)[(unit * count).astype(int)] / 2 if count else unit[:, None]
            )
        return np.hstack(columns)

    def _params(self, units: Array) -> dict[str, Any]:
        """Convert a point of the unit cube to parameters. Numbers are on a logarithmic scale."""
        params: dict[str, Any] = {}
        for unit, (name, d) in zip(units.tolist(), self._space.items(), strict=True):
            if isinstance(d, CategoricalDistribution):
                params[name] = d.choices[int(unit * len(d.choices))]
            else:
                value = min(d.low * (d.high / d.low) ** unit, d.high)
                params[name] = round(value) if isinstance(d, IntDistribution) else value
        return params

    def _units(self, trials: list[FrozenTrial]) -> Array:
        """Convert the parameters of each trial to a point of the unit cube."""

        def unit(value: Any, d: Distribution) -> float:
            if isinstance(d, CategoricalDistribution):
                return (d.choices.index(value) + 0.5) / len(d.choices)
            return math.log(value / d.low) / math.log(d.high / d.low)

        return np.array([[unit(t.params[n], d) for n, d in self._space.items()] for t in trials])
