"""Training a model that goes with an existing bitstream."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry, Model
from thermohd.golden.search.structures import structures
from thermohd.golden.train.configure import encoder_of
from thermohd.golden.train.options import Options
from thermohd.rtl.spec.design import differences
from thermohd.storage.files import ModelOrPath, as_model

from .build_folder import BuildFolder

#: The options that shape a circuit.
_STRUCTURAL = (
    "encoder", "basis", "dim", "bits", "points", "framing", "frame", "blocks", "width", "levels",
    "level_vectors", "ngram", "length",
)  # fmt: skip


@dataclass(frozen=True)
class Template:
    """A model, and the `geometry` of its circuit, which may have more class slots."""

    model: Model
    geometry: Geometry

    @classmethod
    def of(cls, source: ModelOrPath) -> Template:
        """From a model, or from the folder of a build."""
        if not isinstance(source, Model) and Path(source).is_dir():
            built = BuildFolder.at(source)
            return cls(built.model, built.plan.design.geometry)
        return cls(model := as_model(source), model.geometry)

    def options(self, given: dict[str, Any]) -> dict[str, Any]:
        """`given`, with all that the circuit fixes; and its windows, unless others are named."""
        model, encoder = self.model, self.geometry.encoder
        if (settled := model.training.get("options")) is None:
            raise ThermoHDError("--like needs a model that train or tune made")
        fixed = {name: settled[name] for name in _STRUCTURAL if settled.get(name) is not None}
        fixed |= {"shift": shift} if (shift := encoder.settings().get("shift")) is not None else {}
        fixed |= {"scaling": "sensor"} if settled.get("scaling") == "sensor" else {}
        for name, value in fixed.items():
            if given.get(name) not in (None, value):
                flag = name.replace("_", "-")
                raise ThermoHDError(f"--like has --{flag} {value}, so it cannot be {given[name]}")
        windowed = model.shape and (model.columns or model.schema.stride)
        usual = (
            {"window": model.shape[0], "stride": model.schema.stride}
            if model.shape and windowed
            else {}
        )
        return usual | given | fixed

    def require(self, options: Options, shape: tuple[int, ...], classes: int) -> None:
        """Refuse, before any training, raw samples of a `shape` that the circuit cannot take."""
        (options, *_) = structures(options.with_defaults(shape), shape)
        theirs = Geometry(encoder_of(options, shape), classes, options.bits)
        if found := differences(self.geometry, theirs):
            raise ThermoHDError(f"a model of this data cannot be like that: {'; '.join(found)}")
