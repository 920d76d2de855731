"""How a model's accuracy depends on each option, and on quantising."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.search.trials import Chip, Trial, planned_trial
from thermohd.golden.search.validation import Validation
from thermohd.golden.train.options import Options

from .experiment import Experiment, Setting, with_class_vectors

_MOST_DIM = 8192
_MOST_SAMPLES = 10_000


def sensitivity(options: Options, validation: Validation, chip: Chip) -> dict[str, list[Trial]]:
    """Return for each option some short trials in which it alone differs from `options`."""
    assert options.dim
    values: dict[str, list[Any]] = {
        "dim": [
            d
            for d in (options.dim * 2**n // 8 for n in range(5))
            if 16 <= d <= max(_MOST_DIM, options.dim)
        ],
        "bits": [1, 2, 3, 7],
        "first_pole": [0.5, 1.0, 1.5, 2.0],
    }
    if options.takes("sigma") and options.sigma:
        values["sigma"] = [options.sigma * 2.0**n for n in range(-2, 3)]
    found: dict[str, list[Trial]] = {name: [] for name in values}
    for name, choices in values.items():
        for value in sorted({*choices, getattr(options, name)}):
            with suppress(ThermoHDError):
                changes: dict[str, Any] = {name: value}
                if name == "bits" and value != options.bits:
                    changes["poles"] = None
                trial = planned_trial(replace(options, **changes), validation, chip)
                found[name].append(replace(trial, accuracy=validation.accuracy(trial.options)))
    return found


def quantization(
    options: Options, learnt: tuple[Array, Array], test: tuple[Array, Array]
) -> dict[str, float]:
    """Return the accuracy of a float model on the same encoder, and of each way to quantise it.

    The float model is trained as `options` say, or as a perceptron in place of aware training.
    """
    options = with_class_vectors(options)
    samples = min(len(learnt[1]), _MOST_SAMPLES)
    settings = [Setting(options, name, samples) for name in ("float", "tqhd", "chip", "sign")]
    experiment = Experiment(learnt, test, settings[0].encoding)
    return {setting.quantizer: experiment.measure(setting)["accuracy"] for setting in settings}
