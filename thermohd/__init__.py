"""ThermoHD: from labelled data to a verified FPGA accelerator for a hyperdimensional classifier.

Each name is imported on first use, so that a command loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .builds import build, flash
    from .conversion import convert
    from .data import Dataset, Samples
    from .deployment import connect, download, status, upload
    from .driver import Device
    from .environment import doctor
    from .golden.errors import ThermoHDError
    from .golden.estimator import HDClassifier
    from .golden.meter import Meter
    from .golden.model import Model
    from .golden.modelfile import load, save
    from .golden.options import Options
    from .golden.thermometer import TQHD
    from .hardware import estimate, simulate, verify
    from .inspection import inspect
    from .ipcore import export
    from .prediction import evaluate, predict
    from .readers import read
    from .reports import report
    from .running import run
    from .showcase import demo
    from .sweeps import sweep
    from .teaching import learn
    from .training import train
    from .tuning import tune

_HOMES = {
    "builds": ["build", "flash"],
    "conversion": ["convert"],
    "data": ["Dataset", "Samples"],
    "deployment": ["connect", "download", "status", "upload"],
    "driver": ["Device"],
    "environment": ["doctor"],
    "golden.errors": ["ThermoHDError"],
    "golden.estimator": ["HDClassifier"],
    "golden.meter": ["Meter"],
    "golden.model": ["Model"],
    "golden.modelfile": ["load", "save"],
    "golden.options": ["Options"],
    "golden.thermometer": ["TQHD"],
    "hardware": ["estimate", "simulate", "verify"],
    "inspection": ["inspect"],
    "ipcore": ["export"],
    "prediction": ["evaluate", "predict"],
    "readers": ["read"],
    "reports": ["report"],
    "running": ["run"],
    "showcase": ["demo"],
    "sweeps": ["sweep"],
    "teaching": ["learn"],
    "training": ["train"],
    "tuning": ["tune"],
}

__all__ = [
    "TQHD", "Dataset", "Device", "HDClassifier", "Meter", "Model", "Options", "Samples",
    "ThermoHDError", "build", "connect", "convert", "demo", "doctor", "download", "estimate",
    "evaluate", "export", "flash", "inspect", "learn", "load", "predict", "read", "report", "run",
    "save", "simulate", "status", "sweep", "train", "tune", "upload", "verify",
]  # fmt: skip


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
