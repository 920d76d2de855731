"""ThermoHD: from labelled data to a verified FPGA accelerator for a hyperdimensional classifier.

Each name is imported on first use, so that a command loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .environment import doctor
    from .golden.errors import ThermoHDError
    from .golden.estimator import HDClassifier
    from .golden.model import Model
    from .golden.modelfile import load, save
    from .golden.options import Options
    from .golden.thermometer import TQHD
    from .hardware import build, estimate, run, simulate, verify
    from .showcase import demo
    from .software import evaluate, predict, train

_HOMES = {
    "environment": ["doctor"],
    "golden.errors": ["ThermoHDError"],
    "golden.estimator": ["HDClassifier"],
    "golden.model": ["Model"],
    "golden.modelfile": ["load", "save"],
    "golden.options": ["Options"],
    "golden.thermometer": ["TQHD"],
    "hardware": ["build", "estimate", "run", "simulate", "verify"],
    "showcase": ["demo"],
    "software": ["evaluate", "predict", "train"],
}

__all__ = [
    "TQHD", "HDClassifier", "Model", "Options", "ThermoHDError", "build", "demo", "doctor",
    "estimate", "evaluate", "load", "predict", "run", "save", "simulate", "train", "verify",
]  # fmt: skip


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
