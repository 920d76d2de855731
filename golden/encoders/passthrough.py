"""No encoder at all, for a model whose hypervectors are made elsewhere."""

from dataclasses import dataclass

from thermohd.golden.arrays import Array
from thermohd.golden.errors import require_range
from thermohd.golden.inputs.scaling import FULL_SCALE

from .base import Encoder


@dataclass(frozen=True, kw_only=True)
class Hypervectors(Encoder):
    """No encoding at all: a sample is already a hypervector."""

    kind = "hypervectors"
    allowed_points = (1,)
    exact = False

    points: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("the number of features", self.features, self.dim, self.dim)

    @property
    def bound(self) -> int:
        return FULL_SCALE

    @property
    def value_bits(self) -> int:
        return FULL_SCALE.bit_length()

    def encode(self, x: Array, _: object, /) -> Array:
        return x
