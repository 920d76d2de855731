"""How parallel the circuit is. A folding never changes a distance."""

import math
from dataclasses import dataclass

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import Geometry


@dataclass(frozen=True, kw_only=True)
class Folding:
    """The widths of a core.

    input_lanes: features in an input beat.
    steps: encoder steps at work at once.
    lanes: dimensions a cycle through the activation, quantiser and memory. It divides
        `steps` x P: half of P is half a step a cycle.
    bank_style: where the sample lives, as Yosys' `ram_style`.
    register_classes: add a register after the class memory, where it is slow to read.
    """

    input_lanes: int
    steps: int
    lanes: int
    bank_style: str = "block"
    register_classes: bool = False


@dataclass(frozen=True)
class Design:
    """A geometry with a folding, and the counts that follow from the two."""

    geometry: Geometry
    folding: Folding

    def __post_init__(self) -> None:
        if self.encoder_lanes % self.folding.lanes:
            raise ThermoHDError(f"lanes must divide {self.encoder_lanes}, not {self.folding.lanes}")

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
