"""Training with open options, which are settled on a validation split of the training data."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache

import numpy as np

from .arrays import Array
from .errors import ThermoHDError, require_positive
from .model import MAX_CLASSES, Geometry, Label, checked_samples
from .options import Options
from .scaling import SCALINGS
from .splits import stratified_folds
from .training import Fit, fit, geometry_of

log = logging.getLogger(__name__)

#: Samples a second for a geometry on some hardware. Raises ThermoHDError if it does not fit.
Rate = Callable[[Geometry], float]

_SIGMAS = tuple(round(2 ** (n / 2), 2) for n in range(-6, 9))
_DIMS = (*(quarters << n for n in range(4, 11) for quarters in (4, 5, 6, 7)), 8192)
#: In order of preference; a later one is taken only where it is faster.
_POINTS = (8, 16, 32, 4)
#: With this few features, the Hadamard basis has few directions and the dense one is cheap.
_FEW_FEATURES = 16
_FOLDS = 5
_VALIDATION_ROWS = range(1000, 10_001)
_TRIAL_ROWS = 50_000
_SEARCH_DIM = 4096


def train(
    x: Array, y: Array, options: Options, *, rate: Rate | None = None, min_rate: float | None = None
) -> Fit:
    """Train on samples `x`, (n, J), and labels `y`.

    With `rate`, the size is the fastest whose validation accuracy is within one standard error of
    the best; with `min_rate` as well, it is the most accurate that reaches that rate.
    """
    x = checked_samples(x)
    labels, y = _class_indices(y, len(x))
    if min_rate is not None:
        require_positive("the minimum rate", min_rate)
    search = _Search(x, y, len(labels), rate, min_rate)
    chosen = search.settle(options)
    log.info("Training %s on all %d samples", _describe(chosen), len(y))
    result = fit(x, y, len(labels), chosen)
    model = replace(result.model, labels=labels, training={"options": asdict(chosen)})
    return replace(result, model=model)


def _class_indices(y: Array, samples: int) -> tuple[tuple[Label, ...], Array]:
    if np.shape(y) != (samples,):
        raise ThermoHDError(f"{samples} samples need {samples} labels, not shape {np.shape(y)}")
    labels, indices = np.unique(y, return_inverse=True)
    if len(labels) < 2:
        raise ThermoHDError(
            f"the training data has only one class ({labels[0]}); a classifier needs at least two"
        )
    if len(labels) > MAX_CLASSES:
        raise ThermoHDError(
            f"the labels have {len(labels):,} different values, and the limit is {MAX_CLASSES:,} "
            "classes: check that they are classes and not measurements"
        )
    return tuple(labels.tolist()), indices


def _describe(options: Options) -> str:
    sigma = f", sigma {options.sigma:g}" if options.encoder == "rff" else ""
    return f"{options.basis} {options.encoder}, dim {options.dim}, {options.scaling} scaling{sigma}"


@dataclass(frozen=True)
class _Size:
    options: Options
    rate: float

    @property
    def dim(self) -> int:
        assert self.options.dim
        return self.options.dim


class _Search:
    def __init__(
        self, x: Array, y: Array, classes: int, rate: Rate | None, min_rate: float | None
    ) -> None:
        self._x, self._y, self._classes = x, y, classes
        self._rate, self._min_rate = rate, min_rate
        # Small data is validated on several folds, so that the choice rests on enough rows.
        self._folds: list[Array] = []
        for fold in stratified_folds(y, _FOLDS):
            if len(fold) and sum(map(len, self._folds)) < _VALIDATION_ROWS.start:
                self._folds.append(fold[: _VALIDATION_ROWS.stop - 1])
        self._validated = max(1, sum(map(len, self._folds)))
        self.accuracy = cache(self._accuracy)

    def _accuracy(self, options: Options) -> float:
        right = 0
        for fold in self._folds:
            kept = np.delete(np.arange(len(self._y)), fold)
            if len(kept) > _TRIAL_ROWS:
                kept = np.random.default_rng(0).choice(kept, _TRIAL_ROWS, replace=False)
            model = fit(self._x[kept], self._y[kept], self._classes, options, trial=True).model
            right += int((model.predict(self._x[fold]) == self._y[fold]).sum())
        log.info("Validation %.1f %%: %s", 100 * right / self._validated, _describe(options))
        return right / self._validated

    def _noise(self, accuracy: float) -> float:
        return math.sqrt(accuracy * (1 - accuracy) / self._validated)

    def settle(self, options: Options) -> Options:
        chosen = self._settle(options, options.basis or "hadamard")
        if options.basis or options.points or self._x.shape[1] > _FEW_FEATURES:
            return chosen
        try:
            dense = self._settle(options, "gaussian")
        except ThermoHDError:  # It is too slow or too large for the hardware.
            return chosen
        best = self.accuracy(dense)
        return dense if self.accuracy(chosen) < best - self._noise(best) else chosen

    def _settle(self, options: Options, basis: str) -> Options:
        options = replace(options, basis=basis)
        sizes = self._sizes(options)
        probe = next((s for s in sizes if s.dim <= _SEARCH_DIM), sizes[-1])
        shaped = self._shape(probe.options)
        # Sigma can change the geometry, and with it the rate, so the sizes are rated again.
        options = replace(options, scaling=shaped.scaling, sigma=shaped.sigma)
        candidates = [size.options for size in self._sizes(options)]
        chosen, best, misses = candidates[0], 0.0, 0
        for candidate in candidates if len(candidates) > 1 else []:
            accuracy = self.accuracy(candidate)
            best = max(best, accuracy)
            if accuracy >= best - (0 if self._min_rate else self._noise(best)):
                chosen, misses = candidate, 0
            elif (misses := misses + 1) == 2:
                break
        return chosen

    def _shape(self, options: Options) -> Options:
        """Settle the scaling, then climb from sigma 1 for as long as accuracy rises."""
        open_sigma = options.encoder == "rff" and options.sigma is None
        best = replace(options, sigma=1.0 if open_sigma else options.sigma)
        if options.scaling is None:
            best = max((replace(best, scaling=s) for s in SCALINGS), key=self.accuracy)
        if not open_sigma:
            return best
        middle, start = _SIGMAS.index(1), best
        for ladder in (_SIGMAS[middle - 1 :: -1], _SIGMAS[middle + 1 :]):
            # Near chance the slope says nothing, so one rung within noise does not end the climb.
            for sigma in ladder:
                accuracy, leader = self.accuracy(replace(start, sigma=sigma)), self.accuracy(best)
                if accuracy > leader:
                    best = replace(start, sigma=sigma)
                elif accuracy <= leader - self._noise(leader):
                    break
        return best

    def _sizes(self, options: Options) -> list[_Size]:
        """The sizes worth trying, from the largest down, each faster than the one before."""
        if self._rate is None:
            dim = options.dim or self._default_dim(options.bits)
            return [_Size(replace(options, dim=dim, points=_points(options)[0]), 0)]
        fitting = list(self._fitting(options, self._rate))
        sizes: list[_Size] = []
        for size in (size for size in fitting if size.rate >= (self._min_rate or 0)):
            if not sizes or (size.dim <= 0.75 * sizes[-1].dim and size.rate > sizes[-1].rate):
                sizes.append(size)
        if not sizes:
            raise ThermoHDError(
                f"no model with these options reaches {self._min_rate:,.0f} samples/s on this "
                f"board; the fastest makes {max(size.rate for size in fitting):,.0f}. "
                "Lower --min-rate or use a larger board"
            )
        return sizes

    def _fitting(self, options: Options, rate: Rate) -> Iterator[_Size]:
        """For each dim that fits, from the largest down, its fastest choice of points."""
        found, refusal = False, None
        for dim in [options.dim] if options.dim else reversed(_DIMS):
            rated = []
            for points in _points(options):
                sized = replace(options, dim=dim, points=points)
                try:
                    geometry = geometry_of(sized, self._x.shape[1], self._classes)
                    rated.append(_Size(sized, rate(geometry)))
                except ThermoHDError as error:
                    refusal = error
            if rated:
                found = True
                yield max(rated, key=lambda size: size.rate)
        if refusal and not found:
            raise refusal

    def _default_dim(self, bits: int) -> int:
        """1024; up to 4096 given the data for it, while the classes fit the smallest board."""
        most = min(len(self._y) // 4, 81_920 // (self._classes * bits.bit_length()))
        return next((dim for dim in (4096, 2048) if dim <= most), 1024)


def _points(options: Options) -> tuple[int, ...]:
    if options.points:
        return (options.points,)
    return _POINTS if options.basis == "hadamard" else (4,)
