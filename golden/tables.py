"""The arrays that an encoder or a front end stores: in the model file, and in the chip's RAMs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .arrays import Array


@dataclass(frozen=True)
class TableSpec:
    """The shape, the type and the range of an array of integers that the model file stores."""

    shape: tuple[int, ...]
    dtype: str
    low: int
    high: int

    def rounded(self, values: Array) -> Array:
        """Round `values`, and saturate them to this table's range and type."""
        return np.asarray(np.rint(values).clip(self.low, self.high), self.dtype)


@dataclass(frozen=True, eq=False)
class Tables:
    """A seed together with the stored arrays, by name."""

    seed: int
    arrays: Mapping[str, Array]


#: What is loadable about an encoder: its seed alone, or `Tables` if it also stores arrays.
type Basis = int | Tables


@dataclass(frozen=True, kw_only=True)
class ChipTable:
    """A memory on the chip that the host loads for an encoder or a front end.

    Attributes
    ----------
    region
        Which of the four address regions for such memories it takes, from 0 to 3. Each region is
        twice as large as the one before. No two memories of one design may share a region.
    rows, bits
        The number of values, and the width of each.
    per_dimension
        Whether every dimension has its own `rows` values, of at most 8 bits. The values of the
        dimensions that the circuit computes together are then stored side by side.
    """

    region: int
    rows: int
    bits: int
    per_dimension: bool = False
