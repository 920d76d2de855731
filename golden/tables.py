"""The arrays that an encoder or a front end stores: in the model file, and in the chip's RAMs."""

import enum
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


class Per(enum.Enum):
    """What has values of its own in a `ChipTable`.

    The values that the circuit needs in the same cycle are stored side by side.
    """

    #: Each step of the encoder.
    STEP = enum.auto()
    #: Each dimension, while the encoder sums it.
    DIMENSION = enum.auto()
    #: Each dimension, while it passes through the activation, which may take fewer at once.
    ACTIVATION = enum.auto()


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
    per
        What has its own `rows` values, if they are not shared by the whole encoder.
    folds
        Whether the `rows` values are spread over as many cycles as the folding gives to a step.
        Otherwise each takes a cycle.
    """

    region: int
    rows: int
    bits: int
    per: Per | None = None
    folds: bool = False
