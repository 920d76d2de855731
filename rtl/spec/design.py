"""A design: a model's geometry, and how parallel its circuit is."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry, Model
from thermohd.golden.model.sensor import Sensor
from thermohd.rtl.vendor.ram import SPRAM_BITS


@dataclass(frozen=True, kw_only=True)
class Folding:
    """How parallel a core is. A folding never changes a distance.

    Attributes
    ----------
    input_lanes
        The number of bytes in an input beat. A byte holds one feature, or several narrow ones.
    steps
        The number of encoder steps that are at work at once.
    lanes
        The number of dimensions that go through the activation, the quantiser and the memory in
        a cycle. It divides `steps` x P.
    bank_style
        The kind of memory that holds the sample, as Yosys' `ram_style`.
    ram_registers
        The number of registers that follow the class memory and some of the encoder's RAMs, for
        where a RAM is slow to read, or far from the logic that it feeds.
    spram
        What the SPRAM holds, if anything: `replay`, `classes` or `counters`.
    readout
        The number of distances that go from the memory to the argmin in a cycle. It is a power of
        two. A design that learns, or that has several `groups`, reads out one.
    groups
        The number of groups that the classes are divided into. With more than one, the memory
        stores each query, and compares it with one group after another.
    gather
        The number of beats of `lanes` dimensions that are compared with a group in one cycle. It is
        1 unless there are several `groups`, and in a design that learns.
    """

    input_lanes: int
    steps: int
    lanes: int
    bank_style: str = "block"
    ram_registers: int = 0
    spram: str | None = None
    readout: int = 1
    groups: int = 1
    gather: int = 1


@dataclass(frozen=True, kw_only=True)
class Extras:
    """The parts that a build has beyond a classifier: a learner, and a sensor's input."""

    learn: bool = False
    sensor: Sensor | None = None


@dataclass(frozen=True)
class Design:
    """A geometry with a folding, and the counts that follow from the two."""

    geometry: Geometry
    folding: Folding
    extras: Extras = field(default_factory=Extras)

    def __post_init__(self) -> None:
        folding, classes = self.folding, self.geometry.classes
        if self.encoder_lanes % folding.lanes:
            raise ThermoHDError(f"lanes must divide {self.encoder_lanes}, not {folding.lanes}")
        if folding.readout < 1 or folding.readout.bit_count() != 1:
            raise ThermoHDError(f"readout must be a power of two, not {folding.readout}")
        if folding.readout > 1 and self.grouped:
            raise ThermoHDError(f"readout must be 1 with several groups, not {folding.readout}")
        if folding.gather < 1 or (folding.gather > 1 and not self.grouped):
            raise ThermoHDError(
                f"gather must be positive, and 1 with a single group, not {folding.gather}"
            )
        if folding.groups < 1 or self.last_group_classes < 1:
            raise ThermoHDError(f"{classes} classes do not make {folding.groups} groups")
        if self.grouped and self.group_classes > self.group_rows:
            raise ThermoHDError(
                f"a group of {self.group_classes} classes cannot be read out in the "
                f"{self.group_rows} cycles that the next one takes: use more groups or fewer lanes"
            )
        if self.grouped and self.paced:
            raise ThermoHDError(
                f"a group's row of {self.row_bits} bits is wider than the SPRAM's {SPRAM_BITS}: "
                "use more groups or fewer lanes"
            )

    def differences(self, model: Model) -> list[str]:
        """Return the reasons why `model` cannot be loaded into this design, if there are any."""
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
        """The number of cycles that it takes to read a row of the class memory."""
        return math.ceil(self.row_bits / SPRAM_BITS) if self.folding.spram == "classes" else 1

    @property
    def paced(self) -> bool:
        """Whether a row of the class memory takes more than one cycle to read."""
        return self.row_reads > 1

    @property
    def read_back_delay(self) -> int:
        """The number of registers behind which the bus reads the classes and a learnt basis.

        The wires along a row of block RAMs run out first, and a second reader would crowd them.
        """
        return 0 if self.paced else self.folding.ram_registers

    @property
    def splits(self) -> bool:
        """Whether an encoder beat takes the memory more than a cycle."""
        return self.split > 1 or self.paced

    @property
    def input_beats(self) -> int:
        """The number of beats of one sample on the input stream."""
        return math.ceil(self.geometry.encoder.sample_bytes / self.folding.input_lanes)

    @property
    def beat_features(self) -> int:
        """The number of features in an input beat."""
        return self.folding.input_lanes * self.geometry.encoder.features_per_byte

    @property
    def encoder_lanes(self) -> int:
        """The number of dimensions in a beat from the encoder."""
        return self.folding.steps * self.geometry.encoder.points

    @property
    def encoder_beats(self) -> int:
        """The number of beats from the encoder for one sample."""
        return math.ceil(self.geometry.encoder.dim / self.encoder_lanes)

    @property
    def split(self) -> int:
        """The number of beats of the memory that a whole beat of the encoder is split into."""
        return self.encoder_lanes // self.folding.lanes

    @property
    def last_split(self) -> int:
        """The number of beats of the memory that a sample's last encoder beat is split into."""
        return self.rows - (self.encoder_beats - 1) * self.split

    @property
    def rows(self) -> int:
        """The number of beats of `folding.lanes` dimensions in a query."""
        return math.ceil(self.geometry.encoder.dim / self.folding.lanes)

    @property
    def grouped(self) -> bool:
        """Whether a query is compared with one group of classes at a time."""
        return self.folding.groups > 1

    @property
    def group_classes(self) -> int:
        """The number of classes in a group, each of which has a popcount and an accumulator."""
        return math.ceil(self.geometry.classes / self.folding.groups)

    @property
    def last_group_classes(self) -> int:
        """The number of classes in the last group, which need not be full."""
        return self.geometry.classes - (self.folding.groups - 1) * self.group_classes

    @property
    def row_lanes(self) -> int:
        """The number of dimensions in a row of the class memory."""
        return self.folding.lanes * self.folding.gather

    @property
    def group_rows(self) -> int:
        """The number of rows that each group has in the class memory."""
        return math.ceil(self.geometry.encoder.dim / self.row_lanes)

    @property
    def class_rows(self) -> int:
        """The number of rows in the class memory. A query reads each of them once, in order."""
        return self.folding.groups * self.group_rows

    @property
    def row_bits(self) -> int:
        """The width of a row of the class memory."""
        return self.group_classes * self.geometry.level_bits * self.row_lanes

    @property
    def readout_beats(self) -> int:
        """The number of beats in which a query's distances leave the memory."""
        return math.ceil(self.geometry.classes / self.folding.readout)


def differences(circuit: Geometry, model: Geometry) -> list[str]:
    """Return why a circuit cannot take a model. The model may leave class slots empty."""
    ours, theirs = (
        {"encoder": g.encoder.kind, **g.encoder.settings(), "bits": g.bits}
        for g in (circuit, model)
    )
    crowded = f"it has {model.classes} classes, and there is room for {circuit.classes}"
    return _unlike(ours, theirs) + [crowded] * (model.classes > circuit.classes)


def _unlike(ours: Mapping[str, object], theirs: Mapping[str, object]) -> list[str]:
    """Return a phrase for each setting that the two share, and in which they differ."""
    shared = (name for name in ours if name in theirs)
    return [f"it has {n} {theirs[n]}, not {ours[n]}" for n in shared if theirs[n] != ours[n]]
