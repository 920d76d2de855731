"""The address map: every register, bit field and memory region, each stated once.

The RTL's address decoders and counters, the Python driver, the exported C header, testbench and
datasheet, and the manual's address map are all generated from this file.
"""

import enum
from typing import Self

from .design import Design
from .register_types import Access, BitField, BitFields, Block, PerDesign, Row

WORD_BITS = 32
#: The width of a word address.
ADDRESS_BITS = 24
#: Registers have addresses below 2 ** REGISTER_BITS, and the tables' regions lie above them.
REGISTER_BITS = 8
#: The number of words that hold a design's descriptor.
DESCRIPTION_WORDS = 32

#: The word that the link and an exported core give for each sample.
RESULT = BitFields(
    BitField("label", 10, "The index of the nearest class. The lowest wins a tie.", "CLASS"),
    BitField("margin", 21, "The runner-up's Hamming distance minus the nearest class's."),
    BitField("unsure", 1, "The margin is below UNSURE_BELOW.", "IS_UNSURE"),
)

_KEYED = PerDesign("if the encoder has a key", lambda design: design.geometry.encoder.has_key)
_LEARNER = PerDesign("with a learner", lambda design: design.extras.learn)
_STAND_ALONE = PerDesign("if stand-alone", lambda design: design.extras.sensor is not None)
_CLASS_SLOTS = PerDesign("L", lambda design: design.geometry.classes)
_RESULT_COUNT_WIDTHS: dict[Block, int | PerDesign[int]] = {
    Block.BOARD: PerDesign(
        "16 (24 if stand-alone)", lambda design: 24 if _STAND_ALONE.of(design) else 16
    ),
    Block.EXPORT: WORD_BITS,
}


@enum.unique
class Register(enum.IntEnum):
    """The table of registers. A member is its word address, and its `row` has the other facts."""

    row: Row

    def __new__(cls, row: Row) -> Self:
        register = int.__new__(cls, row.address)
        register._value_ = row.address
        register.row = row
        return register

    KEY = Row(
        0x00,
        Access.MODEL,
        {Block.CORE: WORD_BITS},
        "The key of the pseudo-random generator that makes the encoder's basis.",
        only_if=_KEYED,
    )
    MODEL = Row(
        0x01,
        Access.MODEL,
        {Block.CORE: WORD_BITS},
        "The model's hash. A write to any other word of the model clears it, and it can be set "
        "only while it is 0. While it is 0, the core takes no sample.",
    )
    UNSURE_BELOW = Row(
        0x02,
        Access.MODEL,
        {Block.CORE: PerDesign("as a distance", lambda design: design.geometry.distance_bits)},
        "A result is marked unsure if its margin is below this value.",
    )
    STATUS = Row(
        0x04,
        Access.READ_ONLY,
        {
            Block.CORE: BitFields(
                BitField("loaded", 1, "A whole model is loaded: MODEL is not 0."),
                BitField("idle", 1, "No sample is being classified or learnt."),
                BitField("changed", 1, "The core has had a lesson since the model was loaded."),
            )
        },
        "The state of the core.",
    )
    UPDATES = Row(
        0x05,
        Access.COUNTER,
        {Block.CORE: 16},
        "The number of lessons (labelled samples) that changed the model.",
        only_if=_LEARNER,
    )
    RESULTS = Row(
        0x08,
        Access.COUNTER,
        _RESULT_COUNT_WIDTHS,
        "The number of samples classified.",
    )
    UNSURE = Row(
        0x09,
        Access.COUNTER,
        _RESULT_COUNT_WIDTHS,
        "The number of results that were marked unsure.",
    )
    DAMAGED = Row(
        0x0A,
        Access.COUNTER,
        {Block.BOARD: 8, Block.EXPORT: WORD_BITS},
        "The number of bad inputs: samples of the wrong length in an exported core, and damaged "
        "link packets on a board.",
    )
    LESSONS = Row(
        0x0C,
        Access.COUNTER,
        {Block.BOARD: 14},
        "The number of LEARN requests carried out. The next one must quote it.",
        only_if=_LEARNER,
    )
    LATEST = Row(
        0x0D,
        Access.READ_ONLY,
        {Block.BOARD: RESULT},
        "The latest result on the sensor's data, with the bit fields of a result.",
        only_if=_STAND_ALONE,
    )
    DESIGN = Row(
        0x0E,
        Access.READ_ONLY,
        {Block.EXPORT: WORD_BITS},
        "The hash of the core's design. Cores with the same hash accept the same models.",
    )
    HOLD = Row(
        0x0F,
        Access.READ_WRITE,
        {
            Block.EXPORT: BitFields(
                BitField("request", 1, "Set this bit to stop the input after the current sample."),
                BitField("held", 1, "The input has stopped and the core is idle. Read-only."),
            )
        },
        "Stops the input, so that the model can be written and its tables read.",
    )
    ROWS = Row(
        0x10,
        Access.COUNTER,
        {Block.BOARD: 24},
        "The number of intact rows that the sensor has sent.",
        only_if=_STAND_ALONE,
    )
    LOST_ROWS = Row(
        0x11,
        Access.COUNTER,
        {Block.BOARD: 16},
        "The number of sensor rows that were damaged or had the wrong length.",
        only_if=_STAND_ALONE,
    )
    OVERRUNS = Row(
        0x12,
        Access.COUNTER,
        {Block.BOARD: 16},
        "The number of windows that were dropped because the core was busy.",
        only_if=_STAND_ALONE,
    )
    SATURATED = Row(
        0x13,
        Access.COUNTER,
        {Block.BOARD: 24},
        "The number of sensor readings that saturated when they were scaled.",
        only_if=_STAND_ALONE,
    )
    POINTER = Row(
        0x14,
        Access.READ_WRITE,
        {Block.EXPORT: ADDRESS_BITS},
        "The word address in the model that DATA reads and writes.",
    )
    DATA = Row(
        0x15,
        Access.INDIRECT,
        {Block.EXPORT: WORD_BITS},
        "The word of the model at POINTER. Each read or write adds 1 to POINTER.",
    )
    THRESHOLDS = Row(
        0x20,
        Access.MODEL,
        {
            Block.CORE: PerDesign(
                "as an encoded value", lambda design: design.geometry.encoder.value_bits
            )
        },
        "The quantiser's thresholds in ascending order, one a word, in two's complement.",
        count=PerDesign("B", lambda design: design.geometry.bits),
    )
    ENABLES = Row(
        0x40,
        Access.MODEL,
        {Block.CORE: _CLASS_SLOTS},
        "One bit for each class slot, 32 to a word. A slot whose bit is 0 is never the result.",
    )
    ALARMS = Row(
        0x60,
        Access.MODEL,
        {Block.CORE: _CLASS_SLOTS},
        "One bit for each class slot, 32 to a word. A slot whose bit is 1 raises the alarm, as "
        "every spare slot does.",
        only_if=_STAND_ALONE,
    )
    DESCRIPTION = Row(
        0x80,
        Access.READ_ONLY,
        {Block.BOARD: WORD_BITS},
        "The design and its clock, as a line of JSON text.",
        count=DESCRIPTION_WORDS,
    )

    def exists(self, design: Design, block: Block) -> bool:
        """Return whether `block` implements this register in `design`."""
        condition = self.row.only_if
        return block in self.row.widths and (condition is None or condition.of(design))

    def bits(self, design: Design, block: Block) -> int:
        """Return the width of one of this register's values, as `block` implements it."""
        width = self.row.widths[block]
        return int(width.size) if isinstance(width, BitFields) else _evaluate(width, design)

    def words(self, design: Design, block: Block) -> dict[int, int]:
        """Return the address and width of each of this register's words, if it `exists`."""
        if not self.exists(design, block):
            return {}
        bits = self.bits(design, block)
        one_value = [min(WORD_BITS, bits - low) for low in range(0, bits, WORD_BITS)]
        return dict(enumerate(one_value * _evaluate(self.row.count, design), start=int(self)))


STATUS = Register.STATUS.row.fields
HOLD = Register.HOLD.row.fields


@enum.unique
class Region(enum.IntEnum):
    """The regions that hold the model's tables. A member is its first word address."""

    description: str

    def __new__(cls, address: int, description: str) -> Self:
        region = int.__new__(cls, address)
        region._value_ = address
        region.description = description
        return region

    CHANNELS = 0x04_0000, "The offset and gain of each sensor channel of a stand-alone board."
    ENCODER_0 = 0x08_0000, "An encoder's table number 0."
    ENCODER_1 = 0x10_0000, "An encoder's table number 1."
    ENCODER_2 = 0x20_0000, "An encoder's table number 2."
    ENCODER_3 = 0x40_0000, "An encoder's table number 3."
    CLASSES = 0x80_0000, "The class memory."
    COUNTERS = 0xC0_0000, "The learner's counters: the mean query's rows, then each class's."


#: The regions that an encoder chooses among, by number. Each is twice the size of the one before.
ENCODER_REGIONS = (Region.ENCODER_0, Region.ENCODER_1, Region.ENCODER_2, Region.ENCODER_3)


def registers_in(design: Design, *blocks: Block, access: Access | None = None) -> list[Register]:
    """Return the registers that `blocks` implement in `design`, or only those with `access`."""
    return [
        register
        for register in Register
        if any(register.exists(design, block) for block in blocks)
        and access in (None, register.row.access)
    ]


def register_widths(design: Design) -> dict[int, int]:
    """Return the address and width of each register word that is part of the model.

    They are in the order of loading. MODEL is last, because writing it starts the core.
    """
    registers = registers_in(design, Block.CORE, access=Access.MODEL)
    registers.sort(key=lambda register: register is Register.MODEL)
    return {
        address: width
        for register in registers
        for address, width in register.words(design, Block.CORE).items()
    }


def word_name(address: int) -> str:
    """Return the name of a register's word in a waveform, such as "key" or "thresholds_2"."""
    register = max(register for register in Register if register <= address)
    name, index = register.name.lower(), address - register
    return f"{name}_{index}" if index or register.row.count != 1 else name


def _evaluate(value: int | PerDesign[int], design: Design) -> int:
    return value.of(design) if isinstance(value, PerDesign) else value
