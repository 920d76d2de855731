"""The types in which `registers` writes its table: a row, its access rule, and bit fields."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from amaranth.lib import data

from .design import Design


class Block(enum.Enum):
    """The RTL block that implements a register. The value is the block's name in the manual.

    A design has the core, inside exactly one of the other two.
    """

    #: `ModelPort`, which is part of every core.
    CORE = "core"
    #: `System`, which surrounds the core in a board's bitstream.
    BOARD = "board"
    #: `IpCore`, which surrounds the core in an export.
    EXPORT = "export"


class Access(enum.Enum):
    """What reads and writes of a register do. The value is the rule's name in the manual."""

    #: Part of the model: it is loaded, hashed and saved with the rest, and reset keeps it.
    MODEL = "model"
    READ_ONLY = "read-only"
    #: A read-only count of events. It wraps around, and reset clears it.
    COUNTER = "counter"
    #: It can be written at any time, while samples are being classified.
    READ_WRITE = "read-write"
    #: Reads and writes go to another address of the model.
    INDIRECT = "indirect"


@dataclass(frozen=True)
class PerDesign[T]:
    """A value that depends on the design: `of` computes it, and `text` states it in the manual."""

    text: str
    of: Callable[[Design], T]


@dataclass(frozen=True)
class BitField:
    """A named range of bits in a word.

    `c_name` names the field in the C header, where that is not simply `name` in capitals.
    """

    name: str
    bits: int
    description: str
    c_name: str | None = None


class BitFields(data.StructLayout):
    """An Amaranth layout whose fields have descriptions. The first field starts at bit 0."""

    def __init__(self, *fields: BitField) -> None:
        super().__init__({field.name: field.bits for field in fields})
        self.fields = fields

    def mask(self, name: str) -> int:
        """Return a word in which only the bits of the field `name` are set."""
        return int((1 << self[name].width) - 1 << self[name].offset)

    def bit_range(self, name: str) -> str:
        """Return the bits of the field `name` as a datasheet gives them: "31" or "30 to 10"."""
        low, width = self[name].offset, self[name].width
        return str(low) if width == 1 else f"{low + width - 1} to {low}"


@dataclass(frozen=True)
class Row:
    """All that is known about one register.

    Attributes
    ----------
    address
        The word address of its first word.
    access
        What reads and writes do.
    widths
        Each block that implements the register, with its width there in bits, or its bit fields.
        A value of more than 32 bits continues in the words that follow, low bits first.
    description
        Whole sentences, which the manual and the exported datasheet print.
    count
        How many values of that width there are, each starting in a new word.
    only_if
        The condition for a design to have the register, if not all do.
    """

    address: int
    access: Access
    widths: Mapping[Block, int | PerDesign[int] | BitFields]
    description: str
    count: int | PerDesign[int] = 1
    only_if: PerDesign[bool] | None = None

    @property
    def fields(self) -> BitFields:
        """The register's bit fields. A register that holds a plain number has none."""
        layouts = (width for width in self.widths.values() if isinstance(width, BitFields))
        return next(layouts, BitFields())
