"""The record encoder: each feature's ID vector times the vector of its level, all summed."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from thermohd.golden.arrays import Array, blocks
from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.options import LEVEL_VECTORS, MAX_LEVELS, OptionValues
from thermohd.golden.prng import field, key_of, words
from thermohd.golden.tables import ChipTable, Per

from .base import MAX_WEIGHTS, Encoder

#: A counter of the generator that no ID uses.
_NO_STEP = 0xFFFF


@dataclass(frozen=True, kw_only=True)
class Record(Encoder):
    """An encoder whose inputs are levels, from 0 to `levels` - 1.

    A level's vector is +1 in the dimensions where the level exceeds `switches`, and -1 elsewhere.
    The ID vectors come from the generator. For channel j, take the word for (step, j // `banks`),
    and its field for bank j % `banks`: bit p of that is set where the ID is -1 in dimension step x
    P + p.
    """

    kind = "record"
    names: ClassVar[tuple[str, ...]] = ("record",)
    #: The defaults are the TQHD paper's.
    own_options: ClassVar[dict[str, Any]] = {
        "levels": 10,
        "level_vectors": "thermometer",
        "value_range": None,
        "scaling": None,
    }
    allowed_points: ClassVar[tuple[int, ...]] = (4, 8, 16, 32)

    levels: int
    level_vectors: str = "thermometer"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("levels", self.levels, 2, MAX_LEVELS)
        require_choice("the level vectors", self.level_vectors, LEVEL_VECTORS)
        if self.dim < self.levels - 1:
            raise ThermoHDError(f"{self.levels} levels need a --dim of at least {self.levels - 1}")
        if self.channels * self.dim > MAX_WEIGHTS:
            raise ThermoHDError(
                f"the {self.kind} encoder allows {MAX_WEIGHTS:,} ID bits, not {self.channels} "
                f"features x {self.dim} dimensions: lower --dim"
            )

    @classmethod
    def point_choices(cls, options: OptionValues) -> tuple[int, ...]:
        return 16, 8, 32, 4

    @classmethod
    def own_fields(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        return {"levels": options.levels, "level_vectors": options.level_vectors}

    def fit_scaler(self, features: Array, options: OptionValues, channels: int | None) -> Scaler:
        """Spread the range of each channel, or of all together, over the levels."""
        separately = options.scaling != "shared" and not options.value_range
        width = channels or (self.channels if separately else 1)
        values = features.reshape(-1, width)
        scaler = Scaler.fit_curves(
            values, options.scaling if separately and not channels else "shared"
        )
        low, high = options.value_range or (np.fmin.reduce(values), np.fmax.reduce(values))
        scaler = scaler.fit_range(np.resize(low, width), np.resize(high, width), self.levels)
        return scaler.take(np.arange(self.features) % width)

    @property
    def channels(self) -> int:
        """The number of inputs that have an ID vector of their own."""
        return self.features

    @property
    def banks(self) -> int:
        """The number of channels whose IDs come from one word of the generator."""
        return min(8, 1 << (self.channels - 1).bit_length())

    @property
    def level_bits(self) -> int:
        """The width of an input level."""
        return (self.levels - 1).bit_length()

    @property
    def input_range(self) -> tuple[int, int]:
        return 0, self.levels - 1

    @property
    def bound(self) -> int:
        return self.channels

    @property
    def chip_tables(self) -> dict[str, ChipTable]:
        return {"switches": ChipTable(region=1, rows=1, bits=self.level_bits, per=Per.DIMENSION)}

    def chip_contents(self, seed: int, /) -> dict[str, Array]:
        # The circuit saturates an input at all ones, so a switch of all ones is never exceeded.
        switches = self.switches(seed)
        switches[switches == self.levels - 1] = 0xFF
        return {"switches": switches[None]}

    def switches(self, seed: int) -> Array:
        """Return for each dimension the highest level whose vector is -1 there.

        Thermometer vectors switch in order, D // (levels - 1) dimensions for each level. Correlated
        vectors switch each dimension at a random level, or half of the time never, so that the
        first and last are about orthogonal. The dimensions are padded to whole steps.
        """
        top, dims = self.levels - 1, np.arange(self.steps * self.points)
        if self.level_vectors == "thermometer":
            return np.minimum(dims // (self.dim // top), top).astype(np.uint8)
        draws = words(key_of(seed), _NO_STEP, dims).astype(np.int64)
        return np.asarray(np.minimum(2 * top * draws >> 32, top), np.uint8)

    def identities(self, seed: int) -> Array:
        """Return the ID vectors of +1 and -1, (channels, dimensions padded to whole steps)."""
        reads = np.arange(-(-self.channels // self.banks))[:, None]
        signs = np.empty((len(reads), self.banks, self.steps, self.points), np.int8)
        for block in blocks(len(reads), self.steps * self.points):
            word = words(key_of(seed), np.arange(self.steps), reads[block])
            for bank in range(self.banks):
                octets = field(word, bank).astype("<u4")[..., None].view(np.uint8)
                bits = np.unpackbits(octets, axis=-1, count=self.points, bitorder="little")
                signs[block, bank] = 1 - 2 * bits.view(np.int8)
        return signs.reshape(-1, self.steps * self.points)[: self.channels]

    def bind(self, levels: Array, seed: int) -> Array:
        """Sum ID x level vector over the channels of (n, channels) `levels`.

        The result has the shape (dimensions padded to whole steps, n).
        """
        levels = levels.clip(*self.input_range)
        sums = np.empty((self.steps * self.points, len(levels)), self.dtype)
        for switch, dims, doubled, total in _groups(self, seed):
            sums[dims] = doubled @ (levels > switch).astype(np.float32).T - total
        return sums

    def encode(self, x: Array, seed: int, /) -> Array:
        return self.bind(x, seed)[: self.dim].T

    def worst_case_signs(self, seed: int, /) -> Array:
        return np.resize(self.identities(seed)[:, 0] > 0, self.features)


@lru_cache(maxsize=1)
def _groups(record: Record, seed: int) -> list[tuple[int, Array, Array, Array]]:
    """Group the dimensions that switch at the same level, so that each is one matrix product.

    A group is its switch, its dimensions, twice their IDs, and the sums of their IDs.
    """
    identities, switches, groups = record.identities(seed).T, record.switches(seed), []
    for switch in np.unique(switches).tolist():
        dims = np.flatnonzero(switches == switch)
        signs = identities[dims].astype(np.float32)
        groups.append((switch, dims, 2 * signs, signs.sum(axis=1, keepdims=True)))
    return groups
