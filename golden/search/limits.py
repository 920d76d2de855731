"""The limits on accuracy, latency and training cost that a tuned model has to meet."""

from collections.abc import Sequence
from dataclasses import dataclass

from thermohd.golden.errors import ThermoHDError, require_positive
from thermohd.golden.options import flag

from .trials import Trial

#: For each limit, the attribute of `Trial` that it applies to.
_FIGURES = {
    "min_accuracy": "accuracy",
    "max_latency_us": "latency_us",
    "max_training_seconds": "training_seconds",
    "max_training_joules": "training_joules",
}


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The constraints of Piran et al., Section 3.4. A limit that is None does not apply.

    One more limit, named "fit", always applies: the design has to fit its chip.
    """

    min_accuracy: float | None = None
    max_latency_us: float | None = None
    max_training_seconds: float | None = None
    max_training_joules: float | None = None

    def __post_init__(self) -> None:
        for name, limit in self._given().items():
            require_positive(flag(name), limit)
        if (self.min_accuracy or 0) > 1:
            raise ThermoHDError(
                f"--min-accuracy is a fraction of at most 1, not {self.min_accuracy:g}"
            )

    def _given(self) -> dict[str, float]:
        return {name: limit for name, limit in vars(self).items() if limit is not None}

    def excesses(self, trial: Trial) -> dict[str, float]:
        """Return the fraction by which `trial` misses each limit.

        The fraction is 0 or less if the trial meets the limit, or its figure is not known yet.
        """
        found = {"fit": (trial.load or 0) - 1}
        for name, limit in self._given().items():
            figure = getattr(trial, _FIGURES[name])
            share = 0 if figure is None else figure / limit - 1
            found[name] = -share if name == "min_accuracy" else share
        return found

    def missed(self, trial: Trial) -> list[str]:
        """Return the names of the limits that `trial` does not meet."""
        return [name for name, excess in self.excesses(trial).items() if excess > 0]

    def refusal(self, trials: Sequence[Trial]) -> ThermoHDError:
        """Return the error for a study in which none of the `trials` meets every limit.

        It names the limits that the nearest trials miss, and how close those trials came.
        """
        trained = [trial for trial in trials if trial.accuracy is not None] or trials
        if not (infeasible := [trial for trial in trained if self.missed(trial)]):
            return ThermoHDError("no trial could be trained: give fewer fixed options")
        fewest = min(len(self.missed(trial)) for trial in infeasible)
        nearest = [trial for trial in infeasible if len(self.missed(trial)) == fewest]
        reasons = []
        for name in dict.fromkeys(name for trial in nearest for name in self.missed(trial)):
            missing_it = [trial for trial in nearest if name in self.missed(trial)]
            best = min(missing_it, key=lambda trial: self.excesses(trial)[name])
            reasons.append(
                f"--board binds: the smallest design needs {best.load:.0%} of it"
                if name == "fit"
                else f"{flag(name)} {getattr(self, name):g} binds: the nearest is "
                f"{getattr(best, _FIGURES[name]):.4g}"
            )
        joined = ("; or else " if fewest == 1 else "; and ").join(reasons)
        return ThermoHDError(f"no model meets every limit. {joined}")
