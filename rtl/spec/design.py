"""How parallel the circuit is. A folding never changes a distance."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry, Model
from thermohd.golden.model.sensor import Sensor
from thermohd.rtl.vendor.ram import SPRAM_BITS


@dataclass(frozen=True, kw_only=True)
class Folding:
    """The widths of a core.

    input_lanes: features in an input beat.
    steps: encoder steps at work at once.
    lanes: dimensions a cycle through the activation, quantiser and memory. It divides
        `steps` x P: half of P is half a step a cycle.
    bank_style: where the sample lives, as Yosys' `ram_style`.
    register_classes: add a register after the class memory, where it is slow to read.
    spram: what the iCE40's SPRAM holds, if anything: `replay`, `classes` or `counters`.
    """

    input_lanes: int
    steps: int
    lanes: int
    bank_style: str = "block"
    register_classes: bool = False
    spram: str | None = None


@dataclass(frozen=True, kw_only=True)
class Extras:
    """What a build has beyond a classifier: a learner, and a stand-alone board's sensor input."""

    learn: bool = False
    sensor: Sensor | None = None


@dataclass(frozen=True)
class Design:
    """A geometry with a folding, and the counts that follow from the two."""

    geometry: Geometry
    folding: Folding
    extras: Extras = field(default_factory=Extras)

    def __post_init__(self) -> None:
        if self.encoder_lanes % self.folding.lanes:
            raise ThermoHDError(f"lanes must divide {self.encoder_lanes}, not {self.folding.lanes}")

    def differences(self, model: Model) -> list[str]:
        """Why `model` cannot be loaded."""
        found, sensor = differences(self.geometry, model.geometry), self.extras.sensor
        if sensor and not found:
            return _unlike(asdict(sensor), asdict(Sensor.of(model, sensor.bus)))
        return found

    @property
    def boots(self) -> bool:
        """Whether part of the model is in SPRAM, and so has to be loaded after power-on."""
        return self.folding.spram in ("classes", "counters")

    @property
    def row_reads(self) -> int:
        """Cycles that a row of the class memory takes."""
        return math.ceil(self.row_bits / SPRAM_BITS) if self.folding.spram == "classes" else 1

    @property
    def paced(self) -> bool:
        return self.row_reads > 1

    @property
    def reads_back_late(self) -> bool:
        """Whether the bus reads the classes from their register, and not from the RAMs.

        The wires along a row of block RAMs run out first, and a second reader would crowd them.
        """
        return self.folding.register_classes and not self.paced

    @property
    def splits(self) -> bool:
        """Whether an encoder beat takes the memory more than a cycle."""
        return self.split > 1 or self.paced

    @property
    def input_beats(self) -> int:
        """Beats of one sample on the input stream."""
        return math.ceil(self.geometry.encoder.features / self.folding.input_lanes)

    @property
    def encoder_lanes(self) -> int:
        """Dimensions in a beat from the encoder."""
        return self.folding.steps * self.geometry.encoder.points

    @property
    def encoder_beats(self) -> int:
        return math.ceil(self.geometry.encoder.dim / self.encoder_lanes)

    @property
    def split(self) -> int:
        """Memory beats in a whole encoder beat."""
        return self.encoder_lanes // self.folding.lanes

    @property
    def last_split(self) -> int:
        """Memory beats in a sample's last encoder beat."""
        return self.rows - (self.encoder_beats - 1) * self.split

    @property
    def rows(self) -> int:
        """Rows of the class memory; one is read for each beat of a query."""
        return math.ceil(self.geometry.encoder.dim / self.folding.lanes)

    @property
    def row_bits(self) -> int:
        return self.geometry.classes * self.geometry.level_bits * self.folding.lanes


def differences(circuit: Geometry, model: Geometry) -> list[str]:
    """Why a circuit cannot take a model. The model may have fewer classes than there are slots."""
    ours, theirs = (
        {"encoder": g.encoder.kind, **g.encoder.settings(), "bits": g.bits}
        for g in (circuit, model)
    )
    crowded = f"it has {model.classes} classes, and there is room for {circuit.classes}"
    return _unlike(ours, theirs) + [crowded] * (model.classes > circuit.classes)


def _unlike(ours: Mapping[str, object], theirs: Mapping[str, object]) -> list[str]:
    shared = (name for name in ours if name in theirs)
    return [f"it has {n} {theirs[n]}, not {ours[n]}" for n in shared if theirs[n] != ours[n]]
