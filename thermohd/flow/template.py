"""`train --like`: training a model that can be uploaded to an existing bitstream."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry, Model
from thermohd.golden.options import OPTIONS, flag
from thermohd.golden.search.structures import structures
from thermohd.golden.train.configure import encoder_of
from thermohd.golden.train.options import Options
from thermohd.rtl.spec.design import differences
from thermohd.storage.files import ModelOrPath, as_model

from .build_folder import BuildFolder

#: The options whose values are built into a circuit.
_STRUCTURAL = [name for name, row in OPTIONS.items() if row.shapes_circuit]


@dataclass(frozen=True)
class Template:
    """The model to be like, and the `geometry` of its circuit, which may have spare class slots."""

    model: Model
    geometry: Geometry

    @classmethod
    def of(cls, source: ModelOrPath) -> Template:
        """Make the template of a model, of a model file, or of a build's folder."""
        if not isinstance(source, Model) and Path(source).is_dir():
            built = BuildFolder.open(source)
            return cls(built.model, built.plan.design.geometry)
        return cls(model := as_model(source), model.geometry)

    def options(self, given: dict[str, Any]) -> dict[str, Any]:
        """Add to the `given` options those that the circuit fixes, and the model's windowing."""
        model, encoder = self.model, self.geometry.encoder
        if (settled := model.training.get("options")) is None:
            raise ThermoHDError("--like needs a model that train or tune made")
        fixed = {name: settled[name] for name in _STRUCTURAL if settled.get(name) is not None}
        fixed |= {"shift": shift} if (shift := encoder.settings().get("shift")) is not None else {}
        fixed |= {"scaling": "sensor"} if settled.get("scaling") == "sensor" else {}
        for name, value in fixed.items():
            if given.get(name) not in (None, value):
                raise ThermoHDError(
                    f"--like has {flag(name)} {value}, so it cannot be {given[name]}"
                )
        windows = {}
        if model.shape and (model.columns or model.schema.stride):
            windows = {"window": model.shape[0], "stride": model.schema.stride}
        return windows | {name: value for name, value in given.items() if value is not None} | fixed

    def require(self, options: Options, shape: tuple[int, ...], classes: int) -> None:
        """Refuse, before any training, raw samples of a `shape` that the circuit cannot take."""
        (options, *_) = structures(options.with_defaults(shape), shape)
        theirs = Geometry(encoder_of(options, shape), classes, options.bits)
        if found := differences(self.geometry, theirs):
            raise ThermoHDError(f"a model of this data cannot be like that: {'; '.join(found)}")
