"""The model as the core stores it: an address map of 32-bit words."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.generator import key_of
from thermohd.golden.model import Model

from .folding import Design

WORD_BITS = 32
ADDRESS_BITS = 24

REGISTER_BITS = 7
KEY = 0x00
THRESHOLDS = 0x20
ENABLES = 0x40
CLASSES = 0x80_0000


def columns(design: Design) -> list[int]:
    """The widths of the words that make up a row of the class memory."""
    return [min(WORD_BITS, design.row_bits - at) for at in range(0, design.row_bits, WORD_BITS)]


def column_bits(design: Design) -> int:
    """Word `column` of row `row` is at CLASSES + (row << column_bits) + column."""
    return (len(columns(design)) - 1).bit_length()


@dataclass(frozen=True, eq=False)
class Image:
    """`registers` maps addresses to words, and `rows` is the class memory, (rows, columns)."""

    design: Design
    registers: dict[int, int]
    rows: Array

    @classmethod
    def of(cls, model: Model, design: Design) -> "Image":
        geometry, lanes = design.geometry, design.folding.lanes
        if model.geometry != geometry:
            raise ValueError(f"the model is {model.geometry}, but the core is {geometry}")
        word = (1 << WORD_BITS) - 1
        registers = {KEY: key_of(model.seed)}
        registers |= {THRESHOLDS + n: int(t) & word for n, t in enumerate(model.thresholds)}
        registers |= {ENABLES + n: word for n in range(math.ceil(geometry.classes / WORD_BITS))}

        # From its low end a row runs through the classes, then the lanes, then the bits of a level.
        levels = np.zeros((geometry.classes, design.rows * lanes), np.uint8)
        levels[:, : geometry.encoder.dim] = model.class_levels
        by_row = levels.T.reshape(design.rows, 1, lanes * geometry.classes)
        planes = by_row >> np.arange(geometry.level_bits, dtype=np.uint8)[:, None] & 1
        bits = np.zeros((design.rows, len(columns(design)) * WORD_BITS), np.uint8)
        bits[:, : design.row_bits] = planes.reshape(design.rows, -1)
        return cls(design, registers, np.packbits(bits, axis=1, bitorder="little").view("<u4"))

    @classmethod
    def blank(cls, design: Design) -> "Image":
        """Zeros everywhere, for a core that is loaded at run time."""
        return cls(design, {}, np.zeros((design.rows, len(columns(design))), "<u4"))

    def writes(self) -> Array:
        """The (address, word) pairs that load the whole model."""
        row, column = np.indices(self.rows.shape)
        addresses = CLASSES + (row << column_bits(self.design)) + column
        classes = np.stack([addresses.ravel(), self.rows.ravel()], axis=1)
        return np.array([*self.registers.items(), *classes.tolist()], "<u4")

    def fingerprint(self) -> int:
        """A non-zero 32-bit name for the design and its contents."""
        digest = hashlib.sha256(repr(self.design).encode() + self.writes().tobytes()).digest()
        return int.from_bytes(digest[:4], "little") or 1
