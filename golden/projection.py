"""What both projection bases share: the geometry, the phase and the cosine."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .arrays import Array
from .errors import require_choice, require_range

MAX_FEATURES = 65_536
MAX_DIM = 65_536
ACTIVATIONS = ("rff", "rp")

INPUT_BITS = 8
FULL_SCALE = 1 << (INPUT_BITS - 1)

PHASE_BITS = 6
PHASES = 1 << PHASE_BITS
#: Dimension d starts at phase d * PHASE_STRIDE: odd and near 64 / golden ratio, so any run of
#: dimensions spreads evenly over the turn.
PHASE_STRIDE = 39
COSINE_BITS = 6
#: floor(32 cos) at the middle of each phase step; -32 to 31.
COSINE = np.array(
    [math.floor(32 * math.cos(math.tau * (phase + 0.5) / PHASES)) for phase in range(PHASES)],
    np.int8,
)


@dataclass(frozen=True, kw_only=True)
class Projection(ABC):
    """An encoder from `features` int8 values to `dim` signed integers.

    The work comes in `steps`; each makes `points` dimensions from `reads` reads of the sample.
    With the `rp` activation a dimension is the projection itself. With `rff` it is the cosine of
    the projection, less its `shift` low bits, plus that dimension's own phase.
    """

    basis: ClassVar[str]
    allowed_points: ClassVar[tuple[int, ...]]

    features: int
    dim: int
    points: int
    activation: str = "rff"
    shift: int = 0

    def __post_init__(self) -> None:
        require_range("the number of features", self.features, 1, MAX_FEATURES)
        require_range("dim", self.dim, 1, MAX_DIM)
        require_choice(f"points of the {self.basis} basis", self.points, self.allowed_points)
        require_choice("encoder", self.activation, ACTIVATIONS)
        require_range("shift", self.shift, 0, 16)

    @property
    def steps(self) -> int:
        return math.ceil(self.dim / self.points)

    @property
    @abstractmethod
    def reads(self) -> int:
        """Reads of the sample that add into each dimension."""

    @property
    @abstractmethod
    def norm(self) -> float:
        """The root mean square length of a basis vector."""

    @property
    @abstractmethod
    def bound(self) -> int:
        """No projection of int8 input is larger in magnitude."""

    @property
    def value_bits(self) -> int:
        """The width of an encoded dimension, sign included."""
        return COSINE_BITS if self.activation == "rff" else self.bound.bit_length() + 1

    @abstractmethod
    def project(self, x: Array, seed: int) -> Array:
        """Exact projections, (n, dim), of int8 samples, (n, features). Floats stay floats."""

    @abstractmethod
    def matrix(self, seed: int, dim: int | None = None) -> Array:
        """The basis written out, (features, dim), or only its first `dim` columns."""

    def phases(self) -> Array:
        """Each dimension's own phase, in 64ths of a turn."""
        return (np.arange(self.dim) * PHASE_STRIDE % PHASES).astype(np.uint8)

    def encode(self, x: Array, seed: int) -> Array:
        """Hypervectors, (n, dim), of int8 samples, (n, features)."""
        projections = self.project(x, seed)
        if self.activation == "rp":
            return projections
        phase = (projections >> self.shift).astype(np.uint8) + self.phases()
        return COSINE.take(np.ascontiguousarray(phase & (PHASES - 1)))
