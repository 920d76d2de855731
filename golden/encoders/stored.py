"""A dense projection with stored weights, for a model that was trained elsewhere."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from thermohd.golden.arrays import Array, exact_float
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.inputs.scaling import FULL_SCALE
from thermohd.golden.tables import ChipTable, Per, Tables, TableSpec

from .base import MAX_WEIGHTS
from .projection import PHASE_BITS, PHASES, Projection

#: A quarter of the generated bases' limit, which keeps the model file within its own.
MAX_STORED = MAX_WEIGHTS // 4


@dataclass(frozen=True, kw_only=True)
class StoredProjection(Projection):
    """A dense projection whose weights, of `weight_bits` bits, are kept in memory."""

    kind = "stored"
    allowed_points = (1,)

    points: int = 1
    weight_bits: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("weight bits", self.weight_bits, 2, 8)
        if self.features * self.dim > MAX_STORED:
            raise ThermoHDError(
                f"a stored projection has at most {MAX_STORED:,} weights, "
                f"not {self.features} x {self.dim}"
            )

    @property
    def largest_weight(self) -> int:
        """The largest magnitude of a weight."""
        return (1 << self.weight_bits - 1) - 1

    @property
    def reads(self) -> int:
        return self.features

    @property
    def bound(self) -> int:
        return FULL_SCALE * self.largest_weight * self.features

    @property
    def tables(self) -> dict[str, TableSpec]:
        """The `weights`, and the `phases` that `rff` adds to each dimension's own phase."""
        most = self.largest_weight
        return {
            "weights": TableSpec((self.features, self.dim), "i1", -most, most),
            "phases": TableSpec((self.dim,), "u1", 0, PHASES - 1),
        }

    @property
    def chip_tables(self) -> dict[str, ChipTable]:
        weights = ChipTable(region=3, rows=self.features, bits=self.weight_bits, per=Per.DIMENSION)
        if self.activation == "rp":
            return {"weights": weights}
        phases = ChipTable(region=2, rows=1, bits=PHASE_BITS, per=Per.DIMENSION)
        return {"weights": weights, "phases": phases}

    def chip_contents(self, tables: Tables, /) -> dict[str, Array]:
        return {"weights": tables.arrays["weights"], "phases": tables.arrays["phases"][None]}

    def project(self, x: Array, tables: Tables, /) -> Array:
        sums: Array = (x @ _floats(tables, self.bound)).astype(np.int64)
        if self.activation == "rp":
            return sums
        return np.asarray(sums + (tables.arrays["phases"].astype(np.int64) << self.shift))

    def matrix(self, tables: Tables, /, dim: int | None = None) -> Array:
        return tables.arrays["weights"][:, :dim]


@lru_cache(maxsize=1)
def _floats(tables: Tables, bound: int) -> Array:
    """Return the weights as floats in which BLAS sums them exactly."""
    return tables.arrays["weights"].astype(exact_float(bound))
