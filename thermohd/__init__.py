"""ThermoHD: from labelled data to a verified FPGA accelerator for a hyperdimensional classifier.

Each name is imported on first use, so that a command loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .commands.build import build, flash
    from .commands.convert import convert
    from .commands.demo import demo
    from .commands.device import download, status, upload
    from .commands.doctor import doctor
    from .commands.estimate import estimate
    from .commands.evaluate import evaluate, predict
    from .commands.export import export
    from .commands.inspect import inspect
    from .commands.learn import learn
    from .commands.report import report
    from .commands.run import run
    from .commands.simulate import simulate
    from .commands.sweep import sweep
    from .commands.train import train
    from .commands.tune import tune
    from .commands.verify import verify
    from .data.dataset import Dataset, Samples
    from .golden.errors import ThermoHDError
    from .golden.estimator import HDClassifier
    from .golden.memory.thermometer import TQHD
    from .golden.model.model import Model
    from .golden.model.model_file import load, save
    from .golden.search.energy import Meter
    from .golden.train.options import Options
    from .host.connection import connect
    from .host.device import Device
    from .readers import read

    __version__: str

_NAMES_BY_MODULE = {
    "commands.build": ["build", "flash"],
    "commands.convert": ["convert"],
    "commands.demo": ["demo"],
    "commands.device": ["download", "status", "upload"],
    "commands.doctor": ["doctor"],
    "commands.estimate": ["estimate"],
    "commands.evaluate": ["evaluate", "predict"],
    "commands.export": ["export"],
    "commands.inspect": ["inspect"],
    "commands.learn": ["learn"],
    "commands.report": ["report"],
    "commands.run": ["run"],
    "commands.simulate": ["simulate"],
    "commands.sweep": ["sweep"],
    "commands.train": ["train"],
    "commands.tune": ["tune"],
    "commands.verify": ["verify"],
    "data.dataset": ["Dataset", "Samples"],
    "golden.errors": ["ThermoHDError"],
    "golden.estimator": ["HDClassifier"],
    "golden.memory.thermometer": ["TQHD"],
    "golden.model.model": ["Model"],
    "golden.model.model_file": ["load", "save"],
    "golden.search.energy": ["Meter"],
    "golden.train.options": ["Options"],
    "host.connection": ["connect"],
    "host.device": ["Device"],
    "readers": ["read"],
}

__all__ = [
    "TQHD", "Dataset", "Device", "HDClassifier", "Meter", "Model", "Options", "Samples",
    "ThermoHDError", "build", "connect", "convert", "demo", "doctor", "download", "estimate",
    "evaluate", "export", "flash", "inspect", "learn", "load", "predict", "read", "report", "run",
    "save", "simulate", "status", "sweep", "train", "tune", "upload", "verify",
]  # fmt: skip


def _load(name: str) -> object:
    """Import the public `name`, or look up the installed version."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("thermohd")
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(importlib.import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


# A type checker that saw `__getattr__` would accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
