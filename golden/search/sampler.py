"""The sampler of a study: expected improvement under Gaussian processes.

Optuna's own Gaussian-process sampler needs PyTorch.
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
#: At its full uncertainty, the model spends most of a short study on far corners of the space.
_BOLDNESS = 0.5
#: The model is fitted to at most this many trials, since its cost is their cube.
_REMEMBERED = 200


class Surrogate(optuna.samplers.BaseSampler):
    """For a study that minimises an error and then some costs, all above 0, under constraints.

    The first trials are `starts`, and the next few are random; unless it is `guided`, all the rest
    are. Then three in four pursue the error alone. The fourth trades it against the costs at a
    random rate, which fills in the front. A draw depends on `seed` and the trial's number. One that
    `is_new` turns down gives way to the next best, and is returned only if none is new.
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
        self._space, self._seed, self._starts = dict(space), seed, starts
        self._guided, self._is_new = guided, is_new

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, BaseDistribution]:
        return dict(self._space)

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: Any
    ) -> Any:
        raise NotImplementedError("every option is drawn jointly")

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Any) -> Any:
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

        rate = rng.uniform(0.05, 0.5) * (trial.number % 4 == 3)

        def loss(t: FrozenTrial) -> float:
            return math.log(t.values[0] + 0.005) + rate * float(np.log(t.values[1:]).mean())

        def excess(t: FrozenTrial) -> float:
            return max(t.constraints.values())

        # Half of the candidates are neighbours of the best trials.
        ranked = sorted(trained, key=lambda t: (max(excess(t), 0), loss(t)))[:_REMEMBERED]
        near = self._units(ranked[:3])[rng.integers(min(len(ranked), 3), size=_CANDIDATES // 2)]
        moved = near + rng.normal(0, 0.15, near.shape) * (rng.random(near.shape) < 0.5)
        candidates[: len(near)] = moved.clip(0, 0.999)

        # Only how good the good trials are matters, so the hopeless ones are drawn in.
        losses = np.array([loss(t) for t in ranked])
        losses = np.log(losses - losses.min() + 0.2)
        mean, deviation = self._predicted(ranked, losses, candidates)
        deviation *= _BOLDNESS
        z = (losses[0] - mean) / deviation
        worth = deviation * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(math.tau))
        if any(excess(t) > 0 for t in done):
            recent = done[-_REMEMBERED:]
            sizes = np.log([max(1 + excess(t), 0.3) for t in recent])
            mean, deviation = self._predicted(recent, sizes, candidates)
            # Until a trial is feasible, finding one is all that counts.
            worth = (worth if excess(ranked[0]) <= 0 else 1) * ndtr(-mean / deviation)
        return self._first_new(map(self._params, candidates[np.argsort(-worth, kind="stable")]))

    def _first_new(self, draws: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        for params in draws:
            if self._is_new(params):
                break
        return dict(params)

    def _predicted(self, trials: list[FrozenTrial], y: Array, units: Array) -> tuple[Array, Array]:
        """The mean of `y` at `units`, and its deviation without the noise of a measurement."""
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
        """A number stays as it is, and a choice becomes a column for each."""
        columns = []
        for unit, d in zip(units.T, self._space.values(), strict=True):
            count = len(d.choices) if isinstance(d, CategoricalDistribution) else 0
            columns.append(
                np.eye(count)[(unit * count).astype(int)] / 2 if count else unit[:, None]
            )
        return np.hstack(columns)

    def _params(self, units: Array) -> dict[str, Any]:
        """From a point of the unit cube."""
        params: dict[str, Any] = {}
        for unit, (name, d) in zip(units.tolist(), self._space.items(), strict=True):
            if isinstance(d, CategoricalDistribution):
                params[name] = d.choices[int(unit * len(d.choices))]
            else:
                value = min(d.low * (d.high / d.low) ** unit, d.high)
                params[name] = round(value) if isinstance(d, IntDistribution) else value
        return params

    def _units(self, trials: list[FrozenTrial]) -> Array:
        def unit(value: Any, d: Distribution) -> float:
            if isinstance(d, CategoricalDistribution):
                return (d.choices.index(value) + 0.5) / len(d.choices)
            return math.log(value / d.low) / math.log(d.high / d.low)

        return np.array([[unit(t.params[n], d) for n, d in self._space.items()] for t in trials])
