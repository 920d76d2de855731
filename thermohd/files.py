"""The files that commands are given: a model to open, and an output that must harm no input."""

import os
from pathlib import Path

from .golden import modelfile
from .golden.errors import ThermoHDError
from .golden.model import Model

FilePath = str | os.PathLike[str]
ModelOrPath = Model | FilePath


def as_model(model: ModelOrPath) -> Model:
    return model if isinstance(model, Model) else modelfile.load(model)


def check_output(output: FilePath, *inputs: object) -> None:
    """Refuse, before any work, an output file that is a folder or one of the inputs."""
    path = Path(output)
    if path.is_dir():
        raise ThermoHDError(f"{path} is a folder; the output has to be a file")
    paths = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    ours = path.suffix in (".thd", ".study", ".html", ".vcd")
    inside = not ours and any(p.resolve() in path.resolve().parents for p in paths)
    if path.exists() and (inside or any(map(path.samefile, paths))):
        raise ThermoHDError(f"{path} is an input; writing to it would destroy it")
